"""Drawing a patient's missing values, given the rest, from a general location model.

Categories follow a chain of multinomial models, each given those before it. Normal scores of the
continuous columns are jointly normal around means that are additive in the categories. So any
pattern of gaps has a closed form, and no Markov chain has to converge at the bedside.
"""

import math

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.numerics.compiler import helper, kernel
from gapfit.numerics.linalg import (
    add_scaled,
    copy,
    dot,
    factor_observed_first,
    fill,
    gather,
    solve_lower,
)

MOST_CANDIDATES = 256  # combinations of missing levels kept; up to here the list is complete
_GOLDEN = 0.6180339887498949


@helper
def stratified_counts(log_weights: Vector, picks: int, turn: int, counts: Vector) -> None:
    """How often each candidate is picked, one pick to each equal slice of the total weight."""
    top, total = -np.inf, 0.0
    for value in log_weights:
        top = value if value > top else top
    for c in range(log_weights.size):
        total += math.exp(log_weights[c] - top)
        counts[c] = total
    pick = 0
    for c in range(log_weights.size):
        reach, first = counts[c] / total * picks, pick
        # Offsets vary within the slices, or evenly split weights would always pick one side.
        while pick < picks and pick + (_GOLDEN * (pick + 1) * (turn + 1)) % 1.0 < reach:
            pick += 1
        counts[c] = pick - first


@helper
def list_candidates(
    patient: Vector, columns: Indices, levels: Indices, logits: Matrix, store: Cube, work: Matrix
) -> int:
    """List combinations of levels as indicators in `store[0]`, with log-weights in `work[0]`."""
    candidates, parents = store[0], store[1]
    weights, children, counts = work[0], work[1], work[2]
    candidates[0, 0], weights[0] = 1.0, 0.0
    size = known = 1
    for k in range(columns.size):
        code, width = patient[columns[k]], levels[k]
        for c in range(size):
            copy(candidates[c][:known], parents[c])
            own, top, total = children[c * width :], -np.inf, 0.0
            for level in range(width):
                own[level] = dot(parents[c][:known], logits[known + k - 1 + level])
                top = own[level] if own[level] > top else top
            for level in range(width):
                total += math.exp(own[level] - top)
            for level in range(width):
                own[level] += weights[c] - top - math.log(total)
                counts[c * width + level] = 1.0 if code != code or code == level else 0.0
        options, size = size * width, 0
        thinned = code != code and options > MOST_CANDIDATES
        if thinned:
            stratified_counts(children[:options], len(candidates), k + 1, counts)
        for child in range(options):
            if counts[child] > 0.0:
                copy(parents[child // width][:known], candidates[size])
                for level in range(1, width):
                    candidates[size, known + level - 1] = 1.0 if level == child % width else 0.0
                weights[size] = math.log(counts[child]) if thinned else children[child]
                size += 1
        known += width - 1
    return size


@helper
def level_of(candidate: Vector, first: int, levels: int) -> float:
    """The code of the category whose indicators start at `first`."""
    code = 0.0
    for level in range(1, levels):
        code += level * candidate[first + level - 1]
    return code


@helper
def values_at(scores: Vector, grid: Vector, quantiles: Vector, out: Vector) -> None:
    """Interpolate a column's quantiles. Beyond the grid, they stay at its ends."""
    density = 1.0 / (grid[1] - grid[0])
    for d in range(out.size):
        position = (scores[d] - grid[0]) * density
        position = position if position > 0.0 else 0.0
        position = position if position < grid.size - 1.000001 else grid.size - 1.000001
        g = int(position)
        out[d] = quantiles[g] + (position - g) * (quantiles[g + 1] - quantiles[g])


@kernel
def draw_completions(
    values: Matrix,
    z: Matrix,
    categorical: Indices,
    levels: Indices,
    logits: Matrix,
    continuous: Indices,
    means: Matrix,
    covariance: Matrix,
    quantiles: Matrix,
    grid: Vector,
    normals: Matrix,
) -> Cube:
    """Equally weighted completions of each row, shaped (columns, rows, draws)."""
    columns, rows = values.shape
    size, known = means.shape
    draws = normals.shape[1]
    out = np.empty((columns, rows, draws))
    widest = levels[0] if levels.size else 1  # the chain runs from most levels to fewest
    store, work = np.empty((2, MOST_CANDIDATES, known)), np.empty((3, MOST_CANDIDATES * widest))
    candidates, weights, counts = store[0], work[0], work[2]
    patient, order, factor = np.empty(columns), np.empty(size, np.int64), np.empty((size, size))
    residuals, scores = np.empty((MOST_CANDIDATES, size)), np.empty((size, draws))
    measured = np.empty(size)
    for row in range(rows):
        for j in range(columns):
            patient[j] = values[j, row]
            fill(out[j, row], patient[j])

        gather(patient, continuous, measured)
        seen = factor_observed_first(measured, covariance, order, factor)
        count = list_candidates(patient, categorical, levels, logits, store, work)
        for c in range(count):
            residual = residuals[c][:seen]
            for a in range(seen):
                residual[a] = z[order[a], row] - dot(candidates[c], means[order[a]])
            solve_lower(factor, residual)
            weights[c] -= 0.5 * dot(residual, residual)
        stratified_counts(weights[:count], draws, levels.size + 1, counts)

        start = 0
        for c in range(count):
            stop, first = start + int(counts[c]), 1
            for k in range(categorical.size):
                code = level_of(candidates[c], first, levels[k])
                fill(out[categorical[k], row][start:stop], code)
                first += levels[k] - 1
            for a in range(seen, size):
                mean = dot(candidates[c], means[order[a]]) + dot(residuals[c][:seen], factor[a])
                fill(scores[a][start:stop], mean)
            start = stop

        for a in range(seen, size):
            for b in range(seen, a + 1):
                add_scaled(normals[b - seen], factor[a, b], scores[a])
            values_at(scores[a], grid, quantiles[order[a]], out[continuous[order[a]], row])
    return out
