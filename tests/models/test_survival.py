import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from statsmodels.duration.survfunc import SurvfuncRight

import gapfit as gf
from gapfit.models.families.survival.outcome import SurvivalOutcome
from studies import other_outcomes
from tests.support import notices, reference

IN_R = reference("survival")
PBC = gf.example("pbc").assign(years=lambda d: np.ceil(d.days / 365.25))
MODEL = gf.Model("Surv(years, died) ~ age + edema + log(bili) + albumin", horizon=4)
RISK = np.round(1 / (1 + np.exp(2 - 1.2 * np.log(PBC.bili) - 0.03 * (PBC.age - 50))), 2)


def test_a_cox_model_with_heavy_ties_is_rs():
    result = gf.validate(MODEL, PBC, method="none")
    fitted, summary = result.fitted, result.fitted.summary()
    assert summary.estimate.tolist() == pytest.approx(IN_R["coefficients"], abs=1e-6)
    assert summary.se.tolist() == pytest.approx(IN_R["se"], abs=1e-6)
    assert summary.hazard_ratio.tolist() == pytest.approx(np.exp(IN_R["coefficients"]))
    # Years 11 and 12 have five deaths between them, so they share a knot.
    at_zero = np.delete(IN_R["baseline"], 10)
    patient = fitted.baseline.attrs["reference"]
    terms = [patient["age"], 0, 0, np.log(patient["bili"]), patient["albumin"]]
    expected = at_zero ** np.exp(np.dot(terms, IN_R["coefficients"]))
    assert fitted.baseline.tolist() == pytest.approx(expected, abs=1e-6)
    assert fitted.predict(PBC).tolist() == pytest.approx(IN_R["risk_4"], abs=1e-6)
    assert fitted.predict(PBC, horizon=7.5).tolist() == pytest.approx(IN_R["risk_7.5"], abs=1e-6)
    assert fitted.predict(PBC, horizon=0.5).max() == 0
    assert pytest.approx(IN_R["own_c"], abs=1e-6) == result.summary().apparent.C


def test_the_ridge_is_rs_and_tuning_shrinks_noise():
    model = gf.Model("Surv(years, died) ~ age + albumin", horizon=4, learner=gf.Cox("ridge", 30))
    assert model.fit(PBC).coefficients[1:].tolist() == pytest.approx(IN_R["ridge"], abs=1e-5)
    noise = pd.DataFrame(np.random.default_rng(0).random((418, 15))).join(PBC[["years", "died"]])
    plain, tuned = (
        gf.Model("Surv(years, died) ~ .", horizon=4, learner=gf.Cox(p))
        .fit(noise)
        .predict(noise)
        .std()
        for p in (None, "ridge")
    )
    assert tuned < plain / 3


def test_scores_of_tied_risks_are_rs():
    ours = gf.score(PBC[["years", "died"]], RISK, horizon=4)
    assert ours[list(IN_R["scores"])].tolist() == pytest.approx(
        list(IN_R["scores"].values()), abs=1e-6
    )


def test_weighted_scores_match_their_definitions():
    # Censoring is moved later by a moment, since at one time events come first.
    time, event, risk = PBC.years.to_numpy(), PBC.died.to_numpy(), RISK.to_numpy()
    uncensored = SurvfuncRight(time + 0.1 * (1 - event), 1 - event)
    before = np.append(1, uncensored.surv_prob)[
        np.searchsorted(uncensored.surv_times, np.minimum(time, 4))
    ]
    cases, controls = (
        event * (time <= 4) / before,
        ((time > 4) | ((time == 4) & (event == 0))) / before,
    )
    ours = gf.score(PBC[["years", "died"]], risk, horizon=4)
    order = (risk[:, None] > risk) + 0.5 * (risk[:, None] == risk)
    assert pytest.approx(cases @ order @ controls / cases.sum() / controls.sum()) == ours.AUC
    assert ours.Brier == pytest.approx(np.mean(cases * (1 - risk) ** 2 + controls * risk**2))
    model = gf.CustomModel(
        outcome="Surv(years, died)", horizon=4, fit=len, predict=lambda _, d: d.risk
    )
    benefit = (
        gf.validate(model, PBC.assign(risk=risk), method="none").decision_curve([0.2]).apparent
    )
    assert benefit.item() == pytest.approx(np.mean((risk >= 0.2) * (cases - controls / 4)))


