"""Fitting the continuous part of a general location model, on the normal-score scale."""

import math

import numpy as np

from gapfit.arrays import Mask, Matrix, Vector
from gapfit.numerics.compiler import helper, inline, kernel
from gapfit.numerics.linalg import cholesky, copy, dot, fill, solve_upper
from gapfit.numerics.products import add_weighted_products, clear
from gapfit.numerics.sorting import count_below, find_ties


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


@helper
def _mark_common(known: Vector, smallest: int, common: Mask) -> None:
    """Mark the sorted values that `smallest` or more share."""
    tied_until = 0
    for i in range(known.size):
        if i + smallest <= known.size and known[i] == known[i + smallest - 1]:
            tied_until = i + smallest
        common[i] = i < tied_until


@inline
def _group_mean(known: Vector, common: Mask, start: int, stop: int, outer: int) -> float:
    """The `outer` values at each end count as the next, or an outlier would show through.

    Where some are `common`, only those count, since subtracting them would leave the few others.
    """
    any_common = False
    for i in range(start, stop):
        any_common = any_common or common[i]
    first, total, count = 0.0, 0.0, 0
    for i in range(start, stop):
        if common[i] or not any_common:
            value = min(max(known[i], known[outer]), known[known.size - 1 - outer])
            first = first if count else value
            total += value - first  # differences, so that rounding error cannot split a tie
            count += 1
    return first + total / count


@helper
def _weigh(known: Vector, imputed: Vector, copies: int, weights: Vector) -> None:
    """How many completed values each observed one stands for: its copies, and those nearest it.

    Tied values share their weight equally.
    """
    starts, stops = np.empty((2, known.size), np.int64)
    midpoints, nearest = np.empty(known.size - 1), np.empty(imputed.size, np.int64)
    for i in range(midpoints.size):
        midpoints[i] = (known[i] + known[i + 1]) / 2
    count_below(midpoints, imputed, nearest)
    find_ties(known, starts, stops)
    fill(weights, 0.0)
    for k in range(nearest.size):
        weights[starts[nearest[k]]] += 1.0
    for i in range(known.size - 1, -1, -1):
        weights[i] = copies + weights[starts[i]] / (stops[i] - starts[i])


@kernel
def grouped_quantiles(
    observed: Matrix, ordered: Matrix, completed: Matrix, smallest: int, levels: Vector
) -> Matrix:
    """Quantiles of completed columns, interpolated between the means of groups of patients.

    `ordered` is `observed` sorted, with the gaps last, and `completed` has its copies end to end.
    No patient is in two groups, so none can be subtracted out. Imputed values often copy observed
    ones, so they only decide each group's weight.
    """
    rows, total = observed.shape[1], completed.shape[1]
    quantiles, copies = np.empty((len(observed), levels.size)), total // rows
    common, weights, imputed = np.empty(rows, np.bool_), np.empty(rows), np.empty(total)
    for j in range(len(observed)):
        count = 0
        for i in range(rows):
            if observed[j, i] != observed[j, i]:
                for table in range(copies):
                    imputed[count + table] = completed[j, table * rows + i]
                count += copies
        known = ordered[j][: rows - count // copies]
        g, rank, last_level, last_mean = 0, 0.0, 0.0, completed[j, 0]
        groups, outer = max(known.size // smallest, 1), min(smallest, known.size - 1) // 2
        if known.size:
            _mark_common(known, smallest, common)
            _weigh(known, imputed[:count], copies, weights)
        for group in range(groups if known.size else 0):
            start, stop = group * known.size // groups, (group + 1) * known.size // groups
            mean, reach = _group_mean(known, common, start, stop, outer), rank
            for i in range(start, stop):
                reach += weights[i]
            level = (rank + reach) / (2 * total)
            while g < levels.size and levels[g] < level:
                short = (level - levels[g]) / (level - last_level) if group else 0.0
                quantiles[j, g] = mean - short * (mean - last_mean)
                g += 1
            rank, last_level, last_mean = reach, level, mean
        fill(quantiles[j][g:], last_mean)
    return quantiles


@kernel
def tied_scores(quantiles: Matrix, grid: Vector, masses: Vector) -> Matrix:
    """The normal scores of each column's quantiles. Tied ones share their mean score."""
    scores = np.empty(quantiles.shape)
    for j in range(quantiles.shape[0]):
        for g in range(grid.size):
            mass = moment = 0.0
            for h in range(grid.size):
                if quantiles[j, h] == quantiles[j, g]:
                    mass += masses[h]
                    moment += masses[h] * grid[h]
            scores[j, g] = moment / mass
    return scores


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
    clear(factor)
    add_weighted_products(joint, indicators[0], factor)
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
