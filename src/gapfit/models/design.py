"""From terms and completed values to the matrix that a learner sees."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from gapfit.arrays import Indices, Matrix, Vector
from gapfit.data.patterns import complete_rows
from gapfit.data.schema import Column
from gapfit.data.trees import level_code
from gapfit.errors import DataError, FormulaError
from gapfit.imputation.origins import Origin
from gapfit.imputation.pooling import Pooled
from gapfit.models.basis import Basis, Rows, categories_of
from gapfit.models.factors import as_category
from gapfit.models.terms import Factor, Term
from gapfit.notices import Log
from gapfit.numerics.splines import place_knots


@dataclass(frozen=True)
class Design:
    """Any strata are the first term, which crosses them all and has an indicator for each."""

    terms: tuple[tuple[Basis, ...], ...]
    is_reduced: bool = field(default=False, compare=False)  # by leaving out absent columns

    @classmethod
    def of(cls, terms: Sequence[Term], columns: Sequence[Column]) -> "Design":
        places = {column.name: place for place, column in enumerate(columns)}
        terms = _with_distinct_labels(_with_strata_first(terms))
        _require_one_coding(terms, {column.name: column for column in columns})

        def tie(factor: Factor, position: int) -> Basis:
            indices = tuple(places[name] for name in factor.columns)
            used = tuple(columns[index] for index in indices)
            if factor.is_stratum:
                return Basis(factor, used, indices, 0).checked()
            column = categories_of(factor, used)
            two_numbers = column.kind == "binary" and column.has_numeric_levels
            is_category = factor.is_plain and column.levels and not two_numbers
            if not (is_category or factor.as_levels or factor.is_condition):
                return Basis(factor, used, indices, None).checked()
            # As in R, a level is the reference only if an earlier term holds the rest of this one.
            rest = {replace(other, as_levels=False) for other in terms[position] if other != factor}
            has_margin = not rest or any(rest <= earlier for earlier in held[:position])
            reference = 0 if factor.reference is None else level_code(column, factor.reference)
            return Basis(factor, used, indices, int(has_margin), reference).checked()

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
        fixed = (index for index, term in enumerate(self.terms) if term[0].factor.is_offset)
        return [self.spans[index][0] for index in fixed]

    @cached_property
    def strata(self) -> list[int]:
        """The places of the strata's indicators, for which baselines stand in for coefficients."""
        return [*self.spans[0]] if self.stratifying else []

    @cached_property
    def stratifying(self) -> tuple[Basis, ...]:
        """The factors that the strata cross."""
        return self.terms[0] if self.terms and self.terms[0][0].factor.is_stratum else ()

    def stratum_codes(self, values: Rows) -> Vector:
        """The place of each row's indicator, or NaN if a gap leaves it open."""
        first, *others = self.stratifying
        codes = first.codes(values)
        for basis in others:
            codes = codes * len(basis.names) + basis.codes(values)
        return codes

    def require_no_strata(self) -> None:
        if self.strata:
            raise FormulaError(
                "strata() gives a Cox model several baseline hazards, so it needs Surv(time, "
                f"event) on the left; here, write C({self.stratifying[0].factor.column})."
            )

    @cached_property
    def estimated(self) -> list[int]:
        """The places of all the others."""
        places = range(len(self.strata), len(self.names))
        return [place for place in places if place not in self.offsets]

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
    def column_indices(self) -> list[int]:
        """The columns that it uses."""
        return sorted(
            {place for term in self.terms for basis in term for place in basis.column_indices}
        )

    @cached_property
    def transformed(self) -> tuple[Column, ...]:
        """The columns in an expression, which may be undefined outside their observed range."""
        return tuple(dict.fromkeys(column for basis in self.computed for column in basis.columns))

    @cached_property
    def computed(self) -> tuple[Basis, ...]:
        return tuple(basis for term in self.terms for basis in term if basis.factor.is_computed)

    @cached_property
    def _bare_columns(self) -> list[int] | None:
        """The columns that its terms are, if each is just a column as that is stored."""
        are_bare = all(first.is_bare and not others for first, *others in self.terms)
        return [term[0].column_indices[0] for term in self.terms] if are_bare else None

    def with_knots(self, values: Matrix, log: Log) -> "Design":
        """Place knots by the observed values, so that every imputation shares them."""
        placed = {}
        for basis in self.bases:
            if isinstance(wanted := basis.factor.knots, tuple):
                placed[basis] = replace(basis, knots=wanted)
            elif wanted:
                x = basis.numbers(values)
                knots = tuple(place_knots(x[~np.isnan(x)], wanted).tolist())
                if len(knots) < wanted:
                    message = "There were too few distinct values of {} for all its knots."
                    log.add("fewer-knots", message, [basis.factor.label])
                placed[basis] = replace(basis, knots=knots)
        if not placed:
            return self
        return Design(tuple(tuple(placed.get(b, b) for b in term) for term in self.terms))

    def without(self, absent: Sequence[bool]) -> "Design":
        """The terms that need none of the absent columns. Strata cross those that are left."""

        def is_known(basis: Basis) -> bool:
            return not any(absent[index] for index in basis.column_indices)

        if (key := tuple(absent)) not in self._reduced:
            kept = [term for term in self.terms if all(map(is_known, term))]
            strata = tuple(filter(is_known, self.stratifying))
            if strata and strata != self.stratifying:
                kept.insert(0, strata)
            self._reduced[key] = Design(tuple(kept), self.is_reduced or any(key))
        return self._reduced[key]

    @cached_property
    def _reduced(self) -> dict[tuple[bool, ...], "Design"]:
        """Every resample asks for the same ones."""
        return {}

    def using(self, columns: frozenset[int]) -> tuple["Design", Indices]:
        """The terms that use any of these columns, and the places of their coefficients."""
        if columns not in self._parts:
            kept = [
                number
                for number, term in enumerate(self.terms)
                if any(columns.intersection(basis.column_indices) for basis in term)
            ]
            places = np.array([place for number in kept for place in self.spans[number]], np.int64)
            self._parts[columns] = Design(tuple(self.terms[number] for number in kept)), places
        return self._parts[columns]

    @cached_property
    def _parts(self) -> dict[frozenset[int], tuple["Design", Indices]]:
        return {}

    def build(self, values: Matrix) -> Matrix:
        """(columns, rows) to (terms, rows). A term that uses a gap is NaN. It may be no copy."""
        if (bare := self._bare_columns) is not None:
            return np.ascontiguousarray(values if bare == [*range(len(values))] else values[bare])
        if not self.computed:
            return self.products(values)
        with np.errstate(all="ignore"):
            matrix = self.products(values)
        if not np.isfinite(matrix).all():
            undefined = (~np.isfinite(matrix) & complete_rows(values[self.column_indices])).any(
                axis=1
            )
            if undefined.any():
                name = self.names[undefined.argmax()]
                raise DataError(
                    f"{name!r} is undefined for some imputed values; simplify it, or compute it as "
                    "a new column."
                )
        return matrix

    def offset_values(self, values: Matrix) -> Vector:
        """The sum of the offsets in each row."""
        total = np.zeros(values.shape[1])
        for first, *_ in self.terms:
            if first.factor.is_offset:
                total += first.numbers(values)
        return total

    def products(self, values: Matrix) -> Matrix:
        """The same as `build`, with no check that the terms are defined."""
        blocks = [values[:0], *self.blocks(values)]
        return np.concatenate(blocks, out=np.empty((len(self.names), values.shape[1])))

    def blocks(self, values: Rows) -> Iterator[Matrix]:
        """Each term's part of `products`."""
        for first, *others in self.terms:
            block = first.expand(values)
            for basis in others:
                block = (block[:, None] * basis.expand(values)).reshape(-1, block.shape[1])
            yield block


