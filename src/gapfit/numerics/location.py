"""Fitting the continuous part of a general location model, on the normal-score scale."""

import math

import numpy as np

from gapfit.arrays import Matrix, Vector
from gapfit.numerics.compiler import kernel
from gapfit.numerics.linalg import cholesky, copy, cross_products, dot, fill, solve_upper


@kernel
def normal_scores(values: Matrix, quantiles: Matrix, scores: Matrix) -> Matrix:
    """Interpolate each column through its table, as a sum of ramps, which needs no search."""
    out = np.empty(values.shape)
    for j in range(values.shape[0]):
        column, result = values[j], out[j]
        fill(result, scores[j, 0])
        for g in range(quantiles.shape[1] - 1):
            start, width = quantiles[j, g], quantiles[j, g + 1] - quantiles[j, g]
            if width > 0.0:
                rate = (scores[j, g + 1] - scores[j, g]) / width
                for i in range(column.size):
                    climbed = column[i] - start
                    climbed = climbed if climbed > 0.0 else 0.0
                    result[i] += rate * (climbed if climbed < width else width)
    return out


@kernel
def score_table(
    ordered: Matrix, levels: Vector, grid: Vector, masses: Vector
) -> tuple[Matrix, Matrix]:
    """Quantiles of sorted columns, and their normal scores. Tied ones share their mean score."""
    columns, rows = ordered.shape
    quantiles, scores = np.empty((columns, grid.size)), np.empty((columns, grid.size))
    for j in range(columns):
        for g in range(grid.size):
            position = levels[g] * (rows - 1)
            below = ordered[j, int(position)]
            above = ordered[j, math.ceil(position)]
            quantiles[j, g] = below + (position - int(position)) * (above - below)
        for g in range(grid.size):
            mass = moment = 0.0
            for h in range(grid.size):
                if quantiles[j, h] == quantiles[j, g]:
                    mass += masses[h]
                    moment += masses[h] * grid[h]
            scores[j, g] = moment / mass
    return quantiles, scores


@kernel
def fit_location(
    indicators: Matrix, z: Matrix, scores: Matrix, copies: int, ridge: float
) -> tuple[Matrix, Matrix]:
    """Regress normal scores on indicators, of which the first is the intercept.

    Ties shrink the variance of scores, so `z` and its table `scores` are first standardised in
    place. Each patient stands `copies` times. Returns the coefficients and residual covariance.
    """
    known, rows = indicators.shape
    size = z.shape[0]
    joint, factor = np.empty((known + size, rows)), np.empty((known + size, known + size))
    for a in range(known):
        copy(indicators[a], joint[a])
    for j in range(size):
        mean = dot(z[j], indicators[0]) / rows
        variance = dot(z[j], z[j]) / rows - mean * mean
        scale = 1.0 / math.sqrt(variance) if variance > 1e-9 else 0.0
        for i in range(rows):
            joint[known + j, i] = (z[j, i] - mean) * scale
        for g in range(scores.shape[1]):
            scores[j, g] = (scores[j, g] - mean) * scale
    cross_products(joint, indicators[0], factor)
    for a in range(1, known + size):
        # One imagined patient with independent scores keeps the covariance invertible.
        factor[a, a] += copies * (ridge if a < known else 1.0)
    cholesky(factor)
    means, covariance = np.empty((size, known)), np.empty((size, size))
    for j in range(size):
        row = factor[known + j]
        copy(row[:known], means[j])
        solve_upper(factor, means[j])
        for k in range(j + 1):
            shared = dot(factor[known + k][known : known + k + 1], row[known:])
            covariance[j, k] = covariance[k, j] = shared / (rows + copies)
    return means, covariance
