"""Entering a later stage: when, what is asked then, and the new treatment."""

from typing import TYPE_CHECKING

import numpy as np

from gapfit.arrays import Indices, Mask, Matrix
from gapfit.data.schema import Column
from gapfit.trials import paths
from gapfit.trials.conditionals import Draw, Regression, table
from gapfit.trials.history import Period
from gapfit.trials.layout import Slot

if TYPE_CHECKING:
    from gapfit.trials.sampler import Imputer

_POOLED = 250  # neighbouring periods share a model until it has this many transitions


class Transitions:
    def __init__(self, imputer: "Imputer", number: int) -> None:
        self.imputer, self.number = imputer, number
        self.layout, self.history = layout, history = imputer.layout, imputer.history
        self.stage, self.previous = stage, _ = layout.stages[number], layout.stages[number - 1]
        self.recorded, self.times = paths.known_entry(layout, stage), layout.values[stage.time]
        self.periods = np.where(np.isnan(self.times), -1, layout.entry_period(stage, self.times))
        self.everyone = np.arange(layout.patients)
        self.sweep = 0
        self.hazard: Regression | None = None
        self.answers: dict[tuple[int, int], Regression] = {}
        counts = np.bincount(self.periods[self.periods > 0], minlength=layout.times.size + 1)
        pools = max(1, counts.sum() // _POOLED)
        self.pool_of = np.minimum(
            (np.cumsum(counts) - counts / 2) * pools // max(counts.sum(), 1), pools - 1
        ).astype(np.int64)
        if stage.fixed is not None:
            self.in_trial = history.last + 1 >= layout.entry_period(stage, stage.fixed)

    def start(self) -> None:
        """Give the recorded transitions a time, and first values for what they lack."""
        layout, history, rng = self.layout, self.history, self.imputer.stream(0, self.stage.time)
        known = self.times[~np.isnan(self.times)]
        for row in np.flatnonzero(self.recorded & np.isnan(self.times)):
            latest = [layout.values[later.time, row] for later in layout.stages[self.number :]]
            high = np.nanmin(
                [
                    layout.times[min(history.last[row] + 1, layout.times.size - 1)],
                    layout.death[row],
                    *latest,
                ]
            )
            for own, low in zip(
                history(self.stage.time), history(self.previous.time)[:, row], strict=True
            ):
                possible = known[(known >= low) & (known <= high)]
                own[row] = (
                    rng.choice(possible) if possible.size else rng.uniform(low, max(low, high))
                )
        self._complete(self._entered_in_trial(), 0)

    def complete_recorded(self, sweep: int) -> None:
        self.sweep, self.answers = sweep, {}
        self._complete(self._entered_in_trial(), sweep)

    def _entered_in_trial(self) -> Mask:
        history, stage = self.history, self.stage
        if stage.fixed is not None:
            # Who enters may turn on a value that has just been redrawn.
            entered = self.recorded | (
                self.in_trial & (paths.eligible(self.layout, stage, history) == 1)
            )
            for place in (stage.time, stage.treatment, *stage.asked):
                unknown = np.isnan(self.layout.values[place]) & ~entered
                history.store(place, self.everyone, unknown, history(place) * np.nan)
            history.store(stage.time, self.everyone, entered, entered * stage.fixed)
        return ~np.isnan(history(stage.time))

    def advance(self, period: int) -> None:
        """Let those who have dropped out enter the stage in this period."""
        layout, history, stage = self.layout, self.history, self.stage
        rng = self.imputer.stream(100, stage.time, period)
        open_ = np.isnan(history(stage.time)) & (history.last < period)
        if stage.fixed is not None:
            if layout.entry_period(stage, stage.fixed) != period:
                return
            entering, times = (
                open_ & ~self.in_trial & (paths.eligible(layout, stage, history) == 1),
                open_ * stage.fixed,
            )
        else:
            times = self._times_within(period, open_.shape, rng)
            at_risk = (
                open_
                & (history(self.previous.time) <= layout.times[period - 1])
                & (times < layout.death)
            )
            at_risk &= paths.dropped_out(layout)
            if layout.design.transitions == "at-dropout":
                entering = at_risk & (history.last + 1 == period)
            else:
                entering = (
                    at_risk & self._switches(period, at_risk, rng) if at_risk.any() else at_risk
                )
        if entering.any():
            history.store(stage.time, self.everyone, entering, times)
            self._complete(entering, 100 + period, period)

    def _times_within(
        self, period: int, shape: tuple[int, ...], rng: np.random.Generator
    ) -> Matrix:
        """As far through the period as the recorded transitions were through theirs."""
        ends, seen = self.layout.times, self.periods[self.periods > 0]
        shares = (ends[seen] - self.times[self.periods > 0]) / np.diff(ends)[seen - 1]
        shares = shares[shares < 1]
        return (
            ends[period]
            - rng.choice(shares if shares.size else [0.5], shape) * np.diff(ends)[period - 1]
        )

    def _switches(self, period: int, at_risk: Mask, rng: np.random.Generator) -> Mask:
        if self.hazard is None:
            self.hazard = self._fit_hazard()
        rows, switches = np.flatnonzero(at_risk.any(axis=0)), np.zeros(at_risk.shape, bool)
        x = table(self.history.for_transition(period, self.number, []), rows)
        switches[:, rows] = (
            self.hazard.given(x)(np.arange(rows.size), rng.random(at_risk.shape)[:, rows]) == 1
        )
        return switches

    def _fit_hazard(self) -> Regression:
        """A logistic model of each period that a patient was known to be at risk in."""
        layout, history, tables, events = self.layout, self.history, [], []
        begun = layout.values[self.previous.time]
        for period in range(1, layout.times.size):
            event = self.periods == period
            stays = (history.last >= period) & (~self.recorded | (self.periods > period))
            rows = np.flatnonzero((event | stays) & (begun <= layout.times[period - 1]))
            tables.append(table(history.for_transition(period, self.number, []), rows))
            events.append(1.0 * event[rows])
        slot = Slot(Column(layout.slots[self.stage.time].column.name, "binary", (0, 1)), "", None)
        rng = self.imputer.stream(101, self.stage.time)
        return Regression.fit(
            slot, None, np.concatenate(tables, axis=2), np.concatenate(events), rng
        )

    def _complete(self, entering: Mask, step: int, period: int | None = None) -> None:
        """For recorded transitions, or for those that dropouts make in one period."""
        layout, history, stage, imputer = self.layout, self.history, self.stage, self.imputer
        periods = period or np.minimum(
            layout.entry_period(stage, history(stage.time)), layout.times.size - 1
        )
        for order, place in enumerate(stage.asked):
            wanted, rng = entering & np.isnan(layout.values[place]), imputer.stream(step, place, 2)
            if wanted.any():
                draw = self._answer(order, periods, wanted) if step else imputer.any_observed(place)
                imputer.fill(place, wanted, draw, rng, periods, after_dropout=bool(period))
        # Treatments come from the protocol, and never from a fitted model.
        wanted = entering & np.isnan(layout.values[stage.treatment])
        uniforms = imputer.stream(step, stage.treatment).random(wanted.shape)
        reach = np.cumsum(np.nan_to_num(paths.chances(layout, stage, history)), axis=-1)
        codes = (reach <= (uniforms * reach[..., -1])[..., None]).sum(axis=-1)
        history.store(
            stage.treatment, self.everyone, wanted, np.where(reach[..., -1] > 0, codes, np.nan)
        )

    def _answer(self, order: int, periods: Period, wanted: Mask) -> Draw:
        """The model of one thing that is asked, given the past and what was asked before it."""
        place, history = self.stage.asked[order], self.history
        if self.imputer.is_smooth(place):
            return self.imputer.curves[self.layout.slots[place].variable].given(
                history, periods, place
            )
        chosen, pools = (
            np.flatnonzero(wanted.any(axis=0)),
            np.broadcast_to(self.pool_of[periods], wanted.shape),
        )
        x = table(history.for_transition(periods, self.number, self.stage.asked[:order]), chosen)
        draws = {
            pool: self._pooled(order, pool).given(x) for pool in np.unique(pools[wanted]).tolist()
        }

        def draw(rows: Indices, uniforms: Matrix) -> Matrix:
            places = np.searchsorted(chosen, rows)
            each = [(pools[:, rows] == pool) * own(places, uniforms) for pool, own in draws.items()]
            return np.sum(each, axis=0)

        return draw

    def _pooled(self, order: int, pool: int) -> Regression:
        if (order, pool) not in self.answers:
            place, imputer = self.stage.asked[order], self.imputer
            y, rng = self.layout.values[place], imputer.stream(102, place, pool, self.sweep)
            known = ~np.isnan(y) & (self.periods > 0)
            near = known & (self.pool_of[self.periods] == pool)
            rows = np.flatnonzero(near if near.any() else known)
            x = table(
                self.history.for_transition(self.periods, self.number, self.stage.asked[:order]),
                rows,
            )
            self.answers[order, pool] = Regression.fit(
                self.layout.slots[place], imputer.method(place), x, y[rows], rng
            )
        return self.answers[order, pool]
