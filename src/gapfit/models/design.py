"""From terms and completed values to the matrix that a learner sees."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gapfit.arrays import Matrix, Vector
from gapfit.data.patterns import complete_rows
from gapfit.data.schema import Column
from gapfit.errors import DataError, FormulaError, listed
from gapfit.models.terms import Factor, Term
from gapfit.notices import Log
from gapfit.numerics.splines import place_knots, restricted_cubic


@dataclass(frozen=True)
class Basis:
    """A factor tied to its column."""

    factor: Factor
    column: Column
    place: int
    first_level: int | None  # None for numbers; 1 when level 0 is the reference; otherwise 0
    knots: tuple[float, ...] = ()

    def numbers(self, values: Vector) -> Vector:
        return self.factor.transform(self.column.numbers(values))

    def expand(self, values: Matrix) -> Matrix:
        if self.first_level is not None:
            codes = values[self.place]
            return self.column.indicators(codes, self.first_level) + 0.0 * codes  # keeps the gaps
        x = self.numbers(values[self.place])
        return restricted_cubic(x, np.array(self.knots)) if self.knots else x[None]

    @property
    def label(self) -> str:
        return f"rcs({self.factor.label})" if self.factor.knots else self.factor.label

    @property
    def names(self) -> list[str]:
        label = self.factor.label
        if self.first_level is not None:
            return [f"{label}={level}" for level in self.column.levels[self.first_level :]]
        return [label + "'" * order for order in range(max(1, len(self.knots) - 1))]


@dataclass(frozen=True)
class Design:
    terms: tuple[tuple[Basis, ...], ...]

    @classmethod
    def of(cls, terms: Sequence[Term], columns: Sequence[Column]) -> "Design":
        places = {column.name: place for place, column in enumerate(columns)}
        # A spline holds its straight line, so it is the margin of either.
        margins = {
            frozenset(replace(f, as_levels=False, knots=0 if straight else f.knots) for f in term)
            for term in [(), *terms]
            for straight in (False, True)
        }

        def tie(factor: Factor, term: Term) -> Basis:
            column = columns[places[factor.column]]
            if factor.needs_numbers and column.levels and not column.has_numeric_levels:
                raise FormulaError(
                    f"{factor.label!r} needs numbers, but {column.name!r} holds "
                    f"{listed(column.levels)}; use the column as it is."
                )
            two_numbers = column.kind == "binary" and column.has_numeric_levels
            if not factor.as_levels and (factor.needs_numbers or not column.levels or two_numbers):
                return Basis(factor, column, places[column.name], None)
            # As in R, a level can be the reference only if the term without it is in the model.
            rest = frozenset(replace(other, as_levels=False) for other in term if other != factor)
            return Basis(factor, column, places[column.name], int(rest in margins))

        return cls(tuple(tuple(tie(factor, term) for factor in term) for term in terms))

    @cached_property
    def bases(self) -> tuple[Basis, ...]:
        return tuple(dict.fromkeys(basis for term in self.terms for basis in term))

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(
            ":".join(parts)
            for term in self.terms
            for parts in itertools.product(*(basis.names for basis in term))
        )

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """One for each term, however many coefficients it has."""
        return tuple(":".join(basis.label for basis in term) for term in self.terms)

    @cached_property
    def spans(self) -> list[range]:
        """The places of each term's coefficients."""
        widths = (math.prod(len(basis.names) for basis in term) for term in self.terms)
        return [range(*ends) for ends in itertools.pairwise([0, *itertools.accumulate(widths)])]

    @cached_property
    def places(self) -> list[int]:
        """The columns that it uses."""
        return sorted({basis.place for term in self.terms for basis in term})

    @cached_property
    def transformed(self) -> tuple[Column, ...]:
        """The columns under a transform, which may be undefined outside their observed range."""
        return tuple(dict.fromkeys(basis.column for basis in self.bases if basis.factor.steps))

    def with_knots(self, values: Matrix, log: Log) -> "Design":
        """Place knots by the observed values, so that every imputation shares them."""
        placed = {}
        for basis in self.bases:
            if isinstance(wanted := basis.factor.knots, tuple):
                placed[basis] = replace(basis, knots=wanted)
            elif wanted:
                x = basis.numbers(values[basis.place])
                knots = tuple(place_knots(x[~np.isnan(x)], wanted).tolist())
                if len(knots) < wanted:
                    message = "There were too few distinct values of {} for all its knots."
                    log.add("fewer-knots", message, [basis.factor.label])
                placed[basis] = replace(basis, knots=knots)
        if not placed:
            return self
        return Design(tuple(tuple(placed.get(b, b) for b in term) for term in self.terms))

    def without(self, absent: Sequence[bool]) -> "Design":
        """The terms that need none of the absent columns."""
        return Design(tuple(t for t in self.terms if not any(absent[b.place] for b in t)))

    def build(self, values: Matrix) -> Matrix:
        """(columns, rows) to (terms, rows). A term that uses a gap is NaN."""
        blocks = [values[:0]]
        for first, *others in self.terms:
            block = first.expand(values)
            for basis in others:
                block = (block[:, None] * basis.expand(values)).reshape(-1, values.shape[1])
            blocks.append(block)
        matrix = np.concatenate(blocks, out=np.empty((len(self.names), values.shape[1])))
        if self._can_overflow and not np.isfinite(matrix).all():
            undefined = (~np.isfinite(matrix) & complete_rows(values[self.places])).any(axis=1)
            if undefined.any():
                name = self.names[undefined.argmax()]
                raise DataError(f"{name!r} is undefined for some imputed values; simplify it.")
        return matrix

    @cached_property
    def _can_overflow(self) -> bool:
        return any(basis.factor.steps for term in self.terms for basis in term)
