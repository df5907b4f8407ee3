"""Deaths, events and shifts reach the values that they should, or the analysis says so."""

import numpy as np
import pytest

import gapfit as gf
from gapfit.errors import DataError, GapfitWarning, SettingError
from tests.trials.support import ORDINARY, ordinary

WHOLE = ordinary(120, dropout=False)
LEFT = WHOLE.id % 4 == 0
GAPS = WHOLE.assign(y_2=WHOLE.y_2.mask(LEFT), y_3=WHOLE.y_3.mask(LEFT))
QUICK = {"m": 2, "jobs": 1}
MEANS = {"method": "conditional-mean"}
JUMP = {"assume": "jump-to-reference", "reference": "placebo"}
STOPS = ORDINARY | {"intercurrent": {"time": "stopped"}}


def codes(result):
    return {notice.code: notice.message for notice in result.notices}


def test_a_blank_at_the_time_of_death_is_dead_and_a_value_then_stands():
    data = WHOLE.assign(y_3=WHOLE.y_3.mask(LEFT), died=np.where(WHOLE.id % 2 == 0, 3, np.nan))
    outcomes = {"outcome": {"value": "y_3", "if_dead": 9}}
    outcomes["outcomes"] = {"area": {"average": "y", "if_dead": 9}}
    result = gf.trial(data, ORDINARY | outcomes | {"death": "died"}, **QUICK)
    last = data.y_3.fillna(9)
    area = (data.y_0 / 2 + data.y_1 + data.y_2 + last / 2) / 3
    for name, values in ((None, last), ("area", area)):
        assert np.allclose(result.summary(outcome=name)["mean"], values.groupby(data.arm).mean())
    assert result.to_dict()["dropouts"] == 0
    assert next(iter(result.imputations())).y_3.isna().equals(LEFT)
    for method in ("mmrm", "conditional-mean"):
        with pytest.raises(SettingError, match="after death"):
            gf.trial(data, ORDINARY | {"death": "died"}, method=method)


def test_a_value_at_the_time_of_death_can_be_replaced():
    data = WHOLE.assign(died=np.where(LEFT, 3, np.nan), stopped=np.where(LEFT, 1.5, np.nan))
    events = {"death": "died", "intercurrent": {"time": "stopped", "strategy": "hypothetical"}}
    result = gf.trial(data, ORDINARY | events, **QUICK)
    assert result.summary()["n"].sum() == len(data)
    assert "nothing; 60 values seen after the event are set aside" in str(result)


def test_with_three_arms_no_shift_agrees_with_the_contrast_that_it_moves():
    arms = ["high", "low", "placebo"]
    design = ORDINARY | {"stages": [{"treatment": "arm", "options": arms}]}
    result = gf.trial(GAPS.assign(arm=arms * 40), design, versus="placebo", **MEANS)
    columns = ["estimate", "lower", "upper", "p"]
    for together in (True, False):
        main = result.contrasts(simultaneous=together)[columns]
        line = result.tipping_point([0], where="arm == 'low'", simultaneous=together)
        assert line.columns.name == "[low] less [placebo]"
        assert np.allclose(line[columns], main.iloc[1])
        grid = result.tipping_grid([0], simultaneous=together)
        assert np.allclose(grid[columns], main.iloc[0])
    with pytest.raises(SettingError, match="no patient in the arms"):
        result.tipping_point([1], where="arm == 'low'", contrast=("high", "placebo"))
    with pytest.raises(SettingError, match="no outcome in 'placebo'"):
        result.tipping_grid([1], where="arm == 'low'")


@pytest.mark.parametrize("visit", [1, 2])  # with no gaps, and with gaps that y_3 does not rest on
def test_a_shift_that_moves_nothing_is_reported(visit):
    result = gf.trial(GAPS, ORDINARY, delta=gf.Delta("y", 5, visits=[visit]), **MEANS)
    assert "shift-unused" in codes(result)
    with pytest.raises(SettingError, match="moves no value"):
        result.tipping_point([1], visits=[visit])


def with_second_outcome(data):
    noise = np.random.default_rng(1).standard_normal((4, len(data)))
    second = {f"q_{visit}": GAPS[f"y_{visit}"] + noise[visit] for visit in range(4)}
    variables = {"y": {"visits": "all"}, "q": {"visits": "all"}}
    design = ORDINARY | {"variables": variables, "outcomes": {"q": {"value": "q_3"}}}
    return data.assign(**second), design


@pytest.mark.parametrize("options", [QUICK, MEANS])
def test_a_further_outcome_is_shifted_from_its_own_dropout(options):
    data, design = with_second_outcome(WHOLE)
    where = "arm == 'drug'"
    line = gf.trial(data, design, **options).tipping_point([0, 10], outcome="q", where=where)
    assert np.isclose(line.estimate[10] - line.estimate[0], 10 * LEFT[data.arm == "drug"].mean())
    shifted = gf.trial(data, design, delta=gf.Delta("q", 10, where=where), **options)
    assert np.isclose(shifted.contrasts(outcome="q").estimate.iloc[0], line.estimate[10])
    assert "shift-unused" not in codes(shifted)


def test_an_assumption_that_misses_a_further_outcome_is_reported():
    with pytest.raises(SettingError, match="none of the gaps in 'q'"):
        gf.trial(*with_second_outcome(WHOLE), **JUMP, **MEANS)
    some = WHOLE.assign(y_3=WHOLE.y_3.mask(WHOLE.id % 8 == 0))
    for data, expected in ((some, True), (GAPS, False)):
        result = gf.trial(*with_second_outcome(data), **JUMP, **MEANS)
        assert ("assumption-not-applied" in codes(result)) == expected


@pytest.mark.parametrize(
    ("time", "otherwise", "message"),
    [
        (40, np.nan, "Most times in 'stopped'"),
        (-1, np.nan, "'stopped' holds -1"),
        (1, 0, "'stopped' holds only 0 and 1"),
    ],
)
def test_what_cannot_be_times_of_the_event_is_refused(time, otherwise, message):
    with pytest.raises(DataError, match=message):
        gf.trial(GAPS.assign(stopped=np.where(LEFT, time, otherwise)), STOPS, **MEANS)


def test_late_events_and_dropouts_without_one_are_counted():
    stopped = np.where(WHOLE.id % 8 == 0, 1.5, np.where(WHOLE.id % 20 == 1, 4, np.nan))
    found = codes(gf.trial(GAPS.assign(stopped=stopped), STOPS, **MEANS))
    assert found["time-after-follow-up"].startswith("6 patients")
    assert found["dropout-without-event"].startswith("15 patients")


def test_subgroups_with_under_one_degree_of_freedom_are_blank():
    data = GAPS.assign(arm=["drug", "drug", "placebo", "placebo"] * 30, site=WHOLE.id // 4)
    data["site"] = data.site.clip(upper=8).map("s{}".format)
    design = ORDINARY | {"variables": {"site": {}, "y": {"visits": "all"}}}
    with pytest.warns(GapfitWarning) as caught:
        table = gf.trial(data, design, **QUICK).by_group("site")
    thin = table.df < 1
    assert 0 < thin.sum() < len(table)
    assert table.lower.isna().equals(thin | table.se.isna())
    assert table.p_interaction.isna().all()
    assert any("interaction with 'site' has no p" in str(each.message) for each in caught)


def test_dropout_is_drawn_in_steps():
    result = gf.trial(GAPS, ORDINARY, **MEANS)
    figure = result.plot_time_to(result.time_to("dropout"))
    assert {line.get_drawstyle() for line in figure.axes[0].lines} == {"steps-post"}
