"""Scores at a horizon under competing causes, delayed entry and censoring that is no accident."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.survfunc import SurvfuncRight

import gapfit as gf
from gapfit.models.families.survival.outcome import SurvivalOutcome
from gapfit.models.families.survival.scores import SurvivalScorer
from gapfit.models.families.survival.weights import cases_and_controls
from gapfit.notices import Log
from gapfit.scoring.scorer import Predictions
from tests.support import REFERENCE, reference

IN_R = reference("horizon_scores")
TIED = pd.DataFrame(IN_R["data"])
HORIZON = 5.5

pytestmark = pytest.mark.filterwarnings("ignore::gapfit.GapfitWarning")


def scored(*columns, data=TIED, horizon=HORIZON, **options):
    return gf.score(data[list(columns)], data.risk, horizon=horizon, event=1, **options)


def of_given_risks(outcome, data=TIED, horizon=HORIZON, **options):
    model = gf.CustomModel(
        outcome=outcome, event=1, horizon=horizon, fit=len, predict=lambda _, d: d.risk
    )
    return gf.validate(model, data, **{"method": "none"} | options)


def population(rows, rng):
    """Two causes, and each patient's true risk of the first by time 3."""
    x = rng.normal(size=rows)
    first, second = 0.1 * np.exp(0.9 * x), 0.1 * np.exp(0.4 * x)
    both = first + second
    columns = {"x": x, "time": rng.exponential(1 / both)}
    columns["status"] = np.where(rng.random(rows) < first / both, 1, 2)
    return pd.DataFrame(columns).assign(risk=first / both * -np.expm1(-3 * both))


def censored_at(data, times):
    return data.assign(time=np.minimum(data.time, times), status=data.status * (data.time <= times))


@pytest.mark.parametrize(
    ("case", "columns"),
    [
        ("one_cause", ["time", "event"]),
        ("competing", ["time", "status"]),
        ("delayed", ["entry", "time", "event"]),
    ],
)
def test_scores_of_tied_and_censored_data_are_rs(case, columns):
    assert scored(*columns)[list(IN_R[case])].to_dict() == pytest.approx(IN_R[case], abs=1e-6)


def test_weights_by_the_predictors_are_rs():
    """R divides the Brier score by the patients, and not by the sum of their weights."""
    ours = scored("exact", "status", censoring=TIED[["x", "z"]])
    theirs = IN_R["by_predictors"]
    assert pytest.approx(theirs["AUC"], abs=1e-6) == ours.AUC
    assert ours.Brier * theirs["mean_weight"] == pytest.approx(theirs["Brier"], abs=1e-6)


@pytest.mark.parametrize(
    ("case", "outcome"),
    [("incidence", "Surv(time, status)"), ("delayed_incidence", "Surv(entry, time, status)")],
)
def test_observed_risks_and_their_errors_are_rs(case, outcome):
    ours, theirs = of_given_risks(outcome).risk_groups(1, HORIZON).iloc[0], IN_R[case]
    assert (ours.observed, ours.at_risk) == pytest.approx((theirs["risk"], theirs["at_risk"]))
    logits = np.log(ours[["lower", "upper"]] / (1 - ours[["lower", "upper"]]))
    error = theirs["se"] / (theirs["risk"] * (1 - theirs["risk"]))
    # Student's t and the small-sample factor for 400 patients
    assert logits.upper - logits.lower == pytest.approx(2 * 1.96593 * 1.001252 * error, rel=1e-5)


def test_competing_c_and_net_benefit_match_their_definitions():
    time, status, risk = (TIED[name].to_numpy() for name in ("time", "status", "risk"))
    lost = [((time == t) & (status == 0)).sum() for t in range(1, 6)]
    steps = [1 - n / (n + (time > t).sum()) for t, n in enumerate(lost, 1)]
    weight = 1 / np.cumprod([1, *steps])[np.minimum(time, 6) - 1]
    cases = weight * (status == 1) * (time < HORIZON)
    later = (time > time[:, None]) | ((time == time[:, None]) & (status != 1))
    pairs = later * weight[:, None] + ((time < time[:, None]) & (status == 2)) * weight
    order = (risk[:, None] > risk) + 0.5 * (risk[:, None] == risk)
    result = of_given_risks("Surv(time, status)")
    expected = cases @ (pairs * order).sum(axis=1) / (cases @ pairs.sum(axis=1))
    assert result.summary().apparent["C"] == pytest.approx(expected)
    benefits = result.decision_curve([0.4, 0.2, 0.99]).apparent
    for threshold in (0.2, 0.4):
        treated = TIED[threshold <= TIED.risk]
        observed = scored("time", "status", data=treated)["O/E"] * treated.risk.mean()
        benefit = observed - (1 - observed) * threshold / (1 - threshold)
        assert benefits[threshold] == pytest.approx(benefit * len(treated) / len(TIED))
    assert benefits[0.99] == 0


