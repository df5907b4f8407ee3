"""The calibration, ROC and decision curves as tables, from the refits of one validation.

Each point of a curve over thresholds of risk is a score, and is corrected like any other.
"""

from typing import Any

import numpy as np
import pandas as pd

from gapfit.arrays import Vector
from gapfit.errors import SettingError
from gapfit.models.families.survival.observed import cases_among_treated
from gapfit.models.families.survival.outcome import SurvivalOutcome
from gapfit.models.families.survival.weights import models_censoring
from gapfit.notices import Log
from gapfit.scoring.scorer import Measure, Predictions, Scored, Scorer
from gapfit.validation.assessment import Assessment, assess
from gapfit.validation.intervals import Interval
from gapfit.validation.limits import IntervalDraws
from gapfit.validation.performance import ScoringTask
from gapfit.validation.predicted import Predicted

_POINTS = 100


class _OverThresholds(Scorer):
    curved = False
    smooth = False
    each: Measure  # what is true of every point

    def __init__(self, task: ScoringTask, points: Vector) -> None:
        self.outcome = task.predicted.outcome
        measures = [self.each._replace(name=str(point)) for point in points]
        super().__init__(measures, self.outcome.bounds)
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
        return Scored(self._benefit(cases[treated], controls[treated]), None)

    def _benefit(self, cases: Vector, controls: Vector) -> Vector:
        return cases - controls * self.points / (1 - self.points)


class CompetingNetBenefit(NetBenefit):
    """By the Aalen-Johansen risk among the treated, as van Geloven et al. (2022) have it.

    The whole cohort's weights stand in where the follow-up of the treated runs out.
    """

    @staticmethod
    def suits(predicted: Predicted) -> bool:
        outcome = predicted.outcome
        if not isinstance(outcome, SurvivalOutcome) or models_censoring(predicted.y):
            return False
        return outcome.has_competing_causes and not outcome.has_delayed_entry

    def compute(self, predictions: Predictions, counts: Vector, curved: bool, log: Log) -> Scored:
        rows, weights = predictions.weighted(counts)
        shares, horizon = weights / weights.sum(), self.outcome.horizons[0]
        y, risks = predictions.y[rows], predictions.risks[rows]
        cases, treated = cases_among_treated(y, risks, shares, self.points, horizon)
        benefits = self._benefit(cases, treated - cases)
        if (ran_out := np.isnan(benefits)).any():
            benefits[ran_out] = super().compute(predictions, counts, curved, log).values[ran_out]
        return Scored(benefits, None)


class Sensitivity(_OverThresholds):
    """The ROC curve's height at each false-positive rate."""

    each = Measure("", low=0, high=1, aligned=True)
    follows_counts = False  # it moves in steps

    def compute(self, predictions: Predictions, counts: Vector, curved: bool, log: Log) -> Scored:
        risks, cases, controls = self._above(predictions, counts)
        if not (cases[0] > 0 and controls[0] > 0):
            return Scored(self.points * np.nan, None)
        cuts = np.flatnonzero(np.diff(risks, prepend=-np.inf, append=np.inf))[::-1]
        heights = np.interp(self.points, controls[cuts] / controls[0], cases[cuts] / cases[0])
        return Scored(heights, None)


def calibration(assessment: Assessment, draws: IntervalDraws, level: float) -> pd.DataFrame:
    grid, scorer = assessment.task.grid, assessment.task.scorer
    table = _table(assessment.apparent.gaps, assessment.correction.corrected.gaps, draws, level)
    return table.add(grid, axis=0).clip(*scorer.bounds).set_axis(pd.Index(grid, name="predicted"))


def roc(task: ScoringTask, interval: Interval, level: float) -> pd.DataFrame:
    _require_events(task)
    rates = np.linspace(0, 1, _POINTS + 1)
    table = _corrected(task, Sensitivity(task, rates), interval, level)
    return table.set_axis(pd.Index(rates, name="false_positive_rate"))


def decision_curve(task: ScoringTask, interval: Interval, given: Any, level: float) -> pd.DataFrame:
    scorer = net_benefit(task, given)
    table = _corrected(task, scorer, interval, level)
    table = table.assign(treat_all=treating_all(task, scorer), treat_none=0.0)
    return table.set_axis(pd.Index(scorer.points, name="threshold"))


def treating_all(task: ScoringTask, scorer: NetBenefit) -> Vector:
    everyone = task.paired(np.where(np.isnan(task.apparent), np.nan, 1.0))
    return scorer.score(everyone, np.ones(task.rows.size), Log()).values


def net_benefit(task: ScoringTask, given: Any = None) -> NetBenefit:
    _require_events(task)
    if given is None:
        # Round thresholds, up to where hardly anyone would be treated.
        top = np.nanquantile(task.apparent, 0.98)
        step = 10.0 ** np.ceil(np.log10(max(top, 1e-4) / _POINTS))
        step = next(step / part for part in (5, 2, 1) if step / part * _POINTS >= top)
        given = np.round(step * np.arange(1, np.clip(top / step + 1, 10, 0.955 / step)), 10)
    kind = CompetingNetBenefit if CompetingNetBenefit.suits(task.predicted) else NetBenefit
    return kind(task, as_thresholds(given))


def as_thresholds(given: Any) -> Vector:
    thresholds = np.atleast_1d(given)
    usable = thresholds.dtype.kind == "f" and thresholds.ndim == 1 and thresholds.size
    if not (usable and ((thresholds > 0) & (thresholds < 1)).all()):
        raise SettingError("A threshold is a risk between 0 and 1; write 10% as 0.1.")
    return thresholds.astype(float)


def _require_events(task: ScoringTask) -> None:
    outcome = task.predicted.outcome
    if not outcome.has_events:
        raise SettingError(f"{outcome.name!r} is {outcome.kind}, so it has no thresholds of risk.")


def _corrected(task: ScoringTask, scorer: Scorer, interval: Interval, level: float) -> pd.DataFrame:
    found = assess(task.predicted, scorer, task.rows)
    draws = interval.for_curves.draw(found).scores
    return _table(found.apparent.scores, found.correction.corrected.scores, draws, level)


def _table(apparent: Vector, corrected: Vector, draws: IntervalDraws, level: float) -> pd.DataFrame:
    lower, upper = draws.limits(level)
    return pd.DataFrame(
        {"apparent": apparent, "corrected": corrected, "lower": lower, "upper": upper}
    )
