"""Cause-specific Cox models, against riskRegression and the definition."""

import json

import numpy as np
import pandas as pd
import pytest

import gapfit as gf
from gapfit.cli import run
from gapfit.models.families.survival.incidence import IncidenceSeries
from tests.support import REFERENCE, STRATEGIES, notices, quietly, reference

IN_R = reference("competing_risks")
DATA = pd.read_csv(REFERENCE / "competing_risks.csv")
GAPPY = DATA.assign(x=DATA.x.mask(DATA.index % 5 == 0), z=DATA.z.mask(DATA.index % 7 == 0))
PBC = gf.example("pbc-competing")
FORMULAS = {
    "untied": "Surv(time, status) ~ x + z",
    "tied": "Surv(tied, status) ~ x + z",
    "three": "Surv(time, three) ~ x + z",
    "strata": "Surv(tied, status) ~ x + z + strata(site)",
    "entry": "Surv(entry, tied, status) ~ x + z",
}


def fit(case="untied", data=DATA, horizon=(2, 4), **settings):
    return gf.Model(FORMULAS[case], event=1, horizon=horizon, **settings).fit(data)


@pytest.mark.parametrize("case", FORMULAS)
def test_coefficients_and_risks_are_rs_in_the_model_and_its_file(case, tmp_path):
    fitted, in_r = fit(case), IN_R[case]
    assert fitted.summary().estimate.tolist() == pytest.approx(in_r["coefficients"], abs=1e-6)
    assert fitted.summary().se.tolist() == pytest.approx(in_r["se"], abs=1e-6)
    risks = fitted.predict(DATA[:60])
    assert pytest.approx(np.array(in_r["risks"]), abs=1e-6) == risks.to_numpy().T
    fitted.save(tmp_path / "model.json", min_cell=1 if case == "three" else 5)  # one cause is rare
    loaded = gf.load(tmp_path / "model.json")
    assert loaded.predict(DATA[:60]).equals(risks)
    assert loaded.at(3).predict(DATA[:60]).equals(fitted.predict(DATA[:60], horizon=3))
    assert loaded.predict(DATA[7:8]).equals(risks[7:8])
    pd.testing.assert_frame_equal(loaded.summary(), fitted.summary())


def test_the_sickest_pbc_patients_have_rs_risks_too():
    formula = "Surv(days, status) ~ age + log(bili) + albumin"
    risks = gf.Model(formula, event="death", horizon=1461).fit(PBC).predict(PBC)
    assert risks.max() > 0.99
    assert risks.tolist() == pytest.approx(IN_R["pbc"]["risks"][0], abs=1e-6)


def test_only_coarse_times_are_said_to_overstate_the_risk():
    """Each year, 14% of those at risk have an event. Nobody is censored before the horizon."""
    rng = np.random.default_rng(0)
    latent = np.array([np.full(5000, 4.0), rng.exponential(10, 5000), rng.exponential(20, 5000)])
    data = pd.DataFrame(rng.standard_normal((5000, 2)), columns=["x", "z"])
    data = data.assign(time=latent.min(0), tied=np.ceil(latent.min(0)), status=latent.argmin(0))
    observed = np.mean((data.status == 1) & (data.time <= 3))
    fine, coarse = (fit(case, data, 3) for case in ("untied", "tied"))
    assert "coarse-times" not in notices(fine)
    assert fine.predict(data).mean() == pytest.approx(observed, rel=0.002)
    assert "coarse-times" in notices(coarse)
    assert 1.03 < coarse.predict(data).mean() / observed < 1 + 0.14 / 2


def test_other_horizons_are_near_the_exact_ones_and_never_fall():
    fitted = fit()
    ratios = fitted.predict(DATA[:60], horizon=[1, 3, 5]).to_numpy().T / IN_R["between"]["risks"]
    assert ratios == pytest.approx(1, abs=0.04)
    times = [0.01, 1, 1.9999, 2, 2.0001, 3.9999, 4, 4.0001, 5]
    risks = fitted.predict(DATA, horizon=times)
    assert (np.diff(risks, axis=1) >= 0).all()
    assert (risks[4.0001] - risks[3.9999]).max() < 1e-4