def test_a_patient_censored_at_the_horizon_is_a_control():
    at, just_before_next = (scored("time", "status", horizon=h) for h in (5, 5.5))
    later = TIED.assign(time=TIED.time + ((TIED.time == 5) & (TIED.status == 0)))
    assert at.tolist() == pytest.approx(scored("time", "status", data=later).tolist())
    assert at.Brier != pytest.approx(just_before_next.Brier)


@pytest.mark.parametrize("censoring", ["marginal", TIED[["x", "z"]]], ids=["marginal", "modelled"])
def test_nothing_after_the_horizon_changes_a_competing_score(censoring):
    stopped = censored_at(TIED, 5.6)
    whole, early = (scored("time", "status", data=d, censoring=censoring) for d in (TIED, stopped))
    assert whole.tolist() == pytest.approx(early.tolist())


@pytest.mark.parametrize("entry", [None, "entry"])
def test_counts_are_copies_of_rows_and_may_be_fractions(entry):
    rng = np.random.default_rng(0)
    outcome, y, _ = SurvivalOutcome("time", "status", 1, (HORIZON,), entry=entry).read(TIED)
    risks, counts = TIED.risk.to_numpy(), rng.poisson(1, y.size)

    def scores(y, risks, counts):
        scorer = SurvivalScorer(outcome, None, None)
        return scorer.score(Predictions.of(y, risks), counts.astype(float), Log()).values

    copied = scores(y.repeat(counts), risks.repeat(counts), np.ones(counts.sum()))
    assert scores(y, risks, counts) == pytest.approx(copied)
    nudged = counts * rng.uniform(1 - 1e-6, 1 + 1e-6, y.size)
    assert scores(y, risks, nudged)[:7] == pytest.approx(copied[:7], abs=1e-5)
    assert np.sum(cases_and_controls(y, nudged, HORIZON)) == pytest.approx(nudged.sum())


def test_delayed_entry_gives_the_scores_of_everyone_from_the_start():
    rng = np.random.default_rng(1)
    everyone = population(40_000, rng)
    entry = np.maximum(rng.uniform(-0.5, 3, len(everyone)), 0)
    seen = censored_at(everyone, entry + rng.exponential(5, entry.size)).assign(entry=entry)
    seen = seen[seen.time > entry]
    truth = scored("time", "status", data=everyone, horizon=3, censored=0)
    ours = scored("entry", "time", "status", data=seen, horizon=3)
    assert ours[["C", "AUC", "Brier"]].tolist() == pytest.approx(
        truth[["C", "AUC", "Brier"]].tolist(), abs=0.01
    )
    assert ours[["O/E", "Slope"]].tolist() == pytest.approx([1, 1], abs=0.05)
    assert scored("time", "status", data=seen, horizon=3)["O/E"] < 0.8


def test_censoring_that_follows_a_predictor_is_noticed_and_can_be_allowed_for():
    rng = np.random.default_rng(2)
    everyone = population(20_000, rng)
    seen = censored_at(everyone, rng.exponential(4 * np.exp(-0.8 * everyone.x)))
    marginal = scored("time", "status", data=seen, horizon=3)
    modelled = scored("time", "status", data=seen, horizon=3, censoring=seen[["x"]])
    assert marginal["O/E"] < 0.9
    assert modelled[["O/E", "Slope"]].tolist() == pytest.approx([1, 1], abs=0.06)
    assert [notice.code for notice in marginal.attrs["notices"]] == ["censoring-depends"]
    by_chance = censored_at(everyone, rng.exponential(4, len(everyone)))
    assert not scored("time", "status", data=by_chance, horizon=3).attrs["notices"]


def test_weights_that_nobody_can_carry_are_refused():
    rng = np.random.default_rng(4)
    year = pd.DataFrame({"year": rng.uniform(0, 6, 400)})
    seen = censored_at(population(400, rng), 6.5 - year.year)
    with pytest.raises(gf.DataError, match="no chance of being followed to 3"):
        scored("time", "status", data=seen, horizon=3, censoring=year)


