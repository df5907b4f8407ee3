"""The proportional-odds model: P(level <= k) = expit(threshold[k] - slopes . x)."""

import math

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.numerics.compiler import helper, kernel
from gapfit.numerics.linalg import add_scaled, copy, dot, fill
from gapfit.numerics.newton import MOST_STEPS, newton_step
from gapfit.numerics.products import weighted_products


@helper
def _derivatives(
    x: Matrix, level: Indices, beta: Vector, gradient: Vector, hessian: Matrix
) -> float:
    """Coefficients are the slopes, then the thresholds. Returns the negative log-likelihood."""
    size, rows = x.shape
    top = beta.size - size
    effect, residual, weight = np.empty(rows), np.empty(rows), np.empty(rows)
    fill(effect, 0.0)
    for a in range(size):
        add_scaled(x[a], beta[a], effect)
    for a in range(beta.size):
        gradient[a] = 0.0
        fill(hessian[a], 0.0)
    loss = 0.0
    for i in range(rows):
        upper, lower = size + level[i], size + level[i] - 1
        above = 1.0 / (1.0 + math.exp(effect[i] - beta[upper])) if level[i] < top else 1.0
        below = 1.0 / (1.0 + math.exp(effect[i] - beta[lower])) if level[i] > 0 else 0.0
        chance = above - below
        if not chance > 0.0:
            chance, loss = 1.0, np.inf  # thresholds out of order: the step will be halved
        loss -= math.log(chance)
        density_above, density_below = above * (1.0 - above), below * (1.0 - below)
        residual[i] = above + below - 1.0
        weight[i] = density_above + density_below
        joint = density_above * density_below / (chance * chance)
        if level[i] < top:
            gradient[upper] += density_above / chance
            hessian[upper, upper] += density_above + joint
            for a in range(size):
                hessian[upper, a] -= density_above * x[a, i]
        if level[i] > 0:
            gradient[lower] -= density_below / chance
            hessian[lower, lower] += density_below + joint
            for a in range(size):
                hessian[lower, a] -= density_below * x[a, i]
            if level[i] < top:
                hessian[upper, lower] -= joint
    block = np.empty((size, size))
    weighted_products(x, weight, block)
    for a in range(size):
        gradient[a] = dot(x[a], residual)
        copy(block[a], hessian[a])
    return loss


@kernel
def fit_ordinal(x: Cube, level: Indices, penalty: Matrix, tolerance: float, beta: Matrix) -> Cube:
    """Fit each table of x from beta, overwriting it. Returns factors of the information."""
    tables, size = beta.shape
    factors = np.empty((tables, size, size))
    gradient, step = np.empty(size), np.empty(size)
    for t in range(tables):
        best = np.inf
        fill(step, 0.0)
        for _ in range(MOST_STEPS):
            loss = _derivatives(x[t], level, beta[t], gradient, factors[t])
            best, length = newton_step(loss, best, gradient, factors[t], penalty, beta[t], step)
            if length < tolerance:
                break
    return factors
