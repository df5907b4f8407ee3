"""Products with some of a table's columns, taken four at a time, since loads are the limit."""

from typing import cast

import numpy as np

from gapfit.arrays import Indices, Matrix, Vector
from gapfit.numerics.compiler import helper, reduction
from gapfit.numerics.linalg import fill

ROWS_AT_ONCE = 496  # rows of 512 numbers would compete for the same places in the cache
_MANY_COLUMNS = 56
_SPARSE = 0.06  # the share of a column that is not zero, as for a level among many
# A plain 0 would have each helper compiled again, for that constant.
FIRST_ROW = cast(int, np.int64(0))


@helper
def every(count: int) -> Indices:
    places = np.empty(count, np.int64)
    for a in range(count):
        places[a] = a
    return places


@helper
def combine(x: Matrix, columns: Indices, start: int, size: int, beta: Matrix, out: Matrix) -> None:
    """For each row of beta, the linear predictor of `size` of the table's rows from `start` on."""
    for k in range(len(beta)):
        fill(out[k][:size], 0.0)
    last = columns.size - 1
    for a in range(0, columns.size, 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        xa, xb = x[columns[a]][start:], x[columns[b]][start:]
        xc, xd = x[columns[c]][start:], x[columns[d]][start:]
        for k in range(len(beta)):
            on_a, on_b = beta[k, a], beta[k, b] if b > a else 0.0
            on_c, on_d = beta[k, c] if c > b else 0.0, beta[k, d] if d > c else 0.0
            sums = out[k]
            for i in range(size):
                sums[i] = sums[i] + on_a * xa[i] + on_b * xb[i] + on_c * xc[i] + on_d * xd[i]


@reduction
def add_products(
    x: Matrix, columns: Indices, start: int, size: int, others: Matrix, out: Matrix
) -> None:
    """To out[k, a], add the product of others[k] with `size` rows of a column from `start` on."""
    last = columns.size - 1
    for a in range(0, columns.size, 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        xa, xb = x[columns[a]][start:], x[columns[b]][start:]
        xc, xd = x[columns[c]][start:], x[columns[d]][start:]
        for k in range(0, len(others), 2):
            following = min(k + 1, len(others) - 1)
            first, second = others[k], others[following]
            a0 = b0 = c0 = d0 = a1 = b1 = c1 = d1 = 0.0
            for i in range(size):
                a0 += first[i] * xa[i]
                b0 += first[i] * xb[i]
                c0 += first[i] * xc[i]
                d0 += first[i] * xd[i]
                a1 += second[i] * xa[i]
                b1 += second[i] * xb[i]
                c1 += second[i] * xc[i]
                d1 += second[i] * xd[i]
            _add_four(out[k], a, last, a0, b0, c0, d0)
            if following > k:
                _add_four(out[following], a, last, a1, b1, c1, d1)


@helper
def _add_four(out: Vector, first: int, last: int, a: float, b: float, c: float, d: float) -> None:
    out[first] += a
    if first + 1 <= last:
        out[first + 1] += b
    if first + 2 <= last:
        out[first + 2] += c
    if first + 3 <= last:
        out[first + 3] += d


@helper
def combine_rows(x: Matrix, columns: Indices, beta: Vector, rows: Indices, out: Vector) -> None:
    """The linear predictor of some rows."""
    fill(out, 0.0)
    last = columns.size - 1
    for a in range(0, columns.size, 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        xa, xb, xc, xd = x[columns[a]], x[columns[b]], x[columns[c]], x[columns[d]]
        on_a, on_b = beta[a], beta[b] if b > a else 0.0
        on_c, on_d = beta[c] if c > b else 0.0, beta[d] if d > c else 0.0
        for i in range(rows.size):
            r = np.uintp(rows[i])
            out[i] = out[i] + on_a * xa[r] + on_b * xb[r] + on_c * xc[r] + on_d * xd[r]


@helper
def list_if_sparse(column: Vector, columns: int, rows: Indices) -> int:
    """List the rows that are not zero, and count them. Gives -1 if that would save nothing."""
    if columns < _MANY_COLUMNS:
        return -1
    count = 0
    for i in range(column.size):
        count += column[i] != 0.0
    if count > _SPARSE * column.size:
        return -1
    listed = i = 0
    while listed < count:
        rows[listed] = i
        listed += column[i] != 0.0
        i += 1
    return count


@helper
def add_weighted_products(x: Matrix, weights: Vector, out: Matrix) -> None:
    """out += x diag(weights) x', over as many rows as have weights."""
    size, rows = len(x), weights.size
    dense, listed, count = np.empty(size, np.int64), np.empty(rows, np.int64), 0
    for a in range(size):
        found = list_if_sparse(x[a][:rows], size, listed)
        if found < 0:
            dense[count] = a
            count += 1
            continue
        values = np.empty(found)
        for i in range(found):
            values[i] = weights[listed[i]] * x[a, listed[i]]
        passed = 0
        for b in range(size):
            if passed < count and dense[passed] == b:
                passed += 1
            elif b < a:  # an earlier sparse column, which has met this one
                continue
            column, total = x[b], 0.0
            for i in range(found):
                total += values[i] * column[np.uintp(listed[i])]
            out[a, b] = out[b, a] = out[a, b] + total
    weighted, block = np.empty((4, ROWS_AT_ONCE)), np.empty((count, count))
    clear(block)
    for start in range(0, rows, ROWS_AT_ONCE):
        some = weights[start : start + ROWS_AT_ONCE]
        for a in range(0, count, 4):  # the lower triangle, in strips
            strip = block[a : a + 4]
            for b in range(len(strip)):
                column, own = x[dense[a + b]][start:], weighted[b]
                for i in range(some.size):
                    own[i] = some[i] * column[i]
            columns = dense[: a + len(strip)]
            add_products(x, columns, start, some.size, weighted[: len(strip)], strip)
    for a in range(count):
        for b in range(a + 1):
            first, second = dense[a], dense[b]
            out[first, second] = out[second, first] = out[first, second] + block[a, b]


@helper
def clear(out: Matrix) -> None:
    for a in range(len(out)):
        fill(out[a], 0.0)
