"""MMRM and conditional means, against R's mmrm and against closed forms."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gapfit as gf
from gapfit.notices import Log
from gapfit.trials.conditional_mean import ConditionalMean
from gapfit.trials.design import as_design
from gapfit.trials.endpoints import Endpoint
from gapfit.trials.laying_out import lay_out
from gapfit.trials.methods import Question, Subgroups
from gapfit.trials.mmrm import patterns
from gapfit.trials.mmrm.method import Mmrm
from gapfit.trials.regimes import choose_regimes
from gapfit.trials.settings import Settings
from tests.trials.support import ORDINARY, SMART, ordinary, smart

R = json.loads((Path(__file__).parents[1] / "reference" / "mmrm.json").read_text())
DATA = pd.DataFrame(R["data"])
DESIGN = {
    "visits": [0, 1, 2, 3, 4],
    "variables": {"sex": {}, "y": {"visits": "all"}},
    "stages": [{"treatment": "arm", "options": ["placebo", "low", "high"]}],
    "outcome": {"value": "y_4", "adjust": ["y_0"]},
}
STRATIFIED = DESIGN | {"strata": ["site"]}
EVENTS = {
    "visit": "first",
    "reason": "why",
    "reference": "placebo",
    "reasons": {
        "jump": "jump-to-reference",
        "copy": {"assume": "copy-reference", "strategy": "hypothetical"},
        "increments": "copy-increments",
        "last": "last-mean",
    },
}
HIGH = [-1, 0, 1]
BOTH = pytest.mark.parametrize("method", [Mmrm, ConditionalMean])


def built(method, data, design, **settings):
    layout = lay_out(data, as_design(design), log := Log())
    name = "mmrm" if method is Mmrm else "conditional-mean"
    return method(layout, choose_regimes(layout), Settings(method=name, **settings), log)


def effect(analysis, weights=(1, -1), by=None):
    """The estimate, its standard error and its degrees of freedom."""
    layout, subgroups = analysis.layout, None
    if by:
        slot = layout.series[by][0]
        subgroups = Subgroups(
            by, layout.slots[slot].column.levels, lambda table: table[slot], is_column=True
        )
    means = analysis.means(Question(Endpoint.of(layout), subgroups))
    found = means.combine(np.array([weights], float))
    return found.estimate[0], np.sqrt(found.covariance[0, 0]), found.df[0]


def codes(analysis):
    return {notice.code for notice in analysis.log.notices()}


@pytest.mark.parametrize("name", ["unstructured", "toeplitz", "ar1", "compound-symmetry", "by_arm"])
def test_mmrm_agrees_with_r(name):
    options = {"covariance_by_arm": True} if name == "by_arm" else {"covariance": name}
    r = R["fits"][name]
    plain = built(Mmrm, DATA, STRATIFIED, df="satterthwaite", **options)
    assert effect(plain, HIGH) == pytest.approx((r["est"], r["se"], r["df"]), rel=1e-5)
    assert plain.deviance == pytest.approx(r["deviance"], abs=1e-4)
    adjusted = effect(built(Mmrm, DATA, STRATIFIED, df="kenward-roger", **options), HIGH)
    assert adjusted == pytest.approx((r["est"], r["adjusted_se"], r["adjusted_df"]), rel=1e-5)


def test_an_interaction_with_a_subgroup_agrees_with_r():
    r = R["fits"]["interaction"]
    found = effect(built(Mmrm, DATA, STRATIFIED, df="kenward-roger"), [1, 0, -1, *HIGH], by="sex")
    assert found == pytest.approx((r["est"], r["adjusted_se"], r["df"]), rel=1e-5)


@pytest.mark.parametrize("name", ["shared", "by_arm"])
def test_conditional_means_agree_with_a_refit_for_each_patient_in_r(name, monkeypatch):
    monkeypatch.setattr(patterns, "_NUMBERS_PER_BATCH", 50_000)
    design = DESIGN | {"intercurrent": EVENTS}
    analysis = built(ConditionalMean, DATA, design, covariance_by_arm=name == "by_arm")
    found = analysis.means(Question(Endpoint.of(analysis.layout))).combine(np.eye(3))
    np.testing.assert_allclose(found.estimate, R["conditional"][name]["means"], atol=1e-5)
    np.testing.assert_allclose(found.covariance, R["conditional"][name]["covariance"], atol=1e-5)


@pytest.mark.parametrize("by", [None, "sex"])
def test_under_missing_at_random_both_methods_give_one_estimate(by):
    weights = [1, 0, 0, 0, 0, 2] if by else [1, 0, 2]
    design = STRATIFIED | {"outcome": {"average": "y", "adjust": ["y_0", "sex"]}}
    direct, imputed = (effect(built(m, DATA, design), weights, by) for m in (Mmrm, ConditionalMean))
    assert direct[0] == pytest.approx(imputed[0], rel=1e-6)


def test_with_no_gaps_a_change_from_baseline_gets_the_t_test():
    data = ordinary(40, dropout=False)
    changes = (data.y_3 - data.y_0).groupby(data.arm)
    pooled = (changes.var() * (changes.size() - 1)).sum() / 38
    expected = -changes.mean().diff().iloc[1], np.sqrt(pooled * (1 / changes.size()).sum()), 38
    analysis = built(Mmrm, data, ORDINARY | {"outcome": {"value": "y_3 - y_0"}})
    assert effect(analysis) == pytest.approx(expected)


@BOTH
def test_units_do_not_matter(method):
    data = ordinary(80)
    moved = data.assign(**{f"y_{visit}": 1e9 + 1e6 * data[f"y_{visit}"] for visit in range(4)})
    expected = np.array(effect(built(method, data, ORDINARY))) * [1e6, 1e6, 1]
    assert effect(built(method, moved, ORDINARY)) == pytest.approx(expected, rel=1e-5)


@BOTH
def test_visits_that_no_patient_shares_fall_back_with_a_notice(method):
    data = ordinary(120, dropout=False).assign(y_4=lambda d: d.y_3 + d.y_0.to_numpy()[::-1])
    data.loc[::2, "y_1"] = data.loc[1::2, "y_3"] = np.nan
    analysis = built(method, data, ORDINARY | {"visits": [0, 1, 2, 3, 4]})
    assert "Toeplitz" in analysis.label
    assert "covariance-simplified" in codes(analysis)
    assert effect(analysis)[0] == pytest.approx(-3, abs=0.6)


@BOTH
def test_a_small_stratum_that_leaves_early_changes_little(method):
    data = ordinary(200).assign(site=lambda d: d.id % 3)
    usual = effect(built(method, data, ORDINARY | {"strata": ["site"]}))
    data.loc[data.index[data.y_2.notna() & data.y_3.isna()][:2], "site"] = 7
    data.loc[data.index[data.y_1.isna()][0], "site"] = 8
    data.loc[data.index[data.y_3.notna()][0], "site"] = 9
    analysis = built(method, data, ORDINARY | {"strata": ["site"]})
    assert "level-unseen" in codes(analysis)
    assert effect(analysis) == pytest.approx(usual, rel=0.05)
    assert effect(analysis, [1, 0])[1] < usual[1]


@BOTH
def test_a_gap_at_baseline_loses_no_patient(method):
    data = ordinary(100, dropout=False)
    data.loc[:9, "y_0"] = np.nan
    analysis = built(method, data, ORDINARY)
    assert "baseline-mean" in codes(analysis)
    assert effect(analysis) == pytest.approx(
        effect(built(method, data.fillna(data.y_0.mean()), ORDINARY))
    )


@BOTH
def test_clusters_get_the_jackknife_of_whole_clusters(method):
    data = ordinary(120, dropout=False).assign(ward=lambda d: d.arm + (d.id % 6).astype(str))
    design = ORDINARY | {"cluster": "ward", "outcome": {"value": "y_3"}}
    each = [
        data[data.ward != ward].groupby("arm").y_3.mean().diff().iloc[1] for ward in set(data.ward)
    ]
    assert effect(built(method, data, design))[1:] == pytest.approx((np.std(each) * 11**0.5, 10))


def test_a_shift_moves_only_dropouts_at_the_chosen_visits():
    data, design = ordinary(150), ORDINARY | {"outcome": {"value": "y_2 + y_3"}}
    data.loc[data.index[data.y_3.notna()][:20], "y_2"] = np.nan
    drug = data[data.arm == "drug"]
    plain = effect(built(ConditionalMean, data, design))[0]
    shift = gf.Delta("y", 5, where="arm == 'drug'", visits=[2])
    moved = effect(built(ConditionalMean, data, design, delta=[shift]))[0]
    assert moved - plain == pytest.approx(5 * (drug.y_2.isna() & drug.y_3.isna()).mean())


def test_mmrm_leaves_out_what_a_hypothetical_strategy_replaces():
    data = ordinary(100, dropout=False).assign(rescued=lambda d: np.where(d.y_1 > 0, 1, np.nan))
    design = ORDINARY | {"intercurrent": {"time": "rescued", "strategy": "hypothetical"}}
    blanked = data.copy()
    blanked.loc[data.y_1 > 0, ["y_2", "y_3"]] = np.nan
    assert effect(built(Mmrm, data, design)) == pytest.approx(
        effect(built(Mmrm, blanked, ORDINARY))
    )


def with_outcome(value):
    return ORDINARY | {"outcome": {"value": value}}


TRIAL = ordinary(80)
WARDS = TRIAL.assign(ward=TRIAL.arm + (TRIAL.id % 4).astype(str))


@BOTH
@pytest.mark.parametrize(
    ("data", "design", "message"),
    [
        (smart(60), SMART, "one stage; use method='imputation'"),
        (TRIAL, with_outcome("y_3 < 0"), "linear in one variable's visits"),
        (TRIAL, with_outcome("y_3 / y_0"), "linear in one variable's visits"),
        (TRIAL.assign(**np.sign(TRIAL.filter(like="y_"))), ORDINARY, "holds categories"),
        (
            TRIAL.assign(died=np.where(TRIAL.y_3.isna(), 2.5, np.nan)),
            ORDINARY | {"death": "died"},
            "after death",
        ),
        (
            TRIAL.assign(y_3=TRIAL.y_3.where(TRIAL.arm == "drug")),
            ORDINARY,
            "of 'placebo' have 'y_3'",
        ),
        (TRIAL.assign(y_1=0.0), ORDINARY, "the same for everyone"),
        (TRIAL.assign(y_1=TRIAL.y_0), ORDINARY, "follows exactly from the arm"),
        (TRIAL.assign(y_2=TRIAL.y_1, y_3=TRIAL.y_1), ORDINARY, "a visit repeats another"),
        (WARDS, ORDINARY | {"strata": ["ward"]}, "tell the arms apart"),
    ],
)
def test_what_cannot_be_done_gets_its_remedy(method, data, design, message):
    with pytest.raises(gf.GapfitError, match=message):
        built(method, data, design)


def test_mmrm_refuses_what_needs_imputed_values():
    with pytest.raises(gf.SettingError, match="not last-mean; use method='conditional-mean'"):
        built(Mmrm, TRIAL, ORDINARY, assume="last-mean")
    with pytest.raises(gf.SettingError, match="nothing can be shifted"):
        built(Mmrm, TRIAL, ORDINARY, delta=[gf.Delta("y", 1)])


def test_conditional_means_refuse_what_the_data_leave_open():
    with pytest.raises(gf.SettingError, match="rests on missing values"):
        effect(built(ConditionalMean, TRIAL, ORDINARY, delta=[gf.Delta("y", 1, where="y_2 > 0")]))
    design = with_outcome("y_3") | {"visits": [1, 2, 3]}
    with pytest.raises(gf.DataError, match="no last mean"):
        effect(built(ConditionalMean, TRIAL, design, assume="last-mean"))


@pytest.mark.parametrize("method", ["mmrm", "conditional-mean"])
def test_the_tables_of_results_come_from_one_model(method):
    result = gf.trial(DATA, STRATIFIED, method=method)
    r = R["fits"]["unstructured"]
    assert result.contrasts().estimate["placebo", "high"] == pytest.approx(-r["est"], abs=1e-5)
    assert result.by_visit().estimate[4, "placebo", "high"] == pytest.approx(-r["est"], abs=1e-5)
    by_sex = result.by_group("sex").estimate
    interaction = by_sex["f", "placebo", "high"] - by_sex["m", "placebo", "high"]
    assert interaction == pytest.approx(R["fits"]["interaction"]["est"], abs=1e-5)


def test_a_cell_of_the_tipping_grid_is_the_analysis_with_those_shifts():
    options = {"method": "conditional-mean", "assume": "copy-increments", "reference": "placebo"}
    cell = gf.trial(TRIAL, ORDINARY, **options).tipping_grid([0, 3], [-2, 0]).loc[3, -2]
    shifts = [gf.Delta("y", 3, where="arm == 'drug'"), gf.Delta("y", -2, where="arm != 'drug'")]
    whole = gf.trial(TRIAL, ORDINARY, delta=shifts, **options).contrasts().iloc[0]
    assert (cell.estimate, cell.se) == pytest.approx((whole.estimate, whole.se))


def test_a_simpler_covariance_for_subgroups_alone_is_a_warning():
    data = ordinary(120, dropout=False).assign(y_4=lambda d: d.y_3 + d.y_0.to_numpy()[::-1])
    data.loc[:79:2, "y_1"] = data.loc[1:79:2, "y_3"] = np.nan
    data["sex"] = ["f"] * 40 + ["m"] * 40 + [None] * 40
    analysis = built(Mmrm, data, DESIGN | {"stages": ORDINARY["stages"]})
    assert "unstructured" in analysis.label
    with pytest.warns(gf.GapfitWarning, match="Toeplitz was used"):
        effect(analysis, [1, -1, 0, 0], by="sex")
