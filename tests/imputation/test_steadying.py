"""Predictors from drawn coefficients, made fit for one Hessian."""

import numpy as np
import pandas as pd
import pytest

import gapfit as gf
from gapfit.imputation.compatible.steadying import Reference


def test_steady_tables_span_what_they_did_and_are_alike():
    """Each chain's last predictor is mostly a combination of the rest, of either sign."""
    rng = np.random.default_rng(0)
    first, own = np.vstack([np.ones(2000), rng.normal(size=(3, 2000))]), rng.normal(size=2000)
    x = np.array([np.vstack([first, rng.normal(size=4) @ first + k * own]) for k in (0.3, -1, 2)])
    products = x @ x.transpose(0, 2, 1)
    steady = Reference.of(products[0], 4).transforms(products) @ x
    np.testing.assert_allclose(steady[0], x[0], atol=1e-8)
    for before, after in zip(x, steady, strict=True):
        np.testing.assert_allclose(
            np.linalg.lstsq(after.T, before.T)[0].T @ after, before, atol=1e-8
        )
        np.testing.assert_allclose(after @ after.T, products[0], atol=5)


def test_a_category_keeps_its_hazard_ratios_when_its_gaps_follow_the_outcome():
    rng, effects = np.random.default_rng(1), np.array([0, 0.8, -0.6, 1.2])
    z = rng.normal(size=6000)
    codes = np.digitize(0.7 * z + rng.normal(size=z.size), [-0.7, 0, 0.8])
    event = rng.exponential(size=z.size) / np.exp(effects[codes] + 0.5 * z)
    data = pd.DataFrame({"z": z, "time": np.minimum(event, 1), "event": (event < 1).astype(int)})
    data["g"] = pd.Series([*"abcd"]).take(codes).to_numpy()
    data.loc[rng.random(z.size) < 0.2 + 0.4 * data.event, "g"] = None
    model = gf.Model("Surv(time, event) ~ g + z", horizon=0.5, missing=gf.MultipleImputation(5))
    found = model.fit(data).summary().loc[["g=b", "g=c", "g=d"]]
    assert ((found.estimate - effects[1:]) / found.se).tolist() == pytest.approx([0] * 3, abs=3)
    assert found.se.max() < 0.12
