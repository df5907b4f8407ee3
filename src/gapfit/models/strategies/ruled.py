"""A stored joint model under a model's rules.

The joint model is of the values that patients would have if every column applied to them, and it
has the derived columns too, so that a known one informs its sources. The rules then act on its
draws. Where some draws break one, more are made and those that obey are kept.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from msgspec.structs import replace

from gapfit.arrays import Cube, Indices, Matrix
from gapfit.data.limits import ends_of
from gapfit.data.schema import Column
from gapfit.errors import DataError
from gapfit.imputation.methods import choose_method
from gapfit.imputation.rules import UNBOUNDED, differs
from gapfit.imputation.sampler import Sampler
from gapfit.imputation.stored import StoredImputer, fit_stored, stratified_normals
from gapfit.models.rules import ModelRules
from gapfit.models.strategies.chained_table import ChainedTable
from gapfit.notices import Log
from gapfit.seeds import generator

_MORE_DRAWS = 8  # times as many, to choose among
_DONORS = 5
_TABLES = 5
_ITERATIONS = 5
_DRAWS = 64


def as_if_applicable(
    rules: ModelRules, columns: Sequence[Column], completed: Cube, rng: np.random.Generator
) -> Cube:
    """The completed tables, with a draw in place of each value that does not apply."""
    values = rules.blanked(completed.reshape(len(columns), -1))
    if not np.isnan(values).any():
        return completed
    predictors = {}
    for index, rule in rules.dependencies.applies.items():
        # No row can show what the levels without it would do to the column.
        unknowable = {source for source in rule.condition.indices if columns[source].levels}
        left_out = unknowable | rules.dependencies.downstream(index)
        predictors[index] = [other for other in range(len(columns)) if other not in left_out]
    methods = [choose_method(column, None, _DONORS) for column in columns]
    sampler = Sampler(columns, methods, values, Log(), predictors)
    return next(sampler.complete(1, 0, rng)).reshape(completed.shape)


def joint_under(rules: ModelRules, coded: Matrix, fewest_rows: int) -> StoredImputer:
    """A joint model for the ranges of a strategy that has none of its own."""
    columns, rng = list(rules.columns), generator(0)
    methods = [choose_method(column, None, _DONORS) for column in columns]
    sampler = ChainedTable(columns, methods, coded, rules.dependencies, {}).sampler(Log())
    completed = np.concatenate(list(sampler.complete(_TABLES, _ITERATIONS, rng)), axis=1)
    completed = as_if_applicable(rules, columns, completed, rng)
    return fit_stored(columns, completed, _DRAWS, rules.blanked(coded), fewest_rows)


def require_defined(rules: ModelRules, completed: Cube) -> None:
    for index in rules.dependencies.derived:
        if np.isnan(completed[index]).any():
            raise DataError(
                f"The formula for {rules.columns[index].name!r} is undefined for some values; "
                "correct them, or keep draws from them with bounds= (--bounds)."
            )


@dataclass(frozen=True)
class RuledImputer:
    joint: StoredImputer
    rules: ModelRules
    fewest_rows_at_once: ClassVar[int] = 1
    holds_patient_rows: ClassVar[bool] = False

    @property
    def draws(self) -> int:
        return self.joint.draws

    def complete(self, values: Matrix) -> Cube:
        """`values` are coded by the rules."""
        completed, faults = self._drawn(self.joint, values)
        if (rows := np.flatnonzero(faults.any(axis=1))).size:
            normals = stratified_normals(len(self.joint.normals), _MORE_DRAWS * self.draws)
            more, faults = self._drawn(replace(self.joint, normals=normals), values.take(rows, 1))
            completed[:, rows] = np.take_along_axis(more, self._spread(more, faults)[None], axis=2)
        require_defined(self.rules, completed)
        return completed

    def _spread(self, completed: Cube, faults: Matrix) -> Indices:
        """For each row, evenly spaced draws from low to high among those with fewest faults."""
        widths = [c.high - c.low or 1.0 for c in self.rules.columns]
        size = np.zeros(faults.shape)
        for row, width in zip(completed, widths, strict=False):
            size += row / width
        best = (faults == faults.min(axis=1, keepdims=True)).sum(axis=1, keepdims=True)
        places = (2 * np.arange(self.draws) + 1) * best // (2 * self.draws)
        return np.take_along_axis(np.lexsort((size, faults)), places, axis=1)

    def _drawn(self, joint: StoredImputer, values: Matrix) -> tuple[Cube, Matrix]:
        """Completions with the rules applied, and how many each one broke."""
        rules, dependencies = self.rules, self.rules.dependencies
        drawn = joint.complete(self._evidence(values))
        given = np.repeat(values, joint.draws, axis=1)
        gaps = np.isnan(given)
        table = np.where(gaps, drawn.reshape(given.shape), given)
        faults = np.zeros(given.shape[1])
        for index, bounds in dependencies.bounds.items():
            if index not in dependencies.derived:
                low, high = ends_of(given[index], bounds)
                faults += gaps[index] & ((table[index] < low) | (table[index] > high))
                np.copyto(table[index], table[index].clip(low, high), where=gaps[index])
        for index in dependencies.derived:
            table[index] = given[index]
        unsolved = rules.propagated(table)
        solved = unsolved.copy()
        for rule in rules.derived:
            rules.solve_sources(rule, solved, gaps, given)
        for index, column in enumerate(rules.columns):
            moved = gaps[index] & (solved[index] != unsolved[index])
            faults += moved & ((solved[index] < column.low) | (solved[index] > column.high))
            table[index, moved] = solved[index, moved]
        table = rules.propagated(table)
        faults += self._faults(table, given)
        return table.reshape(drawn.shape), faults.reshape(drawn.shape[1:])

    def _evidence(self, values: Matrix) -> Matrix:
        """Without what does not apply, nor derived values that add nothing to their sources."""
        evidence = self.rules.blanked(values)
        for index, rule in self.rules.dependencies.applies.items():
            is_open = np.isnan(rule.condition(values.__getitem__))
            evidence[index, is_open & rule.is_otherwise(values[index])] = np.nan
        for index, formula in self.rules.dependencies.derived.items():
            evidence[index, ~np.isnan(formula(values.__getitem__))] = np.nan
        return evidence

    def _faults(self, table: Matrix, given: Matrix) -> Matrix:
        dependencies, faults = self.rules.dependencies, np.zeros(table.shape[1])
        elsewhere = self.rules.not_applicable(table)
        for index, rule in dependencies.applies.items():
            was_open = np.isnan(rule.condition(given.__getitem__))
            faults += was_open & elsewhere[index] & (rule.proved_by(given[index]) == 1)
        for index, formula in dependencies.derived.items():
            was_open = np.isnan(given[list(formula.indices)]).any(axis=0) & ~elsewhere[index]
            result = formula(table.__getitem__)
            faults += was_open & (np.isnan(result) | differs(result, given[index]))
            low, high = ends_of(given[index], dependencies.bounds.get(index, UNBOUNDED))
            faults += was_open & np.isnan(given[index]) & ((result < low) | (result > high))
        return faults
