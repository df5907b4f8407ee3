"""The steps of a trial's schedule: each slot's model, and the rules that the design lays on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from gapfit.arrays import Indices, Mask, Matrix
from gapfit.imputation.delta import Shift, shifted, total_shift
from gapfit.imputation.methods.protocol import Conditional
from gapfit.imputation.rules import UNBOUNDED, PossibleValues, Rejection
from gapfit.imputation.steps import ColumnModel, Draw, Rule, Step, any_observed
from gapfit.seeds import generator
from gapfit.trials import paths
from gapfit.trials.conditionals import MixedCurve, VisitModel, table
from gapfit.trials.history import History, Period
from gapfit.trials.reference import Reference


@dataclass(frozen=True)
class Assumptions:
    """How those who dropped out differ from those like them who stayed."""

    shifts: Mapping[str, Sequence[Shift]]
    reference: Reference | None


class TrialSteps:
    def __init__(self, history: History, assumed: Assumptions, seed: tuple[int, ...]) -> None:
        self.history = history
        self.layout = layout = history.layout
        self.assumed = assumed
        self.seed = seed
        self.curves: dict[str, MixedCurve] = {}
        self.fitted: dict[int, Conditional] = {}  # the visits' models, against a reference arm
        conditions = [c for s in layout.stages for c in (s.when, *(g.when for g in s.groups)) if c]
        self.deciding = set().union(*map(layout.sources, [*conditions, *layout.applies.values()]))
        self.supports: dict[str, PossibleValues] = {}

    def stream(self, *key: int) -> np.random.Generator:
        """Each step has its own, so that a change of assumption changes nothing else."""
        return generator(*self.seed, *key)

    def fit_curves(self, sweep: int) -> None:
        for name, indices in self.layout.series.items():
            if self.layout.design.variables[name].smooth and not self.assumed.reference:
                rng = self.stream(sweep, indices[0], 1)
                self.curves[name] = MixedCurve.fit(self.history, name, self.curves.get(name), rng)

    def curve(self, index: int) -> MixedCurve | None:
        slot = self.layout.slots[index]
        return None if slot.period == 0 else self.curves.get(slot.variable)

    def any_observed(self, index: int) -> ColumnModel:
        """From any of the variable's visits, since this one may have no value."""
        own = self.layout.series.get(self.layout.slots[index].variable, [index])
        values = self.layout.values[[index, *own]]
        return any_observed(values[~np.isnan(values)])

    def visit(
        self, index: int, wanted: Mask, rng: np.random.Generator, after_dropout: bool = False
    ) -> Step:
        """Only a value that was skipped has later visits to be predicted from."""
        period = self.layout.period_of(index)
        if curve := self.curve(index):
            model = curve.given(self.history, period, index)
            return self.fill(index, wanted, model, rng, period, after_dropout)
        own = VisitModel(self.fitted.get(index))
        step = self.fill(index, wanted, own, rng, period, after_dropout)
        return step._replace(predictors=table(self.history.for_visit(index, not after_dropout)))

    def fill(
        self,
        index: int,
        wanted: Mask,
        model: ColumnModel,
        rng: np.random.Generator,
        period: Period | None = None,
        after_dropout: bool = False,
    ) -> Step:
        """Draw the wanted gaps, within bounds, where the variable applies, and on a legal path."""
        layout, history, slot = self.layout, self.history, self.layout.slots[index]
        at = layout.period_of(index) if period is None else period
        wanted = np.broadcast_to(wanted, history(index).shape)
        cells = Cells(index, wanted, wanted & (paths.applies(layout, index, history, at) == 1))
        support = None if slot.column.levels else self._support(index)
        rules: list[Rule] = [support] if support else []
        if index in self.deciding and not after_dropout:
            rules.append(Rejection(cells.chance_of_record, slot.column, layout.values[index]))
        rules.append(cells)
        if after_dropout and (shifts := self.assumed.shifts.get(slot.variable)):
            total = total_shift(shifts, lambda where: layout.evaluate(where, history, at))
            rules.append(_Shifted(index, cells.drawn * total, support))
        return Step(index, np.flatnonzero(wanted.any(axis=0)), model, rng, rules=rules)

    def _support(self, index: int) -> PossibleValues:
        """One for all of a variable's visits."""
        layout, name = self.layout, self.layout.slots[index].variable
        if name not in self.supports:
            values = layout.values[[slot.variable == name for slot in layout.slots]]
            self.supports[name] = PossibleValues(values, layout.declared(index).bounds or UNBOUNDED)
        return self.supports[name]


@dataclass(frozen=True)
class Cells:
    """A row may need a value in only some of the imputations. The others keep what they have."""

    target: int
    wanted: Mask  # (imputations, patients)
    drawn: Mask  # those of them where the variable applies; the rest become blank

    def draw(self, model: Draw, history: History, rows: Indices, uniforms: Matrix) -> Matrix:
        return self._merged(history, rows, model(history, rows, uniforms))

    def chance_of_record(self, history: History, rows: Indices, draws: Matrix) -> Matrix:
        """How likely the recorded path would be, had the rows these values."""
        values = list(history.values)
        values[self.target] = values[self.target].copy()
        values[self.target][:, rows] = self._merged(history, rows, draws)
        chance = paths.chance_of_record(history.layout, values.__getitem__, self.target)
        return np.where(self.drawn, chance, 1)[:, rows]

    def _merged(self, history: History, rows: Indices, draws: Matrix) -> Matrix:
        others = np.where(self.wanted[:, rows], np.nan, history(self.target)[:, rows])
        return np.where(self.drawn[:, rows], draws, others)


@dataclass(frozen=True)
class _Shifted:
    """The protocol's conditions see a shifted value. Later models see it as it was drawn."""

    target: int
    amounts: Matrix  # (imputations, patients)
    support: PossibleValues | None

    def draw(self, model: Draw, history: History, rows: Indices, uniforms: Matrix) -> Matrix:
        draws, amounts = model(history, rows, uniforms), self.amounts[:, rows]
        unshifted = history.unshifted.setdefault(self.target, np.full(self.amounts.shape, np.nan))
        unshifted[:, rows] = np.where(amounts != 0, draws, unshifted[:, rows])
        return shifted(draws, amounts, self.support, partial(model, history, rows), uniforms)
