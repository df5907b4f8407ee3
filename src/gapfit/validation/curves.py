"""The calibration, ROC and decision curves as tables, from the refits of one validation."""

from typing import Any

import numpy as np
import pandas as pd

from gapfit.arrays import Vector
from gapfit.errors import SettingError
from gapfit.models.families.outcome import Outcome
from gapfit.notices import Log
from gapfit.scoring.scorer import Scorer
from gapfit.validation.assessment import Assessment, assess
from gapfit.validation.intervals import cheap_kind, draw_intervals
from gapfit.validation.limits import IntervalDraws
from gapfit.validation.thresholds import NetBenefit, Sensitivity

_POINTS = 100


def calibration(assessment: Assessment, draws: IntervalDraws, level: float) -> pd.DataFrame:
    grid, scorer = assessment.subject.grid, assessment.subject.scorer
    if draws.kind != cheap_kind(draws.kind):
        draws = draw_intervals(assessment, cheap_kind(draws.kind))
    table = _table(assessment, draws, level).iloc[len(scorer.names) :]
    observed = table.add(grid, axis=0).clip(*scorer.bounds)
    return observed.set_axis(pd.Index(grid, name="predicted"))


def roc(assessment: Assessment, kind: str, level: float) -> pd.DataFrame:
    rates = np.linspace(0, 1, _POINTS + 1)
    table = _corrected(assessment, Sensitivity(_with_events(assessment), rates), kind, level)
    return table.set_axis(pd.Index(rates, name="false_positive_rate"))


def decision_curve(assessment: Assessment, kind: str, given: Any, level: float) -> pd.DataFrame:
    scorer = net_benefit(assessment, given)
    table = _corrected(assessment, scorer, kind, level)
    table = table.assign(treat_all=treating_all(assessment, scorer), treat_none=0.0)
    return table.set_axis(pd.Index(scorer.points, name="threshold"))


def treating_all(assessment: Assessment, scorer: NetBenefit) -> Vector:
    subject = assessment.subject
    everyone = subject.predictions(subject.refits.experiment.apparent * 0 + 1)
    return scorer.score(everyone, np.ones(subject.rows.size), Log()).values


def net_benefit(assessment: Assessment, given: Any = None) -> NetBenefit:
    outcome = _with_events(assessment)
    if given is None:
        # Round thresholds, up to where hardly anyone would be treated.
        top = np.nanquantile(assessment.subject.refits.experiment.apparent, 0.98)
        step = 10.0 ** np.ceil(np.log10(max(top, 1e-4) / _POINTS))
        step = next(step / part for part in (5, 2, 1) if step / part * _POINTS >= top)
        given = np.round(step * np.arange(1, np.clip(top / step + 1, 10, 0.955 / step)), 10)
    return NetBenefit(outcome, as_thresholds(given))


def as_thresholds(given: Any) -> Vector:
    thresholds = np.atleast_1d(given)
    usable = thresholds.dtype.kind == "f" and thresholds.ndim == 1 and thresholds.size
    if not (usable and ((thresholds > 0) & (thresholds < 1)).all()):
        raise SettingError("A threshold is a risk between 0 and 1; write 10% as 0.1.")
    return thresholds.astype(float)


def _with_events(assessment: Assessment) -> Outcome:
    outcome = assessment.subject.refits.experiment.development.cohort.outcome
    if not outcome.has_events:
        raise SettingError(f"{outcome.name!r} is {outcome.kind}, so it has no thresholds of risk.")
    return outcome


def _corrected(main: Assessment, scorer: Scorer, kind: str, level: float) -> pd.DataFrame:
    assessment = assess(main.subject.refits, scorer, main.subject.rows)
    return _table(assessment, draw_intervals(assessment, cheap_kind(kind)), level)


def _table(assessment: Assessment, draws: IntervalDraws, level: float) -> pd.DataFrame:
    columns = assessment.apparent, assessment.correction.corrected, *draws.limits(level)
    return pd.DataFrame(
        dict(zip(["apparent", "corrected", "lower", "upper"], columns, strict=True))
    )
