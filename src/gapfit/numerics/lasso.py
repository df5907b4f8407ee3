"""Logistic regression with an L1 penalty, by Newton steps with coordinate descent inside."""

import numpy as np

from gapfit.arrays import Matrix, Vector
from gapfit.numerics.compiler import helper, kernel
from gapfit.numerics.linalg import add_scaled, copy, dot
from gapfit.numerics.logistic import derivatives
from gapfit.numerics.newton import MOST_STEPS

_MOST_SWEEPS = 2000


@helper
def descend(
    hessian: Matrix, gradient: Vector, strength: float, tolerance: float, beta: Vector
) -> None:
    """Minimise the quadratic and the penalty, one coefficient at a time. The first is free."""
    for _ in range(_MOST_SWEEPS):
        moved = 0.0
        for a in range(beta.size):
            if hessian[a, a] > 0.0:
                pull = gradient[a] + hessian[a, a] * beta[a]
                excess = abs(pull) - (strength if a else 0.0)
                new = (excess if pull > 0.0 else -excess) / hessian[a, a] if excess > 0.0 else 0.0
                moved += hessian[a, a] * (new - beta[a]) * (new - beta[a])
                add_scaled(hessian[a], beta[a] - new, gradient)
                beta[a] = new
        if moved < 1e-3 * tolerance:
            break


@kernel
def fit_lasso(
    x: Matrix,
    offset: Vector,
    events: Matrix,
    trials: Vector,
    strength: float,
    tolerance: float,
    beta: Vector,
) -> None:
    """Overwrite beta with the minimum of the loss plus strength times the slopes' sizes."""
    size, rows = x.shape
    gradient, previous, hessian = np.empty(size), np.empty(size), np.empty((size, size))
    chance = np.empty((1, rows))
    best = np.inf
    for _ in range(MOST_STEPS):
        loss = derivatives(x, events, trials, offset, beta, chance, gradient, hessian)
        for a in range(1, size):
            loss += strength * abs(beta[a])
        if loss > best + 1e-11 * (1.0 + abs(best)):  # the step overshot
            for a in range(size):
                beta[a] = 0.5 * (beta[a] + previous[a])
            continue
        best = loss
        copy(beta, previous)
        descend(hessian, gradient, strength, tolerance, beta)
        length = 0.0
        for a in range(size):
            length += (beta[a] - previous[a]) * (dot(hessian[a], beta) - dot(hessian[a], previous))
        if length < tolerance:
            break
