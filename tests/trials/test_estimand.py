"""Intercurrent events, strata, clusters and labelled visits, as the design lays them out."""

import numpy as np
import pandas as pd
import pytest

import gapfit as gf
from gapfit.notices import Log
from gapfit.trials import paths
from gapfit.trials.design import as_design
from gapfit.trials.estimand import ASSUMPTIONS, Estimand
from gapfit.trials.laying_out import lay_out
from tests.trials.support import ORDINARY, ordinary

GAP = np.nan
FIVE = pd.DataFrame(
    [
        (1, "drug", 1.1, 2.1, 3.1, 4.1, GAP, None),
        (2, "drug", 1.2, 2.2, 3.2, GAP, 1.0, "rescue"),
        (3, "drug", 1.3, GAP, 3.3, GAP, GAP, "harm"),
        (4, "drug", 1.4, 2.4, GAP, GAP, GAP, None),
        (5, "placebo", 1.5, 2.5, 3.5, GAP, 1.5, "harm"),
    ],
    columns=["id", "arm", "y_0", "y_1", "y_2", "y_3", "stopped", "why"],
)
EVENTS = {
    "time": "stopped",
    "reason": "why",
    "reference": "placebo",
    "assume": "jump-to-reference",
    "reasons": {"rescue": {"assume": "last-mean", "strategy": "hypothetical"}},
}
LABELS = ["base", "VIS1", "VIS2", "VIS3"]


def laid_out(data, design):
    return lay_out(data, as_design(design), Log())


def test_each_patient_gets_the_rule_of_their_reason():
    estimand = Estimand.of(laid_out(FIVE, ORDINARY | {"intercurrent": EVENTS}))
    assert estimand.first.tolist() == [4, 2, 3, 4, 2]
    names = [ASSUMPTIONS[code] for code in estimand.assumption]
    assert names == ["MAR", "last-mean", "jump-to-reference", "MAR", "jump-to-reference"]
    assert estimand.reference.tolist() == [0, 0, 1, 0, 1]
    assert np.isnan(estimand.analysed_values()[2]).tolist() == [False, True, False, True, False]
    assert np.isnan(estimand.modelled_values()[2]).tolist() == [False, True, False, True, True]
    assert estimand.touched() == {"MAR": (4, 3), "jump-to-reference": (1, 1), "last-mean": (2, 1)}
    assert estimand.taking(np.array([1, 1, 4])).first.tolist() == [2, 2, 2]
    assert "for rescue, missing values carry the last mean forward" in estimand.in_words()
    assert "2 by last-mean" in estimand.in_words()
    assert "2 by last-mean" not in estimand.in_words(min_cell=5)


def test_the_call_replaces_every_assumption_of_the_design():
    estimand = Estimand.of(laid_out(FIVE, ORDINARY | {"intercurrent": EVENTS}), "copy-reference")
    assert estimand.touched() == {"MAR": (4, 3), "copy-reference": (3, 2)}
    assert estimand.replaced.tolist() == [False, True, False, False, False]


def test_a_later_variable_hides_no_dropout():
    data = ordinary(200).assign(later=lambda d: d.y_0.where(d.id % 7 > 0) ** 2)
    design = ORDINARY | {"variables": {"y": {"visits": "all"}, "later": {"at": 4}}}
    layout = laid_out(data, design)
    assert paths.dropped_out(layout).tolist() == data.y_3.isna().tolist()
    touched = Estimand.of(layout, "jump-to-reference", "placebo").touched()
    assert (
        touched["jump-to-reference"][0]
        == data[data.arm == "drug"].filter(like="y_").isna().sum().sum()
    )


@pytest.mark.parametrize(
    "schedule",
    [{"visits": LABELS, "start": "base"}, {"visits": dict(zip(LABELS, range(4), strict=True))}],
)
def test_labelled_visits_are_read_in_wide_and_long_data(schedule):
    data = ordinary(30)
    expected = laid_out(data, ORDINARY)
    wide = data.rename(columns={f"y_{time}": f"y_{label}" for time, label in enumerate(LABELS)})
    long = pd.wide_to_long(wide, "y", "id", "when", "_", r"\w+").reset_index()
    design = ORDINARY | schedule | {"outcome": {"value": "y_VIS3", "adjust": ["y_base"]}}
    for layout in laid_out(wide, design), laid_out(long, design | {"visit": "when"}):
        np.testing.assert_array_equal(layout.values, expected.values)
        np.testing.assert_array_equal(layout.times, expected.times)
    with pytest.raises(gf.DataError, match=r"'base' in row 1.*list the labels"):
        laid_out(long, ORDINARY | {"visit": "when"})


def test_numbered_strata_are_categories_and_clusters_follow_their_patients():
    data = ordinary(60).assign(
        site=lambda d: d.id % 15, ward=lambda d: d.arm + (d.id % 2).astype(str)
    )
    layout = laid_out(data, ORDINARY | {"strata": ["site"], "cluster": "ward"})
    assert len(layout.slots[layout.strata[0]].column.levels) == 15
    rows = np.array([9, 3, 3, 20, 41])
    wards, clusters = data.ward.to_numpy()[rows], layout.taking(rows).clusters
    np.testing.assert_array_equal(clusters == clusters[:, None], wards == wards[:, None])


@pytest.mark.parametrize("long", [False, True])
@pytest.mark.parametrize(
    "change",
    [
        {"outcome": {"value": "y_3 - age"}},
        {"outcome": {"value": "y_3", "adjust": ["age"]}},
        {"outcomes": {"other": {"value": "age"}}},
        {"variables": {"y": {"visits": "all", "applies": "age > 1"}}},
    ],
)
def test_a_column_that_only_the_file_has_is_named_as_such(change, long):
    data, design = ordinary(20).assign(age=50), ORDINARY | change
    if long:
        data = pd.wide_to_long(data, "y", "id", "week", sep="_").reset_index()
        design |= {"visit": "week"}
    with pytest.raises(gf.SettingError, match="'age' is in the data but not in the design"):
        laid_out(data, design)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"intercurrent": EVENTS | {"visit": "stopped"}}, "either a time or a visit"),
        ({"intercurrent": EVENTS | {"reference": None}}, "together with the reference arm"),
        ({"intercurrent": EVENTS | {"reasons": {"rescu": "MAR"}}}, "No patient has the reason"),
        ({"intercurrent": {"reasons": {"rescue": "MAR"}}}, "needs intercurrent.reason"),
        ({"intercurrent": {"visit": "stopped"}}, "1.5 in row 5, which is no visit"),
        ({"cluster": "why"}, "has no 'why'"),
        ({"strata": ["y"]}, "known at baseline"),
        ({"visits": [0, "VIS1"]}, "all times or all labels"),
        ({"visits": {"a": 1, "b": 1}}, "its own time"),
        ({"start": "base"}, "visits lacks 'base'"),
    ],
)
def test_a_bad_design_gets_its_cause(change, message):
    with pytest.raises(gf.GapfitError, match=message):
        Estimand.of(laid_out(FIVE, ORDINARY | change))


def test_a_centre_with_both_arms_is_no_randomised_cluster():
    with pytest.raises(gf.DataError, match="list it under strata"):
        laid_out(FIVE.assign(centre=1), ORDINARY | {"cluster": "centre"})
