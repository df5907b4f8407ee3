"""The proportional-odds model: P(level <= k) = expit(threshold[k] - slopes . x)."""

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.numerics.compiler import helper, kernel
from gapfit.numerics.elementary import expit, log
from gapfit.numerics.linalg import copy, fill
from gapfit.numerics.newton import MOST_STEPS, newton_step
from gapfit.numerics.products import FIRST_ROW, add_products, add_weighted_products, combine, every


@helper
def _derivatives(
    x: Matrix, level: Indices, beta: Vector, gradient: Vector, hessian: Matrix
) -> float:
    """Coefficients are the slopes, then the thresholds. Returns the negative log-likelihood."""
    size, rows = x.shape
    top, columns = beta.size - size, every(size)
    effect, above, below = np.empty((1, rows)), np.empty(rows), np.empty(rows)
    combine(x, columns, FIRST_ROW, rows, beta.reshape(1, beta.size), effect)
    for i in range(rows):
        above[i] = beta[size + level[i]] - effect[0, i] if level[i] < top else np.inf
        below[i] = beta[size + level[i] - 1] - effect[0, i] if level[i] > 0 else -np.inf
    logs, weight = np.empty(rows), np.empty(rows)
    for i in range(rows):
        above[i], below[i] = expit(above[i]), expit(below[i])
        logs[i] = log(above[i] - below[i])
    for a in range(beta.size):
        gradient[a] = 0.0
        fill(hessian[a], 0.0)
    # Each threshold's share of the rows' weights, and then the residuals.
    by_row, sums = np.empty((top + 1, rows)), np.empty((top + 1, size))
    for k in range(top + 1):
        fill(by_row[k], 0.0)
        fill(sums[k], 0.0)
    loss = 0.0
    for i in range(rows):
        upper, lower = size + level[i], size + level[i] - 1
        chance = above[i] - below[i]
        if not chance > 0.0:
            chance, loss = 1.0, np.inf  # thresholds out of order: the step will be halved
        else:
            loss -= logs[i]
        density_above, density_below = above[i] * (1.0 - above[i]), below[i] * (1.0 - below[i])
        by_row[top, i] = above[i] + below[i] - 1.0
        weight[i] = density_above + density_below
        rate_above, rate_below = density_above / chance, density_below / chance
        joint = rate_above * rate_below
        if level[i] < top:
            gradient[upper] += rate_above
            hessian[upper, upper] += density_above + joint
            by_row[level[i], i] = -density_above
        if level[i] > 0:
            gradient[lower] -= rate_below
            hessian[lower, lower] += density_below + joint
            by_row[level[i] - 1, i] = -density_below
            if level[i] < top:
                hessian[upper, lower] -= joint
    add_weighted_products(x, weight, hessian)
    add_products(x, columns, FIRST_ROW, rows, by_row, sums)
    copy(sums[top], gradient)
    for k in range(top):
        copy(sums[k], hessian[size + k])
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
