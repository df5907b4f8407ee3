"""Least squares for a risk whose complementary log-log is linear in some terms.

What is observed may lie outside 0 and 1, as pseudo-values do. The fitted risks never do.
"""

import numpy as np

from gapfit.arrays import Matrix, Vector
from gapfit.numerics.compiler import kernel
from gapfit.numerics.elementary import exp
from gapfit.numerics.linalg import add_scaled, copy, cross_products, dot, fill
from gapfit.numerics.logistic import still_drifting
from gapfit.numerics.newton import MOST_STEPS, newton_step

_TOLERANCE = 1e-12  # less than Newton's method needs, since these steps do not square the error


@kernel
def fit_cloglog(
    x: Matrix, offsets: Vector, observed: Vector, weights: Vector, ridge: float, beta: Vector
) -> bool:
    """Gauss-Newton steps from beta, which is overwritten. Returns whether there is no minimum.

    The first term is the intercept, which the ridge spares.
    """
    size, rows = x.shape
    gradient, step = np.empty(size), np.empty(size)
    hessian, penalty = np.empty((size, size)), np.empty((size, size))
    linear, errors, pulls, squares = np.empty(rows), np.empty(rows), np.empty(rows), np.empty(rows)
    fill(step, 0.0)
    for a in range(size):
        fill(penalty[a], 0.0)
        penalty[a, a] = ridge if a else 0.0
    best = length = np.inf
    for _ in range(MOST_STEPS):
        copy(offsets, linear)
        for a in range(size):
            add_scaled(x[a], beta[a], linear)
        for i in range(rows):
            hazard = exp(linear[i])
            spared = exp(-hazard) if hazard < 50.0 else 0.0
            error, rise = observed[i] - 1.0 + spared, hazard * spared
            errors[i] = error * error
            pulls[i] = weights[i] * rise * error
            squares[i] = weights[i] * rise * rise
        for a in range(size):
            gradient[a] = dot(x[a], pulls)
        cross_products(x, squares, hessian)
        loss = 0.5 * dot(errors, weights)
        best, length = newton_step(loss, best, gradient, hessian, penalty, beta, step)
        if length < _TOLERANCE:
            break
    return still_drifting(x, beta, hessian, 0.0 if length < _TOLERANCE else np.inf, step)
