"""Looking for squares and products among columns. Jointly normal ones have no third moments."""

import math

import numpy as np

from gapfit.arrays import Indices, Matrix
from gapfit.numerics.compiler import kernel
from gapfit.numerics.linalg import (
    add_scaled,
    cholesky,
    copy,
    cross_products,
    dot,
    fill,
    solve_upper,
)
from gapfit.numerics.products import add_weighted_products, clear

_LEAST_MOMENT = 0.1
_LEAST_ERRORS = 3.0  # standard errors, were the columns independent
_ENOUGH_ROWS = 30_000  # a third of them show the least moment at ten standard errors


@kernel
def largest_third_moments(
    indicators: Matrix, z: Matrix, means: Matrix, table: Matrix, columns: Indices, most: int
) -> tuple[Matrix, Matrix]:
    """A rough screen of the first rows of the indicators and scores, as many as `table` has.

    `columns` are their places in `table`, which has the gaps. Returns the factors, which are
    centred and standardised, with scores taken about their `means` and 0 in a gap; and up to
    `most` rows of a moment's size and its three factors, of which the first is a score.
    """
    known, rows, size = len(indicators), table.shape[1], columns.size
    factors, shares = np.empty((size, rows)), np.empty(size)
    fill(factors[0], 1.0)
    for a in range(1, size):
        own, given = factors[a], table[columns[a]]
        if a < known:
            copy(indicators[a][:rows], own)
        else:
            copy(z[a - known][:rows], own)
            for k in range(1, known):
                add_scaled(indicators[k][:rows], -means[a - known, k], own)
        present = np.empty(rows)
        for i in range(rows):
            present[i] = 1.0 if given[i] == given[i] else 0.0
        count = dot(present, present) + 1e-9
        mean = dot(own, present) / count
        for i in range(rows):
            own[i] = (own[i] - mean) * present[i]
        variance = dot(own, own) / count
        scale = 1.0 / math.sqrt(variance) if variance > 1e-9 else 0.0
        for i in range(rows):
            own[i] *= scale
        shares[a] = count / rows

    stride = 1 + rows // _ENOUGH_ROWS
    stride += stride % 2 == 0  # rows that alternate are both seen
    screened = np.empty((size, (rows + stride - 1) // stride))
    for a in range(size):
        for i in range(screened.shape[1]):
            screened[a, i] = factors[a, i * stride]
    found, sums = np.empty((most, 4)), np.empty((size, size))
    for place in range(most):
        fill(found[place], 0.0)
    for a in range(known, size):
        clear(sums)
        add_weighted_products(screened[1 : a + 1], screened[a], sums)
        for b in range(1, a + 1):
            for c in range(1, b + 1):
                # Neither a cube nor two levels of one category make a term.
                if c == a or (c < known and columns[b] == columns[c]):
                    continue
                count = screened.shape[1] * shares[a] * (shares[b] if b < a else 1.0)
                count *= shares[c] if c < b else 1.0
                total = abs(sums[b - 1, c - 1])
                if total > _LEAST_MOMENT * count and total > _LEAST_ERRORS * math.sqrt(count):
                    least = 0
                    for place in range(most):
                        least = place if found[place, 0] < found[least, 0] else least
                    if total / count > found[least, 0]:
                        found[least, 0] = total / count
                        found[least, 1], found[least, 2], found[least, 3] = a, b, c
    return factors, found


@kernel
def try_terms(
    factors: Matrix, table: Matrix, columns: Indices, groups: Indices, terms: Indices
) -> Matrix:
    """Regress a factor on two others and their product, in the rows that have all three.

    `terms` lists the three for each term in turn. Returns for each the product's slope; the share
    of the remaining variance that it explains; its normal deviate; and the effective number of rows
    that it rests on.

    The deviate comes from a t statistic whose error is the jackknife's over groups, with one degree
    of freedom less than their effective number, by Wallace's (1959) approximation.
    """
    rows, count = factors.shape[1], 0
    for group in groups:
        count = count if count > group else group + 1
    out = np.empty((terms.size // 3, 4))
    x, present, root = np.empty((5, rows)), np.empty(rows), np.empty((5, 5))
    leverages, pulls, beta = np.empty(count), np.empty(count), np.empty(4)
    for term in range(len(out)):
        target, a, b = terms[3 * term], terms[3 * term + 1], terms[3 * term + 2]
        for i in range(rows):
            total = table[columns[target], i] + table[columns[a], i] + table[columns[b], i]
            present[i] = 1.0 if total == total else 0.0
        fill(x[0], 1.0)
        copy(factors[a], x[1])
        copy(factors[b], x[2])
        for i in range(rows):
            x[3, i] = x[1, i] * x[2, i]
        copy(factors[target], x[4])
        cross_products(x, present, root)
        cholesky(root)
        fill(out[term], 0.0)
        if root[3, 3] <= 0.0 or root[4, 3] == 0.0:
            continue
        for last in range(4, 2, -1):  # leave the residuals of the target, then of the product
            copy(root[last][:last], beta)
            solve_upper(root, beta[:last])
            for k in range(last):
                add_scaled(x[k], -beta[k], x[last])
        fill(leverages, 0.0)
        fill(pulls, 0.0)
        by_row = by_group = variance = 0.0
        for i in range(rows):
            weight = present[i] * x[3, i] / root[3, 3]
            leverages[groups[i]] += weight * weight
            pulls[groups[i]] += weight * x[4, i]
            by_row += (weight * weight) * (weight * weight)
        for g in range(count):
            pull = pulls[g] / (1.0 + 1e-9 - leverages[g])
            variance += pull * pull
            by_group += leverages[g] * leverages[g]
        explained, freedom = root[4, 3] * root[4, 3], 1.0 / by_group - 1.0
        out[term, 0] = root[4, 3] / root[3, 3]
        out[term, 1] = explained / (explained + root[4, 4] * root[4, 4])
        if freedom > 1.0:
            out[term, 2] = math.sqrt((freedom - 0.5) * math.log1p(explained / variance / freedom))
        out[term, 3] = 1.0 / by_row
    return out
