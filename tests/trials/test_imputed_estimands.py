"""Assumptions for intercurrent events under imputation, against their closed forms."""

import numpy as np
import pandas as pd
import pytest

import gapfit as gf
from gapfit.notices import Log
from gapfit.trials.design import as_design
from gapfit.trials.estimand import Estimand
from gapfit.trials.imputer import impute_trial
from gapfit.trials.laying_out import lay_out
from gapfit.trials.shifts import read_shifts

MEANS = {"drug": np.array([0, -2, -3, -5.0]), "placebo": np.array([0, -0.5, -1, -2.0])}
COVARIANCE = 0.3 + 0.7 * 0.6 ** np.abs(np.subtract.outer(range(4), range(4)))
VISITS = [f"y_{visit}" for visit in range(4)]
# For a patient on the drug whose event comes after visit 1.
ASSUMED = {
    "MAR": [0, -2, -3, -5],
    "jump-to-reference": [0, -2, -1, -2],
    "copy-reference": [0, -0.5, -1, -2],
    "copy-increments": [0, -2, -2.5, -3.5],
    "last-mean": [0, -2, -2, -2],
}
DESIGN = {
    "visits": [0, 1, 2, 3],
    "variables": {"y": {"visits": "all"}},
    "stages": [{"treatment": "arm", "options": ["drug", "placebo"]}],
    "outcome": {"value": "y_3"},
}


