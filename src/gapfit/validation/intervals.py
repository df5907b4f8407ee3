"""The kinds of confidence interval. Each draws what the corrected scores and curve may truly be."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gapfit.arrays import Matrix
from gapfit.models.recipe import Refittable
from gapfit.scoring.scorer import SLOPE
from gapfit.validation.assessment import Assessment
from gapfit.validation.correction import measure_on_grid
from gapfit.validation.held_out import DRAWS as DRAWS
from gapfit.validation.held_out import NO_NOISE, Sampling
from gapfit.validation.limits import HarrellDraws, HeldOutDraws, IntervalDraws
from gapfit.validation.performance import Performance, ScoringTask, by_part, centred
from gapfit.validation.two_stage import two_stage

_TEST_WEIGHT = 1.25  # from Harrell's simulations: fharrell.com/post/bootcal
Draws = Performance[IntervalDraws]


@dataclass(frozen=True)
class Interval:
    """No interval. A subclass names a kind, and supplies its `_draw`."""

    name: ClassVar[str] = "none"
    wording: ClassVar[str] = ""  # for a methods section, with {draws}, {units} and {held_out}
    needs: ClassVar[str | None] = None  # the only validation method that it works with
    refits: ClassVar[bool] = False  # if so it is drawn at once, and otherwise when first read
    covers_calibration: ClassVar[bool] = True
    outer: int = DRAWS  # samples, for a kind that refits

    @property
    def for_curves(self) -> "Interval":
        """The kind for curves and subgroups, which the published bootstraps do not serve."""
        return self if self.covers_calibration else HeldOut()

    def draw(self, assessment: Assessment, development: Refittable | None = None) -> Draws:
        task, scorer = assessment.task, assessment.task.scorer
        found = self._draw(assessment, development)
        estimate, draws = found.scores.estimate, found.scores.draws
        if not self.covers_calibration:
            # Every sample makes these nearly the same, so their spread says nothing of the truth.
            draws[:, [measure.fixed_by_fitting for measure in scorer.measures]] = np.nan
            draws[:, scorer.distances] = np.nan
        elif assessment.curve:
            # Noise only adds to a distance, so how far it adds is taken to run both ways.
            measured = measure_on_grid(task, assessment.curve, found.gaps.draws)
            away = np.abs(measured - estimate[scorer.distances])
            away[::2] *= -1
            draws[:, scorer.distances] = estimate[scorer.distances] + away
        if task.predicted.aligns_folds:
            # When a model's effects are near 0, each cluster's own pull is missing from its fit,
            # which then points the wrong way for it. The slope is negative, whatever the truth.
            draws[:, np.isin(scorer.names, SLOPE.name) & (estimate < 0)] = np.nan
        return found

    def _draw(self, assessment: Assessment, development: Refittable | None) -> Draws:
        draws = by_part(lambda estimate: np.empty((0, estimate.size)), assessment.estimate)
        return by_part(IntervalDraws, assessment.estimate, draws, _bounds(assessment.task))


class HeldOut(Interval):
    """`studies/intervals.py` shows that only this kind covers for every score."""

    name = "held-out"
    wording = (
        "from {draws} bootstrap samples of the {units}, {held_out}with Student's t on the "
        "effective number of events or clusters"
    )

    def _draw(self, assessment: Assessment, development: Refittable | None) -> Draws:
        task, estimate = assessment.task, assessment.estimate
        sampling = Sampling.of(task)
        rescored = sampling.rescore(DRAWS)
        away = Performance(sampling.deviations(rescored.scores), centred(rescored.gaps))
        draws = by_part(np.add, estimate, away)
        bounds = _bounds(task)
        patients = sampling.units, sampling.groups, task.apparent[task.rows[sampling.scored]]
        linked = [index for index, measure in enumerate(task.scorer.measures) if measure.linked]
        brief = sampling.without_curve()
        noise = brief.refit_noise(rescored.scores), brief.unclustered_noise()
        return Performance(
            HeldOutDraws(estimate.scores, draws.scores, bounds.scores, *patients, linked, *noise),
            HeldOutDraws(estimate.gaps, draws.gaps, bounds.gaps, *patients, [], NO_NOISE, NO_NOISE),
        )


class Harrell(Interval):
    name = "harrell"
    wording = "Harrell's asymmetric limits, from the same resamples (Harrell 2025)"
    needs = "boot_optimism"

    def _draw(self, assessment: Assessment, development: Refittable | None) -> Draws:
        draws = by_part(
            lambda estimate, training, test: estimate - centred(training - _TEST_WEIGHT * test),
            assessment.estimate,
            assessment.samples["training"],
            assessment.samples["original"],
        )
        return by_part(HarrellDraws, assessment.estimate, draws, _bounds(assessment.task))


class Shifted(Interval):
    name = "shifted"
    wording = "location-shifted bootstrap intervals (Noma 2021)"
    needs = "boot_optimism"
    covers_calibration = False

    def _draw(self, assessment: Assessment, development: Refittable | None) -> Draws:
        away = by_part(np.subtract, assessment.samples["training"], assessment.apparent)
        draws = by_part(np.add, assessment.estimate, away)
        return by_part(IntervalDraws, assessment.estimate, draws, _bounds(assessment.task))


class TwoStage(Interval):
    name = "two-stage"
    wording = "from a two-stage bootstrap with {draws} outer samples (Noma 2021)"
    refits = True
    covers_calibration = False

    def _draw(self, assessment: Assessment, development: Refittable | None) -> Draws:
        assert development is not None  # an evaluation is not offered this kind
        draws = two_stage(assessment.task, development, self.outer)
        return by_part(IntervalDraws, assessment.estimate, draws, _bounds(assessment.task))


INTERVALS = {kind.name: kind for kind in (HeldOut, Harrell, Shifted, TwoStage, Interval)}


def _bounds(task: ScoringTask) -> Performance[Matrix]:
    of_scores = np.array([(measure.low, measure.high) for measure in task.scorer.measures]).T
    return Performance(of_scores, np.array(task.scorer.bounds)[:, None] - task.grid)
