"""Confidence intervals for corrected scores and curves.

Each kind supplies deviations: draws of how far the truth may lie from the estimate.
"""

import numpy as np

from gapfit.errors import SettingError
from gapfit.validation.assessment import Assessment
from gapfit.validation.correction import mean_of_known, measure_on_grid
from gapfit.validation.held_out import DRAWS as DRAWS
from gapfit.validation.held_out import Sampling, refit_noise, rescore, unclustered_noise
from gapfit.validation.limits import IntervalDraws
from gapfit.validation.methods import Method
from gapfit.validation.two_stage import two_stage

KINDS = ("held-out", "harrell", "shifted", "two-stage", "none")
_TEST_WEIGHT = 1.25  # from Harrell's simulations: fharrell.com/post/bootcal


def choose_kind(asked: str | None, method: Method, resamples: int) -> str:
    """`studies/intervals.py` shows that only the held-out interval covers for every score."""
    if asked in ("harrell", "shifted") and method.name != "boot_optimism":
        raise SettingError(f"The {asked} interval needs method='boot_optimism'; ask for that too.")
    if not resamples and asked not in (None, "none"):
        raise SettingError("Apparent scores get no interval; choose a method that resamples.")
    return asked or ("held-out" if resamples else "none")


def cheap_kind(kind: str) -> str:
    """The interval for curves and subgroups, which the published bootstraps do not serve."""
    return "held-out" if kind in ("shifted", "two-stage") else kind


def draw_intervals(assessment: Assessment, kind: str, outer: int = DRAWS) -> IntervalDraws:
    subject, samples, estimate = assessment.subject, assessment.samples, assessment.estimate
    scorer, count = subject.scorer, len(subject.scorer.names)
    noise = unclustered = np.empty((0, estimate.size))
    units, sampling = np.inf, Sampling.of(subject)
    if kind == "harrell":
        mixed = samples["training"] - _TEST_WEIGHT * samples["original"]
        draws = estimate - (mixed - mean_of_known(mixed))
    elif kind == "held-out":
        rescored = rescore(subject, sampling)
        draws = estimate + (rescored - mean_of_known(rescored))
        noise = refit_noise(subject, sampling, rescored)
        unclustered = unclustered_noise(subject, sampling)
        units = sampling.units
    elif kind == "shifted":
        draws = estimate + (samples["training"] - assessment.apparent)
    elif kind == "two-stage":
        draws = two_stage(subject, outer)
    else:
        draws = np.empty((0, estimate.size))

    if kind in ("shifted", "two-stage"):
        # Every sample makes these nearly the same, so their spread says nothing of the truth.
        draws[:, :count][:, [measure.fixed_by_fitting for measure in scorer.measures]] = np.nan
        draws[:, count:] = draws[:, scorer.distances] = np.nan
    elif assessment.curve:
        # Noise only adds to a distance, so how far it adds is taken to run both ways.
        measured = measure_on_grid(scorer, assessment.curve, subject.grid, draws[:, count:])
        away = np.abs(measured - estimate[scorer.distances])
        away[::2] *= -1
        draws[:, scorer.distances] = estimate[scorer.distances] + away
    if subject.refits.experiment.pools_ranks and "Slope" in scorer.names:
        # When a model's effects are near 0, each cluster's own pull is missing from its fit, which
        # then points the wrong way for it. That makes the slope negative, whatever the truth.
        slope = scorer.names.index("Slope")
        if estimate[slope] < 0:
            draws[:, slope] = np.nan
    ranges = np.array([(measure.low, measure.high) for measure in scorer.measures]).T
    low, high = np.hstack([ranges, np.array(scorer.bounds)[:, None] - subject.grid])
    linked = np.zeros(estimate.size, bool)
    linked[:count] = [measure.linked for measure in scorer.measures]
    predictions = subject.refits.experiment.apparent[subject.rows[sampling.scored]]
    return IntervalDraws(
        kind,
        estimate,
        draws,
        low,
        high,
        linked,
        noise,
        unclustered,
        units,
        sampling.bootstrap.groups,
        predictions,
    )
