"""The schedule of time-ordered imputation (after Shortreed et al. 2014), in three phases.

1. Gaps while a patient was still in the trial are filled by a few sweeps of chained models, which
   see later visits too. What is left is monotone.
2. One pass forward then completes those who dropped out. In each period come the transition, what
   it asks, the new treatment from the protocol, and the visit.
3. Last come the visits after an event that are not missing at random. They have the same models.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from gapfit.arrays import Mask
from gapfit.imputation.steps import Step
from gapfit.trials.conditionals import Fitted
from gapfit.trials.estimand import MAR
from gapfit.trials.paths import last_seen
from gapfit.trials.reference import depart
from gapfit.trials.steps import TrialSteps
from gapfit.trials.transitions import Transitions

_MANY_SKIPPED = 0.15
_SWEEPS, _MORE_SWEEPS = 2, 8
_REGRESSIONS = None, "linear", "logistic", "multinomial", "proportional-odds"


def schedule(steps: TrialSteps) -> Iterator[Step]:
    layout = steps.layout
    visits = sorted(layout.visit_slots, key=layout.period_of)
    stages = [Transitions(steps, number) for number in range(1, len(layout.stages))]
    yield from _in_the_trial(steps, visits, stages)
    if (steps.estimand.assumption == MAR).all():
        yield from _after_dropout(steps, visits, stages, {})
        return
    events = _AfterEvents(steps, [index for index in visits if layout.period_of(index)])
    yield from _after_dropout(steps, visits, stages, events.forward)
    yield from events.complete()


def _in_the_trial(
    steps: TrialSteps, visits: Sequence[int], stages: Sequence[Transitions]
) -> Iterator[Step]:
    layout = steps.layout
    in_trial = {p: steps.history.last >= layout.period_of(p) for p in visits}
    skipped = {p: np.isnan(layout.values[p]) & in_trial[p] for p in visits}
    rate = max(skipped[p].sum() / max(in_trial[p].sum(), 1) for p in visits)
    incomplete = [index for index in visits if skipped[index].any()]
    for index in incomplete:
        yield steps.fill(index, skipped[index], steps.any_observed(index), steps.stream(0, index))
    for transitions in stages:
        yield from transitions.start()
    sweeps = _SWEEPS if rate < _MANY_SKIPPED else _MORE_SWEEPS
    for sweep in range(1, sweeps + 1):
        steps.fit_curves(sweep)
        for index in incomplete:
            rng = steps.stream(sweep, index)
            yield steps.visit(index, skipped[index], rng, ahead=True, is_final=sweep == sweeps)
        for transitions in stages:
            yield from transitions.complete_recorded(sweep)


def _after_dropout(
    steps: TrialSteps,
    visits: Sequence[int],
    stages: Sequence[Transitions],
    fitted: Mapping[int, Fitted],
) -> Iterator[Step]:
    layout = steps.layout
    for period in range(1, layout.times.size):
        gone = (steps.history.last < period) & ~_is_not_at_random(steps, period)
        for transitions in stages:
            yield from transitions.advance(period)
        for index in visits:
            if layout.period_of(index) == period and gone.any():
                rng = steps.stream(100, index)
                yield steps.visit(index, gone, rng, ahead=False, fitted=fitted.get(index))


def _is_not_at_random(steps: TrialSteps, period: int) -> Mask:
    return np.asarray((steps.estimand.assumption != MAR) & (steps.estimand.first <= period))


class _AfterEvents:
    """Its models are fitted at once, to the trial as it was before any event.

    Values that were seen after an event and are kept then return, and inform the gaps around them.
    """

    def __init__(self, steps: TrialSteps, visits: Sequence[int]) -> None:
        self.steps = steps
        layout = steps.layout
        self.kept = steps.estimand.analysed_values()
        self.last_kept = last_seen(replace(layout, values=self.kept))
        self.forward: dict[int, Fitted] = {}
        self.regressions: dict[int, Fitted] = {}  # the same, unless the method is no regression
        self.ahead: dict[int, Fitted] = {}
        for index in visits:
            predictors, rng = steps.predictors(index, ahead=False), steps.stream(101, index)
            self.forward[index] = self.regressions[index] = steps.fit_visit(index, predictors, rng)
            if steps.history.model_of(index).method not in _REGRESSIONS:
                method = "multinomial" if layout.slots[index].column.levels else "linear"
                self.regressions[index] = steps.fit_visit(index, predictors, rng, method)
            if self._gaps(index, enclosed=True).any():
                self.ahead[index] = steps.fit_visit(index, steps.predictors(index, ahead=True), rng)

    def _gaps(self, index: int, enclosed: bool) -> Mask:
        period = self.steps.layout.period_of(index)
        gaps = np.isnan(self.kept[index]) & _is_not_at_random(self.steps, period)
        return np.asarray(gaps & ((period <= self.last_kept) == enclosed))

    def complete(self) -> Iterator[Step]:
        steps, history = self.steps, self.steps.history
        depart(steps.terms, steps.estimand, self.regressions, steps.stream(103))
        for index in self.forward:
            rows = np.flatnonzero(
                np.isnan(steps.layout.values[index]) & ~np.isnan(self.kept[index])
            )
            history.store(index, rows, np.tile(self.kept[index, rows], (history.count, 1)))
        history.last = self.last_kept
        for sweep in range(_SWEEPS + 1):
            for index, ahead in self.ahead.items():
                gaps, rng = self._gaps(index, enclosed=True), steps.stream(104, index, sweep)
                fitted = ahead if sweep else self.forward[index]
                yield steps.visit(
                    index, gaps, rng, ahead=sweep > 0, is_final=sweep == _SWEEPS, fitted=fitted
                )
        for index, fitted in self.forward.items():
            if (gaps := self._gaps(index, enclosed=False)).any():
                yield steps.visit(index, gaps, steps.stream(105, index), ahead=False, fitted=fitted)
