"""Time-ordered imputation (after Shortreed et al. 2014), in two phases.

1. Gaps while a patient was still in the trial are filled by a few sweeps of chained models, which
   see later visits too. What is left is monotone.
2. One pass forward then completes those who dropped out. In each period come the transition, what
   it asks, the new treatment from the protocol, and the visit.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gapfit.arrays import Cube, Indices, Mask, Matrix
from gapfit.imputation.delta import Shift, tilted
from gapfit.imputation.rules import round_at_random
from gapfit.seeds import generator
from gapfit.trials import paths
from gapfit.trials.conditionals import Curve, Draw, Regression, table
from gapfit.trials.history import History, Period
from gapfit.trials.layout import Layout
from gapfit.trials.reference import Reference
from gapfit.trials.transitions import Transitions

_REDRAWS = 40
_MANY_SKIPPED = 0.15


@dataclass(frozen=True)
class Assumptions:
    """How those who dropped out differ from those like them who stayed."""

    shifts: Mapping[str, Sequence[Shift]]
    reference: Reference | None


class Imputer:
    """Some imputations, side by side."""

    def __init__(
        self,
        layout: Layout,
        outcome: str | None,
        assumed: Assumptions,
        count: int,
        seed: tuple[int, ...],
    ) -> None:
        self.layout, self.assumed, self.seed = layout, assumed, seed
        self.history, self.curves = History(layout, count, outcome), dict[str, Curve]()
        self.visits = sorted(
            (p for places in layout.series.values() for p in places), key=layout.period_of
        )
        conditions = [c for s in layout.stages for c in (s.when, *(g.when for g in s.groups)) if c]
        self.deciding = set().union(*map(layout.sources, [*conditions, *layout.applies.values()]))
        self.transitions = [Transitions(self, number) for number in range(1, len(layout.stages))]

    def stream(self, *key: int) -> np.random.Generator:
        """Each step has its own, so that a change of assumption changes nothing else."""
        return generator(*self.seed, *key)

    def run(self) -> Cube:
        """The completed values, shaped (imputations, slots, patients)."""
        layout, history = self.layout, self.history
        in_trial = {p: history.last >= layout.period_of(p) for p in self.visits}
        skipped = {p: np.isnan(layout.values[p]) & in_trial[p] for p in self.visits}
        rate = max(skipped[p].sum() / max(in_trial[p].sum(), 1) for p in self.visits)
        for place in self.visits:
            self.fill(place, skipped[place], self.any_observed(place), self.stream(0, place))
        for transitions in self.transitions:
            transitions.start()
        for sweep in range(1, 3 if rate < _MANY_SKIPPED else 9):
            self.fit_curves(sweep)
            for place in self.visits:
                if skipped[place].any():
                    rng = self.stream(sweep, place)
                    self.fill(place, skipped[place], self.model(place, True, rng), rng)
            for transitions in self.transitions:
                transitions.complete_recorded(sweep)

        models = {}
        if reference := self.assumed.reference:
            models = reference.prepare(history, self.visits, self.regression)
        for period in range(1, layout.times.size):
            gone = history.last < period
            for transitions in self.transitions:
                transitions.advance(period)
            for place in (p for p in self.visits if layout.period_of(p) == period and gone.any()):
                rng = self.stream(100, place)
                draw = (
                    models[place].given(table(history.for_visit(place, False)))
                    if models
                    else self.model(place, False, rng)
                )
                self.fill(place, gone, draw, rng, after_dropout=True)
        return np.stack(history.values, axis=1)

    def is_smooth(self, place: int) -> bool:
        slot = self.layout.slots[place]
        return slot.variable in self.curves and slot.period != 0

    def fit_curves(self, sweep: int) -> None:
        for name, places in self.layout.series.items():
            if self.layout.design.variables[name].smooth and not self.assumed.reference:
                rng = self.stream(sweep, places[0], 1)
                self.curves[name] = Curve.fit(self.history, name, self.curves.get(name), rng)

    def method(self, place: int) -> str | None:
        variable = self.layout.design.variables.get(self.layout.slots[place].variable)
        return variable.method if variable else None

    def regression(
        self, place: int, x: Cube, method: str | None = None, rng: np.random.Generator | None = None
    ) -> Regression:
        slot, y = self.layout.slots[place], self.layout.values[place]
        return Regression.fit(
            slot, method or self.method(place), x, y, rng or self.stream(101, place)
        )

    def model(self, place: int, ahead: bool, rng: np.random.Generator) -> Draw:
        slot = self.layout.slots[place]
        if self.is_smooth(place):
            return self.curves[slot.variable].given(self.history, slot.period or 0, place)
        x = table(self.history.for_visit(place, ahead))
        return self.regression(place, x, rng=rng).given(x)

    def any_observed(self, place: int) -> Draw:
        own = self.layout.series.get(self.layout.slots[place].variable, [place])
        known = np.sort(self.layout.values[[place, *own]], axis=None)
        known = known[~np.isnan(known)]
        return lambda rows, uniforms: known[(uniforms * known.size).astype(np.int64)]

    def fill(
        self,
        place: int,
        wanted: Mask,
        draw: Draw,
        rng: np.random.Generator,
        period: Period | None = None,
        after_dropout: bool = False,
    ) -> None:
        """Draw the wanted gaps, within bounds, where the variable applies, and on a legal path."""
        layout, history = self.layout, self.history
        wanted = np.broadcast_to(wanted & np.isnan(layout.values[place]), history(place).shape)
        if not (rows := np.flatnonzero(wanted.any(axis=0))).size:
            return
        at = layout.period_of(place) if period is None else period
        applies = paths.applies(layout, place, history, at)[:, rows] == 1
        where, uniforms = wanted[:, rows], rng.random((history.count, rows.size))
        seen = draws = self._bounded(place, draw, rows, uniforms)
        shifts = self.assumed.shifts.get(layout.slots[place].variable, ()) if after_dropout else ()
        if shifts:
            truths = (
                1 if s.where is None else layout.evaluate(s.where, history, at)[:, rows] == 1
                for s in shifts
            )
            amounts = sum(
                (shift.by * truth for shift, truth in zip(shifts, truths, strict=True)), 0 * seen
            )
            if layout.slots[place].column.levels:
                draws = draw(rows, tilted(uniforms, np.asarray(amounts)))
            else:
                draws = np.clip(
                    self._rounded(place, seen + amounts, uniforms), *self._bounds(place)
                )
        history.store(
            place, rows, where, np.where(applies, draws, np.nan), np.where(applies, seen, np.nan)
        )
        if place in self.deciding and not after_dropout:
            self._keep_legal(place, rows, where & applies, draw, rng)

    def _bounds(self, place: int) -> tuple[float, float]:
        variable = self.layout.design.variables.get(self.layout.slots[place].variable)
        return (variable and variable.bounds) or (-np.inf, np.inf)

    def _rounded(self, place: int, draws: Matrix, uniforms: Matrix) -> Matrix:
        known = self.layout.values[place]
        whole = not (known % 1 > 0).any() and not np.isnan(known).all()
        return round_at_random(draws, uniforms * 2**10 % 1) if whole else draws

    def _bounded(self, place: int, draw: Draw, rows: Indices, uniforms: Matrix) -> Matrix:
        """A draw past a bound is put on it, as a scale does with a patient who is off its end."""
        return np.clip(self._rounded(place, draw(rows, uniforms), uniforms), *self._bounds(place))

    def _keep_legal(
        self, place: int, rows: Indices, where: Mask, draw: Draw, rng: np.random.Generator
    ) -> None:
        """Redraw in proportion to the chance that the value gives the path that was recorded."""
        layout, history = self.layout, self.history
        known = layout.values[place][~np.isnan(layout.values[place])]
        last_resorts = (
            np.unique(np.quantile(known, np.linspace(0, 1, 20), method="nearest"))
            if known.size
            else known
        )
        if levels := len(layout.slots[place].column.levels):
            last_resorts = np.arange(levels, dtype=float)
        for attempt in range(_REDRAWS + last_resorts.size):
            chance = paths.chance_of_record(layout, history, place)[:, rows]
            where = where & (chance <= rng.random(chance.shape) * (attempt < _REDRAWS // 2))
            if not where.any():
                break
            fresh = self._bounded(place, draw, rows, rng.random(chance.shape))
            history.store(
                place,
                rows,
                where,
                fresh if attempt < _REDRAWS else 0 * fresh + last_resorts[attempt - _REDRAWS],
            )
