"""The luck of the draw, the number of resamples, and the imputations in each."""

import numpy as np
import pandas as pd
import pytest

import gapfit as gf
from gapfit.validation import luck
from gapfit.validation.assessment import assess
from studies.designs import five_predictors

MODEL = gf.Model("y ~ .", missing="mean")
BOOTSTRAP = {"method": "boot_optimism", "interval": "none"}


def cohort(rows, seed=0):
    return five_predictors(rows, np.random.default_rng(seed))


def textbook_optimism(result):
    each = result.per_resample()
    return each.loc["training"] - each.loc["original"]


def test_the_luck_of_a_mean_is_its_closed_form():
    gains, removed = [], []
    for seed in range(5):
        result = gf.validate(MODEL, cohort(600), resamples=40, seed=seed, curve="rcs", **BOOTSTRAP)
        predicted = result._task.predicted
        errors = (predicted.y - result.predictions.to_numpy()) ** 2
        gains.append((predicted.counts.mean(axis=0) - 1) @ errors / errors.size)
        removed.append(textbook_optimism(result).Brier.mean() - result.summary().optimism.Brier)
    assert np.linalg.norm(np.subtract(removed, gains)) < 0.2 * np.linalg.norm(gains)


def test_removing_luck_cuts_the_noise_and_the_stated_error_is_the_real_one():
    data, scores = cohort(1000), ["C", "Brier", "Slope", "mine"]
    mine = {"mine": lambda y, risk: np.mean(risk[y == 1])}
    options = {"resamples": 20, "scores": mine, "curve": "rcs", **BOOTSTRAP}
    results = [gf.validate(MODEL, data, seed=seed, **options) for seed in range(25)]
    ours, stated, plain = (
        pd.DataFrame(map(part, results))[scores].reset_index(drop=True)
        for part in (
            lambda r: r.summary().optimism,
            lambda r: r.summary().mc_error,
            lambda r: textbook_optimism(r).mean(),
        )
    )
    assert (ours.std() < 0.5 * plain.std()).all()
    assert (ours.std() / stated.mean()).between(0.6, 1.5).all()
    assert ((ours - plain).mean().abs() < 3 * (ours - plain).sem()).all()


def test_only_the_linear_part_of_the_gain_is_removed():
    """A score that is a square gains on every sample, and that is no luck."""
    data = cohort(400)
    square = {"square": lambda y, risk: (y.mean() - data.y.mean()) ** 2}
    result = gf.validate(MODEL, data, resamples=30, scores=square, **BOOTSTRAP)
    plain = textbook_optimism(result).square.mean()
    assert result.summary().optimism.square == pytest.approx(plain, rel=0.05)


def test_nudges_add_up_to_nearly_the_whole_excess():
    excess = np.random.default_rng(0).poisson(30, 5000) / 30 - 1
    left = excess - sum(step * nudge for step, nudge in luck._as_nudges(excess))
    assert left.var() < 0.02 * excess.var()


def test_the_callers_own_samples_give_the_textbook_optimism():
    samples = np.random.default_rng(0).integers(300, size=(12, 300))
    result = gf.validate(MODEL, cohort(300), resamples=samples, **BOOTSTRAP)
    assert pytest.approx(textbook_optimism(result).C.mean()) == result.summary().optimism.C


@pytest.fixture(scope="module")
def large():
    return gf.validate(MODEL, cohort(4000), curve="rcs")


def test_large_data_stop_early_with_the_same_numbers_as_if_that_count_were_asked_for(large):
    assert 30 <= large.resamples <= 60
    assert large.summary().mc_error.C < 0.0005
    assert "stopped once enough for the third decimal of C" in str(large)
    asked = gf.validate(MODEL, cohort(4000), curve="rcs", resamples=large.resamples, jobs=1)
    assert asked.summary().equals(large.summary())
    assert "stopped" not in str(asked)


def test_stability_draws_the_further_samples_that_it_needs(large):
    found = large.stability()
    assert len(found.predictions) == found.calibration.shape[1] == 100
    assert np.array_equal(found.predictions[: large.resamples], large._task.resampled)
    assert assess(large._task.predicted, large.scorer).correction.fits.max() == large.resamples


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (150, BOOTSTRAP),
        (2500, {"interval": "harrell"}),
        (2500, {"scores": {"mine": lambda y, risk: risk.mean()}, **BOOTSTRAP}),
    ],
)
def test_all_resamples_run_for_small_data_and_where_their_spread_or_scale_matters(rows, options):
    assert gf.validate(MODEL, cohort(rows), curve="rcs", **options).resamples == 200


def test_cross_validation_stops_after_whole_repeats():
    result = gf.validate(MODEL, cohort(12_000), method="cv_average", interval="none")
    assert result.resamples in (30, 40, 50)
    assert len(result.per_resample().loc["pooled"]) == result.resamples // 10


def test_compared_models_share_the_count_of_the_neediest():
    data = cohort(2500)
    models = {"strong": MODEL, "useless": gf.Model("y ~ X5")}
    alone = [gf.validate(model, data, curve="rcs").resamples for model in models.values()]
    both = gf.compare(models, data, curve="rcs")
    assert alone[0] < alone[1]
    assert [result.resamples for result in both.results.values()] == [alone[1]] * 2


@pytest.mark.parametrize(
    ("settings", "share", "expected"),
    [
        ({}, 0.1, 5),
        ({}, 0.5, 12),
        ({"missing": gf.MultipleImputation(resample_m=2)}, 0.1, 2),
        ({"missing": gf.MultipleImputation(resample_m=20)}, 0.1, None),
        ({"missing": gf.MultipleImputation(4)}, 0.1, None),
        ({"learner": gf.Backward()}, 0.1, None),
        ({"missing": "stacked"}, 0.1, None),
    ],
)
def test_a_resample_has_as_many_imputations_as_its_gaps_call_for(settings, share, expected):
    data = cohort(300)[["X4", "X5", "y"]]
    data.loc[: 300 * share - 1, "X4"] = data.loc[300 - 300 * share :, "X5"] = np.nan
    model = gf.Model("y ~ .", **settings)
    result = gf.validate(model, data, resamples=2, **BOOTSTRAP)
    assert result.resample_m == result.to_dict()["resample_m"] == expected
    assert (f"m = {expected} in each" in str(result)) == bool(expected)
    if expected:
        assert result.fitted.pooled.m == 20
        fewer = gf.Model("y ~ .", missing=gf.MultipleImputation(expected, resample_m=expected))
        theirs = gf.validate(fewer, data, resamples=2, **BOOTSTRAP)
        assert theirs.per_resample().equals(result.per_resample())
