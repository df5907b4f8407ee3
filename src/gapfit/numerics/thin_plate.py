"""The thin-plate regression spline of Wood (2003) in one dimension, in linear time.

Its basis is the leading eigenvectors of the kernel |x_i - x_j|^3. On sorted points four running
sums apply that kernel, so Lanczos iteration finds them without the matrix being formed.
"""

import math

import numpy as np

from gapfit.arrays import Matrix, Vector
from gapfit.numerics.compiler import helper
from gapfit.numerics.linalg import add_scaled, dot, fill

_LANCZOS_STEPS = 18  # eigenvalues fall as the fourth power of their rank, so ten settle quickly
_NEGLIGIBLE = 1e-11


@helper
def _apply_kernel(x: Vector, v: Vector, out: Vector) -> None:
    fill(out, 0.0)
    for direction in (1, -1):
        # Sums of v times each power of the distance, over the points passed so far.
        s0 = s1 = s2 = s3 = 0.0
        i = 0 if direction > 0 else x.size - 1
        for _ in range(x.size - 1):
            s0 += v[i]
            gap = abs(x[i + direction] - x[i])
            i += direction
            s3 += gap * (3.0 * s2 + gap * (3.0 * s1 + gap * s0))
            s2 += gap * (2.0 * s1 + gap * s0)
            s1 += gap * s0
            out[i] += s3


@helper
def _diagonalise(a: Matrix, vectors: Matrix) -> None:
    """Jacobi rotations. Eigenvalues end up on the diagonal, and eigenvectors in rows."""
    size = a.shape[0]
    for p in range(size):
        fill(vectors[p], 0.0)
        vectors[p, p] = 1.0
    for _ in range(30):
        settled = True
        for p in range(size):
            for q in range(p):
                if a[p, q] * a[p, q] <= 1e-18 * abs(a[p, p] * a[q, q]):
                    continue
                settled = False
                half = 0.5 * (a[q, q] - a[p, p]) / a[p, q]
                tangent = math.copysign(1.0, half) / (abs(half) + math.sqrt(1.0 + half * half))
                c = 1.0 / math.sqrt(1.0 + tangent * tangent)
                s = tangent * c
                for k in range(size):
                    a[p, k], a[q, k] = c * a[p, k] - s * a[q, k], s * a[p, k] + c * a[q, k]
                    first, second = vectors[p, k], vectors[q, k]
                    vectors[p, k], vectors[q, k] = c * first - s * second, s * first + c * second
                for k in range(size):
                    a[k, p], a[k, q] = c * a[k, p] - s * a[k, q], s * a[k, p] + c * a[k, q]
        if settled:
            break


@helper
def leading_eigenvectors(x: Vector, wanted: int) -> tuple[Vector, Matrix]:
    """The kernel's largest eigenvalues and their vectors; fewer if the points allow no more."""
    rows = x.size
    krylov = np.empty((_LANCZOS_STEPS + 1, rows))
    projected = np.empty((_LANCZOS_STEPS, _LANCZOS_STEPS))
    for i in range(rows):
        krylov[0, i] = ((i + 1) * (i + 1) * 7919) % 10007 - 4000.0  # any rough vector will do
    steps = 0
    while steps < _LANCZOS_STEPS and steps < rows:
        current, following = krylov[steps], krylov[steps + 1]
        length = math.sqrt(dot(current, current))
        if steps > 1 and length <= 1e-3 * _NEGLIGIBLE * abs(projected[1, 0]):
            break
        for i in range(rows):
            current[i] /= length
        _apply_kernel(x, current, following)
        for k in range(steps + 1):
            projected[steps, k] = projected[k, steps] = 0.0
        # Remove the two large components first; a full pass then clears what rounding left.
        for j in range(-2 if steps else 0, steps + 1):
            k = steps + 1 + j if j < 0 else j
            overlap = dot(krylov[k], following)
            add_scaled(krylov[k], -overlap, following)
            projected[steps, k] = projected[k, steps] = projected[steps, k] + overlap
        steps += 1

    small, rotation = np.empty((steps, steps)), np.empty((steps, steps))
    for j in range(steps):
        for k in range(steps):
            small[j, k] = projected[j, k]
    _diagonalise(small, rotation)
    values, vectors = np.empty(wanted), np.empty((wanted, rows))
    for found in range(wanted):
        top = 0
        for k in range(steps):
            top = k if abs(small[k, k]) > abs(small[top, top]) else top
        values[found], small[top, top] = small[top, top], 0.0
        if abs(values[found]) <= _NEGLIGIBLE * abs(values[0]):
            return values[:found], vectors[:found]
        fill(vectors[found], 0.0)
        for k in range(steps):
            add_scaled(krylov[k], rotation[top, k], vectors[found])
    return values, vectors


@helper
def spline_basis(x: Vector, values: Vector, vectors: Matrix) -> tuple[Matrix, Matrix]:
    """Columns 1, x and the curved ones, with the penalty on their coefficients.

    A curved column mixes one eigenvector with the first two, so that its kernel weights are
    orthogonal to 1 and x. That makes the spline straight beyond the data.
    """
    size, rows = vectors.shape
    basis, penalty, mix = np.empty((size, rows)), np.empty((size, size)), np.empty((size, 2))
    for i in range(rows):
        basis[0, i], basis[1, i] = 1.0, x[i]
    sum0, sum1 = dot(vectors[0], basis[0]), dot(vectors[1], basis[0])
    moment0, moment1 = dot(vectors[0], x), dot(vectors[1], x)
    determinant = sum0 * moment1 - sum1 * moment0
    for a in range(size):
        fill(penalty[a], 0.0)
    for a in range(2, size):
        total, moment = dot(vectors[a], basis[0]), dot(vectors[a], x)
        mix[a, 0] = (sum1 * moment - moment1 * total) / determinant
        mix[a, 1] = (moment0 * total - sum0 * moment) / determinant
        fill(basis[a], 0.0)
        add_scaled(vectors[a], values[a], basis[a])
        for k in range(2):
            add_scaled(vectors[k], values[k] * mix[a, k], basis[a])
        for b in range(2, a + 1):
            shared = values[0] * mix[a, 0] * mix[b, 0] + values[1] * mix[a, 1] * mix[b, 1]
            penalty[a, b] = penalty[b, a] = shared + (values[a] if a == b else 0.0)
    return basis, penalty
