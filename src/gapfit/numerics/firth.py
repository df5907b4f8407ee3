"""Logistic regression with Jeffreys' prior (Firth 1993), which is finite under separation."""

import math

import numpy as np

from gapfit.arrays import Matrix, Vector
from gapfit.numerics.compiler import kernel
from gapfit.numerics.linalg import add_scaled, cholesky, copy, fill
from gapfit.numerics.logistic import derivatives
from gapfit.numerics.newton import newton_step

# The Hessian leaves out part of the prior's curvature, so convergence is only linear.
_MOST_STEPS = 1000
_TOLERANCE = 1e-14


@kernel
def fit_firth(x: Matrix, offset: Vector, events: Matrix, trials: Vector) -> Vector:
    """Each step gives every row its leverage in extra trials, half of them events."""
    size, rows = x.shape
    beta, step, gradient = np.empty(size), np.empty(size), np.empty(size)
    hessian, no_penalty = np.empty((size, size)), np.empty((size, size))
    more_trials = np.empty(rows)
    chance, more_events = np.empty((1, rows)), np.empty((1, rows))
    whitened = np.empty((size, rows))
    fill(beta, 0.0)
    for a in range(size):
        fill(no_penalty[a], 0.0)
    best, full_rank = np.inf, -1
    for _ in range(_MOST_STEPS):
        loss = derivatives(x, events, trials, offset, beta, chance, gradient, hessian)
        rank = cholesky(hessian)
        full_rank = rank if full_rank < 0 else full_rank
        if rank < full_rank:
            loss = np.inf
        copy(events[0], more_events[0])
        copy(trials, more_trials)
        for a in range(size):
            pivot = hessian[a, a]
            fill(whitened[a], 0.0)
            if pivot > 0.0:
                loss -= math.log(pivot)
                add_scaled(x[a], 1.0 / pivot, whitened[a])
                for b in range(a):
                    add_scaled(whitened[b], -hessian[a, b] / pivot, whitened[a])
            for i in range(rows):
                variance = trials[i] * chance[0, i] * (1.0 - chance[0, i])
                leverage = variance * whitened[a, i] * whitened[a, i]
                more_trials[i] += leverage
                more_events[0, i] += 0.5 * leverage
        derivatives(x, more_events, more_trials, offset, beta, chance, gradient, hessian)
        best, length = newton_step(loss, best, gradient, hessian, no_penalty, beta, step)
        if length < _TOLERANCE:
            break
    return beta
