"""Logistic regression for two or more classes, by penalised maximum likelihood.

Responses are counts: `events[k]` of class k + 1 among `trials`, with class 0 as the reference.
Counts may be fractional, which gives weights. Coefficients run class by class.
"""

import math

import numpy as np

from gapfit.arrays import Cube, Matrix, Vector
from gapfit.numerics.compiler import helper, kernel
from gapfit.numerics.linalg import add_scaled, copy, cross_products, dot, fill
from gapfit.numerics.newton import MOST_STEPS, newton_step

_LARGEST_LOGIT = 600.0


@helper
def derivatives(
    x: Matrix,
    events: Matrix,
    trials: Vector,
    offset: Vector,
    beta: Vector,
    chance: Matrix,
    gradient: Vector,
    hessian: Matrix,
) -> float:
    """Write the class probabilities and the derivatives. Returns the negative log-likelihood."""
    size, rows = x.shape
    classes = events.shape[0]
    total, work = np.empty(rows), np.empty(rows)
    block = np.empty((size, size))
    fill(total, 1.0)
    loss = 0.0
    for k in range(classes):
        copy(offset, work)
        for a in range(size):
            add_scaled(x[a], beta[k * size + a], work)
        for i in range(rows):
            work[i] = work[i] if work[i] < _LARGEST_LOGIT else _LARGEST_LOGIT
            chance[k, i] = math.exp(work[i])
            total[i] += chance[k, i]
        loss -= dot(work, events[k])
    for i in range(rows):
        work[i] = math.log(total[i])
    loss += dot(work, trials)
    for k in range(classes):
        for i in range(rows):
            chance[k, i] /= total[i]
            work[i] = events[k, i] - trials[i] * chance[k, i]
        for a in range(size):
            gradient[k * size + a] = dot(x[a], work)
        for other in range(k + 1):
            same = 1.0 if other == k else 0.0
            for i in range(rows):
                work[i] = trials[i] * chance[k, i] * (same - chance[other, i])
            cross_products(x, work, block)
            for a in range(size):
                copy(block[a], hessian[k * size + a][other * size :])
                copy(block[a], hessian[other * size + a][k * size :])
    return loss


@helper
def maximise(
    x: Matrix,
    events: Matrix,
    trials: Vector,
    offset: Vector,
    penalty: Matrix,
    tolerance: float,
    beta: Vector,
    step: Vector,
    chance: Matrix,
    factor: Matrix,
) -> float:
    """Improve beta until it converges. Returns the penalised loss, or infinity on failure."""
    gradient = np.empty(beta.size)
    best = np.inf
    for _ in range(MOST_STEPS):
        loss = derivatives(x, events, trials, offset, beta, chance, gradient, factor)
        best, length = newton_step(loss, best, gradient, factor, penalty, beta, step)
        if length < tolerance:
            return best - 0.5 * length
    return np.inf


@kernel
def fit_logistic(
    x: Cube,
    events: Matrix,
    trials: Vector,
    offset: Vector,
    penalty: Matrix,
    tolerance: float,
    beta: Matrix,
) -> tuple[Cube, Matrix]:
    """Fit one model to each table of x, starting from beta and overwriting it.

    Returns the Cholesky factors of the information, and the drift of each coefficient: how far
    its last step moved any row's logit. Under separation the drift never dies down.
    """
    tables, size, rows = x.shape
    factors = np.empty((tables, beta.shape[1], beta.shape[1]))
    drift = np.empty((tables, beta.shape[1]))
    chance = np.empty((events.shape[0], rows))
    for t in range(tables):
        loss = maximise(
            x[t], events, trials, offset, penalty, tolerance, beta[t], drift[t], chance, factors[t]
        )
        for a in range(beta.shape[1]):
            column, reach = x[t, a % size], 0.0
            for i in range(rows):
                reach = abs(column[i]) if abs(column[i]) > reach else reach
            drift[t, a] = abs(drift[t, a]) * reach if loss < np.inf else np.inf
    return factors, drift


@kernel
def standardize(design: Cube) -> tuple[Cube, Vector, Vector]:
    """Turn (terms, tables, rows) into (tables, intercept and terms, rows) of unit variance.

    Also returns each term's mean and the factor that scaled it, which is 0 for a constant.
    """
    terms, tables, rows = design.shape
    x = np.empty((tables, terms + 1, rows))
    means, factors = np.empty(terms), np.empty(terms)
    for t in range(tables):
        fill(x[t, 0], 1.0)
    for a in range(terms):
        first, shift, squares = design[a, 0, 0], 0.0, 0.0
        for t in range(tables):
            for i in range(rows):
                x[t, a + 1, i] = design[a, t, i] - first
            shift += dot(x[t, a + 1], x[t, 0]) / (tables * rows)
        for t in range(tables):
            add_scaled(x[t, 0], -shift, x[t, a + 1])
            squares += dot(x[t, a + 1], x[t, a + 1])
        factor = math.sqrt(tables * rows / squares) if squares > 0.0 else 0.0
        for t in range(tables):
            for i in range(rows):
                x[t, a + 1, i] *= factor
        means[a], factors[a] = first + shift, factor
    return x, means, factors


@kernel
def logistic_risks(design: Matrix, coefficients: Vector) -> Vector:
    """Each row's arithmetic is its own, so its risk is the same to the bit in any batch."""
    risks = np.empty(design.shape[1])
    fill(risks, coefficients[0])
    for a in range(design.shape[0]):
        add_scaled(design[a], coefficients[a + 1], risks)
    for i in range(risks.size):
        risks[i] = 1.0 / (1.0 + math.exp(-risks[i]))
    return risks