def test_without_censoring_before_the_horizon_scores_are_the_binary_ones():
    data = PBC.dropna(subset="dead_4y")
    stopped = pd.DataFrame({"time": data.days.clip(upper=1461), "event": data.dead_4y})
    ours, binary = (
        gf.score(stopped, RISK[data.index], horizon=1461),
        gf.score(data.dead_4y, RISK[data.index]),
    )
    assert [ours.AUC, ours.Brier] == pytest.approx([binary.C, binary.Brier])


def test_imputation_uses_the_nelson_aalen_hazard():
    outcome, y, _ = SurvivalOutcome("years", "died", None, 4).read(PBC)
    steps = {t: PBC.died[t == PBC.years].sum() / (t <= PBC.years).sum() for t in range(1, 15)}
    assert outcome.auxiliary_values(y, np.zeros(y.size))[1].tolist() == pytest.approx(
        PBC.years.map(pd.Series(steps).cumsum())
    )


def test_multiple_imputation_recovers_hazard_ratios():
    data = other_outcomes.cohort("time to event", 6000, np.random.default_rng(0), "at random")
    found = other_outcomes.MODELS["time to event"].fit(data).coefficients[1:]
    assert found.tolist() == pytest.approx([-0.6, 0.6, -0.3, 0.3, 0], abs=0.06)


def test_analyse_pools_cox_models_as_statsmodels_fits_them():
    imputations = gf.impute(
        PBC[["years", "died", "age", "chol"]], 3, analysis="Surv(years, died) ~ age + chol"
    )
    fits = [
        smf.phreg("years ~ age + chol", f, status=f.died, ties="efron").fit() for f in imputations
    ]
    ours, theirs = (
        imputations.analyse("Surv(years, died) ~ age + chol").summary(),
        gf.pool(fits).summary(),
    )
    columns = ["estimate", "se", "hazard_ratio"]
    assert ours[columns].to_numpy() == pytest.approx(theirs[columns].to_numpy(), rel=1e-5)


def test_a_level_without_events_gives_finite_risks_and_is_named():
    data = PBC.assign(safe=(PBC.died == 0) & (PBC.id % 5 == 0))
    fitted = gf.Model("Surv(days, died) ~ age + safe", horizon=1461).fit(data)
    assert notices(fitted)["separation"].subjects == ("safe=True",)
    assert 0 < fitted.predict(data)[data.safe].max() < 0.1


def test_a_custom_model_sees_neither_time_nor_event():
    seen = []
    model = gf.CustomModel(
        outcome="Surv(days, died)",
        horizon=1461,
        fit=len,
        predict=lambda _, d: seen.append(set(d)) or d.age / 100,
    )
    gf.validate(model, PBC[["days", "died", "age"]], resamples=2)
    assert seen == [{"age"}] * 3


@pytest.mark.parametrize("slope", [True, False])
def test_recalibration_mends_the_risk_at_the_horizon(slope):
    rng = np.random.default_rng(0)
    first, second = (other_outcomes.cohort("time to event", 4000, rng) for _ in range(2))
    fitted = other_outcomes.MODELS["time to event"].fit(first)
    second = second.assign(time=second.time / 2).rename(columns={"time": "years"})
    before = gf.evaluate(fitted, second, outcome="Surv(years, event)")
    after = (
        gf.evaluate(before.recalibrate(slope), second, outcome="Surv(years, event)")
        .summary()
        .estimate
    )
    assert before.summary().lower["O/E"] > 1.3
    assert after["O/E"] == pytest.approx(1, abs=0.03)
    assert after.Slope == pytest.approx(1 if slope else before.summary().estimate.Slope, abs=1e-6)
    with pytest.raises(gf.SettingError, match="serves no other time"):
        before.recalibrate().at(0.5)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"days": PBC.days - 50}, {}, "row 281, but a time cannot be negative"),
        ({"died": PBC.died + (PBC.id == 1)}, {}, "say which of them is the event"),
        ({"died": PBC.died + 1}, {}, "say which of them is the event"),
        ({"days": pd.to_timedelta(PBC.days, "D")}, {}, "as a number"),
        ({}, {"horizon": 5000}, "beyond follow-up, which ends at days = 4795"),
        ({}, {"horizon": 4}, "Nobody has the event by days = 4"),
        ({}, {"horizon": None}, "give horizon="),
        ({}, {"horizon": -1}, "positive time"),
        ({}, {"learner": gf.Logistic()}, "use gapfit.Cox"),
    ],
)
def test_bad_input_gets_its_cause(change, options, message):
    with pytest.raises(gf.GapfitError, match=message):
        gf.Model("Surv(days, died) ~ age", **{"horizon": 1461} | options).fit(PBC.assign(**change))
