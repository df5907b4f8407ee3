"""Short, seeded versions of the studies.

Where a mean of few cohorts is too noisy for the study's own target, it must be within two of its
standard errors of that target.
"""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

import gapfit as gf
from studies import coverage, integration, new_patients, noise
from studies.checks import Check
from studies.designs import pure_noise
from studies.running import run_study


@pytest.mark.parametrize(
    ("learner", "shape", "cohorts", "resamples"),
    [
        (gf.Logistic(), (800, 5, 3), 25, 15),
        (gf.Logistic(), (200, 30, 0), 40, 10),
        (RandomForestClassifier(10), (200, 5, 0), 30, 4),
    ],
)
def test_noise_validates_at_one_half(learner, shape, cohorts, resamples):
    model = gf.Model("y ~ .", learner=learner)
    assert 0.47 <= np.mean(noise.corrected_c(model, shape, cohorts, resamples=resamples)) <= 0.53


@pytest.mark.parametrize("mechanism", new_patients.MECHANISMS)
@pytest.mark.filterwarnings("ignore:.*past the development range")  # a few of thousands are
def test_corrected_scores_hold_for_new_patients(mechanism):
    errors = new_patients.errors(mechanism, 40, 5000, resamples=15)
    for score, limit in [("C", 0.005), ("Slope", 0.03)]:
        assert Check.of_mean(score, errors[score], -limit, limit).passed


@pytest.mark.filterwarnings("ignore:.*past the development range")  # a few of thousands are
def test_default_predictions_are_near_the_best_possible():
    scores = integration.against_best("multiple", 25, 10_000).mean()
    assert scores["C"] >= -0.004
    assert 0.94 <= scores["Slope"] <= 1.05


@pytest.mark.filterwarnings("ignore:.*past the development range")  # a few of thousands are
def test_the_corrected_curve_is_nearer_the_truth_than_subtraction():
    rows = []
    for cohort in range(14):
        rng = np.random.default_rng(cohort)
        everyone = pure_noise(10_250, 20, 0, rng)
        everyone["y"] = everyone.X0 - everyone.X1 + rng.logistic(size=10_250) > 1
        data, new = everyone[:250], everyone[250:]
        result = gf.validate(gf.Model("y ~ ."), data, method="boot_optimism", resamples=50)
        each, ours = result.per_resample()["Eavg"], result.summary().loc["Eavg"]
        subtracted = ours["apparent"] - (each["training"] - each["original"]).mean()
        rows.append(
            [ours["corrected"], subtracted, gf.score(new.y, result.fitted.predict(new))["Eavg"]]
        )
    corrected, subtracted, truth = np.mean(rows, axis=0)
    assert abs(corrected - truth) < 0.01 < abs(subtracted - truth)


@pytest.mark.filterwarnings("ignore::gapfit.GapfitWarning")
def test_pooled_intervals_cover_where_simple_methods_fail():
    results = coverage.analyses("linear", 80, ["mean", "regression"])
    covers = results.groupby("method").covers.mean()
    assert 0.93 <= covers["multiple"] <= 0.97
    assert max(covers["mean"], covers["regression"]) < 0.8
    variances = results.groupby("method").variance.mean()
    assert variances["mean"] < variances["regression"] < 0.9 < 0.95 < variances["multiple"]


@pytest.mark.parametrize(
    ("value", "verdict"),
    [(0.5, "met"), (0.549, "met within error"), (0.551, "MISSED"), (0.449, "MISSED")],
)
def test_a_check_allows_two_standard_errors(value, verdict):
    check = Check("C", value, 0.01, 0.47, 0.53)
    assert (check.verdict, check.passed) == (verdict, verdict != "MISSED")


@pytest.mark.parametrize(
    ("held", "cohorts", "passed"),
    [(87, 100, True), (86, 100, False), (100, 100, True), (1000, 1000, False)],
)
def test_a_coverage_has_the_error_of_its_target(held, cohorts, passed):
    assert Check.of_share("C", np.arange(cohorts) < held, 0.92, 0.985).passed == passed


@pytest.mark.parametrize("name", ["mgcv", "published_trials"])
def test_a_study_without_its_files_is_skipped(name, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("TRIAL_DATA", str(tmp_path))
    report, passed = run_study(name)
    assert passed
    assert "Skipped, since" in report
