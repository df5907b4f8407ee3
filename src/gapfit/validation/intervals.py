"""Confidence intervals for corrected scores and curves.

Each kind supplies deviations: draws of how far the truth may lie from the estimate.
"""

from contextlib import closing
from dataclasses import dataclass
from functools import partial
from statistics import NormalDist

import numpy as np

from gapfit.arrays import Matrix, Vector
from gapfit.errors import SettingError, UserCodeError, require_level
from gapfit.notices import Log
from gapfit.seeds import generator
from gapfit.validation.assessment import Assessment, Subject
from gapfit.validation.correction import mean_of_known, measure_on_grid
from gapfit.validation.methods import Method
from gapfit.validation.scores.protocol import Predictions
from gapfit.validation.splits import Bootstrap
from gapfit.validation.two_stage import two_stage

KINDS = ("held-out", "harrell", "shifted", "two-stage", "none")
DRAWS = 200
_FEWEST_KNOWN = 10
_RESCORING = 3  # the random stream for weighting the held-out risks
# Held-out errors are not independent, since each patient helps to predict the others. That is
# slight beside a score's own noise, but not once pairing has removed most of that noise.
_PAIRED_WIDENING = 1.2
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


@dataclass(frozen=True, eq=False)
class Plausible:
    """Draws of what each score and each point of the curve may truly be."""

    kind: str
    estimate: Vector
    draws: Matrix
    low: Vector  # the least that each can be
    high: Vector

    def __sub__(self, other: "Plausible") -> "Plausible":
        """Paired differences, for two models on the same resamples."""
        open_end = np.full(self.estimate.size, np.inf)
        difference = self.estimate - other.estimate
        away = self.draws - other.draws - difference
        draws = difference + away * (_PAIRED_WIDENING if self.kind == "held-out" else 1)
        return Plausible(self.kind, difference, draws, -open_end, open_end)

    def first(self, count: int) -> "Plausible":
        parts = self.estimate, self.draws, self.low, self.high
        return Plausible(self.kind, *(part[..., :count] for part in parts))

    def limits(self, level: float) -> Matrix:
        """Percentiles for the published bootstrap intervals. The others use a standard deviation
        from each side of the estimate, which is steadier with a few hundred draws.
        """
        require_level(level)
        enough = np.isfinite(self.draws).sum(axis=0) >= _FEWEST_KNOWN
        draws, limits = self.draws[:, enough], np.full((2, enough.size), np.nan)
        if not enough.any():
            return limits
        if self.kind in ("shifted", "two-stage"):
            limits[:, enough] = np.nanquantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=0)
        else:
            away = draws - self.estimate[enough]
            for end, sign in enumerate((-1, 1)):
                side = sign * away >= 0
                squares = np.sum(away**2, axis=0, where=side) / np.maximum(side.sum(axis=0) - 1, 1)
                reach = NormalDist().inv_cdf((1 + level) / 2) * np.sqrt(squares)
                limits[end, enough] = self.estimate[enough] + sign * reach
        return np.clip(limits, self.low, self.high)


def plausible(assessment: Assessment, kind: str, outer: int = DRAWS) -> Plausible:
    subject, samples, estimate = assessment.subject, assessment.samples, assessment.estimate
    scorer, count = subject.scorer, len(subject.scorer.names)
    if kind == "harrell":
        mixed = samples["training"] - _TEST_WEIGHT * samples["original"]
        draws = estimate - (mixed - mean_of_known(mixed))
    elif kind == "held-out":
        rescored = _rescore(subject)
        draws = estimate + (rescored - mean_of_known(rescored))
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
    ranges = np.array([(measure.low, measure.high) for measure in scorer.measures]).T
    low, high = np.hstack([ranges, np.array(scorer.bounds)[:, None] - subject.grid])
    return Plausible(kind, estimate, draws, low, high)


def _rescore(subject: Subject) -> Matrix:
    """Bootstrap the patients, keeping the risks that they got from fits that did not see them."""
    task = partial(_rescore_once, subject, subject.predictions(subject.refits.held_out))
    with closing(subject.run(task, DRAWS, "Intervals")) as rows:
        return np.array(list(rows))


def _rescore_once(subject: Subject, predictions: Predictions, number: int) -> Vector:
    experiment = subject.refits.experiment
    rng = generator(experiment.seed, _RESCORING, number)
    counts = Bootstrap.plan(experiment.development.cohort, DRAWS).counts(rng)[subject.rows]
    try:
        return subject.vector(subject.scorer.score(predictions, counts.astype(float), Log()))
    except UserCodeError:  # a user's score may have no value on some samples
        return np.full(len(subject.scorer.names) + subject.grid.size, np.nan)
