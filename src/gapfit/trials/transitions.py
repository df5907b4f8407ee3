"""Entering a later stage: when, what is asked then, and the new treatment."""

from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np

from gapfit.arrays import Indices, Mask, Matrix
from gapfit.data.schema import Column
from gapfit.imputation.steps import ColumnModel, Prepared, Step
from gapfit.trials import paths
from gapfit.trials.conditionals import Fitted, fit
from gapfit.trials.history import History, Period
from gapfit.trials.predictors import Predictors, Term
from gapfit.trials.scales import Scale, VariableModel
from gapfit.trials.shrinkage import Prior
from gapfit.trials.steps import Cells, TrialSteps

_POOLED = 250  # neighbouring periods share a model until it has this many transitions


class Transitions:
    def __init__(self, steps: TrialSteps, number: int) -> None:
        self.steps = steps
        self.number = number
        self.history = steps.history
        self.layout = layout = steps.layout
        self.stage = stage = layout.stages[number]
        self.previous = layout.stages[number - 1]
        self.recorded = paths.known_entry(layout, stage)
        self.times = layout.values[stage.time]
        self.periods = np.where(np.isnan(self.times), -1, layout.entry_period(stage, self.times))
        self.everyone = np.arange(layout.patients)
        self.sweep = 0
        self.hazard: Fitted | None = None
        self.answers: dict[int, list[Fitted]] = {}  # for each thing that is asked, by pool
        counts = np.bincount(self.periods[self.periods > 0], minlength=layout.times.size + 1)
        pools = max(1, counts.sum() // _POOLED)
        shares = (np.cumsum(counts) - counts / 2) * pools // max(counts.sum(), 1)
        self.pool_of = np.minimum(shares, pools - 1).astype(np.int64)
        if stage.fixed is not None:
            self.in_trial = self.history.last + 1 >= layout.entry_period(stage, stage.fixed)

    def start(self) -> Iterator[Step]:
        """Give the recorded transitions a time, and first values for what they lack."""
        layout, history = self.layout, self.history
        rng = self.steps.stream(0, self.stage.time)
        known = self.times[~np.isnan(self.times)]
        for row in np.flatnonzero(self.recorded & np.isnan(self.times)):
            later = [layout.values[stage.time, row] for stage in layout.stages[self.number :]]
            next_visit = layout.times[min(history.last[row] + 1, layout.times.size - 1)]
            high = np.nanmin([next_visit, layout.death[row], *later])
            for imputation, low in enumerate(history(self.previous.time)[:, row]):
                possible = known[(known >= low) & (known <= high)]
                time = rng.choice(possible) if possible.size else rng.uniform(low, max(low, high))
                history(self.stage.time)[imputation, row] = time
        yield from self.complete_recorded(0)

    def complete_recorded(self, sweep: int) -> Iterator[Step]:
        history, stage = self.history, self.stage
        self.sweep = sweep
        self.answers = {}
        if stage.fixed is not None:
            # Who enters may turn on a value that has just been redrawn.
            eligible = paths.eligible(self.layout, stage, history) == 1
            entered = self.recorded | (self.in_trial & eligible)
            for index in (stage.treatment, *stage.asked):
                unknown = np.isnan(self.layout.values[index]) & ~entered
                history.store(index, self.everyone, np.where(unknown, np.nan, history(index)))
            history.store(stage.time, self.everyone, np.where(entered, stage.fixed, self.times))
        yield from self._complete(~np.isnan(history(stage.time)), sweep)

    def advance(self, period: int) -> Iterator[Step]:
        """Let those who have dropped out enter the stage in this period."""
        layout, history, stage = self.layout, self.history, self.stage
        rng = self.steps.stream(100, stage.time, period)
        at_risk = np.isnan(history(stage.time)) & (history.last < period)
        if stage.fixed is None:
            times = self._times_within(period, at_risk.shape, rng)
            at_risk &= history(self.previous.time) <= layout.times[period - 1]
            at_risk &= (times < layout.death) & paths.dropped_out(layout)
            if layout.design.transitions == "at-dropout":
                at_risk &= history.last + 1 == period
        elif layout.entry_period(stage, stage.fixed) == period:
            times = np.full(at_risk.shape, stage.fixed)
            at_risk &= ~self.in_trial & (paths.eligible(layout, stage, history) == 1)
        else:
            return
        if at_risk.any():
            model = Prepared(partial(self._entry_times, period, times, at_risk))
            rules = [Cells(stage.time, at_risk, at_risk)]
            yield Step(stage.time, self.everyone, model, rng, rules=rules)
        if (entering := at_risk & ~np.isnan(history(stage.time))).any():
            yield from self._complete(entering, 100 + period, period)

    def _times_within(
        self, period: int, shape: tuple[int, ...], rng: np.random.Generator
    ) -> Matrix:
        """As far through the period as the recorded transitions were through theirs."""
        ends, seen = self.layout.times, self.periods[self.periods > 0]
        shares = (ends[seen] - self.times[self.periods > 0]) / np.diff(ends)[seen - 1]
        shares = shares[shares < 1]
        drawn = rng.choice(shares if shares.size else [0.5], shape)
        return ends[period] - drawn * np.diff(ends)[period - 1]

    def _entry_times(
        self, period: int, times: Matrix, at_risk: Mask, history: History, _: Indices, u: Matrix
    ) -> Matrix:
        """The times, made blank for those whom the hazard model, if there is one, keeps out."""
        if self.stage.fixed is None and self.layout.design.transitions == "hazard":
            self.hazard = self.hazard or self._fit_hazard()
            rows = np.flatnonzero(at_risk.any(axis=0))
            x = self._predictors(self._past(period), 0, rows)
            switches = self.hazard.draw(x, np.arange(rows.size), u[:, rows]) == 1
            times[:, rows] = np.where(switches, times[:, rows], np.nan)
        return times

    def _fit_hazard(self) -> Fitted:
        """A logistic model of each period that a patient was known to be at risk in."""
        layout, history = self.layout, self.history
        tables, events = [], []
        begun = layout.values[self.previous.time]
        for period in range(1, layout.times.size):
            event = self.periods == period
            stays = (history.last >= period) & (~self.recorded | (self.periods > period))
            rows = np.flatnonzero((event | stays) & (begun <= layout.times[period - 1]))
            tables.append(self._predictors(self._past(period), 0, rows))
            events.append(1.0 * event[rows])
        column = Column(layout.slots[self.stage.time].column.name, "binary", (0, 1))
        logistic = VariableModel(None, Scale(), None)
        rng = self.steps.stream(101, self.stage.time)
        return fit(
            layout, column, logistic, Predictors.stacked(tables), np.concatenate(events), rng
        )

    def _complete(self, entering: Mask, key: int, period: int | None = None) -> Iterator[Step]:
        """For recorded transitions, or for those that dropouts make in one period.

        `key` picks the random streams, and is 0 for the start.
        """
        layout, stage, steps = self.layout, self.stage, self.steps
        periods = period or np.minimum(
            layout.entry_period(stage, self.history(stage.time)), layout.times.size - 1
        )
        # Both stay the same while the questions are answered, and neither may be needed.
        past, recorded_past = (cache(partial(self._past, at)) for at in (periods, self.periods))
        for order, index in enumerate(stage.asked):
            if (wanted := entering & np.isnan(layout.values[index])).any():
                model = (
                    self._answer(order, periods, wanted, past, recorded_past)
                    if key
                    else steps.any_observed(index)
                )
                rng = steps.stream(key, index, 2)
                in_trial = period is None
                yield steps.fill(
                    index, wanted, model, rng, periods, in_trial=in_trial, is_final=not in_trial
                )
        wanted = entering & np.isnan(layout.values[stage.treatment])
        rng, rules = steps.stream(key, stage.treatment), [Cells(stage.treatment, wanted, wanted)]
        yield Step(stage.treatment, self.everyone, Prepared(self._randomise), rng, rules=rules)

    def _randomise(self, history: History, rows: Indices, uniforms: Matrix) -> Matrix:
        """Treatments come from the protocol, and never from a fitted model."""
        reach = np.cumsum(np.nan_to_num(paths.chances(self.layout, self.stage, history)), axis=-1)
        codes = (reach <= (uniforms * reach[..., -1])[..., None]).sum(axis=-1)
        return np.where(reach[..., -1] > 0, codes, np.nan)

    def _answer(
        self,
        order: int,
        periods: Period,
        wanted: Mask,
        past: Callable[[], list[Term]],
        recorded_past: Callable[[], list[Term]],
    ) -> ColumnModel:
        """The model of one thing that is asked, given the past and what was asked before it."""
        index = self.stage.asked[order]
        if curve := self.steps.curve(index):
            return curve.given(self.steps.terms, periods, index)
        chosen = np.flatnonzero(wanted.any(axis=0))
        pools = np.broadcast_to(self.pool_of[periods], wanted.shape)
        x = self._predictors(past(), order, chosen)
        if order not in self.answers:
            self.answers[order] = self._fit_pools(order, recorded_past())
        models = self.answers[order]

        def draw(_: History, rows: Indices, uniforms: Matrix) -> Matrix:
            draws = np.full(uniforms.shape, np.nan)
            for pool in np.unique(pools[:, rows]).tolist():
                inside = pools[:, rows] == pool
                places = np.flatnonzero(inside.any(axis=0))
                own = models[pool].draw(
                    x, np.searchsorted(chosen, rows[places]), uniforms[:, places]
                )
                draws[:, places] = np.where(inside[:, places], own, draws[:, places])
            return draws

        return Prepared(draw)

    def _fit_pools(self, order: int, past: list[Term]) -> list[Fitted]:
        layout, index = self.layout, self.stage.asked[order]
        rows = np.flatnonzero(~np.isnan(layout.values[index]) & (self.periods > 0))
        x, y = self._predictors(past, order, rows), layout.values[index, rows]
        column, variable = layout.slots[index].column, self.history.model_of(index)
        models = []
        for pool in range(self.pool_of.max() + 1):
            near = self.pool_of[self.periods[rows]] == pool
            rng = self.steps.stream(102, index, pool, self.sweep)
            own = np.where(near, y, np.nan) if near.any() else y
            models.append(fit(layout, column, variable, x, own, rng))
        return models

    def _past(self, period: Period) -> list[Term]:
        return self.steps.terms.for_transition(period, self.number)

    def _predictors(self, past: list[Term], order: int, rows: Indices) -> Predictors:
        asked = [Term(self.history.coded[index], Prior.WEAK) for index in self.stage.asked[:order]]
        return Predictors.of(self.history, past + asked, rows)
