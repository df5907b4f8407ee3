"""Statuses, entry times and horizons, as a model reads them."""

import numpy as np
import pandas as pd
import pytest

import gapfit as gf
from gapfit.models.families.survival.outcome import SurvivalOutcome
from tests.support import REFERENCE, notices

DATA = pd.read_csv(REFERENCE / "competing_risks.csv")
LABELLED = DATA.assign(status=DATA.status.map({0: "well", 1: "relapse", 2: "dead"}))


def fit(data=DATA, left="Surv(time, status)", horizon=2, **settings):
    return gf.Model(f"{left} ~ x", horizon=horizon, **settings).fit(data)


def test_any_coding_of_the_status_gives_the_same_model():
    risks = fit(event=1).predict(DATA)
    assert fit(LABELLED, event="Relapse", censored="well").predict(DATA).equals(risks)
    shifted = DATA.assign(status=3 - DATA.status)
    assert fit(shifted, event=2, censored=3).predict(DATA).equals(risks)


def test_censoring_the_other_events_overstates_the_risk_and_says_so():
    censoring, competing = fit(left="Surv(time, status == 1)", horizon=5), fit(event=1, horizon=5)
    assert censoring.predict(DATA).mean() > 1.1 * competing.predict(DATA).mean()
    assert "overstates" in notices(censoring)["others-censored"].message
    assert "others-censored" not in notices(fit(left="Surv(time, status > 0)"))
    assert "competing-events" in notices(competing)


def test_another_cohort_may_lack_a_cause_but_not_respell_censoring():
    outcome = fit(LABELLED, event="relapse", censored="well").outcome.elsewhere(None, None)
    for absent in ("dead", "well"):
        y = outcome.read(LABELLED[LABELLED.status != absent])[1]
        assert y["cause"].tolist() == DATA.status[LABELLED.status != absent].tolist()
    with pytest.raises(gf.DataError, match="and not 'well'; say which of them means censoring"):
        outcome.read(LABELLED.replace({"status": {"well": "alive"}}))


def test_times_that_differ_by_rounding_error_are_tied():
    age = np.random.default_rng(0).uniform(40, 90, len(DATA))
    rounded = DATA.assign(time=(age + DATA.tied) - age)
    assert rounded.time.nunique() > DATA.tied.nunique()
    found, exact = (fit(d, event=1).predict(DATA) for d in (rounded, DATA.assign(time=DATA.tied)))
    assert found.tolist() == pytest.approx(exact.tolist(), abs=1e-10)


def test_the_hazard_for_imputing_is_that_while_each_row_was_at_risk():
    outcome, y, _ = SurvivalOutcome("tied", "status", 1, (2,), entry="entry").read(DATA)
    times = np.unique(DATA.tied)[:, None]
    at_risk = (y["entry"] < times) & (times <= y["time"])
    found = outcome.auxiliary_values(y, np.zeros(y.size))
    assert len(found) == len(outcome.auxiliaries) == 5
    for cause in (1, 2):
        events = ((y["time"] == times) & (y["cause"] == cause)).sum(axis=1)
        assert found[2 * cause] == pytest.approx(events / at_risk.sum(axis=1) @ at_risk)


def test_a_row_that_ends_as_it_enters_is_removed_with_a_notice():
    data = DATA.assign(entry=DATA.entry.mask(DATA.index < 3, DATA.time))
    found = notices(fit(data, "Surv(entry, time, status)", event=1))
    assert "never-at-risk" in found
    assert "Removed 3 of 400" in found["no-outcome"].message


def test_a_custom_model_gives_a_column_for_each_horizon():
    def model(predict):
        outcome = "Surv(time, status)"
        return gf.CustomModel(outcome=outcome, event=1, horizon=[1, 2], fit=len, predict=predict)

    by_name = model(lambda _, rows: pd.DataFrame({2: rows.z / 2, 1: rows.z / 4})).fit(DATA)
    assert by_name.predict(DATA).max().to_dict() == {1: 0.25, 2: 0.5}
    with pytest.raises(gf.GapfitError, match="a column for each of the 2 horizons"):
        model(lambda _, rows: rows.z / 2).fit(DATA).predict(DATA)


@pytest.mark.parametrize(
    ("data", "settings", "message"),
    [
        (DATA, {}, "say which of them is the event with event="),
        (DATA, {"event": 7}, "and not 7"),
        (DATA, {"event": 0}, "cannot be both the event and censoring"),
        (LABELLED, {"event": "relapse"}, "means censoring with censored="),
        (LABELLED, {"event": "relapse", "censored": "wel"}, "and not 'wel'"),
        (DATA, {"left": "Surv(time, status == 1)", "censored": 0}, "drop censored="),
        (DATA, {"left": "z", "horizon": None, "censored": 0}, "drop censored="),
        (DATA, {"left": "Surv(tied, time, status)", "event": 1}, "which is after 'time'"),
        (DATA, {"event": 1, "horizon": [2, 2]}, "given twice"),
        (DATA.assign(status=DATA.index % 9), {"event": 1}, "merge the rarer"),
        (DATA.assign(time=DATA.time.where(DATA.status > 0)), {"event": 1}, "that were censored"),
        (DATA.assign(time=DATA.time.where(DATA.status != 1)), {"event": 1}, "that had the event"),
    ],
)
def test_bad_input_gets_its_remedy(data, settings, message):
    with pytest.raises(gf.GapfitError, match=message):
        fit(data, **settings)


def test_imputation_allows_for_a_predictor_that_goes_with_the_entry_time():
    """Without the entry time in the gaps' own model, the estimates are 0.1 out or more."""
    rng, rows = np.random.default_rng(0), 12_000
    entry = rng.uniform(0, 4, rows)
    x = 0.6 * (entry - 2) + 0.7 * rng.standard_normal(rows)
    failure, censoring = rng.exponential(6 * np.exp(-0.7 * x)), entry + rng.uniform(0, 3, rows)
    data = pd.DataFrame({"entry": entry, "time": np.minimum(failure, censoring), "x": x})
    data = data.assign(status=failure < censoring)[failure > entry]
    formula = "Surv(entry, time, status) ~ x"
    full = gf.Model(formula, horizon=2).fit(data).coefficients.x
    data["x"] = data.x.mask(rng.random(len(data)) < 0.6)
    model = gf.Model(formula, horizon=2, missing=gf.MultipleImputation(3))
    assert model.fit(data, jobs=1).coefficients.x == pytest.approx(full, abs=0.06)
    pooled = gf.impute(data, 3, analysis=formula, jobs=1).analyse(formula)
    assert pooled.summary().estimate.x == pytest.approx(full, abs=0.06)


def test_no_time_is_imputed_that_could_come_before_its_entry():
    data = DATA[["entry", "time", "status", "x"]].assign(time=DATA.time.mask(DATA.index < 9))
    with pytest.raises(gf.DataError, match="could come before the entry; remove those rows"):
        gf.impute(data, 2, analysis="Surv(entry, time, status) ~ x", event=1)
