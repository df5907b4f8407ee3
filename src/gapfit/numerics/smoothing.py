"""A penalised logistic spline whose smoothness minimises UBRE, which is AIC over n.

The search is over rho, the log of the penalty's weight. Like mgcv's, it starts at moderate
smoothness and goes downhill, so the two find the same minimum where there are several.
"""

import math

import numpy as np

from gapfit.arrays import Matrix, Vector
from gapfit.numerics.compiler import helper, kernel
from gapfit.numerics.elementary import expit
from gapfit.numerics.linalg import (
    add_scaled,
    cholesky,
    copy,
    cross_products,
    dot,
    fill,
    solve_lower,
    solve_upper,
)
from gapfit.numerics.logistic import maximise
from gapfit.numerics.thin_plate import leading_eigenvectors, spline_basis

_STARTING_SHRINKAGE = 0.6  # the share of the curved degrees of freedom removed at the start
_STRIDE = 1.5
_MOST_STRIDES = 16
_RHO_TOLERANCE = 0.01
_STRAIGHT = 0.02  # curved degrees of freedom below which the fit is the straight line
_FIT_TOLERANCE = 1e-4


@helper
def _shrinkage(factor: Matrix, penalty: Matrix, shrink: Matrix) -> tuple[float, float]:
    """shrink = penalty inverse(H). Returns its trace, the freedom removed, and its square's."""
    trace = square = 0.0
    for a in range(factor.shape[0]):
        copy(penalty[a], shrink[a])
        solve_lower(factor, shrink[a])
        solve_upper(factor, shrink[a])
        trace += shrink[a, a]
        for b in range(a + 1):
            square += shrink[a, b] * shrink[b, a] * (1.0 if a == b else 2.0)
    return trace, square


@helper
def _weigh(unit: Matrix, rho: float, penalty: Matrix) -> None:
    for a in range(unit.shape[0]):
        fill(penalty[a], 0.0)
        add_scaled(unit[a], math.exp(rho), penalty[a])


@helper
def _starting_rho(basis: Matrix, unit: Matrix, weights: Vector) -> float:
    size = basis.shape[0]
    information, factor = np.empty((size, size)), np.empty((size, size))
    penalty, shrink = np.empty((size, size)), np.empty((size, size))
    cross_products(basis, weights, information)
    rho = math.log(information[-1, -1] / unit[-1, -1])
    for _ in range(8):
        _weigh(unit, rho, penalty)
        for a in range(size):
            copy(information[a], factor[a])
            add_scaled(penalty[a], 1.0, factor[a])
        cholesky(factor)
        removed, _ = _shrinkage(factor, penalty, shrink)
        rho += 8.0 * (_STARTING_SHRINKAGE - removed / (size - 2))
    return rho


@helper
def _slope_of_aic(
    basis: Matrix,
    trials: Vector,
    chance: Vector,
    factor: Matrix,
    penalty: Matrix,
    beta: Vector,
    direction: Vector,
) -> tuple[float, float]:
    """Half the derivative of AIC in rho, and the curved freedom. `direction` is d beta / d rho."""
    size, rows = basis.shape
    pull, work = np.empty(size), np.empty(rows)
    shrink, change = np.empty((size, size)), np.empty((size, size))
    for a in range(size):
        pull[a] = dot(penalty[a], beta)
        direction[a] = -pull[a]
    solve_lower(factor, direction)
    slope = dot(direction, direction)  # of half the deviance
    solve_upper(factor, direction)
    removed, square = _shrinkage(factor, penalty, shrink)
    slope += square - removed
    # The weights move with the fit, and the degrees of freedom with them.
    fill(work, 0.0)
    for a in range(size):
        add_scaled(basis[a], direction[a], work)
    for i in range(rows):
        work[i] *= trials[i] * chance[i] * (1.0 - chance[i]) * (1.0 - 2.0 * chance[i])
    cross_products(basis, work, change)
    for a in range(size):
        solve_lower(factor, change[a])
        solve_upper(factor, change[a])
        for b in range(size):
            slope += change[a, b] * shrink[b, a]
    return slope, size - 2 - removed


@kernel
def smooth_logistic(x: Vector, events: Matrix, trials: Vector, line: Vector, size: int) -> Vector:
    """The fitted probabilities at rising x, from at most `size` columns, given the straight fit."""
    straight = np.empty(x.size)
    for i in range(x.size):
        straight[i] = expit(line[0] + line[1] * x[i])
    values, vectors = leading_eigenvectors(x, size)
    if values.size < 3:
        return straight
    basis, unit = spline_basis(x, values, vectors)
    size, rows = basis.shape
    beta, step, direction = np.empty(size), np.empty(size), np.empty(size)
    penalty, factor = np.empty((size, size)), np.empty((size, size))
    chance, no_offset = np.empty((1, rows)), np.empty(rows)
    fill(beta, 0.0)
    copy(line, beta)
    fill(no_offset, 0.0)
    for i in range(rows):
        chance[0, i] = trials[i] * (0.01 + straight[i] * (1.0 - straight[i]))
    rho = _starting_rho(basis, unit, chance[0])

    # Stride downhill until the slope changes sign, then close in by regula falsi (Illinois).
    other_rho = other_slope = last_rho = last_slope = 0.0
    for attempt in range(3 * _MOST_STRIDES):
        _weigh(unit, rho, penalty)
        loss = maximise(
            basis, events, trials, no_offset, penalty, _FIT_TOLERANCE, beta, step, chance, factor
        )
        slope, curved = _slope_of_aic(basis, trials, chance[0], factor, penalty, beta, direction)
        if loss == np.inf or (curved < _STRAIGHT and slope < 0.0):
            return straight
        if slope * last_slope < 0.0:
            other_rho, other_slope = last_rho, last_slope
        else:
            other_slope *= 0.5
        if other_slope != 0.0:
            move = slope * (other_rho - rho) / (slope - other_slope)
        elif attempt < _MOST_STRIDES:
            move = _STRIDE if slope < 0.0 else -_STRIDE
        else:
            break
        if abs(move) < _RHO_TOLERANCE:
            add_scaled(direction, move, beta)
            break
        add_scaled(direction, move if abs(move) < 1.0 else math.copysign(1.0, move), beta)
        last_rho, last_slope = rho, slope
        rho += move

    fitted = no_offset
    for a in range(size):
        add_scaled(basis[a], beta[a], fitted)
    for i in range(rows):
        fitted[i] = expit(fitted[i])
    return fitted
