"""Least squares, plain or with a ridge."""

import numpy as np

from gapfit.arrays import Cube, Matrix, Vector
from gapfit.numerics.compiler import kernel
from gapfit.numerics.linalg import (
    add_scaled,
    cholesky,
    copy,
    cross_products,
    dot,
    solve_lower,
    solve_upper,
)


@kernel
def fit_linear(x: Cube, y: Matrix, weights: Vector, ridge: float) -> tuple[Matrix, Cube, Matrix]:
    """Each table's coefficients, Cholesky factor and residuals. The ridge spares column 0."""
    tables, size, rows = x.shape
    beta, roots, residuals = (
        np.empty((tables, size)),
        np.empty((tables, size, size)),
        np.empty((tables, rows)),
    )
    weighted = np.empty(rows)
    for t in range(tables):
        for i in range(rows):
            weighted[i] = weights[i] * y[t, i]
        cross_products(x[t], weights, roots[t])
        for a in range(size):
            roots[t, a, a] += ridge if a else 0.0
            beta[t, a] = dot(x[t, a], weighted)
        cholesky(roots[t])
        solve_lower(roots[t], beta[t])
        solve_upper(roots[t], beta[t])
        copy(y[t], residuals[t])
        for a in range(size):
            add_scaled(x[t, a], -beta[t, a], residuals[t])
    return beta, roots, residuals
