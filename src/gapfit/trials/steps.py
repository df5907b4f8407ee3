"""The steps of a trial's schedule: each slot's model, and the rules that the design lays on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from gapfit.arrays import Indices, Mask, Matrix
from gapfit.imputation.delta import Shift, shifted, total_shift
from gapfit.imputation.rules import UNBOUNDED, PossibleValues, Rejection
from gapfit.imputation.steps import ColumnModel, Draw, Prepared, Rule, Step, any_observed
from gapfit.seeds import generator
from gapfit.trials import paths
from gapfit.trials.conditionals import Fitted, fit
from gapfit.trials.curves import MixedCurve
from gapfit.trials.estimand import MAR, Estimand
from gapfit.trials.history import History, Period
from gapfit.trials.model_terms import ModelTerms
from gapfit.trials.predictors import Predictors
from gapfit.trials.shifts import VisitShift, shifted_from


def bars_smoothing(estimand: Estimand) -> str | None:
    """What the mixed model cannot allow for, if the trial has any such thing."""
    layout, declared = estimand.layout, estimand.layout.design.imputation
    if any(rule.assumption != MAR for rule in estimand.rules):
        return "an assumption other than missing at random"
    if declared.by_arm or declared.terms is not None:
        return "a prespecified imputation model"
    return None if layout.clusters is None else "randomised clusters"


class TrialSteps:
    def __init__(
        self,
        history: History,
        estimand: Estimand,
        shifts: Sequence[VisitShift],
        seed: tuple[int, ...],
    ) -> None:
        self.history = history
        self.layout = layout = history.layout
        # The assumptions other than missing at random are defined for arms that share slopes.
        self.terms = ModelTerms(history, shares_slopes=bool((estimand.assumption != MAR).any()))
        self.estimand = estimand
        self.shifts = shifts
        self.shifted_from = shifted_from(estimand)
        self.seed = seed
        self.curves: dict[str, MixedCurve] = {}
        self.deciding = layout.deciding

    def stream(self, *key: int) -> np.random.Generator:
        """Each step has its own, so that a change of assumption changes nothing else."""
        return generator(*self.seed, *key)

    def fit_curves(self, sweep: int) -> None:
        for name, indices in self.layout.series.items():
            if self.layout.design.variables[name].smooth and not bars_smoothing(self.estimand):
                rng = self.stream(sweep, indices[0], 1)
                self.curves[name] = MixedCurve.fit(self.terms, name, self.curves.get(name), rng)

    def curve(self, index: int) -> MixedCurve | None:
        slot = self.layout.slots[index]
        return None if slot.period == 0 else self.curves.get(slot.variable)

    def any_observed(self, index: int) -> ColumnModel:
        """From any of the variable's visits, since this one may have no value."""
        own = self.layout.series.get(self.layout.slots[index].variable, [index])
        values = self.layout.values[[index, *own]]
        return any_observed(values[~np.isnan(values)])

    def predictors(self, index: int, ahead: bool) -> Predictors:
        return Predictors.of(self.history, self.terms.for_visit(index, ahead))

    def fit_visit(
        self,
        index: int,
        predictors: Predictors,
        rng: np.random.Generator,
        method: str | None = None,
    ) -> Fitted:
        layout, variable = self.layout, self.history.model_of(index)
        variable = variable._replace(method=method or variable.method)
        return fit(
            layout, layout.slots[index].column, variable, predictors, layout.values[index], rng
        )

    def visit(
        self,
        index: int,
        wanted: Mask,
        rng: np.random.Generator,
        *,
        ahead: bool,
        is_final: bool = True,
        fitted: Fitted | None = None,
    ) -> Step:
        """Only a value that was skipped has visits `ahead` to be predicted from."""
        period = self.layout.period_of(index)
        if curve := self.curve(index):
            model = curve.given(self.terms, period, index)
        else:
            predictors = self.predictors(index, ahead)
            own = fitted or self.fit_visit(index, predictors, rng)
            model = Prepared(lambda _, rows, uniforms: own.draw(predictors, rows, uniforms))
        return self.fill(index, wanted, model, rng, period, in_trial=ahead, is_final=is_final)

    def fill(
        self,
        index: int,
        wanted: Mask,
        model: ColumnModel,
        rng: np.random.Generator,
        period: Period | None = None,
        *,
        in_trial: bool = True,
        is_final: bool = False,
    ) -> Step:
        """Draw the wanted gaps, within bounds, where the variable applies, and on a legal path.

        Only a final draw is shifted.
        """
        layout, history, slot = self.layout, self.history, self.layout.slots[index]
        at = layout.period_of(index) if period is None else period
        wanted = np.broadcast_to(wanted, history(index).shape)
        cells = Cells(index, wanted, wanted & (paths.applies(layout, index, history, at) == 1))
        rules: list[Rule] = [_Offset(index)] if index in history.offsets else []
        if support := history.model_of(index).support:
            rules.append(support)
        if index in self.deciding and in_trial:
            rules.append(Rejection(cells.chance_of_record, slot.column, layout.values[index]))
        rules.append(cells)
        if is_final and (shifts := self._shifts_of(index)):
            total = total_shift(shifts, lambda where: layout.evaluate(where, history, at))
            amounts = cells.drawn * total * (self.shifted_from[index] <= at)
            rules.append(_Shifted(index, amounts, self._declared_support(index)))
        return Step(index, np.flatnonzero(wanted.any(axis=0)), model, rng, rules=rules)

    def _shifts_of(self, index: int) -> list[Shift]:
        """An end-of-stage value has no visit of its own, so it moves when all visits do."""
        layout, slot = self.layout, self.layout.slots[index]
        visits = {index}
        if slot.period is None:
            visits = set(filter(layout.period_of, layout.series.get(slot.variable, ())))
        return [
            Shift(shift.by, shift.where)
            for shift in self.shifts
            if shift.variable == slot.variable and visits <= set(shift.slots)
        ]

    def _declared_support(self, index: int) -> PossibleValues | None:
        """A shift is the size that was asked, unless the design itself sets bounds."""
        layout, slot = self.layout, self.layout.slots[index]
        if slot.column.levels:
            return None
        values = layout.values[[other.variable == slot.variable for other in layout.slots]]
        return PossibleValues(values, layout.declared(index).bounds or UNBOUNDED)


@dataclass(frozen=True)
class _Offset:
    target: int

    def draw(self, model: Draw, history: History, rows: Indices, uniforms: Matrix) -> Matrix:
        draws, offsets = model(history, rows, uniforms), history.offsets[self.target][:, rows]
        scale = history.model_of(self.target).scale
        return np.where(offsets != 0, scale.restore(scale.standardise(draws) + offsets), draws)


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