def test_without_predictors_the_risk_is_aalen_johansens():
    data = DATA.drop_duplicates("time").sort_values("time").assign(x=0.0, z=0.0)
    at_risk = np.arange(len(data), 0, -1)
    surviving = np.append(1, np.cumprod(1 - (data.status > 0) / at_risk))[:-1]
    expected = (surviving * (data.status == 1) / at_risk)[data.time <= 4].sum()
    model = gf.Model("Surv(time, status) ~ offset(x)", event=1, horizon=4)
    risks = model.fit(data.assign(x=data.index * 1e-15)).predict(data)
    assert risks.to_numpy() == pytest.approx(expected, abs=1e-7)


def test_risks_stay_in_order_where_the_product_limit_breaks_down():
    """With two steps, the sum as it stands is 0 at a cumulative hazard of 4."""
    series = IncidenceSeries.of(np.array([[0.5, 0.01], [0.5, 0.01]]), np.array([9.0, 1.0]), None)
    hazards = np.linspace(0.01, 50, 5000)
    risks = series.risks(np.array([hazards, np.full(5000, 0.02)]))
    assert risks[99] == pytest.approx(0.5 + 0.49 * 0.5, abs=1e-6)
    assert np.diff(risks).min() > -1e-3
    assert risks[hazards > 2].min() > 0.98


@pytest.mark.parametrize("missing", STRATEGIES)
def test_every_strategy_gives_absolute_risks(missing, tmp_path):
    fitted = fit(data=GAPPY, missing=missing)
    complete = GAPPY.dropna()
    risks = fitted.predict(complete)
    assert risks.mean().tolist() == pytest.approx(fit().predict(complete).mean().tolist(), rel=0.12)
    assert "[status=2] x" in pd.DataFrame(fitted.coefficients.T).index
    quietly(fitted.save, tmp_path / "model.json", allow_patient_rows=missing == "stacked")
    few = GAPPY[:8]
    assert quietly(gf.load(tmp_path / "model.json").predict, few).equals(
        quietly(fitted.predict, few)
    )


def test_each_cause_has_its_own_selection_and_penalty():
    kept = fit(learner=gf.Backward(p=0.001)).coefficients
    each = [
        gf.Model(f"Surv(time, status == {cause}) ~ x + z", horizon=2, learner=gf.Backward(p=0.001))
        .fit(DATA)
        .coefficients
        for cause in (1, 2)
    ]
    assert kept.tolist() == pytest.approx(pd.concat(each).tolist())
    assert 0 < (kept == 0).sum() < 4
    shrunk = fit(learner=gf.Cox("ridge", 100)).coefficients / fit().coefficients
    assert shrunk[["x", "[status=2] z"]].between(0.05, 0.7).all()


def test_a_test_of_a_column_is_of_the_chosen_cause_unless_another_is_named():
    fitted = fit()
    for name in ("x", "[status=2] x"):
        assert fitted.pooled.wald(name)["F"] == pytest.approx(fitted.summary().statistic[name] ** 2)
    assert "[status=2] x" in repr(fitted)
    assert "each cause" in fitted.specification[0]


@pytest.mark.parametrize("learner", [None, gf.Cox("ridge"), gf.Backward()])
def test_a_cause_with_one_event_breaks_no_resample(learner):
    only = DATA.index[(DATA.status == 2) & (DATA.time < 2)][0]
    data = GAPPY.assign(status=DATA.status.where((DATA.status < 2) | (DATA.index == only), 0))
    missing = gf.MultipleImputation(m=2, iterations=2)
    model = gf.Model(FORMULAS["untied"], event=1, horizon=2, learner=learner, missing=missing)
    result = gf.validate(model, data, resamples=6, jobs=1, interval="none")
    assert not [code for code in notices(result) if "fail" in code]
    assert 0.6 < result.summary().corrected.C < 0.8


