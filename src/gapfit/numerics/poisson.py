"""Poisson regression with a log link, by penalised maximum likelihood."""

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.numerics.compiler import kernel
from gapfit.numerics.elementary import exp
from gapfit.numerics.linalg import add_scaled, copy, cross_products, dot, fill
from gapfit.numerics.logistic import still_drifting
from gapfit.numerics.newton import MOST_STEPS, newton_step


@kernel
def fit_poisson(
    x: Cube,
    offsets: Matrix,
    counts: Vector,
    weights: Vector,
    ridge: float,
    tolerance: float,
    beta: Matrix,
) -> tuple[Cube, Matrix, Indices]:
    """Fit each table from beta, overwriting it. The ridge spares the intercept, in column 0.

    Returns the Cholesky factors of the information, the drifts, and the tables whose likelihood
    has no maximum.
    """
    tables, size, rows = x.shape
    factors, drift = np.empty((tables, size, size)), np.empty((tables, size))
    linear, expected, residuals = np.empty(rows), np.empty(rows), np.empty(rows)
    gradient, penalty = np.empty(size), np.empty((size, size))
    endless, found = np.empty(tables, np.int64), 0
    for a in range(size):
        fill(penalty[a], 0.0)
        penalty[a, a] = ridge if a else 0.0
    for t in range(tables):
        best = length = np.inf
        for _ in range(MOST_STEPS):
            copy(offsets[t], linear)
            for a in range(size):
                add_scaled(x[t, a], beta[t, a], linear)
            loss = 0.0
            for i in range(rows):
                expected[i] = weights[i] * exp(linear[i])
                residuals[i] = weights[i] * counts[i] - expected[i]
                loss += expected[i] - weights[i] * counts[i] * linear[i]
            for a in range(size):
                gradient[a] = dot(x[t, a], residuals)
            cross_products(x[t], expected, factors[t])
            best, length = newton_step(loss, best, gradient, factors[t], penalty, beta[t], drift[t])
            if length < tolerance:
                break
        failure = 0.0 if length < tolerance else np.inf
        if ridge == 0.0 and still_drifting(x[t], beta[t], factors[t], failure, drift[t]):
            endless[found] = t
            found += 1
    return factors, drift, endless[:found]