def test_compared_models_share_one_model_of_censoring():
    data = TIED.assign(x=TIED.x.mask(TIED.index % 7 == 0))
    models = {
        terms: gf.Model(f"Surv(time, event) ~ {terms}", horizon=HORIZON, missing="mean")
        for terms in ("x", "z")
    }
    found = gf.compare(models, data, method="none", censoring="predictors").results["x"]
    alone = gf.score(
        data[["time", "event"]], found.predictions, horizon=HORIZON, censoring=data[["x", "z"]]
    )
    assert found.summary().apparent.tolist() == pytest.approx(alone.tolist())
    assert found.to_dict()["censoring"] == "predictors"


def test_a_competing_slope_and_curve_stay_finite_when_risks_separate_the_outcomes():
    data = pd.DataFrame({"time": [1] * 10 + [2] * 10 + [6] * 20, "status": [1] * 10 + [2] * 30})
    data = data.assign(risk=np.linspace(0.9, 0.1, 40), status=data.status * (data.time < 6))
    result = of_given_risks("Surv(time, status)", data)
    assert 1 < result.summary().apparent.Slope < 20
    assert result.summary().apparent.Emax < 0.6


def test_mclernons_validation_is_reproduced():
    rotterdam, gbsg = (pd.read_csv(REFERENCE / f"{name}5.csv") for name in ("rotterdam", "gbsg"))
    model = gf.Model("Surv(years, event) ~ size + nodes + nodes_spline + grade3", horizon=4.99)
    ours = gf.evaluate(model.fit(rotterdam), gbsg, scores=["Brier_scaled"]).summary().estimate
    assert ours[["C", "C_Uno", "Brier", "Brier_scaled"]].tolist() == pytest.approx(
        [0.652401, 0.635371, 0.224778, 0.100639], abs=5e-7
    )
    assert (round(ours["O/E"], 5), round(ours.Slope, 4)) == (1.01739, 1.0562)


def test_the_top_tenth_in_rotterdam_shows_its_kaplan_meier_risk_at_one_year():
    data = pd.read_csv(REFERENCE / "rotterdam5.csv")
    model = gf.Model("Surv(years, event) ~ size + nodes + nodes_spline + grade3", horizon=1)
    result = gf.validate(model, data, method="none")
    top = data[result.predictions > result.predictions.quantile(0.9, "lower")]
    curve = SurvfuncRight(top.years, top.event)
    shown = result.calibration_groups().iloc[-1]
    assert shown.observed == pytest.approx(1 - curve.surv_prob[curve.surv_times <= 1][-1])
    assert shown.predicted < shown.lower


def test_too_few_at_risk_is_an_error_that_gives_a_horizon():
    rng = np.random.default_rng(3)
    data = censored_at(population(300, rng), rng.uniform(0, 15, 300))
    model = gf.Model("Surv(time, status == 1) ~ x", horizon=[2, data.time.max()])
    with pytest.raises(gf.DataError, match="Only 1 patient is at risk") as error:
        gf.validate(model, data)
    supported = float(str(error.value).split()[-1].rstrip("."))
    assert 10 <= (data.time >= supported).sum() <= 12
    with pytest.raises(gf.DataError, match="at risk"):
        gf.evaluate(model.fit(data), data)
    with pytest.raises(gf.DataError, match="at risk"):
        scored("time", "status", data=data, horizon=data.time.max())

    # Resamples and subgroups have fewer still.
    result = of_given_risks("Surv(time, status)", data, supported, method=".632", resamples=10)
    assert not result.failed
    assert result.by_group("x").C.notna().any()


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        (["time", "status"], {"censoring": "predictors"}, "or a frame"),
        (["time", "status"], {"censoring": TIED[["x"]][:9]}, "pair them first"),
        (["entry", "time", "status"], {"censoring": TIED[["x"]]}, "With delayed entry"),
        (["event"], {"censoring": TIED[["x"]], "horizon": None}, "drop censoring="),
        (["time", "status"], {"horizon": [2, 3]}, "a column for each"),
    ],
)
def test_bad_settings_get_their_remedy(columns, options, message):
    with pytest.raises(gf.GapfitError, match=message):
        scored(*columns, **options)


def test_a_risk_set_that_dies_out_before_others_enter_is_refused():
    data = TIED.assign(entry=TIED.entry + 1.0, time=TIED.time + 1.0)
    data.loc[0, ["entry", "time", "status"]] = 0, 0.5, 1
    with pytest.raises(gf.DataError, match=r"Everyone at risk at time = 0\.5"):
        scored("entry", "time", "status", data=data)
    data.loc[1:3, "entry"] = 0
    notices = scored("entry", "time", "status", data=data).attrs["notices"]
    assert [notice.code for notice in notices] == ["few-entered"]
