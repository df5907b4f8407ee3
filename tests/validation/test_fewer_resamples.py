"""The luck of the draw, the number of resamples, and the imputations in each."""

import numpy as np
import pandas as pd
import pytest

import gapfit as gf
from gapfit.validation.assessment import assess
from studies.designs import five_predictors
from studies.populations import Population
from studies.strained_intervals import without_curves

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
    assert np.linalg.norm(np.subtract(removed, gains)) < 1e-6 * np.linalg.norm(gains)


def in_few_unequal_sites():
    population = Population(600, -1, (0.7, 0.4), sites=8, unequal=1.0)
    rng = np.random.default_rng(0)
    return population.model(), population.cohort(population.site_effects(8, rng), rng), "site"


def with_a_skewed_outcome():
    data = cohort(500)
    return MODEL, data.assign(y=np.exp(data.X4 / 2 + 1.2 * data.pop("X5"))), None


def with_tied_times():
    population = Population(500, -1, (0.7, 0.4), "time to event")
    rng = np.random.default_rng(0)
    data = population.cohort(population.site_effects(1, rng), rng)
    return population.model(), data.assign(time=np.ceil(10 * data.time) / 10), None


@without_curves
@pytest.mark.parametrize("design", [in_few_unequal_sites, with_a_skewed_outcome, with_tied_times])
def test_removing_luck_cuts_the_noise_and_the_stated_error_is_the_real_one(design):
    model, data, cluster = design()
    options = {"resamples": 20, "cluster": cluster, **BOOTSTRAP}
    results = [gf.validate(model, data, seed=seed, **options) for seed in range(30)]
    ours, stated, plain = (
        pd.DataFrame([part(r).to_dict() for r in results])[list(results[0].scorer.headline)]
        for part in (
            lambda r: r.summary().optimism,
            lambda r: r.summary().mc_error,
            lambda r: textbook_optimism(r).mean(),
        )
    )
    assert (ours.std() / plain.std()).median() < 0.6
    assert (ours.std() / (stated**2).mean() ** 0.5).between(0.6, 1.5).all()
    assert ((ours - plain).mean().abs() < 3 * (ours - plain).sem()).all()


def test_only_the_linear_part_of_the_gain_is_removed():
    """With no predictor to speak of, R2 falls on every sample by a square, which is no luck."""
    data = pd.DataFrame({"y": np.random.default_rng(0).normal(size=50), "x": 1.0})
    result = gf.validate(gf.Model("y ~ x"), data, resamples=400, **BOOTSTRAP)
    assert pytest.approx(1 / 50, rel=0.25) == result.summary().optimism.R2


def test_a_users_score_keeps_its_luck():
    mine = {"mine": lambda y, risk: np.mean(risk[y == 1])}
    result = gf.validate(MODEL, cohort(300), resamples=12, scores=mine, **BOOTSTRAP)
    assert result.summary().optimism.mine == pytest.approx(textbook_optimism(result).mine.mean())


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
    assert "stopped for an MC error of about 0.0005 in C" in str(large)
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
