"""The terms, scales and priors of a trial's imputation models, on trials whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import gapfit as gf
from gapfit.notices import Log
from gapfit.trials.design import as_design
from gapfit.trials.estimand import Estimand
from gapfit.trials.imputer import impute_trial
from gapfit.trials.laying_out import lay_out
from studies.trial_designs import clusters, counts, skewed_marker
from tests.support import notices
from tests.trials.support import SMART, smart


def design_of(visits, *baseline, **keys):
    return {
        "visits": list(range(visits + 1)),
        "variables": {name: {} for name in baseline} | {"y": {"visits": "all"}},
        "stages": [{"treatment": "arm", "options": ["drug", "placebo"]}],
        "outcome": {"value": f"y_{visits}"},
    } | keys


def frame_of(y, drug, **columns):
    data = pd.DataFrame(y).add_prefix("y_")
    return data.assign(arm=np.where(drug, "drug", "placebo"), **columns)


def last_visit(data, design, m=10):
    """Shaped (imputations, patients)."""
    layout = lay_out(data, as_design(design), Log())
    return impute_trial(Estimand.of(layout), [], m, (1,))[:, layout.series["y"][-1]]


def test_the_whole_history_counts_when_a_level_lasts():
    rng, size = np.random.default_rng(0), 6000
    y = rng.standard_normal((size, 1)) + rng.standard_normal((size, 13))
    left = rng.random(size) < expit(4 * y[:, 1:8].mean(axis=1) - 2)
    data = frame_of(y, np.arange(size) % 2)
    data.loc[left, "y_12"] = np.nan
    expected = y[left, :12].sum(axis=1) / 13
    assert last_visit(data, design_of(12), 4)[:, left].mean() == pytest.approx(
        expected.mean(), abs=0.08
    )


def test_one_old_value_counts_for_more_than_its_share_of_their_mean():
    rng, size = np.random.default_rng(0), 2000
    y = rng.standard_normal((size, 10))
    y[:, 9] += y[:, 2]
    data, left = frame_of(y, np.arange(size) % 2), y[:, 2] > 0.5
    data.loc[left, "y_9"] = np.nan
    assert last_visit(data, design_of(9))[:, left].mean() == pytest.approx(
        y[left, 2].mean(), abs=0.15
    )


def test_more_columns_than_patients_still_give_useful_draws():
    rng, size = np.random.default_rng(0), 60
    x = pd.DataFrame(rng.standard_normal((size, 30))).add_prefix("x")
    y = 2 * rng.standard_normal((size, 1)) + rng.standard_normal((size, 16))
    data = frame_of(y, np.arange(size) % 2, **x)
    data.loc[:19, "y_15"] = np.nan
    errors = last_visit(data, design_of(15, *x), 50)[:, :20] - y[:20, 15]
    assert 1.2 < errors.std() < 2.3  # 1.46 if the model were known, and 3.2 with no predictors


def subgroup_trial(size=3000):
    """The drug adds 1, or 3 where s is 1. Most of the latter are lost."""
    rng = np.random.default_rng(0)
    drug, s, y = np.arange(size) % 2, rng.integers(2, size=size), rng.standard_normal((size, 2))
    y[:, 1] += 0.6 * y[:, 0] + drug * (1 + 2 * s)
    data, lost = frame_of(y, drug, s=s), rng.random(size) < 0.7 * drug * s
    data.loc[lost, "y_1"] = np.nan
    return data, lost, 3 + 0.6 * y[lost, 0].mean()


@pytest.mark.parametrize("imputation", [{}, {"by_arm": True}, {"terms": ["s", "arm:s"]}])
def test_an_effect_may_differ_by_subgroup(imputation):
    data, lost, expected = subgroup_trial()
    found = last_visit(data, design_of(1, "s", imputation=imputation))
    assert found[:, lost].mean() == pytest.approx(expected, abs=0.15)


@pytest.mark.parametrize(
    "keys", [{"imputation": {"terms": ["s"]}}, {"imputation": {"terms": []}, "strata": ["s"]}]
)
def test_prespecified_terms_and_strata_give_that_regression_and_no_other(keys):
    data, lost, _ = subgroup_trial(600)
    x = np.column_stack([np.ones(600), data.arm == "drug", data.s, data.y_0])
    beta, squares, *_ = np.linalg.lstsq(x[~lost], data.y_1[~lost])
    centre = x[lost].mean(axis=0)
    variance = centre @ np.linalg.solve(x[~lost].T @ x[~lost], centre) + 1 / lost.sum()
    found = last_visit(data, design_of(1, "s", **keys), 600)[:, lost].mean(axis=1)
    assert found.mean() == pytest.approx(centre @ beta, abs=0.02)
    assert found.var() == pytest.approx(variance * squares[0] / (np.sum(~lost) - 4), rel=0.15)


def test_mistakes_in_the_imputation_table_are_named():
    data = subgroup_trial(100)[0]
    with pytest.raises(gf.SettingError, match="'s' is in the data but not in the design"):
        last_visit(data, design_of(1, imputation={"terms": ["arm:s"]}))
    with pytest.raises(gf.SettingError, match="'y' holds categories or negative numbers"):
        last_visit(data, design_of(1, imputation={"scales": {"y": "log"}}))
    data.loc[data.arm == "drug", "y_1"] = np.nan
    with pytest.raises(gf.DataError, match="in the arm 'drug'"):
        last_visit(data, design_of(1, imputation={"by_arm": True}))


def test_a_treatments_effect_is_not_shrunk_in_a_small_trial():
    data = smart(100)
    data["y"] += 4 * np.nan_to_num(data.second * (1 + data["first"]))
    lost = (data.index % 5 < 2) & data.second.notna()
    cells = pd.get_dummies(data["first"].astype(str) + data.second.fillna(0).astype(str))
    x = np.column_stack([cells, data.x]).astype(float)
    expected = x[lost] @ np.linalg.lstsq(x[~lost], data.y[~lost])[0]
    design = SMART | {"imputation": {"terms": ["x"]}}
    found = last_visit(data.assign(y=data.y.mask(lost)), design, 2000)[:, lost].mean(axis=0)
    assert np.abs(found - expected).max() < 0.1


def test_a_positive_marker_is_imputed_on_the_scale_that_suits_it():
    rng, size = np.random.default_rng(0), 4000
    drug = np.arange(size) % 2
    logs = 0.8 * rng.standard_normal((size, 1)) + 0.6 * rng.standard_normal((size, 3))
    logs[:, 1:] -= 0.5 * drug[:, None]
    data = frame_of(np.exp(logs), drug)
    data.loc[rng.random(size) < expit(logs[:, 1] - 0.5), "y_2"] = np.nan
    result = gf.trial(data, design_of(2, outcome={"value": "log(y_2)"}), m=5)
    expected = [logs[drug == arm, 2].mean() for arm in (1, 0)]
    assert result.summary()["mean"].tolist() == pytest.approx(expected, abs=0.04)
    assert set(notices(result)) == {"imputed-transformed"}


def test_draws_stay_positive_on_any_scale():
    data, design, _ = skewed_marker(np.random.default_rng(0), 300, -0.4)
    assert last_visit(data, design | {"imputation": {"scales": {"y": "identity"}}}).min() > 0


def test_counts_keep_their_zeros():
    data, design, _ = counts(np.random.default_rng(0), 3000, -0.4)
    whole = data.dropna().reset_index(drop=True)
    lost = whole.index % 2 == 0
    found = last_visit(whole.assign(y_4=whole.y_4.mask(lost)), design)[:, lost]
    assert np.mean(found == 0) == pytest.approx(np.mean(whole.y_4[~lost] == 0), abs=0.03)


def test_draws_keep_the_skew_of_the_errors():
    y = np.random.default_rng(0).exponential(size=(2000, 2)) - 1
    data = frame_of(y, np.arange(2000) % 2)
    data.loc[:999, "y_1"] = np.nan
    assert np.mean(last_visit(data, design_of(1))[:, :1000] < 0) == pytest.approx(
        1 - 1 / np.e, abs=0.04
    )


def test_imputed_values_share_their_clusters_effect():
    data, design, _ = clusters(np.random.default_rng(0), 3000, 0.0)
    lost = data.y_3.isna()
    shift = 1.5 * np.random.default_rng(1).standard_normal(30)
    data["y_3"] += shift[data.practice]
    found = pd.Series(last_visit(data, design).mean(axis=0))[lost].groupby(data.practice).mean()
    assert np.polyfit(shift, found, 1)[0] == pytest.approx(1, abs=0.15)
