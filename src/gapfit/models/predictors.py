"""Matching a formula with the development data: which columns it uses, and as what types."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from gapfit.arrays import Matrix
from gapfit.data.checks import NewValues
from gapfit.data.column_names import column_names, find_column, find_name
from gapfit.data.inference import Declared, infer_column, unusable
from gapfit.data.schema import Column
from gapfit.data.values import Cells, locate, loose
from gapfit.errors import DataError, FormulaError, listed
from gapfit.models.design import Design
from gapfit.models.formula import MOST_TERMS, Formula
from gapfit.models.rules import ModelRules
from gapfit.models.terms import Factor
from gapfit.notices import Log
from gapfit.numerics.pairwise import pairwise_moments

_FEW_ROWS = 3
_NEARLY_THE_SAME = 0.99  # the correlation from which a pair of columns is named


@dataclass(frozen=True)
class Predictors:
    """The columns that a model reads. The outcome is never among them."""

    columns: tuple[Column, ...]
    design: Design
    outcome: tuple[str, ...]  # its columns
    rules: ModelRules | None = None

    @cached_property
    def _new_values(self) -> NewValues:
        return NewValues(self.columns)

    def encode(self, frame: pd.DataFrame) -> Matrix:
        """(columns, rows). The frame is indexed by each row's place in the caller's data."""
        return self.encode_cells(column_names(frame), lambda index: frame[frame.columns[index]])

    def encode_cells(self, names: Sequence[str], cells_at: Callable[[int], Cells]) -> Matrix:
        # A near spelling may stand in for an absent column, but not if it is another's name.
        taken = {*self.outcome, *(column.name for column in self.columns)}
        found = self._names_among(names, taken)
        given = {name: cells_at(names.index(name)) for name in found if name is not None}
        blank = np.full(len(next(iter(given.values()))), np.nan)
        series = [blank if name is None else given[name] for name in found]
        encoded = [c.encode(s) for c, s in zip(self.columns, series, strict=True)]
        values = np.array(encoded)
        self._new_values.check(series, values)
        applicable = values
        if self.rules:
            values = self.rules.with_derived(values)
            applicable = self.rules.blanked(values)
            for rule in self.rules.derived:
                series[rule.column] = values[rule.column]
        for basis in self.design.bases:
            if basis.factor.is_computed and (undefined := basis.undefined(applicable)).any():
                cells = (
                    locate(self.columns[p].name, series[p], undefined) for p in basis.column_indices
                )
                raise DataError(
                    f"{' and '.join(cells).replace('and Column', 'and column')}, for which "
                    f"{basis.factor.label} is undefined; correct it or change that term."
                )
        return values

    def _names_among(self, names: Sequence[str], taken: Collection[str]) -> list[str | None]:
        """Each column's, or None for one that is absent and that the rules can do without."""
        if not self.rules:
            return [find_name(names, column.name, taken) for column in self.columns]
        free = {loose(name) for name in names if name not in taken}
        present = [column.name in names or loose(column.name) in free for column in self.columns]
        lacking = self.rules.lacking(present)
        return [
            find_name(names, column.name, taken) if present[index] or index in lacking else None
            for index, column in enumerate(self.columns)
        ]

    def coded(self, values: Matrix) -> Matrix:
        """Encoded values as a strategy learns from them."""
        return self.rules.coded(values) if self.rules else values

    def for_prediction(self, values: Matrix) -> Matrix:
        """Encoded values as a strategy predicts from them."""
        return self.rules.for_prediction(values) if self.rules else values

    def without(self, values: Matrix, index: int) -> Matrix:
        """Encoded values as if a column were never known, nor anything computed from it."""
        hidden = [index]
        if self.rules:
            dependencies = self.rules.dependencies
            hidden += dependencies.downstream(index) & dependencies.derived.keys()
        values = values.copy()
        values[hidden] = np.nan
        return values


