"""Delta adjustment: moving imputed values away from what missing at random predicts.

No model ever sees a shift. Columns that are missing together would feed it to each other, and it
would no longer be the size that was asked. So chained equations shift after their last iteration.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gapfit.arrays import Matrix
from gapfit.data.expressions import Expression
from gapfit.data.limits import is_plain_gap
from gapfit.data.schema import Column
from gapfit.data.table import Table
from gapfit.errors import SettingError
from gapfit.imputation.chains import Chains
from gapfit.imputation.clusters.cluster_level import takes_known_value
from gapfit.imputation.dependencies import Dependencies
from gapfit.imputation.options import Delta
from gapfit.imputation.rules import PossibleValues
from gapfit.imputation.steps import Draw, Rule


class Shift(NamedTuple):
    by: float
    where: Expression | None

    @classmethod
    def of(cls, delta: Delta, columns: Sequence[Column]) -> "Shift":
        where = None if delta.where is None else Expression.condition(delta.where, columns)
        return cls(float(delta.by), where)


def total_shift(shifts: Sequence[Shift], evaluate: Callable[[Expression], Matrix]) -> Any:
    return sum(by if where is None else by * (evaluate(where) == 1) for by, where in shifts)


def shifted(
    draws: Matrix,
    amounts: Matrix,
    support: PossibleValues | None,
    model: Callable[[Matrix], Matrix],
    uniforms: Matrix,
) -> Matrix:
    """Numbers move by the amounts, as far as their bounds. Levels, with no support, are redrawn."""
    if support:
        moved = np.clip(support.rounded(draws + amounts, uniforms), support.low, support.high)
    else:
        # The model draws levels by inverting their distribution, so this moves its log-odds.
        odds = uniforms / (1 - uniforms) * np.exp(np.clip(amounts, -100, 100))
        moved = model(np.minimum(odds / (1 + odds), 1 - 1e-12))
    return np.where(amounts != 0, moved, draws)


def read_shifts(
    table: Table, deltas: Sequence[Delta], methods: Sequence[Any], dependencies: Dependencies
) -> dict[int, list[Shift]]:
    shifts: dict[int, list[Shift]] = {}
    for delta in deltas:
        column = table.columns[index := table.column_index(delta.column)]
        if delta.visits is not None:
            problem = "only a trial has visits; name the column of that visit"
        elif index in dependencies.derived:
            problem = "it is derived; shift the columns that it comes from"
        elif not is_plain_gap(table.values[index]).any():
            problem = "it has no gap; shift an incomplete column"
        elif column.kind == "unordered":
            problem = "its levels have no order; declare one with types="
        elif column.levels and callable(methods[index]):
            problem = "your own function draws its levels; shift them there"
        else:
            shifts.setdefault(index, []).append(Shift.of(delta, table.columns))
            continue
        raise SettingError(f"Cannot shift {column.name!r}: {problem}.")
    return shifts


@dataclass(frozen=True)
class Shifts:
    """The shifts of chained equations."""

    shifts: Mapping[int, Sequence[Shift]]
    dependencies: Dependencies
    supports: Mapping[int, PossibleValues]
    rules: Mapping[int, Sequence[Rule]]

    def apply(self, chains: Chains, models: Mapping[int, Draw], seed: int) -> None:
        """Shift the draws, and bring up to date whatever follows from the shifted columns."""
        # The same for every size of shift, so that a tipping-point table runs smoothly.
        uniforms = {
            index: np.random.default_rng([seed, index]).random(chains.draws[index].shape)
            for index in models
            if chains.missing[index].size
        }

        def shift(index: int, draws: Matrix) -> Matrix:
            gaps = chains.missing[index]
            total = total_shift(self.shifts[index], partial(chains.evaluate, rows=gaps))
            was_missed = is_plain_gap(chains.values[index, gaps])  # a censored value was measured
            was_missed &= ~takes_known_value(self.rules.get(index, ()), chains, index)
            amounts = self._applies(chains, index) * was_missed * total
            model = partial(models[index], chains, gaps)
            return shifted(draws, amounts, self.supports.get(index), model, uniforms[index])

        # Subgroups, and the chances of levels, are all settled before anything has moved.
        moved = {i: shift(i, chains.draws[i]) for i in uniforms if i in self.shifts}
        stale = set().union(*map(self.dependencies.downstream, moved))
        applied = {index: self._applies(chains, index) for index in stale}
        for index in (i for i in uniforms if i in moved or i in stale):
            gaps, draws = chains.missing[index], moved.get(index, chains.draws[index])
            if index in stale:
                fresh = models[index](chains, gaps, uniforms[index])
                if index in moved:
                    fresh = shift(index, fresh)
                changed = applied[index] != self._applies(chains, index)
                draws = np.where(changed | (index in self.dependencies.derived), fresh, draws)
            chains.store(index, gaps, draws)

    def _applies(self, chains: Chains, index: int) -> Matrix:
        gaps, rule = chains.missing[index], self.dependencies.applies.get(index)
        if rule is None:
            return np.ones((chains.count, gaps.size))
        return np.nan_to_num(chains.evaluate(rule.condition, gaps))


def tipping_table(rows: Sequence[pd.Series], deltas: Sequence[float]) -> pd.DataFrame:
    """Mark the shifts whose interval leads to another conclusion than the first row, unshifted."""
    table = pd.DataFrame(rows, pd.Index([0, *deltas], name="delta"))
    conclusion = (table["lower"] > 0).astype(int) - (table["upper"] < 0)
    return table.assign(tipped=conclusion != conclusion.iloc[0]).iloc[1:]
