"""A regression to impute under, for a learner that has no likelihood, such as a forest.

It has the curves and products that the observed values show. With none, plain imputation will do.
"""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gapfit.arrays import Matrix, Vector
from gapfit.data.schema import Column
from gapfit.models.design import Design
from gapfit.models.terms import Factor, Term
from gapfit.notices import Log
from gapfit.numerics.forward_selection import select_forward
from gapfit.numerics.scaling import standardize_known

_CLEAR = 9.0  # a chi-square on one degree of freedom
_ROWS_PER_TERM = 50
_MOST_TERMS = 20
_MOST_IN_PRODUCTS = 30  # of the columns' numbers and indicators, by their effects
_MOST_ROWS = 10_000
_KNOTS = 4


def with_apparent_terms(
    design: Design, columns: Sequence[Column], values: Matrix, y: Vector
) -> Design:
    """A term is tested on the rows that have its columns, by counting as 0 in the others."""
    every = 1 + y.size // _MOST_ROWS
    sample, y = values[:, ::every], y[::every]
    owners, blocks = [], []
    for index in design.column_indices:
        column, row = columns[index], sample[index]
        blocks.append(column.indicators(row) + 0.0 * row if column.levels else row[None])
        owners += [index] * len(blocks[-1])
    z = standardize_known(np.vstack(blocks))[0].clip(-3, 3)
    straight = np.vstack([np.ones(y.size), np.nan_to_num(z)])
    strongest = np.argsort(-np.abs(straight[1:] @ (y - y.mean())))[:_MOST_IN_PRODUCTS]

    factors = [Factor(columns[index].name, columns[index].name) for index in owners]
    terms: list[Term] = []
    options = []
    for place, power in itertools.product(range(len(owners)), (2, 3)):
        if not columns[owners[place]].levels:
            terms.append((replace(factors[place], knots=_KNOTS),))
            options.append(z[place] ** power)
    for a, b in itertools.combinations(np.sort(strongest), 2):
        if owners[a] != owners[b]:
            terms.append((factors[a], factors[b]))
            options.append(z[a] * z[b])
    if not options or y.size < 2 * len(straight):
        return design
    centred = np.nan_to_num(standardize_known(np.array(options))[0])
    most = min(y.size // _ROWS_PER_TERM, _MOST_TERMS)
    found = [
        terms[place] for place in select_forward(straight, centred, y - y.mean(), _CLEAR, most)
    ]
    if not found:
        return design
    splines = {(replace(term[0], knots=0),) for term in found if term[0].knots}
    own = (tuple(basis.factor for basis in term) for term in design.terms)
    kept = dict.fromkeys(term for term in (*own, *found) if term not in splines)
    return Design.of(sorted(kept, key=len), columns).with_knots(values, Log())
