"""Curves over thresholds of risk. Each point is a score, and is corrected like any other."""

import numpy as np

from gapfit.arrays import Vector
from gapfit.notices import Log
from gapfit.scoring.scorer import Measure, Predictions, Scored, Scorer
from gapfit.validation.performance import ScoringTask


class _OverThresholds(Scorer):
    smooth = False
    each: Measure  # what is true of every point

    def __init__(self, task: ScoringTask, points: Vector) -> None:
        self.outcome = task.predicted.outcome
        measures = [self.each._replace(name=str(point)) for point in points]
        super().__init__(measures, False, (), self.outcome.bounds)
        self.output = task.scorer.output
        self.points = points

    def _above(self, predictions: Predictions, counts: Vector) -> tuple[Vector, Vector, Vector]:
        """Rising risks, and the shares of all patients that are cases and controls from each up."""
        order = predictions.order[: np.count_nonzero(~np.isnan(predictions.risks))]
        cases, controls = self.outcome.cases_and_controls(predictions.y[order], counts[order])
        total = counts[order].sum() or np.nan
        from_top = np.cumsum([cases[::-1], controls[::-1]], axis=1)[:, ::-1]
        above = np.concatenate([from_top, np.zeros((2, 1))], axis=1) / total
        return predictions.risks[order], above[0], above[1]


class NetBenefit(_OverThresholds):
    """True positives less false positives weighted by the threshold's odds (Vickers 2006)."""

    each = Measure("", high=1)

    def compute(self, predictions: Predictions, counts: Vector, curved: bool, log: Log) -> Scored:
        risks, cases, controls = self._above(predictions, counts)
        treated = np.searchsorted(risks, self.points)
        return Scored(cases[treated] - controls[treated] * self.points / (1 - self.points), None)


class Sensitivity(_OverThresholds):
    """The ROC curve's height at each false-positive rate."""

    each = Measure("", low=0, high=1, aligned=True)

    def compute(self, predictions: Predictions, counts: Vector, curved: bool, log: Log) -> Scored:
        risks, cases, controls = self._above(predictions, counts)
        if not (cases[0] > 0 and controls[0] > 0):
            return Scored(self.points * np.nan, None)
        cuts = np.flatnonzero(np.diff(risks, prepend=-np.inf, append=np.inf))[::-1]
        heights = np.interp(self.points, controls[cuts] / controls[0], cases[cuts] / cases[0])
        return Scored(heights, None)