def test_a_file_holds_no_event_time_and_needs_five_events_of_each_cause(tmp_path):
    fit().save(tmp_path / "model.json")
    predictor = json.loads((tmp_path / "model.json").read_text())["strategy"]["equation"]
    for horizon, series in zip((2, 4), predictor["predictor"]["series"][0], strict=True):
        assert len(series["coefficients"]) <= ((DATA.status > 0) & (DATA.time <= horizon)).sum() - 4
    late = np.sort(DATA.time[DATA.status == 2])
    assert np.count_nonzero((DATA.status == 1) & (DATA.time <= late[2])) >= 5
    with pytest.raises(gf.SettingError, match="Fewer than 5 patients had status=2 by"):
        fit(horizon=late[2]).save(tmp_path / "few.json")


def test_a_damaged_series_is_refused(tmp_path):
    fit().save(path := tmp_path / "model.json")
    content = json.loads(path.read_text())
    content["strategy"]["equation"]["predictor"]["series"][0][0]["degrees"].pop()
    path.write_text(json.dumps(content))
    with pytest.raises(gf.DataError, match="a series of risk is wrong"):
        gf.load(path)


def test_recalibration_keeps_each_horizons_line(tmp_path):
    fitted = fit()
    changed = fitted.recalibrated([0.1, -0.2], [1.0, 0.8], gf.Notice("recalibrated", "By hand."))
    changed.save(tmp_path / "model.json")
    loaded, before = gf.load(tmp_path / "model.json"), -np.log1p(-fitted.predict(DATA))
    expected = -np.expm1(-np.exp([0.1, -0.2]) * before ** np.array([1.0, 0.8]))
    assert loaded.predict(DATA).to_numpy() == pytest.approx(expected.to_numpy())
    assert loaded.at(4).recalibration == (-0.2, 0.8)
    assert loaded.coefficients.equals(fitted.coefficients)  # the line is not of their sum
    with pytest.raises(gf.SettingError, match="recalibrated at 2, 4, and serves no other time"):
        loaded.at(3)


def test_the_command_line_takes_labels_and_several_horizons(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    labels = DATA.status.map({0: "well", 1: "relapse", 2: "dead"})
    DATA.assign(status=labels).to_csv("data.csv", index=False)
    options = ["--event", "relapse", "--censored", "well", "--horizon", "2", "--horizon", "4"]
    assert run(["fit", "data.csv", FORMULAS["untied"], "-o", "model.json", *options]) == 0
    assert "[status=dead] (Intercept)" in capsys.readouterr().out
    for _ in range(2):  # its own output may be replaced
        assert run(["predict", "model.json", "data.csv", "-o", "risks.csv"]) == 0
    risks = pd.read_csv("risks.csv")[["risk_2", "risk_4"]][:60].to_numpy().T
    assert risks == pytest.approx(np.array(IN_R["untied"]["risks"]), abs=1e-6)


def competing_cohort(rows, rng):
    """x acts on the competing cause alone, which comes first for most of those with a high x."""
    x, z = rng.standard_normal((2, rows))
    latent = [rng.uniform(0, 6, rows), rng.exponential(4 * np.exp(-0.5 * z))]
    latent = np.array([*latent, rng.exponential(2 * np.exp(-1.2 * x))])
    gappy = np.where(rng.random(rows) < 0.5, np.nan, x)
    return pd.DataFrame({"time": latent.min(0), "status": latent.argmin(0), "x": gappy, "z": z})


@pytest.mark.parametrize(("compatible", "within"), [(True, 0.08), (False, 0.25)])
def test_imputation_keeps_the_competing_causes_hazard_ratio(compatible, within):
    """Imputing for the chosen cause alone gives 0.6 or less, for 1.2."""
    data = competing_cohort(4000, np.random.default_rng(0))
    found = fit(data=data, horizon=1, missing=gf.MultipleImputation(4, compatible=compatible))
    assert found.coefficients["[status=2] x"] == pytest.approx(1.2, abs=within)
    assert found.coefficients["x"] == pytest.approx(0, abs=0.12)
