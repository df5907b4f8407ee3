"""Delta adjustment: moving imputed values away from what missing at random predicts.

Shifts are applied once, after the last iteration. Inside the chains, columns that are missing
together would feed a shift back to each other, and it would no longer be the size that was asked.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gapfit.arrays import Matrix
from gapfit.data.expressions import Expression
from gapfit.data.schema import Column
from gapfit.data.table import Table
from gapfit.errors import SettingError
from gapfit.imputation.chains import Chains, Variable
from gapfit.imputation.dependencies import Dependencies
from gapfit.imputation.methods import Conditional
from gapfit.imputation.options import Delta
from gapfit.imputation.rules import Bounds, evaluate, round_at_random


class Shift(NamedTuple):
    by: float
    where: Expression | None

    @classmethod
    def of(cls, delta: Delta, columns: Sequence[Column]) -> "Shift":
        where = None if delta.where is None else Expression.condition(delta.where, columns)
        return cls(float(delta.by), where)


@dataclass(frozen=True)
class Shifts:
    shifts: Mapping[int, Sequence[Shift]]
    dependencies: Dependencies
    bounds: Mapping[int, Bounds]
    whole: set[int]

    @classmethod
    def of(
        cls,
        table: Table,
        deltas: Sequence[Delta],
        methods: Sequence[Any],
        dependencies: Dependencies,
        bounds: Mapping[int, Bounds],
        whole: set[int],
    ) -> "Shifts":
        shifts: dict[int, list[Shift]] = {}
        for delta in deltas:
            column = table.columns[place := table.place(delta.column)]
            problems = {
                "it is derived; shift the columns that it comes from": place
                in dependencies.derived,
                "it has no gap; shift an incomplete column": not np.isnan(
                    table.values[place]
                ).any(),
                "its levels have no order; declare one with types=": column.kind == "unordered",
                "your own function draws its levels; shift them there": bool(column.levels)
                and callable(methods[place]),
            }
            if problem := next((text for text, found in problems.items() if found), None):
                raise SettingError(f"Cannot shift {column.name!r}: {problem}.")
            shifts.setdefault(place, []).append(Shift.of(delta, table.columns))
        return cls(shifts, dependencies, bounds, whole)

    def apply(
        self, chains: Chains, models: Sequence[tuple[Variable, Conditional]], seed: int
    ) -> None:
        """Shift the draws, and bring up to date whatever follows from the shifted columns."""
        # Subgroups, and the chances of levels, are all settled before anything has moved.
        shifted = {
            variable.place: self._shifted(
                chains, variable, model, _uniforms(chains, variable, seed)
            )
            for variable, model in models
            if variable.place in self.shifts and chains.missing[variable.place].size
        }
        stale = set().union(*map(self.dependencies.downstream, shifted))
        applied = {
            variable.place: self._applies(chains, variable)
            for variable, _ in models
            if variable.place in stale
        }
        for variable, model in models:
            place, gaps = variable.place, chains.missing[variable.place]
            if gaps.size and (place in shifted or place in stale):
                draws = shifted.get(place, chains.draws[place])
                if place in stale:
                    uniforms = _uniforms(chains, variable, seed)
                    fresh = model.draw(chains, gaps, uniforms)
                    if place in shifted:
                        fresh = self._shifted(chains, variable, model, uniforms, fresh)
                    changed = applied[place] != self._applies(chains, variable)
                    draws = np.where(changed | (place in self.dependencies.derived), fresh, draws)
                chains.store(variable, draws)

    def _applies(self, chains: Chains, variable: Variable) -> Matrix:
        gaps, rule = chains.missing[variable.place], self.dependencies.applies.get(variable.place)
        if rule is None:
            return np.ones((chains.count, gaps.size))
        return np.nan_to_num(evaluate(rule.condition, chains, gaps))

    def _shifted(
        self,
        chains: Chains,
        variable: Variable,
        model: Conditional,
        uniforms: Matrix,
        draws: Matrix | None = None,
    ) -> Matrix:
        place, gaps = variable.place, chains.missing[variable.place]
        draws = chains.draws[place] if draws is None else draws
        amounts = self._applies(chains, variable) * sum(
            by if where is None else by * (evaluate(where, chains, gaps) == 1)
            for by, where in self.shifts[place]
        )
        if variable.column.levels:
            moved = model.draw(chains, gaps, tilted(uniforms, amounts))
        else:
            moved = (
                round_at_random(draws + amounts, uniforms)
                if place in self.whole
                else draws + amounts
            )
            if place in self.bounds:
                moved = np.clip(moved, self.bounds[place].low, self.bounds[place].high)
        return np.where(amounts != 0, moved, draws)


def tilted(uniforms: Matrix, amounts: Matrix) -> Matrix:
    """Levels are drawn by inverting their distribution, so these move its log-odds."""
    odds = uniforms / (1 - uniforms) * np.exp(np.clip(amounts, -100, 100))
    return np.minimum(odds / (1 + odds), 1 - 1e-12)


def _uniforms(chains: Chains, variable: Variable, seed: int) -> Matrix:
    """The same for every size of shift, so that a tipping-point table runs smoothly."""
    shape = chains.count, chains.missing[variable.place].size
    return np.random.default_rng([seed, variable.place]).random(shape)


def tipping_table(rows: Sequence[pd.Series], deltas: Sequence[float]) -> pd.DataFrame:
    """Mark the shifts whose interval leads to another conclusion than the first row, unshifted."""
    table = pd.DataFrame(rows, pd.Index([0, *deltas], name="delta"))
    conclusion = (table["lower"] > 0).astype(int) - (table["upper"] < 0)
    return table.assign(tipped=conclusion != conclusion.iloc[0]).iloc[1:]
