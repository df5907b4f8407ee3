"""Grids of quantiles, shaped (points, cells), and a weighted choice of one point for each cell."""

import numpy as np

from gapfit.arrays import Indices, Matrix, Vector
from gapfit.numerics.compiler import kernel
from gapfit.numerics.elementary import exp, log

_LARGEST_LOGIT = 30.0
_IMPOSSIBLE = -1e9


@kernel
def lay_grids(grid: Vector, offsets: Vector) -> tuple[Matrix, Matrix]:
    """The quantiles whose normal scores are nearly the grid plus each cell's offset, and the log
    of the chance that each stands for.
    """
    shape = grid.size, offsets.size
    levels, log_widths = np.empty(shape), np.empty(shape)
    for k in range(grid.size):
        for c in range(offsets.size):
            score = grid[k] + offsets[c]
            logit = score * (1.6 + 0.07 * score * score)
            logit = logit if logit < _LARGEST_LOGIT else _LARGEST_LOGIT
            logit = logit if logit > -_LARGEST_LOGIT else -_LARGEST_LOGIT
            level = levels[k, c] = 1.0 / (1.0 + exp(-logit))
            log_widths[k, c] = log(level * (1.0 - level) * (1.6 + 0.21 * score * score))
    return levels, log_widths


@kernel
def choose_points(log_chances: Matrix, log_widths: Matrix, picks: Vector) -> tuple[Indices, Vector]:
    """Each cell's point, and its grid's total weight over that of its best point.

    `picks` are uniforms. The widths are overwritten.
    """
    points, cells = log_chances.shape
    chosen, totals, best = np.empty(cells, np.int64), np.empty(cells), np.empty(cells)
    weights = log_widths
    for c in range(cells):
        chosen[c], totals[c], best[c] = 0, 0.0, -np.inf
    for k in range(points):
        for c in range(cells):
            weights[k, c] += log_chances[k, c] if log_chances[k, c] > _IMPOSSIBLE else _IMPOSSIBLE
            best[c] = weights[k, c] if weights[k, c] > best[c] else best[c]
    for k in range(points):
        for c in range(cells):
            totals[c] = weights[k, c] = totals[c] + exp(weights[k, c] - best[c])
    for k in range(points):
        for c in range(cells):
            chosen[c] += weights[k, c] < picks[c] * totals[c]
    return chosen, totals
