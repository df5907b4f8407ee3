"""From terms and completed values to the matrix that a learner sees."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gapfit.arrays import Matrix, Vector
from gapfit.data.patterns import complete_rows
from gapfit.data.schema import Column
from gapfit.errors import DataError, FormulaError, listed
from gapfit.imputation.origins import Origin, Part
from gapfit.imputation.pooling import Pooled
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

    @property
    def places(self) -> tuple[int, ...]:
        """All the columns that it uses."""
        return (self.place,)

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

    @property
    def parts(self) -> list[Part]:
        """One for each of `names`."""
        columns = frozenset({self.column.name})
        return [Part(columns, frozenset({self.label, self.factor.label, n})) for n in self.names]


@dataclass(frozen=True)
class Design:
    terms: tuple[tuple[Basis, ...], ...]

    @classmethod
    def of(cls, terms: Sequence[Term], columns: Sequence[Column]) -> "Design":
        places = {column.name: place for place, column in enumerate(columns)}
        terms = _with_distinct_labels(terms)
        _require_one_coding(terms, {column.name: column for column in columns})

        def tie(factor: Factor, position: int) -> Basis:
            column = columns[places[factor.column]]
            if factor.needs_numbers and column.levels and not column.has_numeric_levels:
                raise FormulaError(
                    f"{factor.label!r} needs numbers, but {column.name!r} holds "
                    f"{listed(column.levels)}; use the column as it is."
                )
            two_numbers = column.kind == "binary" and column.has_numeric_levels
            if not factor.as_levels and (factor.needs_numbers or not column.levels or two_numbers):
                return Basis(factor, column, places[column.name], None)
            # As in R, a level is the reference only if an earlier term holds the rest of this one.
            rest = {replace(other, as_levels=False) for other in terms[position] if other != factor}
            has_margin = not rest or any(rest <= earlier for earlier in held[:position])
            return Basis(factor, column, places[column.name], int(has_margin))

        held = [_factors_held(term) for term in terms]
        return cls(tuple(tuple(tie(f, position) for f in t) for position, t in enumerate(terms)))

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
    def origins(self) -> tuple[Origin, ...]:
        """What each coefficient is made of."""
        return tuple(
            origin
            for term in self.terms
            for origin in itertools.product(*(basis.parts for basis in term))
        )

    @cached_property
    def offsets(self) -> list[int]:
        """The places of the coefficients that are fixed at 1."""
        spans = zip(self.terms, self.spans, strict=True)
        return [span[0] for term, span in spans if term[0].factor.is_offset]

    @cached_property
    def estimated(self) -> list[int]:
        """The places of all the others."""
        return [place for place in range(len(self.names)) if place not in self.offsets]

    @cached_property
    def estimated_names(self) -> list[str]:
        return [self.names[place] for place in self.estimated]

    def explain(self, pooled: Pooled) -> Pooled:
        """The pooled coefficients of this design, each knowing its term and columns."""
        intercepts = ((),) * (len(pooled.terms) - len(self.estimated))
        origins = tuple(self.origins[place] for place in self.estimated)
        return replace(pooled, origins=intercepts + origins)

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


def _factors_held(term: Term) -> set[Factor]:
    """A spline holds its straight line too, so it is the margin of either."""
    return {replace(f, as_levels=False, knots=knots) for f in term for knots in (f.knots, 0)}


def _with_distinct_labels(terms: Sequence[Term]) -> list[Term]:
    """Put backticks around a column whose name could pass for a term made of other columns."""
    factors = {factor for term in terms for factor in term}
    made = {f"rcs({f.label})" if f.knots else f.label for f in factors if f.needs_numbers}
    labels = {factor.label for factor in factors}

    def distinct(factor: Factor) -> Factor:
        name = factor.column
        starts = {name[:end] for end, sign in enumerate(name) if sign in ":='"}
        if factor.label == name and (name in made or starts & (labels | made)):
            return replace(factor, label=f"`{name}`")
        return factor

    return [tuple(map(distinct, term)) for term in terms]


def _require_one_coding(terms: Sequence[Term], columns: Mapping[str, Column]) -> None:
    """C(x) makes x a category everywhere, whereas in R a plain x beside it stays a number."""
    by_level = {factor.column for term in terms for factor in term if factor.as_levels}
    written = {frozenset(term) for term in terms}
    for term in terms:
        for factor in term:
            column = columns[factor.column]
            if factor.as_levels or factor.needs_numbers or column.name not in by_level:
                continue
            twin = frozenset(replace(f, as_levels=True) if f == factor else f for f in term)
            if column.has_numeric_levels and len(column.levels) > 2 and twin not in written:
                raise FormulaError(
                    f"{column.name!r} is used both with and without C(); write C({column.name}) "
                    f"for its categories, and I(1 * {column.name}) for its numbers."
                )
