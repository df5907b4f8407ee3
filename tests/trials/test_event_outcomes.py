"""Outcomes that refer to discontinuation or death, and those that are undefined."""

import numpy as np
import pandas as pd
import pytest

import gapfit as gf
from tests.support import notices
from tests.trials.support import ORDINARY, ordinary

SWITCHING = {
    "visits": [0, 1, 2, 3, 4],
    "variables": {"y": {"visits": "all"}},
    "stages": [
        {"treatment": "first", "options": ["a", "b"]},
        {"treatment": "second", "options": ["c", "d"], "time": "switched"},
    ],
    "outcome": {"value": "switched <= 3"},
    "outcomes": {"time": {"time_to": "switched", "up_to": 4}},
}
RATES = np.array([0.13, 0.25])


def switching(size, dropout):
    """Switches come at a constant rate. Dropout is by chance, and hides any later one."""
    rng = np.random.default_rng(0)
    first = np.arange(size) % 2
    times, last = rng.exponential(1 / RATES[first]), np.full(size, 4)
    if dropout:
        last = rng.choice([1, 2, 4], size, p=[0.2, 0.2, 0.6])
    data = pd.DataFrame({"first": np.array(["a", "b"])[first], "switched": times})
    data["switched"] = data.switched.where(times <= last)
    data["second"] = np.where(times <= last, rng.choice(["c", "d"], size), None)
    for visit in range(5):
        data[f"y_{visit}"] = np.where(visit <= last, rng.normal(size=size), np.nan)
    return data


def test_those_who_never_switched_count_as_not_having_switched():
    data = switching(200, dropout=False)
    result = gf.trial(data, SWITCHING, m=2, arms_only=True)
    shares = (data.switched <= 3).groupby(data["first"]).mean().tolist()
    assert result.summary()["mean"].tolist() == pytest.approx(shares)
    assert result.time_to().share[3].tolist() == pytest.approx(shares)
    spans = data.switched.fillna(4).groupby(data["first"]).mean().tolist()
    assert result.summary(outcome="time")["mean"].tolist() == pytest.approx(spans)


def test_switches_that_dropout_hid_are_recovered_by_arm_and_by_regime():
    result = gf.trial(switching(3000, dropout=True), SWITCHING, m=3)
    shares = 1 - np.exp(-3 * RATES)
    assert result.summary()["mean"].tolist() == pytest.approx(np.repeat(shares, 2), abs=0.04)
    alike = result.contrasts().iloc[0]
    assert alike[["estimate", "lower", "upper", "p"]].tolist() == [0, 0, 0, 1]
    curve = result.time_to(times=[3])
    assert curve.share.tolist() == pytest.approx(shares, abs=0.03)
    assert curve.mean_time.tolist() == pytest.approx(shares / RATES, abs=0.06)


@pytest.mark.parametrize("method", ["imputation", "mmrm"])
def test_a_dropout_with_no_recorded_event_discontinues_on_leaving(method):
    data = ordinary(100)
    data["stopped"] = np.where((data.id % 3 == 0) & data.y_1.notna(), 1.5, np.nan)
    result = gf.trial(data, ORDINARY | {"intercurrent": {"time": "stopped"}}, method=method, m=2)
    expected = (data.stopped.notna() | data.y_2.isna()).groupby(data.arm).mean().tolist()
    assert result.time_to().share[2].tolist() == pytest.approx(expected)


def test_the_dead_take_a_value_fail_a_composite_or_are_counted_out():
    data = ordinary(100, dropout=False)
    data["died"] = np.where(data.id % 5 == 0, 2.5, np.nan)
    data.loc[data.died.notna(), "y_3"] = np.nan
    outcomes = {
        "valued": {"value": "y_3", "if_dead": 9},
        "composite": {"value": "y_3 < 0 and died > 3"},
        "averaged": {"average": "y", "if_dead": 9},
    }
    result = gf.trial(data, ORDINARY | {"death": "died", "outcomes": outcomes}, m=2)
    last = data.y_3.fillna(9)
    expected = last, last < 0, (data.y_0 / 2 + data.y_1 + data.y_2 + last / 2) / 3
    for name, values in zip(outcomes, expected, strict=True):
        found = result.summary(outcome=name)["mean"].tolist()
        assert found == pytest.approx(values.groupby(data.arm).mean().tolist())
    early = result.means_by_visit(outcome="valued")["mean"][2].tolist()
    assert early == pytest.approx(data.y_2.groupby(data.arm).mean().tolist())
    notice = notices(result)["outcome-not-applicable"]
    assert notice.subjects == ("y_3",)
    assert notice.message.startswith("20 dead patients")
    assert "survivors" in result.estimand


def test_an_outcome_that_a_living_patient_lacks_is_an_error_that_names_the_cause():
    data = ordinary(40, dropout=False)
    data["y_3"] = np.arange(40) / 2
    with pytest.raises(gf.DataError, match=r"'log\(y_3\)' is undefined for 1 .* y_3 is 0"):
        gf.trial(data, ORDINARY | {"outcome": {"value": "log(y_3)"}}, m=2)
    with pytest.raises(gf.DataError, match="no 'switched'; give time_to"):
        gf.trial(switching(60, False), SWITCHING | {"outcome": {"value": "switched"}}, m=2)


def test_patients_to_whom_a_covariate_does_not_apply_stay_in():
    data = ordinary(60, dropout=False).assign(smokes=np.tile([0, 1], 30))
    data["packs"] = np.where(data.smokes, np.linspace(1, 30, 60), np.nan)
    variables = {"smokes": {}, "packs": {"applies": "smokes == 1"}, "y": {"visits": "all"}}
    design = ORDINARY | {"variables": variables, "outcome": {"value": "y_3", "adjust": ["packs"]}}
    assert gf.trial(data, design, m=2).summary()[["n", "complete_n"]].sum().tolist() == [60, 60]
