"""Fitting a Cox learner to each competing cause in turn (Benichou and Gail 1990)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from gapfit.arrays import Cube, Mask, Outcomes, Vector
from gapfit.errors import DataError, SettingError
from gapfit.models.design import Design
from gapfit.models.families.fitted_regression import Regression
from gapfit.models.families.outcome import Cases, Outcome
from gapfit.models.families.survival.cause_specific import CauseSpecific, of_competing
from gapfit.models.families.survival.hazards import HazardSteps
from gapfit.models.families.survival.incidence import MOST_CAUSES, IncidenceSeries
from gapfit.models.families.survival.outcome import SurvivalOutcome, of_cause
from gapfit.models.families.survival.regression import Cox, SteppedCox, SteppedRegression
from gapfit.models.families.survival.times import count_at_risk
from gapfit.models.learners import Learner
from gapfit.models.learners.backward import Backward
from gapfit.notices import Log

_LARGEST_LOG = 50.0
_COARSE = 0.06  # of those at risk having an event at one time, which adds up to 3% to a risk
_SAID_OF_EVERY_CAUSE = "stratum-empty", "stratum-short"


def with_competing_causes(learner: Learner, outcome: Outcome) -> Learner:
    """A regression is fitted to each cause. Any other learner sees to the causes itself."""
    if not (isinstance(outcome, SurvivalOutcome) and outcome.competing and learner.is_regression):
        return learner
    if len(outcome.causes) > MOST_CAUSES:
        raise DataError(
            f"{outcome.status!r} holds {len(outcome.causes)} kinds of event, and a model takes up "
            f"to {MOST_CAUSES}; merge the rarer competing ones."
        )
    return ForEachCause(_stepped(learner))


def _stepped(learner: Learner) -> Learner:
    if isinstance(learner, Backward):
        return replace(learner, learner=_stepped(learner.learner))
    if not isinstance(learner, Cox):
        raise SettingError(f"{learner.label} cannot allow for competing events; use gapfit.Cox.")
    return SteppedCox(learner.penalty, learner.strength)


@dataclass(frozen=True)
class ForEachCause:
    """Each cause has the formula's terms, and its own penalty or selection."""

    learner: Learner  # which gives a `SteppedRegression`
    kind: ClassVar[str] = "time-to-event"
    is_regression: ClassVar[bool] = True
    takes_gaps: ClassVar[bool] = False

    @property
    def label(self) -> str:
        return f"cause-specific {self.learner.label}"

    @property
    def methods_text(self) -> str:
        return (
            f"{self.learner.methods_text}, once for each competing cause, with the cause-specific "
            "hazards combined into an absolute risk by the product limit (Benichou 1990)"
        )

    @property
    def selects(self) -> bool:
        return self.learner.selects

    @property
    def runs_in_threads(self) -> bool:
        return self.learner.runs_in_threads

    def learn(
        self, batches: Iterable[Cube], design: Design, cases: Cases, log: Log
    ) -> CauseSpecific:
        outcome, batches = cases.outcome, list(batches)
        assert isinstance(outcome, SurvivalOutcome)
        fits = []
        for cause, name in enumerate(outcome.causes, 1):
            own = cases._replace(y=of_cause(cases.y, cause), outcome=outcome.cause_specific)
            notices = log if cause == 1 else Log()
            fit = self.learner.learn(batches, design, own, notices)
            assert isinstance(fit, SteppedRegression)
            fits.append(fit)
            if cause > 1 and own.y["event"].any():  # with none it has no hazard, which is no fault
                _pass_on(notices, name, log)
        horizons = tuple(sorted(outcome.horizons))
        if cases.is_final and _share_tied(cases.y, horizons[-1]) > _COARSE:
            message = (
                "Many events share each time, so the product limit overstates the risks, by up to "
                "half the share of patients who have an event at one time; give finer times."
            )
            log.add("coarse-times", message)
        largest = np.array([_largest_multiple(fit, batches, design) for fit in fits])
        times, steps = _on_common_times([fit.steps for fit in fits])
        series = []
        for stratum, own_steps in enumerate(steps):
            by_horizon = []
            for horizon in horizons:
                most_terms = None
                if cases.is_final:
                    most_terms = _most_terms(cases, horizon, _surely_in(stratum, batches, design))
                so_far = own_steps[: times.searchsorted(horizon, "right")]
                by_horizon.append(IncidenceSeries.of(so_far, largest, most_terms))
            series.append(tuple(by_horizon))
        regressions = tuple(map(_without_steps, fits))
        return CauseSpecific(outcome.causes, regressions, horizons, tuple(series))


def _without_steps(fit: SteppedRegression) -> Regression:
    return Regression(*(getattr(fit, name) for name in Regression.__struct_fields__))


def _pass_on(notices: Log, cause: str, log: Log) -> None:
    for (code, message), subjects in notices.entries.items():
        if code not in _SAID_OF_EVERY_CAUSE:
            log.add(code, message, [of_competing(cause, each) for each in subjects])


def _share_tied(y: Outcomes, horizon: float) -> float:
    """For the average event, the share of those at risk who had another at the same time."""
    ended = y["time"][(y["cause"] > 0) & (y["time"] <= horizon)]
    times, counts = np.unique(ended, return_counts=True)
    at_risk = count_at_risk(y, times)
    return float(counts @ ((counts - 1) / at_risk) / max(ended.size, 1))


def _largest_multiple(fit: SteppedRegression, batches: Sequence[Cube], design: Design) -> float:
    """Of its steps, that is any row's hazard in any imputation."""
    first = len(design.strata)
    slopes = fit.coefficients[1 + first :]
    largest = max(np.einsum("j,jti->ti", slopes, batch[first:]).max() for batch in batches)
    return float(np.exp(min(largest + fit.steps.log_level, _LARGEST_LOG)))


def _on_common_times(by_cause: Sequence[HazardSteps]) -> tuple[Vector, Cube]:
    """All the causes' times, and the steps there, shaped (strata, times, causes)."""
    times = np.unique(np.concatenate([each.times for each in by_cause]))
    steps = np.zeros((len(by_cause[0].cumulative), times.size, len(by_cause)))
    for cause, each in enumerate(by_cause):
        steps[:, times.searchsorted(each.times), cause] = np.maximum(each.increments, 0.0)
    return times, steps


def _surely_in(stratum: int, batches: Sequence[Cube], design: Design) -> Mask:
    if not design.strata:
        return np.ones(batches[0].shape[2], bool)
    return np.all([batch[design.strata[stratum]].all(axis=0) for batch in batches], axis=0)


def _most_terms(cases: Cases, horizon: float, rows: Mask) -> int:
    """Too few for the events' own steps to be solved for, since the series may be shared."""
    events = np.count_nonzero(rows & (cases.y["cause"] > 0) & (cases.y["time"] <= horizon))
    return max(int(events) - cases.fewest_rows + 1, 0)
