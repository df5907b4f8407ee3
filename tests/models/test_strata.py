"""Strata, delayed entry, the lasso and baselines in the Cox model."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.hazard_regression import PHReg

import gapfit as gf
from gapfit.models.families.likelihood import with_strata
from gapfit.models.families.outcome import Cases
from gapfit.models.families.survival.residuals import score_residuals
from gapfit.models.families.survival.sorted_rows import SortedRows
from gapfit.notices import Log
from tests.support import STRATEGIES, notices, quietly, reference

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


def crossing(rows, rng):
    """One stratum's events come early and the other's late. The coefficients are 0.7 and -0.5."""
    site = rng.integers(2, size=rows)
    z = rng.normal(size=rows)
    x = 0.5 * z + 0.5 * site + rng.normal(size=rows)
    time = (rng.exponential(size=rows) / np.exp(0.7 * x - 0.5 * z)) ** np.where(site, 0.25, 2)
    entry, censored = rng.uniform(-0.5, 0.5, rows).clip(0), rng.uniform(0.5, 3, rows)
    data = {"entry": entry, "time": np.minimum(time, censored), "event": 1 * (time <= censored)}
    return pd.DataFrame(data | {"x": x, "z": z, "site": np.array(["a", "b"])[site]})[time > entry]


CROSSING = "Surv(entry, time, event) ~ x + z + strata(site)"


def with_gaps(data, name, rng, share=0.5):
    return data.assign(**{name: data[name].mask(rng.random(len(data)) < share)})


def test_imputation_follows_each_stratums_hazard_in_models_and_analyses():
    rng = np.random.default_rng(0)
    whole = crossing(3000, rng)
    data, expected = with_gaps(whole, "x", rng), slopes(fit(CROSSING, whole, 1))
    fitted = fit(CROSSING, data, 1, missing=gf.MultipleImputation(5))
    assert slopes(fitted) == pytest.approx(expected, abs=0.05)
    analysed = gf.impute(data, 5, analysis=CROSSING, progress=False).analyse(CROSSING)
    assert analysed.summary().estimate.tolist() == pytest.approx(expected, abs=0.05)


def test_an_unknown_stratum_is_imputed_from_when_the_event_came():
    rng = np.random.default_rng(1)
    whole, horizons = crossing(3000, rng), [0.3, 1.2]
    data = with_gaps(whole, "site", rng)
    fitted = fit(CROSSING, data, horizons, missing=gf.MultipleImputation(5))
    patients = pd.DataFrame({"x": 0, "z": 0, "site": ["a", "b", None]})
    risks, expected = fitted.predict(patients), fit(CROSSING, whole, horizons).predict(patients[:2])
    np.testing.assert_allclose(risks[:2], expected, atol=0.025)
    assert ((risks[:2].min() < risks.loc[2]) & (risks.loc[2] < risks[:2].max())).all()


def test_analyse_gives_the_models_errors():
    data = PBC[["entry", "time", "event", "age", "edema", "bili", "site", "team"]]
    analysed = gf.impute(data, 2, cluster="team", progress=False).analyse(BOTH)
    pd.testing.assert_frame_equal(analysed.summary(), fit(BOTH, cluster="team").summary())


@pytest.mark.parametrize("missing", STRATEGIES)
def test_every_strategy_serves_gaps_in_strata_and_its_file_predicts_the_same(missing, tmp_path):
    rng = np.random.default_rng(2)
    data = with_gaps(with_gaps(crossing(500, rng), "site", rng, 0.2), "x", rng, 0.2)
    missing = gf.StackedImputation(2, reference="synthetic") if missing == "stacked" else missing
    fitted = fit(CROSSING, data, [0.8, 1.1], missing=missing)
    fitted.save(tmp_path / "model.json")
    risks = quietly(fitted.predict, data[:40], horizon=[0.8, 1.0, 1.1])
    loaded = quietly(gf.load(tmp_path / "model.json").predict, data[:40], horizon=[0.8, 1.0, 1.1])
    pd.testing.assert_frame_equal(risks, loaded, check_exact=True)
    served = risks.dropna().to_numpy()
    assert len(served) == 40 or missing == "complete-case"
    assert (np.diff(served, prepend=0) > 0).all()


def test_a_submodel_keeps_the_strata_that_it_can():
    data = with_gaps(PBC, "older", np.random.default_rng(0), 0.1)
    formula = "Surv(time, event) ~ log(bili) + strata(site"
    patient = {"bili": 2, "site": "b", "older": None}
    risk = fit(f"{formula}, older)", data, missing="available-case").predict(patient)
    assert risk.item() == pytest.approx(fit(f"{formula})").predict(patient).item())


def test_a_patterns_own_rows_never_give_a_stratum_no_risk():
    lacks = (PBC.id % 2 == 0) & ((PBC.site != "a") | (PBC.event == 0))
    data = PBC.assign(age=PBC.age.mask(lacks))
    fitted = fit("Surv(time, event) ~ age + log(bili) + strata(site)", data, missing="pattern")
    assert fitted.predict({"age": None, "bili": 2, "site": "a"}).item() > 0.05


@pytest.mark.parametrize("learner", [gf.Cox("ridge"), gf.Cox("lasso"), gf.Backward(0.01)])
def test_penalties_and_selection_work_within_strata(learner):
    rng = np.random.default_rng(3)
    data = crossing(800, rng)
    # This tells the strata apart, and so would seem to matter if they were ignored.
    data["marker"] = 3 * (data.site == "b") + rng.normal(size=len(data))
    data = with_gaps(with_gaps(data, "site", rng, 0.05), "x", rng, 0.1)
    fitted = fit(f"{CROSSING} + marker", data, 1, learner=learner, missing=gf.MultipleImputation(3))
    assert slopes(fitted) == pytest.approx([0.7, -0.5, 0], abs=0.13)
    risks = fitted.predict(pd.DataFrame({"x": 0, "z": 0, "marker": [0, 3], "site": ["a", "b"]}))
    assert risks.tolist() == pytest.approx([1 - np.exp(-1)] * 2, abs=0.09)


def test_the_lasso_on_copies_of_one_table_is_the_lasso_on_that_table():
    model = gf.Model(BOTH, horizon=8, learner=gf.Cox("lasso", 8))
    development = model.develop(PBC, None, Log())
    design, y = development.predictors.design, development.cohort.y
    cases = Cases(y, np.arange(y.size), 0, development.cohort.outcome, np.empty((0, y.size)))
    copies = design.build(development.values)[:, None].repeat(7, axis=1)
    stacked = model.learner.learn([copies], design, cases, Log())
    assert stacked.coefficients == pytest.approx(model.fit(PBC).coefficients.to_numpy(), abs=1e-6)


def test_a_stratum_that_a_sample_lacks_takes_the_baseline_of_all():
    development = gf.Model("Surv(time, event) ~ strata(site)", horizon=8).develop(PBC, None, Log())
    log, kept = Log(), PBC[PBC.site != "b"]
    refit = development.fit(kept.index.to_numpy(), np.random.default_rng(0), log)
    risks = development.predict(refit, PBC.index[PBC.site == "b"].to_numpy(), log)
    # Efron's steps for tied deaths are those of removing them one at a time.
    deaths = kept[(kept.event == 1) & (kept.time <= 8)].time.value_counts().items()
    hazard = sum(1 / ((kept.time >= time).sum() - k) for time, tied in deaths for k in range(tied))
    assert risks == pytest.approx(1 - np.exp(-hazard))
    assert [(n.code, n.subjects) for n in log.notices()] == [("stratum-empty", ("strata(site)=b",))]


def test_a_stratum_whose_follow_up_ends_early_goes_on_in_proportion():
    rng = np.random.default_rng(4)
    site = rng.integers(2, size=6000)
    time, end = rng.exponential(1 / np.where(site, 0.4, 0.2)), np.where(site, 1, 4)
    data = pd.DataFrame({"time": np.minimum(time, end), "event": time < end, "site": site})
    fitted = fit("Surv(time, event) ~ strata(site)", data, 3)
    assert notices(fitted)["stratum-short"].subjects == ("strata(site)=1",)
    assert fitted.predict({"site": 1}).item() == pytest.approx(1 - np.exp(-1.2), abs=0.03)


def test_resamples_may_lack_a_stratum_or_its_events(tmp_path):
    rare = PBC.id.isin([1, 2, 5])  # of whom the first died
    model = gf.Model(BOTH, horizon=8)
    result = gf.validate(model, PBC.assign(site=PBC.site.mask(rare, "d")), resamples=60, jobs=1)
    assert not result.failed
    assert {"stratum-empty", "stratum-no-event"} <= {*notices(result)}
    with pytest.raises(gf.SettingError, match=r"Fewer than 5 patients in strata\(site\)=d"):
        result.fitted.save(tmp_path / "model.json")


def test_each_horizon_is_exact_in_a_resample():
    rows = np.random.default_rng(0).integers(418, size=418)
    development = gf.Model(BOTH, horizon=HORIZONS).develop(PBC, None, Log())
    refit = development.fit(rows, np.random.default_rng(0), Log())
    risks = development.predict(refit, np.arange(418), Log())
    for horizon, found in zip(HORIZONS, risks, strict=True):
        alone = gf.Model(BOTH, horizon=horizon).fit(PBC.iloc[rows], cluster=False)
        assert found == pytest.approx(alone.predict(PBC).to_numpy(), abs=1e-9)


def test_every_knot_of_every_stratum_rests_on_five_events():
    late = PBC.index[(PBC.site == "a") & (PBC.event == 1) & (PBC.days > 1461)]
    data = PBC.assign(event=PBC.event.mask(PBC.index.isin(late[2:]), 0))
    fitted = fit("Surv(days, event) ~ age + strata(site)", data, 1461)
    assert not fitted.resting_on_few(5)
    for site, baseline in zip("abc", fitted._fit.equation.predictor.strata, strict=True):
        assert 1461 in baseline.times
        deaths = data[data.event == 1]
        own = np.histogram(deaths.days[deaths.site == site], [0, *baseline.times + 0.01])[0]
        own = own[baseline.times <= 1461] if site == "a" else own  # which borrows the rest
        assert not ((own > 0) & (own < 5)).any()
    patient = {"age": 50, "site": "a"}
    assert (np.diff(fitted.predict(patient, horizon=[1461, 2000, 3000, 4000])) > 0).all()


def test_between_knots_the_baseline_errs_in_neither_direction():
    rng = np.random.default_rng(5)
    data = pd.DataFrame({"time": 10 * rng.weibull(0.7, 4000), "event": 1, "x": rng.random(4000)})
    fitted, times = fit("Surv(time, event) ~ x", data, 10), np.linspace(0.01, 1, 200)
    ratios = np.exp(fitted.coefficients["x"] * data.sort_values("time").x.to_numpy())
    steps = np.append(0, np.cumsum(1 / ratios[::-1].cumsum()[::-1]))
    exact = steps[np.sort(data.time).searchsorted(times, "right")]
    errors = -np.log1p(-fitted.predict({"x": 0}, horizon=times).to_numpy()[0]) - exact
    assert abs(errors.mean()) < 1 / 4000  # one event's worth; the knots are 15 events apart
    assert 0.25 < np.mean(errors > 0) < 0.75


def test_the_baseline_is_a_reference_patients(tmp_path):
    data = PBC.assign(year=2020 + np.log(PBC.bili))
    fitted = fit("Surv(time, event) ~ year * strata(site) + edema", data)
    fitted.save(tmp_path / "model.json")
    baseline = gf.load(tmp_path / "model.json").baseline
    pd.testing.assert_frame_equal(baseline, fitted.baseline)
    reference = baseline.attrs["reference"]
    assert reference == {"year": pytest.approx(data.year.median(), abs=0.05), "edema": "none"}
    assert baseline.columns.name == f"survival at year = {reference['year']}, edema = none"
    for site in "abc":
        risks = fitted.predict(reference | {"site": site}, horizon=baseline.index).iloc[0]
        assert baseline[f"strata(site)={site}"].tolist() == pytest.approx((1 - risks).tolist())
        assert 0.5 < baseline.loc[8, f"strata(site)={site}"] < 0.95


def test_a_comparison_or_a_dot_may_go_with_strata():
    crossed = fit(
        "Surv(entry, time, event) ~ log(bili) + strata(site) + albumin + strata(age > 50)"
    )
    assert slopes(crossed) == pytest.approx(IN_R["models"]["crossed"]["coefficients"], abs=1e-7)
    swept = fit("Surv(time, event) ~ . + strata(site)", PBC[["time", "event", "age", "site"]])
    assert swept.summary().index.tolist() == ["age"]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        (
            "died ~ age + strata(site)",
            r"needs Surv\(time, event\) on the left; here, write C\(site",
        ),
        ("Surv(time, event) ~ age + strata(log(bili))", "give a column, or a comparison"),
        ("Surv(time, event) ~ age + strata()", "takes columns alone"),
        ("Surv(time, event) ~ age + strata(site)^2", "to a power"),
    ],
)
def test_misplaced_strata_are_refused(formula, message):
    with pytest.raises(gf.FormulaError, match=message):
        fit(formula, horizon=8 if "Surv" in formula else None)


def test_a_stratum_that_whole_clusters_lack_is_imputed_from_their_events():
    whole = crossing(1500, np.random.default_rng(6)).reset_index(drop=True)
    whole["ward"] = whole.site + (whole.index % 15).astype(str)
    data = whole.assign(site=whole.site.mask(whole.index % 15 < 5))
    fitted = fit(CROSSING, data, 0.3, missing=gf.MultipleImputation(3), cluster="ward")
    patients = pd.DataFrame({"x": 0, "z": 0, "site": ["a", "b"]})
    expected = fit(CROSSING, whole, 0.3).predict(patients)
    np.testing.assert_allclose(fitted.predict(patients), expected, atol=0.02)
