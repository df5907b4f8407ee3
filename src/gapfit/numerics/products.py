"""Products with some of a table's columns, taken four at a time, since loads are the limit."""

import numpy as np

from gapfit.arrays import Indices, Matrix, Vector
from gapfit.numerics.compiler import helper, reduction
from gapfit.numerics.linalg import fill

FIRST_ROW = np.int64(0)  # a plain 0 would have each helper compiled again, for that constant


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
