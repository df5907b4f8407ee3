"""Poisson regression, through the whole product."""

import numpy as np
import pandas as pd
import pytest

import gapfit as gf
from gapfit.cli import run
from tests.support import STRATEGIES, notices, quietly, reference

R = reference("counts")
DATA = pd.DataFrame(R["data"])
OLD, NEW = DATA[:250], DATA[250:]
GAPPY = DATA.assign(marker=DATA.marker.mask(DATA.index % 4 == 0))
FORMULA = "admissions ~ age + log(marker) + arm + offset(log(days))"
MODEL = gf.Model(FORMULA, learner=gf.Poisson())


def test_estimates_errors_and_predictions_are_those_of_glm():
    fitted = MODEL.fit(OLD)
    for pooled in (fitted.pooled, gf.impute(OLD, 2).analyse(FORMULA, family="poisson")):
        np.testing.assert_allclose(pooled.summary().estimate, R["coefficients"], rtol=1e-6)
        np.testing.assert_allclose(pooled.summary().se, R["se"], rtol=1e-6)
    np.testing.assert_allclose(quietly(fitted.predict, NEW), R["expected"], rtol=1e-6)


def test_scores_and_the_curve_are_those_of_glm():
    found = gf.evaluate(MODEL.fit(OLD), NEW).summary().estimate
    assert found[list(R["scores"])].to_dict() == pytest.approx(R["scores"], abs=1e-6)


def test_recalibration_makes_it_right_there():
    scores = gf.evaluate(gf.evaluate(MODEL.fit(OLD), NEW).recalibrate(), NEW).summary().estimate
    assert scores[["O/E", "Slope"]].tolist() == pytest.approx([1, 1])


@pytest.mark.parametrize("missing", STRATEGIES)
def test_every_strategy_validates_and_saves(missing, tmp_path):
    model = gf.Model(FORMULA, learner=gf.Poisson(), missing=missing)
    result = gf.validate(model, GAPPY, method="boot_optimism", resamples=10)
    assert 0 < result.summary().optimism["Slope"] + 0.1 < 0.3
    result.fitted.save(tmp_path / "model.json", allow_patient_rows=True)
    loaded = gf.load(tmp_path / "model.json")
    pd.testing.assert_series_equal(*(quietly(f.predict, GAPPY) for f in (loaded, result.fitted)))


@pytest.mark.parametrize("learner", [gf.Poisson("ridge"), gf.Backward(learner=gf.Poisson())])
def test_twice_the_exposure_is_twice_the_count(learner):
    fitted = gf.Model(FORMULA, learner=learner).fit(GAPPY)
    longer = DATA.assign(days=2 * DATA.days)
    np.testing.assert_allclose(quietly(fitted.predict, longer), 2 * fitted.predict(DATA))


def test_a_level_without_events_gets_a_finite_rate():
    fitted = MODEL.fit(DATA.assign(admissions=DATA.admissions.mask(DATA.arm == "c", 0)))
    assert notices(fitted)["separation"].subjects == ("arm=c",)
    assert -15 < fitted.coefficients["arm=c"] < -2


def test_a_rate_is_no_count():
    with pytest.raises(gf.DataError, match=r"whole number.*offset"):
        MODEL.fit(DATA.assign(admissions=DATA.admissions / DATA.days))


def test_the_report_and_the_comparison_know_that_less_deviance_is_better(tmp_path):
    GAPPY.to_csv(tmp_path / "data.csv", index=False)
    command = ["validate", str(tmp_path / "data.csv"), FORMULA, "--type", "admissions=count"]
    assert run([*command, "--resamples", "20", "--report", str(tmp_path / "one.html")]) == 0
    assert "The mean Poisson deviance" in (tmp_path / "one.html").read_text()
    rival = gf.Model("admissions ~ age", learner=gf.Poisson())
    gf.compare({"rival": rival, "full": MODEL}, GAPPY, resamples=20).report(tmp_path / "two.html")
    assert "full has the lowest Deviance" in (tmp_path / "two.html").read_text()


def test_an_offset_that_was_not_logged_is_refused():
    with pytest.raises(gf.DataError, match=r"offset\(log\(time\)\)"):
        gf.Model("admissions ~ age + offset(days)", learner=gf.Poisson()).fit(DATA)


def test_a_model_of_four_patients_events_is_not_saved(tmp_path):
    few = DATA.assign(admissions=np.where(DATA.index < 4, 3, 0))
    with pytest.raises(gf.GapfitError, match="rows with an event"):
        gf.Model("admissions ~ age", learner=gf.Poisson()).fit(few).save(tmp_path / "few.json")


def test_imputation_uses_the_rate_where_exposures_differ():
    """Imputed from the raw count, this coefficient of 0.7 comes out at 0.57."""
    model = gf.Model(
        "y ~ x + z + offset(log(t))", learner=gf.Poisson(), missing=gf.MultipleImputation(3)
    )
    estimates = []
    for seed in range(20):
        rng = np.random.default_rng([12, seed])
        x, z, log_t = rng.normal(size=(3, 500))
        y = rng.poisson(np.exp(1.5 + log_t + 0.7 * x + 0.3 * z))
        x[rng.random(500) < 0.4] = np.nan
        data = pd.DataFrame({"y": y, "x": x, "z": z, "t": np.exp(log_t)})
        estimates.append(model.fit(data).coefficients["x"])
    assert np.mean(estimates) == pytest.approx(0.7, abs=0.015)


def test_an_analysis_imputes_again_for_the_exposure():
    for data, expected in [(GAPPY, True), (DATA, False)]:
        pooled = gf.impute(data, 2).analyse(FORMULA, family="poisson")
        assert ("imputed-again" in notices(pooled)) == expected
