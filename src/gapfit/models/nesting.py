"""Terms for a column that does not apply to every patient.

Where it does not apply, the column takes a placeholder. The fit does not depend on which, so long
as each term that holds the column has a twin with the condition in its place: the twin's
coefficient takes up whatever the placeholder adds. A natural value, such as no cigarettes, needs no
twin.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from gapfit.arrays import Matrix, Vector
from gapfit.data.expressions import Expression
from gapfit.data.schema import Column
from gapfit.models.basis import Basis
from gapfit.models.design import Design
from gapfit.models.terms import Factor, Term
from gapfit.notices import Log
from gapfit.sharing import rounded_quartiles


def placeholder(column: Column, values: Vector, fewest_rows: int) -> float:
    """The first level that occurs, or a round median, for which every term is defined."""
    known = np.sort(values[~np.isnan(values)])
    if column.levels:
        return float(known[0]) if known.size else 0.0
    quartiles = rounded_quartiles(known, fewest_rows)
    middle = (column.low + column.high) / 2
    return float(np.clip(quartiles[1], column.low, column.high)) if quartiles else middle


def with_conditions(
    design: Design,
    columns: Sequence[Column],
    values: Matrix,
    conditions: Mapping[int, Expression],
    log: Log,
) -> Design:
    """With the twins that it lacks. `conditions` are those of the columns with placeholders."""
    terms, position = [*design.terms], 0
    while position < len(terms):  # a twin may hold another such column
        term = terms[position]
        position += 1
        for index in (i for i in conditions if any(i in basis.column_indices for basis in term)):
            truth = conditions[index](values.__getitem__)
            rest = [basis for basis in term if index not in basis.column_indices]
            has_twin = any(_is_twin(other, rest, truth, values) for other in terms)
            if has_twin or any(_settles(basis, truth, values) for basis in rest):
                continue
            twin = (_as_factor(conditions[index], columns), *(basis.factor for basis in rest))
            terms = [*Design.of([*map(_factors, terms), twin], columns).terms]
            message = "Added {} to the model, for the patients to whom a column does not apply."
            log.add("condition-added", message, [Design((terms[-1],)).labels[0]])
    return replace(design, terms=tuple(terms)) if terms[len(design.terms) :] else design


def _factors(term: Sequence[Basis]) -> Term:
    return tuple(basis.factor for basis in term)


def _as_factor(condition: Expression, columns: Sequence[Column]) -> Factor:
    first, *others = (columns[index].name for index in condition.indices)
    return Factor(first, f"I({condition.text})", condition.tree, tuple(others))


def _is_twin(term: Sequence[Basis], rest: Sequence[Basis], truth: Vector, values: Matrix) -> bool:
    others = [basis for basis in term if basis.factor not in _factors(rest)]
    is_wider = len(others) == 1 and len(term) == len(rest) + 1
    return is_wider and _settles(others[0], truth, values)


def _settles(basis: Basis, truth: Vector, values: Matrix) -> bool:
    """Whether it is a category, and the condition is the same throughout each of its levels."""
    known = ~np.isnan(truth)
    if np.unique(truth[known]).size < 2:
        return True  # the intercept is its twin
    codes = basis.numbers(values) if basis.factor.is_computed else values[basis.column_indices[0]]
    known &= ~np.isnan(codes)
    levels = np.unique(codes[known]).size
    is_category = basis.first_level is not None or levels == 2
    unmixed = not np.intersect1d(codes[known & (truth == 1)], codes[known & (truth == 0)]).size
    return is_category and unmixed and np.unique(truth[known]).size == 2
