"""The tables of results, against closed forms and other software."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import linalg, stats
from statsmodels.stats.proportion import proportion_confint

import gapfit as gf
from studies import trial_results
from studies.trial_results import analyse, design_of
from tests.support import notices
from tests.trials.support import ORDINARY, ordinary


def bell_mccaffrey(fit, groups):
    """The error and df of the second coefficient, from the definitions, with dense matrices."""
    x = fit.model.exog
    weights, residual_maker = np.linalg.pinv(x)[1], np.eye(len(x)) - x @ np.linalg.pinv(x)
    terms = []
    for group in np.unique(groups):
        own = np.flatnonzero(groups == group)
        root = linalg.fractional_matrix_power(residual_maker[np.ix_(own, own)], -0.5).real
        terms.append(weights[own] @ root @ residual_maker[own])
    eigenvalues = np.linalg.eigvalsh(np.array(terms) @ np.array(terms).T)
    return np.linalg.norm(terms @ fit.model.endog), eigenvalues.sum() ** 2 / (eigenvalues**2).sum()


def test_a_stratified_trial_is_the_analysis_of_covariance_with_hc2():
    data, design = trial_results.unequal(np.random.default_rng(0))
    fit = smf.ols("y ~ I(1 * (arm == 'a')) + x + I(1 * (site == 1))", data).fit()
    data["site"] = 1 * (data.site == 1)
    found = analyse(data, design).contrasts().iloc[0]
    se, df = bell_mccaffrey(fit, np.arange(60))
    assert found.estimate == pytest.approx(fit.params.iloc[1])
    assert [found.se, found.se, found.df] == pytest.approx([fit.HC2_se.iloc[1], se, df])
    assert found.p == pytest.approx(2 * stats.t.sf(abs(found.estimate) / se, df))


def test_a_cluster_trial_has_cr2_errors_and_a_bootstrap_of_clusters():
    data, design = trial_results.clustered(np.random.default_rng(0))
    data["y"] += data.ward // 2
    se, df = bell_mccaffrey(smf.ols("y ~ arm + x", data).fit(), data.ward)
    found = analyse(data, design).contrasts().iloc[0]
    assert [found.se, found.df] == pytest.approx([se, df])
    resampled = gf.trial(data, design, m=2, variance="bootstrap", resamples=80, jobs=1).contrasts()
    assert resampled.se.item() == pytest.approx(se, rel=0.25)
    assert resampled.df.item() < df
    with pytest.raises(gf.DataError, match="'b' has one cluster"):
        analyse(data[(data.arm == "a") | (data.ward == 0)], design)


def test_p_values_against_one_arm_are_dunnetts_and_agree_with_their_limits():
    y = np.random.default_rng(0).standard_normal(300)
    arms = [y + shift for shift in (0, 0.1, 0.18, 0.22)]
    data = pd.DataFrame({"arm": np.repeat(list("abcd"), 300), "y": np.concatenate(arms)})
    design = design_of("abcd", variables={"y": {"at": 1}}, outcome={"value": "y"})
    result = gf.trial(data, design, m=2, versus="a")
    found = result.contrasts()
    assert found.index.tolist() == [("b", "a"), ("c", "a"), ("d", "a")]
    assert found.p.tolist() == pytest.approx(stats.dunnett(*arms[1:], control=y).pvalue, abs=0.006)
    assert result.contrasts(1 - found.p.iloc[1]).lower.iloc[1] == pytest.approx(0, abs=1e-4)
    alone = result.contrasts(simultaneous=False).p.iloc[2]
    assert alone == pytest.approx(stats.ttest_ind(arms[3], y).pvalue)


def counted(first, second, size=40):
    y = np.concatenate([np.arange(size) < first, np.arange(size) < second])
    x = np.random.default_rng(0).normal(size=2 * size)
    return pd.DataFrame({"arm": np.repeat(["a", "b"], size), "x": x, "y": 1 * y})


def test_ratios_and_differences_of_shares_have_their_textbook_limits():
    result = analyse(counted(14, 6), design_of(outcome={"value": "y"}))
    risk, odds = (result.contrasts(scale=s).iloc[0] for s in ("risk-ratio", "odds-ratio"))
    assert [risk.estimate, odds.estimate] == pytest.approx([14 / 6, 14 * 34 / (26 * 6)])
    assert risk.se**2 == pytest.approx((1 / 14 + 1 / 6 - 2 / 40) * 40 / 39)
    assert odds.se**2 == pytest.approx((1 / 14 + 1 / 26 + 1 / 6 + 1 / 34) * 40 / 39)
    found = result.contrasts().iloc[0]
    alpha = 2 * stats.norm.sf(stats.t.ppf(0.975, 78))
    low, high = proportion_confint(np.array([0.35, 0.15]) * 39, 39, alpha, "wilson")
    assert found.lower == pytest.approx(0.2 - np.hypot(0.35 - low[0], high[1] - 0.15))
    assert result.contrasts(1 - found.p).lower.item() == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("events", [0, 3])
def test_an_arm_with_no_events_has_exact_limits(events):
    result = analyse(counted(events, 0), design_of())
    found, difference = result.summary(), result.contrasts().iloc[0]
    assert found.loc["b", ["mean", "lower"]].tolist() == [0, 0]
    assert found.upper["b"] == pytest.approx(1 - 0.025 ** (1 / 40))
    assert found.lower["a"] >= 0
    assert difference.lower < 0 < difference.upper
    assert np.isnan(result.contrasts(scale="risk-ratio").estimate.item())
    assert "share-not-adjusted" in notices(result)


def test_an_arm_with_no_final_outcome_is_an_error():
    data = ordinary(100)
    data.loc[data.arm == "drug", "y_3"] = np.nan
    with pytest.raises(gf.DataError, match="No patient in 'drug' has a recorded 'y_3'"):
        gf.trial(data, ORDINARY)


@pytest.mark.parametrize("method", ["imputation", "mmrm", "conditional-mean"])
def test_visits_outcomes_and_subgroups_of_complete_data_are_their_regressions(method):
    data = ordinary(120, dropout=False).assign(sex=np.tile(["f", "m"], 60))
    design = ORDINARY | {
        "variables": {"sex": {}, "y": {"visits": "all"}},
        "outcome": {"value": "y_3 - y_0", "adjust": ["y_0"]},
        "outcomes": {"early": {"value": "y_1", "adjust": ["y_0"]}},
    }
    result = gf.trial(data, design, method=method, m=2)
    expected = [-smf.ols(f"y_{v} ~ arm + y_0", data).fit().params.iloc[1] for v in (1, 2, 3)]
    assert result.by_visit().estimate.tolist() == pytest.approx(expected)
    assert result.by_outcome().estimate.tolist() == pytest.approx([expected[2], expected[0]])
    slopes = "sex:y_0" if method == "imputation" else "y_0"
    fit = smf.ols(f"y_3 ~ arm * sex + {slopes}", data).fit(cov_type="HC2", use_t=True)
    found, product = result.by_group("sex"), "arm[T.placebo]:sex[T.m]"
    assert found.estimate.iloc[0] - found.estimate.iloc[1] == pytest.approx(fit.params[product])
    assert found.p_interaction.iloc[0] == pytest.approx(fit.pvalues[product], abs=0.02)


def test_the_interaction_of_three_subgroups_is_a_wald_test():
    rng = np.random.default_rng(3)
    data = pd.DataFrame({"arm": np.tile(["a", "b"], 450), "x": np.repeat(list("pqr"), 300)})
    data["y"] = rng.normal(size=900) + 0.3 * ((data.x == "r") & (data.arm == "a"))
    fit = smf.ols("y ~ arm * x", data).fit(cov_type="HC2", use_t=True)
    found = analyse(data, design_of()).by_group("x").p_interaction.iloc[0]
    assert found == pytest.approx(fit.f_test(np.eye(6)[4:]).pvalue, rel=0.1)


def test_the_monte_carlo_error_is_that_of_the_imputations_own_estimates():
    result = gf.trial(ordinary(200), ORDINARY, m=6)
    each = [smf.ols("y_3 ~ arm + y_0", frame).fit() for frame in result.imputations()]
    assert result.contrasts().mc_error.item() == pytest.approx(
        stats.sem([fit.params.iloc[1] for fit in each])
    )
    assert result.advised_m > 6
    assert gf.trial(ordinary(60, dropout=False), ORDINARY, m=2).advised_m == 2


@pytest.mark.parametrize(
    ("binary", "options"),
    [
        (False, {}),
        (False, {"method": "conditional-mean"}),
        (False, {"variance": "bootstrap", "resamples": 10}),
        (True, {}),
    ],
)
def test_a_cell_of_the_grid_is_the_analysis_with_those_shifts(binary, options):
    data = ordinary(150)
    if binary:
        scores = data.filter(like="y_")
        data[scores.columns] = (scores > -1).astype(float).where(scores.notna())
    options = options | {"m": 3, "jobs": 1}
    grid = gf.trial(data, ORDINARY, **options).tipping_grid([0, 2], [-1], visits=[3])
    shifts = [
        gf.Delta("y", by, where=f"arm == '{arm}'", visits=[3])
        for arm, by in (("drug", 2), ("placebo", -1))
    ]
    direct = gf.trial(data, ORDINARY, delta=shifts, **options).contrasts().iloc[0]
    columns = ["estimate", "se", "p"]
    assert grid.loc[(2, -1), columns].tolist() == pytest.approx(direct[columns].tolist())
    assert grid.estimate[2, -1] > grid.estimate[0, -1]


def test_a_grid_of_numbers_imputes_nothing_and_spares_other_visits(monkeypatch):
    result = gf.trial(ordinary(100), ORDINARY, m=2)
    monkeypatch.setattr("gapfit.trials.imputed_tables.impute_trial", None)
    grid = result.tipping_grid([5], visits=[2, 3])
    assert grid.estimate.item() == result.tipping_grid([5], visits=[3]).estimate.item()


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda r: r.by_group("y_1 > 0"), "not known before randomisation"),
        (lambda r: r.by_group("y_0"), "holds numbers; divide it with a condition"),
        (lambda r: r.by_group("age"), "in the data but not in the design"),
        (lambda r: r.contrasts(scale="odds-ratio"), "is for a binary outcome"),
        (lambda r: r.summary(outcome="other"), "outcome cannot be 'other'"),
        (lambda r: r.tipping_point([1], visits=[7]), "no visit 7 to shift"),
        (lambda r: r.time_to("relapse"), "no event 'relapse'; use 'dropout'"),
        (lambda r: r.time_to(times=[9]), "runs from 0 to 3"),
    ],
)
def test_a_question_that_has_no_answer_says_why(ask, message):
    with pytest.raises(gf.SettingError, match=message):
        ask(gf.trial(ordinary(40, dropout=False).assign(age=50), ORDINARY, m=2))
