"""Bounds, ignored rows, derived and conditional columns, and shifts."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import gapfit as gf
from tests.support import notices

AIR = gf.example("airquality")


def test_bounds_truncate_rather_than_pile_up():
    def drawn(**options):
        imputations = gf.impute(AIR, 20, methods="linear", **options)
        return np.array([frame.Ozone[AIR.Ozone.isna()] for frame in imputations])

    assert drawn().min() < 0
    bounded = drawn(bounds={"Ozone": (0, None)})
    assert bounded.min() >= 0
    assert np.mean(bounded == 0) < 0.01


def test_ignored_rows_are_imputed_and_change_nothing_else():
    ignore = AIR.Month == 6
    wild = AIR.mask(ignore, AIR * [1e6, -1, 5, 1, 1, 1], axis=0)
    calm, other = (
        gf.impute(data, 3, ignore=how)[2] for data, how in [(AIR, ignore), (wild, "Month == 6")]
    )
    assert calm.notna().all().all()
    assert (calm[~ignore] == other[~ignore]).all().all()
    assert calm[~ignore].equals(gf.impute(AIR[~ignore], 3)[2])
    assert other.Ozone[ignore & AIR.Ozone.isna()].isin(AIR.Ozone[~ignore]).all()


def bodies(rows=400):
    rng = np.random.default_rng(4)
    height = rng.normal(170, 9, rows)
    data = pd.DataFrame({"height": height, "weight": rng.normal(26, 4, rows) * (height / 100) ** 2})
    data.insert(0, "bmi", data.weight / (data.height / 100) ** 2)
    data["pressure"] = 90 + 1.5 * data.bmi + rng.normal(0, 5, rows)
    return data, data.mask(rng.random(data.shape) < 0.25)


@pytest.mark.parametrize(
    "options", [{}, {"ignore": np.arange(400) < 80}, {"order": ["bmi", "weight"]}]
)
def test_derived_columns_stay_consistent_even_where_they_were_observed(options):
    truth, data = bodies()
    derived = {"bmi": "weight / (height / 100)^2", "obese": "bmi >= 30"}
    imputations = gf.impute(data, 3, derived=derived, **options)
    for frame in imputations:
        assert frame.bmi.tolist() == pytest.approx(frame.weight / (frame.height / 100) ** 2)
        assert frame.obese.tolist() == (frame.bmi >= 30).tolist()
        implied = data[["bmi", "weight"]].notna().all(axis=1)
        assert frame.height[implied].tolist() == pytest.approx(truth.height[implied])
    assert "bmi" in imputations.predictors["pressure"]
    assert imputations.predictors["weight"] == ["height", "pressure"]
    assert imputations.long().columns[-1] == "obese"


def test_an_observed_condition_binds_the_value_behind_it():
    truth, data = bodies()
    data = data[["weight", "pressure"]].assign(heavy=(truth.weight > 90).astype(int))
    for frame in gf.impute(data, 3, derived={"heavy": "weight > 90"}):
        assert ((frame.weight > 90) == frame.heavy).all()


def smokers(rows=1500):
    rng = np.random.default_rng(5)
    age = rng.normal(50, 10, rows)
    smokes = rng.random(rows) < expit((50 - age) / 10 - 0.5)
    cigarettes = np.where(smokes, np.rint(age / 3 + rng.normal(0, 2, rows)), np.nan)
    data = pd.DataFrame({"cigs": cigarettes, "smoker": np.where(smokes, "yes", "no"), "age": age})
    return data.mask(rng.random(data.shape) < [0.3, 0.3, 0])


@pytest.mark.parametrize(
    "options", [{}, {"ignore": "age > 60"}, {"delta": {"smoker": 2, "cigs": 1}}]
)
def test_a_conditional_column_follows_its_imputed_condition(options):
    data = smokers()
    imputations = gf.impute(data, 3, only_if={"cigs": "smoker == 'yes'"}, **options)
    for frame in imputations:
        assert frame.cigs.notna().equals(frame.smoker == "yes")
        drawn = frame[data.cigs.isna() & frame.cigs.notna()]
        assert (drawn.cigs - drawn.age / 3).mean() == pytest.approx(
            float("delta" in options), abs=0.6
        )
    pooled = imputations.analyse("cigs ~ age")
    assert pooled.summary().estimate.age == pytest.approx(1 / 3, abs=0.04)
    assert "rows-not-applicable" in notices(pooled)


def test_a_conditional_column_may_be_zero_elsewhere():
    data = smokers()
    declared = gf.impute(data, 2, only_if={"cigs": gf.OnlyIf("smoker == 'yes'", otherwise=0)})
    zeroed = data.assign(cigs=data.cigs.mask(data.smoker == "no", 0))
    inferred = gf.impute(zeroed, 2, only_if={"cigs": "smoker != 'no'"})
    for frame in (*declared, *inferred):
        assert (frame.cigs > 0).equals(frame.smoker == "yes")
        assert frame.cigs.notna().all()


def test_delta_moves_imputed_values_of_a_subgroup_by_exactly_that_much():
    delta = [gf.Delta("Ozone", 10), gf.Delta("Ozone", -3, where="Month in [6, 7] and Wind > 9")]
    moved = gf.impute(AIR, 2, delta=delta, derived={"twice": "2 * Ozone"})[1]
    plain = gf.impute(AIR, 2, derived={"twice": "2 * Ozone"})[1]
    expected = AIR.Ozone.isna() * (10 - 3 * (AIR.Month.isin([6, 7]) & (AIR.Wind > 9)))
    assert (moved.Ozone - plain.Ozone).tolist() == expected.tolist()
    assert moved["Solar.R"].equals(plain["Solar.R"])
    assert moved.twice.equals(2 * moved.Ozone)


@pytest.mark.parametrize(("levels", "method"), [(2, None), (3, None), (2, "tree")])
def test_delta_moves_the_log_odds_of_higher_levels(levels, method):
    codes = np.where(np.arange(6000) < 3000, np.arange(6000) % levels, np.nan)
    options = {"types": {"c": "ordered"}, "methods": method, "delta": {"c": 1.0}}
    drawn = np.array(
        [frame.c[3000:] for frame in gf.impute(pd.DataFrame({"c": codes}), 10, 1, **options)]
    )
    assert logit(np.mean(drawn == levels - 1)) == pytest.approx(logit(1 / levels) + 1, abs=0.06)


def test_the_tipping_point_has_its_closed_form():
    rng = np.random.default_rng(6)
    drug = np.arange(400) % 2
    y = pd.Series(0.8 * drug + rng.standard_normal(400)).mask(np.arange(400) < 160)
    imputations = gf.impute(pd.DataFrame({"drug": drug, "y": y}), 10)
    table = imputations.tipping_point("y ~ drug", "drug", "y", [0, -0.5, -2], where="drug == 1")
    base = imputations.analyse("y ~ drug").summary().estimate.drug
    assert table.estimate.tolist() == pytest.approx(base + 0.4 * table.index)
    assert table.tipped.tolist() == [False, False, True]
