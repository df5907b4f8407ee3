"""Ordinary least squares, with its covariance."""

import numpy as np

from gapfit.arrays import Cube, Matrix, Vector
from gapfit.numerics.compiler import kernel
from gapfit.numerics.linalg import cholesky, cross_products, dot, solve_lower, solve_upper
from gapfit.numerics.logistic import standardize
from gapfit.numerics.scaling import in_original_units


@kernel
def _normal_equations(x: Matrix, y: Vector) -> tuple[Vector, Matrix]:
    beta, root = np.empty(x.shape[0]), np.empty((x.shape[0], x.shape[0]))
    cross_products(x, x[0], root)
    cholesky(root)
    for a in range(beta.size):
        beta[a] = dot(x[a], y)
    solve_lower(root, beta)
    solve_upper(root, beta)
    return beta, root


def fit_linear(design: Cube, y: Vector) -> tuple[Vector, Matrix]:
    """The intercept and slopes for one table of terms, shaped (terms, 1, rows)."""
    (x,), means, factors = standardize(design)
    beta, root = _normal_equations(x, y)
    variance = np.square(y - beta @ x).sum() / (y.size - beta.size)
    (estimate,), (covariance,) = in_original_units(beta[None], root[None], means, factors)
    return estimate, variance * covariance
