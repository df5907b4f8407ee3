"""Logistic regression for two or more classes, by penalised maximum likelihood.

Responses are counts: `events[k]` of class k + 1 among `trials`, with class 0 as the reference.
Counts may be fractional, which gives weights. Coefficients run class by class.
"""

import math

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.numerics.compiler import helper, kernel
from gapfit.numerics.elementary import LARGEST_EXPONENT, exp, expit, log
from gapfit.numerics.linalg import add_scaled, copy, dot, fill
from gapfit.numerics.newton import MOST_STEPS, newton_step
from gapfit.numerics.products import add_weighted_products, clear

# Each Newton step under separation moves the nearest row's logit by about 1, for ever.
_STILL_DRIFTING = 0.5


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
            work[i] = work[i] if work[i] < LARGEST_EXPONENT else LARGEST_EXPONENT
            chance[k, i] = exp(work[i])
            total[i] += chance[k, i]
        loss -= dot(work, events[k])
    for i in range(rows):
        work[i] = log(total[i])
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
            clear(block)
            add_weighted_products(x, work, block)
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


@helper
def still_drifting(x: Matrix, beta: Vector, factor: Matrix, loss: float, step: Vector) -> bool:
    """Whether a fit from zero ended in separation.

    The last step becomes each coefficient's drift: how far that step moved any row's logit.
    """
    total = 0.0
    for a in range(beta.size):
        column, reach = x[a % x.shape[0]], 0.0
        for i in range(column.size):
            reach = abs(column[i]) if abs(column[i]) > reach else reach
        # A coefficient that moved before it lost its pivot lost it to vanishing weights.
        lost = loss == np.inf or (factor[a, a] == 0.0 and beta[a] != 0.0)
        step[a] = np.inf if lost else abs(step[a]) * reach
        total += step[a]
    return not total < _STILL_DRIFTING


@kernel
def fit_logistic(
    x: Cube,
    offsets: Matrix,
    events: Matrix,
    trials: Vector,
    ridge: float,
    tolerance: float,
    beta: Matrix,
) -> tuple[Cube, Matrix, Indices]:
    """Fit one model to each table of x, starting from beta and overwriting it.

    The first column is the intercept, which the ridge spares. Returns the Cholesky factors of the
    information, the drifts, and the tables in which the outcome is separated.
    """
    tables, size, rows = x.shape
    count = beta.shape[1]
    factors, drift = np.empty((tables, count, count)), np.empty((tables, count))
    chance = np.empty((events.shape[0], rows))
    penalty, separated, found = np.empty((count, count)), np.empty(tables, np.int64), 0
    for a in range(count):
        fill(penalty[a], 0.0)
        penalty[a, a] = ridge if a % size else 0.0
    for t in range(tables):
        table, step, factor = x[t], drift[t], factors[t]
        loss = maximise(
            table, events, trials, offsets[t], penalty, tolerance, beta[t], step, chance, factor
        )
        if ridge == 0.0 and still_drifting(table, beta[t], factor, loss, step):
            separated[found] = t
            found += 1
    return factors, drift, separated[:found]


@helper
def standardize_column(column: Vector, ones: Vector) -> tuple[float, float]:
    """Centre and scale in place. Returns the mean and the factor, which is 0 for a constant."""
    first = column[0]
    add_scaled(ones, -first, column)  # leaves a constant at exactly zero
    shift = dot(column, ones) / column.size
    add_scaled(ones, -shift, column)
    squares = dot(column, column)
    factor = math.sqrt(column.size / squares) if squares > 0.0 else 0.0
    for i in range(column.size):
        column[i] *= factor
    return first + shift, factor


def standardize(design: Cube) -> tuple[Cube, Matrix, Matrix]:
    """Turn (terms, tables, rows) into (tables, intercept and terms, rows) of unit variance.

    Also returns each table's means, and the factors that scaled its terms.
    """
    terms, tables, rows = design.shape
    # NumPy's large arrays take fewer page faults than a kernel's.
    return _standardize(design, np.empty((tables, terms + 1, rows)))


@kernel
def _standardize(design: Cube, x: Cube) -> tuple[Cube, Matrix, Matrix]:
    terms, tables, _ = design.shape
    means, factors = np.empty((tables, terms)), np.empty((tables, terms))
    for t in range(tables):
        fill(x[t, 0], 1.0)
        for a in range(terms):
            copy(design[a, t], x[t, a + 1])
            means[t, a], factors[t, a] = standardize_column(x[t, a + 1], x[t, 0])
    return x, means, factors


@kernel
def mean_in_original_units(beta: Matrix, means: Matrix, factors: Matrix) -> tuple[Vector, bool]:
    """The tables' mean coefficients, and whether any term went without one."""
    total, unused = np.empty(beta.shape[1]), False
    fill(total, 0.0)
    for t in range(beta.shape[0]):
        total[0] += beta[t, 0]
        for a in range(1, beta.shape[1]):
            slope = beta[t, a] * factors[t, a - 1]
            total[a] += slope
            total[0] -= slope * means[t, a - 1]
            unused |= slope == 0.0
    for a in range(total.size):
        total[a] /= beta.shape[0]
    return total, unused


@helper
def _sum_of_terms(design: Matrix, coefficients: Vector) -> Vector:
    """Each row's arithmetic is its own, so its sum is the same to the bit in any batch."""
    sums = np.empty(design.shape[1])
    fill(sums, coefficients[0])
    for a in range(design.shape[0]):
        add_scaled(design[a], coefficients[a + 1], sums)
    return sums


@kernel
def sum_of_terms(design: Matrix, coefficients: Vector) -> Vector:
    return _sum_of_terms(design, coefficients)


@kernel
def logistic_risks(design: Matrix, coefficients: Vector) -> Vector:
    risks = _sum_of_terms(design, coefficients)
    for i in range(risks.size):
        risks[i] = expit(risks[i])
    return risks
