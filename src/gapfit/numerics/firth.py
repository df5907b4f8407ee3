"""Logistic regression with Jeffreys' prior (Firth 1993), which is finite under separation."""

import math

import numpy as np

from gapfit.arrays import Matrix, Vector
from gapfit.numerics.compiler import helper, kernel
from gapfit.numerics.linalg import add_scaled, cholesky, fill, solve_upper
from gapfit.numerics.logistic import derivatives
from gapfit.numerics.newton import newton_step
from gapfit.numerics.products import FIRST_ROW, combine, combine_rows, every, list_if_sparse

# The Hessian leaves out part of the prior's curvature, so convergence is only linear.
_MOST_STEPS = 1000
_TOLERANCE = 1e-14


@helper
def _variances_of_logits(x: Matrix, factor: Matrix, out: Vector) -> None:
    """Each row's x' inverse(LL') x."""
    size, rows = x.shape
    covariance, root = np.empty((size, size)), np.empty(size)
    for a in range(size):
        fill(covariance[a], 0.0)
        fill(root, 0.0)
        root[a] = 1.0
        solve_upper(factor, root[: a + 1])
        for b in range(a + 1):
            add_scaled(root[: b + 1], 2.0 * root[b], covariance[b])
    columns, listed, sums = every(size), np.empty(rows, np.int64), np.empty((1, rows))
    fill(out, 0.0)
    for a in range(size):
        covariance[a, a] *= 0.5  # the rest of the lower triangle counts twice
        found = list_if_sparse(x[a], size, listed)
        if found < 0:
            combine(x, columns[: a + 1], FIRST_ROW, rows, covariance[a : a + 1], sums)
            for i in range(rows):
                out[i] += x[a, i] * sums[0, i]
        else:
            combine_rows(x, columns[: a + 1], covariance[a], listed[:found], sums[0][:found])
            for i in range(found):
                out[listed[i]] += x[a, listed[i]] * sums[0, i]


@kernel
def fit_firth(x: Matrix, offset: Vector, events: Matrix, trials: Vector) -> Vector:
    """Each step gives every row its leverage in extra trials, half of them events."""
    size, rows = x.shape
    beta, step, gradient = np.empty(size), np.empty(size), np.empty(size)
    hessian, no_penalty = np.empty((size, size)), np.empty((size, size))
    more_trials = np.empty(rows)
    chance, more_events = np.empty((1, rows)), np.empty((1, rows))
    spreads = np.empty(rows)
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
        for a in range(size):
            loss -= math.log(hessian[a, a]) if hessian[a, a] > 0.0 else 0.0
        _variances_of_logits(x, hessian, spreads)
        for i in range(rows):
            leverage = trials[i] * chance[0, i] * (1.0 - chance[0, i]) * spreads[i]
            more_trials[i] = trials[i] + leverage
            more_events[0, i] = events[0, i] + 0.5 * leverage
        derivatives(x, more_events, more_trials, offset, beta, chance, gradient, hessian)
        best, length = newton_step(loss, best, gradient, hessian, no_penalty, beta, step)
        if length < _TOLERANCE:
            break
    return beta
