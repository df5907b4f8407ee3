"""Whole numbers that stand for sites, schools or patients never get a slope."""

import numpy as np
import pandas as pd
import pytest

import gapfit as gf
from gapfit.data.identifiers import numbers_are_clusters
from tests.support import notices

RNG = np.random.default_rng(0)
SITES = RNG.integers(1, 13, 600).astype(float)
SCHOOLING = RNG.choice(np.arange(8.0, 18), 600, p=[0.05] * 4 + [0.55] + [0.05] * 5)
ADMISSIONS = RNG.poisson(0.5, 600).astype(float)


def table(name, codes=SITES):
    y = np.random.default_rng(1).normal(size=(2, 600))
    return pd.DataFrame({name: codes, "x": y[0], "y": np.where(y[0] > 1, np.nan, y[1])})


@pytest.mark.parametrize(
    ("name", "numbers", "expected"),
    [
        ("Study Site", SITES, True),
        ("centre_no", SITES, True),
        ("school", SITES, True),
        ("hospital", SITES, True),
        ("family_id", SITES, True),
        ("school", np.sort(SCHOOLING), True),
        ("school", SCHOOLING, False),
        ("hospital", ADMISSIONS, False),
        ("sites", SITES, False),
        ("hospital_days", SITES, False),
        ("site", SITES + 0.5, False),
        ("site", SITES % 2, False),
    ],
)
def test_codes_are_told_from_measurements(name, numbers, expected):
    assert numbers_are_clusters(name, numbers) == expected


@pytest.mark.parametrize("formula", ["y ~ .", "y ~ x + site"])
def test_a_model_takes_the_codes_for_labels(formula):
    fitted = gf.Model(formula).fit(table("site"))
    assert "site=12" in fitted.coefficients
    assert "cluster=" in notices(fitted)["cluster-codes"].message
    assert "site" in gf.Model(formula, types={"site": "continuous"}).fit(table("site")).coefficients


def test_imputation_treats_the_codes_as_it_treats_names():
    numbered = gf.impute(table("school"), m=2)
    named = gf.impute(table("school", [f"s{code:02.0f}" for code in SITES]), m=2)
    assert numbered[0]["y"].equals(named[0]["y"])
    assert "cluster=" in notices(numbered)["cluster-codes"].message


@pytest.mark.parametrize("data", [table("site_id"), table("clinic", np.arange(600) // 4)])
def test_identifiers_and_too_many_codes_are_left_out_or_refused(data):
    assert "cluster=" in notices(gf.Model("y ~ .").fit(data))["column-left-out"].message
    with pytest.raises(gf.DataError, match="cluster="):
        gf.Model(f"y ~ {data.columns[0]}").fit(data)


def test_an_identifier_may_be_asked_for_as_a_category():
    data = table("site_id", SITES.astype(int))
    assert len(gf.Model("y ~ C(site_id)").fit(data).coefficients) == 12
    assert len(gf.Model("y ~ site_id").fit(data.astype({"site_id": "category"})).coefficients) == 12