def choose_predictors(
    formula: Formula,
    frame: pd.DataFrame,
    outcome: tuple[str, ...],
    reserved: Collection[str | None],
    types: Mapping[Hashable, Declared],
    log: Log,
    made: Mapping[str, Column] | None = None,
) -> Predictors:
    """`.` leaves out strata and `reserved` columns. Those `made` by a rule are yet empty."""
    names = column_names(frame)
    declared = {find_name(names, name): kind for name, kind in types.items()}

    def others(removed: set[str]) -> list[str]:
        swept = []
        for name in names:
            if name not in {*outcome, *reserved, *removed}:
                reason = unusable(name, find_column(frame, name), named=False)
                if reason is None or name in declared:
                    swept.append(name)
                else:
                    log.add("column-left-out", f"Left {{}} out of the model: {reason}.", [name])
        return swept

    terms = formula.terms(names, others)
    if strata := {f.column for term in terms for f in term if f.is_stratum and f.as_levels}:
        terms = formula.terms(names, lambda removed: others(removed | strata))
    factors = [factor for term in terms for factor in term]
    if both := [name for factor in factors for name in factor.columns if name in outcome]:
        raise FormulaError(f"The outcome {both[0]!r} cannot also be a predictor; remove it.")
    columns = infer_columns(factors, frame, declared, log, made or {})
    design = Design.of(terms, columns)
    if not formula.survival:
        design.require_no_strata()
    if len(design.names) > MOST_TERMS:
        raise FormulaError(f"The formula has over {MOST_TERMS} coefficients; use fewer terms.")
    return Predictors(columns, design, outcome)


def infer_columns(
    factors: Sequence[Factor],
    frame: pd.DataFrame,
    declared: Mapping[str, Declared],
    log: Log,
    made: Mapping[str, Column],
) -> tuple[Column, ...]:
    columns = []
    for name in dict.fromkeys(name for factor in factors for name in factor.columns):
        if name in made:
            columns.append(made[name])
            continue
        series, kind = find_column(frame, name), declared.get(name)
        if any(factor.as_levels for factor in factors if factor.column == name):
            if kind == "continuous":
                raise FormulaError(f"{name!r} is declared continuous; remove its C().")
            if kind is None and not isinstance(series.dtype, pd.CategoricalDtype):
                kind = "unordered"
        reason = unusable(name, series, named=True)
        if reason == "empty":
            raise DataError(f"Column {name!r} is empty; remove it from the formula.")
        if reason and kind is None:
            raise DataError(
                f"Column {name!r} looks like {reason}; remove it from the formula, "
                "derive a number from it, or declare its type with types= (--type)."
            )
        columns.append(infer_column(name, series, kind, log))
    return tuple(columns)


def describe_predictors(columns: Sequence[Column], values: Matrix, log: Log) -> None:
    """Note how each column was understood, and the pairs that nearly repeat each other."""
    continuous = [column.name for column in columns if not column.levels]
    kinds = [f"Continuous: {listed(continuous, 30)}."] if continuous else []
    kinds += [f"{c.name!r} is {c.kind}: {listed(c.levels)}." for c in columns if c.levels]
    log.add("types", " ".join(kinds))
    for column, codes in zip(columns, values, strict=True):
        for code, level in enumerate(column.levels):
            if np.count_nonzero(codes == code) < _FEW_ROWS:
                message = f"Fewer than {_FEW_ROWS} rows have {{}}; check the spelling, or merge it."
                log.add("level-rare", message, [f"{column.name}={level}"])
    constant = [c.name for c in columns if len(c.levels) == 1 or (not c.levels and c.low == c.high)]
    if constant:
        log.add("constant", "Every known value of {} is the same, so it has no effect.", constant)
    numeric = [place for place, column in enumerate(columns) if len(column.levels) <= 2]
    counts, _, correlations = pairwise_moments(values[numeric, :: 1 + values.shape[1] // 4000])
    for a, b in np.argwhere(np.triu((np.abs(correlations) > _NEARLY_THE_SAME) & (counts >= 10), 1)):
        pair = f"{columns[numeric[a]].name} and {columns[numeric[b]].name}"
        log.add("collinear", "Nearly the same information is in {}; one may do.", [pair])
