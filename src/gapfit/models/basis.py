"""One factor of a formula, tied to its columns: its values and its coefficients' names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from gapfit.arrays import Indices, Mask, Matrix, Vector
from gapfit.data.schema import Column
from gapfit.data.trees import Evaluator, evaluator
from gapfit.errors import FormulaError
from gapfit.imputation.origins import Part
from gapfit.models.terms import Factor
from gapfit.numerics.splines import restricted_cubic

Rows: TypeAlias = Matrix | Mapping[int, Vector]  # each column's values, by its index


def categories_of(factor: Factor, columns: Sequence[Column]) -> Column:
    """The column whose levels a factor has. It has none if the factor is a number."""
    if factor.is_condition:
        return Column(factor.label, "binary", (False, True))
    return Column(factor.label, "continuous") if factor.is_computed else columns[0]


@dataclass(frozen=True)
class Basis:
    """A factor tied to its columns."""

    factor: Factor
    columns: tuple[Column, ...]
    column_indices: tuple[int, ...]  # of those columns among all
    first_level: int | None  # None for numbers; 1 when the reference has no indicator; otherwise 0
    reference: int = 0  # a level's code
    knots: tuple[float, ...] = ()

    def checked(self) -> "Basis":
        """Itself, if its columns have the types that it needs."""
        zeros = dict.fromkeys(self.column_indices, np.zeros(1))
        if not self._is_column and not np.ndim(self.numbers(zeros)):
            raise FormulaError(f"{self.label!r} names no column; use at least one.")
        if self.first_level is not None and self.reference not in self._codes:
            raise FormulaError(f"{self.label!r} has no such levels; use it as a number.")
        return self

    @cached_property
    def column(self) -> Column:
        """The category that it gives, with the levels in the order of their indicators."""
        column = categories_of(self.factor, self.columns)
        if not self.reference:
            return column
        levels = tuple(column.levels[code] for code in self._codes)
        return replace(column, kind="unordered", levels=levels)

    @cached_property
    def _codes(self) -> Indices:
        """Of its levels, with the reference first."""
        codes = np.arange(len(categories_of(self.factor, self.columns).levels))
        return np.argsort(codes != self.reference, kind="stable")

    @cached_property
    def _evaluate(self) -> Evaluator:
        return evaluator(self.factor.tree, self.columns, self.column_indices, self.label)

    def numbers(self, values: Rows) -> Vector:
        """The expression's value in each row, from the values of all columns."""
        with np.errstate(all="ignore"):
            return self._evaluate(values.__getitem__)

    def undefined(self, values: Rows) -> Mask:
        """The rows that have all its columns, and yet give no number."""
        undefined = ~np.isfinite(self.numbers(values))
        for place in self.column_indices:
            undefined &= ~np.isnan(values[place])
        return undefined

    def codes(self, values: Rows) -> Vector:
        """Each row's level, or for a factor that has none, its number."""
        if self._is_column:
            return values[self.column_indices[0]]
        return self._evaluate(values.__getitem__)

    def expand(self, values: Rows) -> Matrix:
        x = self.codes(values)
        if self.first_level is not None:
            return (x == self._codes[self.first_level :, None]) + 0.0 * x  # keeps the gaps
        return restricted_cubic(x, np.array(self.knots)) if self.knots else x[None]

    @cached_property
    def _is_column(self) -> bool:
        """Whether its values, or its levels' codes, are a column's as they are stored."""
        decoded = self.first_level is None and self.columns[0].levels
        return not (self.factor.is_computed or decoded)

    @property
    def is_bare(self) -> bool:
        return self._is_column and self.first_level is None and not self.knots

    @property
    def label(self) -> str:
        return f"rcs({self.factor.label})" if self.factor.knots else self.factor.label

    @property
    def names(self) -> list[str]:
        label = self.factor.label
        if self.first_level is not None:
            return [f"{label}={level}" for level in self.column.levels[self.first_level :]]
        return [label + "'" * order for order in range(max(1, len(self.knots) - 1))]

    @property
    def parts(self) -> list[Part]:
        """One for each of `names`."""
        columns = frozenset(self.factor.columns)
        return [Part(columns, frozenset({self.label, self.factor.label, n})) for n in self.names]
