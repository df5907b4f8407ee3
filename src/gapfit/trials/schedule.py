"""The schedule of time-ordered imputation (after Shortreed et al. 2014), in two phases.

1. Gaps while a patient was still in the trial are filled by a few sweeps of chained models, which
   see later visits too. What is left is monotone.
2. One pass forward then completes those who dropped out. In each period come the transition, what
   it asks, the new treatment from the protocol, and the visit.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain

import numpy as np

from gapfit.arrays import Cube
from gapfit.imputation.steps import Step, run_schedule
from gapfit.trials.history import History
from gapfit.trials.layout import Layout
from gapfit.trials.steps import Assumptions, TrialSteps
from gapfit.trials.transitions import Transitions

_MANY_SKIPPED = 0.15


def impute_trial(
    layout: Layout, outcome: str | None, assumed: Assumptions, count: int, seed: tuple[int, ...]
) -> Cube:
    """The completed values, shaped (imputations, slots, patients)."""
    history = History(layout, count, outcome)
    steps = TrialSteps(history, assumed, seed)
    visits = sorted(layout.visit_slots, key=layout.period_of)
    stages = [Transitions(steps, number) for number in range(1, len(layout.stages))]
    schedule = chain(_in_the_trial(steps, visits, stages), _after_dropout(steps, visits, stages))
    for _ in run_schedule(history, schedule):
        pass
    return np.stack(history.values, axis=1)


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
    for sweep in range(1, 3 if rate < _MANY_SKIPPED else 9):
        steps.fit_curves(sweep)
        for index in incomplete:
            yield steps.visit(index, skipped[index], steps.stream(sweep, index))
        for transitions in stages:
            yield from transitions.complete_recorded(sweep)


def _after_dropout(
    steps: TrialSteps, visits: Sequence[int], stages: Sequence[Transitions]
) -> Iterator[Step]:
    layout, history = steps.layout, steps.history
    if reference := steps.assumed.reference:
        steps.fitted = reference.prepare(history, visits, partial(steps.stream, 101))
    for period in range(1, layout.times.size):
        gone = history.last < period
        for transitions in stages:
            yield from transitions.advance(period)
        for index in visits:
            if layout.period_of(index) == period and gone.any():
                yield steps.visit(index, gone, steps.stream(100, index), after_dropout=True)
