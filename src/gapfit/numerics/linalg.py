"""The small dense linear algebra that the other kernels are built from."""

import math

import numpy as np

from gapfit.arrays import Indices, Matrix, Vector
from gapfit.numerics.compiler import helper, reduction

# A column counts as a combination of earlier ones when less than this share of it is its own.
ALIASED = 1e-11
ROWS_IN_CACHE = 1024


@reduction
def dot(a: Vector, b: Vector) -> float:
    total = 0.0
    for i in range(a.size):
        total += a[i] * b[i]
    return total


@helper
def fill(out: Vector, value: float) -> None:
    for i in range(out.size):
        out[i] = value


@helper
def copy(source: Vector, out: Vector) -> None:
    for i in range(source.size):
        out[i] = source[i]


@helper
def gather(source: Vector, rows: Indices, out: Vector) -> None:
    for i in range(rows.size):
        out[i] = source[np.uintp(rows[i])]


@helper
def add_scaled(source: Vector, factor: float, out: Vector) -> None:
    for i in range(source.size):
        out[i] += factor * source[i]


@reduction
def _four_products(
    a0: Vector, a1: Vector, b0: Vector, b1: Vector, weights: Vector
) -> tuple[float, float, float, float]:
    s00 = s01 = s10 = s11 = 0.0
    for i in range(weights.size):
        first, second = a0[i] * weights[i], a1[i] * weights[i]
        s00 += first * b0[i]
        s01 += first * b1[i]
        s10 += second * b0[i]
        s11 += second * b1[i]
    return s00, s01, s10, s11


@helper
def cross_products(x: Matrix, weights: Vector, out: Matrix) -> None:
    """out = x diag(weights) x', two columns by two, since loads are the limit."""
    size = x.shape[0]
    for a in range(size):
        fill(out[a], 0.0)
    for start in range(0, weights.size, ROWS_IN_CACHE):
        chunk = weights[start : start + ROWS_IN_CACHE]
        for a in range(0, size, 2):
            a1 = a + 1 if a + 1 < size else a
            for b in range(0, a + 1, 2):
                b1 = b + 1 if b + 1 < size else b
                s00, s01, s10, s11 = _four_products(
                    x[a][start:], x[a1][start:], x[b][start:], x[b1][start:], chunk
                )
                out[a, b] += s00
                if b < a:
                    out[a, b1] += s01
                if a1 > a:
                    out[a1, b] += s10
                    out[a1, b1] += s11
    for a in range(size):
        for b in range(a):
            out[b, a] = out[a, b]


@reduction
def cholesky(a: Matrix) -> int:
    """Overwrite the lower triangle with its factor, and return the rank.

    An aliased column gets a zero pivot, and the solvers then give it a zero coefficient.
    """
    rank = 0
    for j in range(a.shape[0]):
        own = a[j, j]
        for k in range(j):
            own -= a[j, k] * a[j, k]
        pivot = inverse = 0.0
        if own > ALIASED * a[j, j] and own > 0.0:
            pivot = math.sqrt(own)
            inverse = 1.0 / pivot
            rank += 1
        a[j, j] = pivot
        for i in range(j + 1, a.shape[0]):
            rest = a[i, j]
            for k in range(j):
                rest -= a[i, k] * a[j, k]
            a[i, j] = rest * inverse
    return rank


@helper
def solve_lower(factor: Matrix, b: Vector) -> None:
    """b = inverse(L) b, using the leading block of the factor that b is long enough for."""
    for j in range(b.size):
        rest = b[j]
        for k in range(j):
            rest -= factor[j, k] * b[k]
        b[j] = rest / factor[j, j] if factor[j, j] > 0.0 else 0.0


@helper
def solve_upper(factor: Matrix, b: Vector) -> None:
    """b = inverse(L') b. Applied to standard normals, it gives a draw with precision LL'."""
    for j in range(b.size - 1, -1, -1):
        value = b[j] / factor[j, j] if factor[j, j] > 0.0 else 0.0
        b[j] = value
        for k in range(j):
            b[k] -= factor[j, k] * value


@helper
def factor_observed_first(
    values: Vector, covariance: Matrix, order: Indices, factor: Matrix
) -> int:
    """Factor the covariance with a row's observed columns first, and return how many they are.

    The factor then holds the regression of the missing columns on the observed ones.
    """
    seen, last = 0, order.size
    for j in range(order.size):
        if values[j] == values[j]:
            order[seen] = j
            seen += 1
        else:
            last -= 1
            order[last] = j
    for a in range(order.size):
        for b in range(a + 1):
            factor[a, b] = covariance[order[a], order[b]]
    cholesky(factor)
    return seen