def with_events(size=8000):
    """The worse half on the drug have an event after visit 1, for one of five reasons."""
    rng = np.random.default_rng(0)
    arm = np.tile(list(MEANS), size // 2)
    y = rng.multivariate_normal(np.zeros(4), COVARIANCE, size) + [MEANS[each] for each in arm]
    has_event = (arm == "drug") & (y[:, 1] + rng.standard_normal(size) > -2)
    why = np.where(has_event, rng.choice(list(ASSUMED), size), None)
    data = pd.DataFrame(y, columns=VISITS)
    return data.assign(arm=arm, why=why, stopped=np.where(has_event, 1.5, np.nan))


def events(**keys):
    reasons = {name: name for name in ASSUMED}
    table = {"time": "stopped", "reason": "why", "reference": "placebo", "reasons": reasons}
    return DESIGN | {"intercurrent": table | keys}


def completed(data, design, m=10, delta=(), **options):
    """y in each imputation, shaped (imputations, visits, patients)."""
    layout = lay_out(data, as_design(design), Log())
    tables = impute_trial(Estimand.of(layout, **options), read_shifts(layout, delta), m, (1,))
    return tables[:, layout.series["y"]]


def conditional_mean(y, means, seen, wanted):
    slopes = np.linalg.solve(COVARIANCE[np.ix_(seen, seen)], COVARIANCE[seen, wanted])
    return means[wanted] + (y[:, seen] - np.take(means, seen)) @ slopes


@pytest.mark.parametrize("imputation", [{}, {"by_arm": True}, {"terms": []}])
def test_each_reason_gets_its_own_assumption(imputation):
    data = with_events()
    data.loc[data.why.notna(), ["y_2", "y_3"]] = np.nan
    found = completed(data, events() | {"imputation": imputation}).mean(axis=0)
    for name, means in ASSUMED.items():
        own = (data.why == name).to_numpy()
        for visit in (2, 3):
            expected = conditional_mean(data[VISITS].to_numpy()[own], means, [0, 1], visit)
            assert found[visit, own].mean() == pytest.approx(expected.mean(), abs=0.09), name


def test_values_after_an_event_are_kept_but_teach_the_model_nothing():
    data = with_events()
    departing = data.why.notna() & (data.why != "MAR")
    data.loc[departing, ["y_2", "y_3"]] += 3
    lacks_last, lacks_middle = (departing & (data.index % 3 == k) for k in (0, 1))
    data.loc[lacks_last, "y_3"] = data.loc[lacks_middle, "y_2"] = np.nan
    lost = data.why.isna() & (data.arm == "drug") & (data.index % 4 == 0)
    data.loc[lost, ["y_2", "y_3"]] = np.nan
    found, y = completed(data, events()).mean(axis=0).T, data[VISITS].to_numpy()
    assert found[~np.isnan(y)] == pytest.approx(y[~np.isnan(y)])
    at_random = conditional_mean(y[lost], ASSUMED["MAR"], [0, 1], 3)
    assert found[lost, 3].mean() == pytest.approx(at_random.mean(), abs=0.09)
    for name in ("jump-to-reference", "copy-increments"):
        for rows, seen, visit in ((lacks_last, [0, 1, 2], 3), (lacks_middle, [0, 1, 3], 2)):
            own = rows & (data.why == name)
            expected = conditional_mean(y[own], ASSUMED[name], seen, visit)
            assert found[own, visit].mean() == pytest.approx(expected.mean(), abs=0.15)


def test_a_hypothetical_strategy_takes_nothing_from_later_values():
    data = with_events(400)
    blank = data.copy()
    blank.loc[data.why.notna(), ["y_2", "y_3"]] = np.nan
    found = completed(data, events(strategy="hypothetical"), 2)
    assert found == pytest.approx(completed(blank, events(), 2))


def test_a_shift_moves_only_the_visits_that_it_names():
    data = with_events(400)
    data.loc[data.why.notna(), ["y_2", "y_3"]] = np.nan
    moved = completed(data, events(), 2, [gf.Delta("y", 4, visits=[2])])
    moved -= completed(data, events(), 2)
    assert moved[0] == pytest.approx(np.outer([0, 0, 4, 0], data.why.notna()))


def test_a_later_variable_switches_off_no_assumption_and_no_shift():
    data = with_events(4000)
    left = data.why.notna()
    data["weight"] = np.random.default_rng(1).standard_normal(len(data))
    data.loc[left, ["y_2", "y_3"]] = np.nan
    design = DESIGN | {"variables": {"y": {"visits": "all"}, "weight": {"at": 4}}}
    jumped = completed(data, design, assume="jump-to-reference", reference="placebo")
    expected = conditional_mean(
        data[VISITS].to_numpy()[left], ASSUMED["jump-to-reference"], [0, 1], 3
    )
    assert jumped[:, 3, left].mean() == pytest.approx(expected.mean(), abs=0.09)
    moved = completed(data, design, 2, [gf.Delta("y", 4)]) - completed(data, design, 2)
    assert moved[0, 3] == pytest.approx(4 * left)


def responders(size=6000):
    rng = np.random.default_rng(0)
    drug, level = np.arange(size) % 2, rng.standard_normal((size, 1))
    y = 1.0 * (1.2 * drug[:, None] - 0.6 + 0.9 * level + 0.436 * rng.standard_normal((size, 4)) > 0)
    data = pd.DataFrame(y, columns=VISITS).assign(arm=np.where(drug, "drug", "placebo"))
    data.loc[rng.random(size) < 0.4, "y_3"] = np.nan
    return data, DESIGN | {"visits": [2, 3]}


def test_a_binary_variable_jumps_to_the_references_rate():
    data, design = responders()
    left = data.y_3.isna() & (data.arm == "drug")
    jumped, copied = (
        completed(data, design, assume=assume, reference="placebo")[:, 1, left].mean(axis=0)
        for assume in ("jump-to-reference", "copy-reference")
    )
    rate = data.y_3[data.arm == "placebo"].mean()
    assert jumped.mean() == pytest.approx(rate, abs=0.025)
    assert copied.mean() > rate + 0.15
    assert np.corrcoef(jumped, data.y_2[left])[0, 1] > 0.3  # their own past still counts


def test_a_mean_that_does_not_exist_is_not_carried_forward():
    with pytest.raises(gf.SettingError, match="copy-increments is for numbers"):
        completed(*responders(100), assume="copy-increments", reference="placebo")
    data = with_events(100)
    data.loc[3, VISITS] = np.nan
    with pytest.raises(gf.SettingError, match=r"Patient 4 .* no last mean"):
        completed(data, DESIGN | {"visits": [1, 2, 3]}, assume="last-mean")


def test_a_kept_zero_fits_the_scale_that_positive_values_chose():
    data = with_events(400)
    data[VISITS] = np.exp(data[VISITS])
    row = data.index[data.why == "jump-to-reference"][0]
    data.loc[row, ["y_2", "y_3"]] = 0, np.nan
    assert (completed(data, events())[:, 3, row] >= 0).all()
