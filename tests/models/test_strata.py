"""Strata, delayed entry, the lasso and baselines in the Cox model."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.hazard_regression import PHReg

import gapfit as gf
from gapfit.models.families.likelihood import with_strata
from gapfit.models.families.survival.residuals import score_residuals
from gapfit.models.families.survival.sorted_rows import SortedRows
from tests.support import reference

IN_R = reference("strata")
PBC = gf.example("pbc").assign(
    time=lambda d: np.ceil(d.days / 182.625),
    entry=lambda d: np.floor(d.time * (7 * d.id % 10) / 14),
    event=lambda d: d.died * (d.id % 3 != 0),
    site=lambda d: np.array([*"abc"])[d.id // 2 % 3],
    older=lambda d: np.where(d.age > 50, "yes", "no"),
    team=lambda d: d.id % 12,
    untied=lambda d: d.days + d.id / 1000,
)
BOTH = IN_R["models"]["both"]["formula"]
HORIZONS = [8, 4, 11]


def fit(formula, data=PBC, horizon=8, **settings):
    return gf.Model(formula, horizon=horizon, **settings).fit(data)


def slopes(fitted):
    return fitted.coefficients.filter(regex=r"^(?!strata|\(Intercept)").tolist()


@pytest.mark.parametrize("name", IN_R["models"])
def test_coefficients_errors_and_risks_are_survivals(name):
    in_r = IN_R["models"][name]
    fitted = fit(in_r["formula"], horizon=HORIZONS)
    assert fitted.summary().estimate.tolist() == pytest.approx(in_r["coefficients"], abs=1e-7)
    assert fitted.summary().se.tolist() == pytest.approx(in_r["se"], abs=1e-7)
    np.testing.assert_allclose(fitted.predict(PBC[:24])[[4, 8, 11]], in_r["risks"], atol=1e-7)


def test_strata_in_an_interaction_have_their_own_slopes():
    fitted = fit("Surv(entry, time, event) ~ age * strata(site)")
    assert fitted.summary().index.tolist() == ["age", "age:site=b", "age:site=c"]
    assert slopes(fitted) == pytest.approx(IN_R["slopes"], abs=1e-7)


def test_the_ridge_is_survivals():
    fitted = fit(
        "Surv(entry, time, event) ~ age + albumin + strata(site)", learner=gf.Cox("ridge", 30)
    )
    assert slopes(fitted) == pytest.approx(IN_R["ridge"], abs=1e-5)


@pytest.mark.parametrize(
    ("name", "left", "strata", "horizon"),
    [("lasso", "untied", "", 1461), ("lasso_both", "entry, time", "+ strata(site)", 8)],
)
def test_the_lasso_is_glmnets(name, left, strata, horizon):
    formula = f"Surv({left}, event) ~ age + log(bili) + albumin + noise + male {strata}"
    data = PBC.assign(noise=PBC.id % 7, male=1 * (PBC.sex == "m"))
    fitted = fit(formula, data, horizon, learner=gf.Cox("lasso", 8), types={"noise": "continuous"})
    assert slopes(fitted) == pytest.approx(IN_R[name], abs=3e-4)  # glmnet stops that far short
    assert [slope == 0 for slope in slopes(fitted)] == [slope == 0 for slope in IN_R[name]]


def test_the_lasso_is_where_each_score_balances_the_penalty():
    names = ["age", "bili", "albumin", "id"]
    fitted = fit(
        f"Surv(untied, event) ~ {' + '.join(names)}",
        horizon=1461,
        learner=gf.Cox("lasso", 8),
        types={"id": "continuous"},
    )
    likelihood = PHReg(PBC.untied, PBC[names], PBC.event)
    ours = np.array(slopes(fitted))
    scores = likelihood.score(ours) / PBC[names].std(ddof=0).to_numpy()
    assert scores[ours != 0] == pytest.approx(8 * np.sign(ours[ours != 0]), abs=1e-5)
    assert (np.abs(scores[ours == 0]) < 8).all()


def test_the_scores_behind_cluster_errors_are_survivals():
    fitted = fit(BOTH, cluster="team")
    y = with_strata(fitted.outcome.read(PBC)[1], pd.factorize(PBC.site)[0])
    rows = SortedRows.of(y)
    x = np.vstack([PBC.age, pd.get_dummies(PBC.edema).T[1:], np.log(PBC.bili)]).astype(float)
    x = x[:, rows.order]
    scores, _ = score_residuals(rows, x, np.exp(np.array(slopes(fitted)) @ x))
    totals = np.array([np.bincount(PBC.team.to_numpy()[rows.order], row) for row in scores[1:]])
    np.testing.assert_allclose(totals.T, IN_R["scores"], atol=1e-6)
    covariance = fit(BOTH).pooled.covariance.to_numpy()
    uncorrected = np.linalg.norm(covariance @ totals, axis=1)
    assert (uncorrected < fitted.summary().se).all()
    assert (fitted.summary().se < 1.25 * uncorrected).all()