def _factors_held(term: Term) -> set[Factor]:
    """A spline holds its straight line too, so it is the margin of either."""
    factors = map(as_category, term)
    return {replace(f, as_levels=False, knots=knots) for f in factors for knots in (f.knots, 0)}


def _with_strata_first(terms: Sequence[Term]) -> list[Term]:
    """As in R, all strata are crossed, and one in an interaction also gives each level a slope."""
    strata = tuple(dict.fromkeys(factor for term in terms for factor in term if factor.is_stratum))
    if not strata:
        return list(terms)
    others = (term for term in terms if not all(factor.is_stratum for factor in term))
    return [strata, *dict.fromkeys(tuple(map(as_category, term)) for term in others)]


def _with_distinct_labels(terms: Sequence[Term]) -> list[Term]:
    """Put backticks around a column whose name could pass for a term made of other columns."""
    factors = {factor for term in terms for factor in term}
    made = {f"rcs({f.label})" if f.knots else f.label for f in factors if not f.is_plain}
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
            if factor.as_levels or not factor.is_plain or column.name not in by_level:
                continue
            twin = frozenset(replace(f, as_levels=True) if f == factor else f for f in term)
            if column.has_numeric_levels and len(column.levels) > 2 and twin not in written:
                raise FormulaError(
                    f"{column.name!r} is used both with and without C(); write C({column.name}) "
                    f"for its categories, and I(1 * {column.name}) for its numbers."
                )
