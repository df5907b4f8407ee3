"""A regression with the curves and products that the observed values show and its formula lacks.

Imputations that suit the larger regression suit the formula too, and they keep what it would miss.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from gapfit.arrays import Matrix, Vector
from gapfit.data.patterns import complete_rows
from gapfit.data.schema import Column
from gapfit.models.design import Design
from gapfit.models.terms import Factor, Term
from gapfit.notices import Log
from gapfit.numerics.forward_selection import select_forward
from gapfit.numerics.scaling import standardize_known

_CLEAR = 11.0  # a chi-square on one degree of freedom, which chance gives once in 1,000
_ROWS_PER_TERM = 50
_MOST_TERMS = 20
_MOST_IN_PRODUCTS = 30  # of the columns' numbers and indicators, by their effects
_MOST_ROWS = 4000
_ENOUGH_COMPLETE = 0.3  # of the rows, for the others to be left out
_KNOTS = 4


def with_apparent_terms(
    design: Design, columns: Sequence[Column], values: Matrix, y: Vector
) -> Design:
    """Where complete rows are few, a term counts as its mean in the rows that lack its columns."""
    rows = np.isfinite(y)
    complete = rows & complete_rows(values[design.column_indices])
    rows = np.flatnonzero(complete if complete.mean() >= _ENOUGH_COMPLETE else rows)
    rows = rows[:: 1 + rows.size // _MOST_ROWS]
    if rows.size < max(_ROWS_PER_TERM, 2 * len(design.names)):
        return design
    sample, y = values.take(rows, axis=1), y[rows] - y[rows].mean()
    with np.errstate(all="ignore"):
        own = np.vstack([np.ones(y.size), _centred(design.products(sample))])
    options = list(_options(design, columns, sample, y))
    if not options:
        return design
    table = _centred(np.array([numbers for _, numbers in options]))
    chosen, _ = select_forward(own, table, y, _CLEAR, min(y.size // _ROWS_PER_TERM, _MOST_TERMS))
    if not (found := [options[place][0] for place in chosen]):
        return design
    straight = {(replace(term[0], knots=0),) for term in found if term[0].knots}
    terms = (tuple(basis.factor for basis in term) for term in design.terms)
    kept = dict.fromkeys(term for term in (*terms, *found) if term not in straight)
    return Design.of(sorted(kept, key=len), columns).with_knots(values, Log())


def _options(
    design: Design, columns: Sequence[Column], values: Matrix, y: Vector
) -> Iterator[tuple[Term, Vector]]:
    """Each term that may be added, with one or more rows of numbers that would show the need."""
    factors, blocks = [], []
    for index in design.column_indices:
        column, row = columns[index], values[index]
        blocks.append(column.indicators(row) + 0.0 * row if column.levels else row[None])
        factors += [(Factor(column.name, column.name), bool(column.levels))] * len(blocks[-1])
    z = standardize_known(np.vstack(blocks))[0].clip(-3, 3)
    for (factor, is_category), row in zip(factors, z, strict=True):
        if not is_category:
            spline = (replace(factor, knots=_KNOTS),)
            yield spline, row * row
            yield spline, row * row * row
    strongest = np.argsort(-np.abs(np.nan_to_num(z) @ y))[:_MOST_IN_PRODUCTS]
    for a, b in itertools.combinations(np.sort(strongest), 2):
        if factors[a] != factors[b]:
            yield (factors[a][0], factors[b][0]), z[a] * z[b]


def _centred(rows: Matrix) -> Matrix:
    return np.nan_to_num(standardize_known(np.where(np.isinf(rows), np.nan, rows))[0])
