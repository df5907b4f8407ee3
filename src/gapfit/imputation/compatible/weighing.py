"""Drawing from a distribution times a likelihood, in a way that cannot fail.

Most draws come from rejection sampling. That would take too long where the likelihood is sharp, or
lies far out in a tail, so those cells are drawn from a grid of quantiles, made finer until it
resolves the peak. A cell is one row in one chain.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from gapfit.arrays import Indices, Matrix, Vector
from gapfit.numerics.residual_tables import keep_first_accepted

# Each takes cells, and gives an array shaped as its second argument, (candidates, cells).
Quantiles: TypeAlias = Callable[[Indices, Matrix], Matrix]  # from uniforms to values
LogChance: TypeAlias = Callable[[Indices, Matrix], Matrix]  # from values; never above 0

_CELLS_AT_ONCE = 1 << 14
_WORTH_A_ROUND = 2000  # candidates, which cost about as much as the calls that handle them
_MOST_TRIES = 40
_FIRST_GRID = np.arange(-5.6, 5.6, 0.28)  # nearly the normal scores of the quantiles
_FINER_GRID = np.arange(-5.0, 5.0, 0.25)  # in steps of the grid before
_MOST_GRIDS = 8
_RESOLVED = 3.2  # the total weight of a grid, over that of its best point
_IMPOSSIBLE = -1e9


def draw_weighted(
    quantiles: Quantiles, log_chance: LogChance, count: int, rng: np.random.Generator
) -> Vector:
    """One value for each of the cells, which are numbered from 0."""
    draws = np.empty(count)
    for start in range(0, count, _CELLS_AT_ONCE):
        cells, tried = np.arange(start, min(start + _CELLS_AT_ONCE, count)), 0
        while cells.size * _FIRST_GRID.size > _WORTH_A_ROUND and tried < _MOST_TRIES:
            tries = max(1, tried // 2, _WORTH_A_ROUND // cells.size)
            uniforms = rng.random((tries, cells.size))
            candidates = quantiles(cells, uniforms)
            chances = log_chance(cells, candidates)
            cells = keep_first_accepted(candidates, chances, uniforms, cells, draws)
            tried += tries
        _draw_from_grids(quantiles, log_chance, cells, draws, rng)
    return draws


def _draw_from_grids(
    quantiles: Quantiles,
    log_chance: LogChance,
    cells: Indices,
    draws: Vector,
    rng: np.random.Generator,
) -> None:
    grid, centres = _FIRST_GRID, np.zeros(cells.size)
    for _ in range(_MOST_GRIDS):
        if not cells.size:
            return
        step, (shifts, picks) = grid[1] - grid[0], rng.random((2, cells.size))
        scores = grid[:, None] + (centres + step * shifts)
        logits = np.clip(scores * (1.6 + 0.07 * scores * scores), -30, 30)
        uniforms = 1 / (1 + np.exp(-logits))
        candidates = quantiles(cells, uniforms)
        widths = uniforms * (1 - uniforms) * (1.6 + 0.21 * scores * scores)
        log_weights = np.fmax(log_chance(cells, candidates), _IMPOSSIBLE) + np.log(widths)
        totals = np.exp(log_weights - log_weights.max(axis=0)).cumsum(axis=0)
        chosen = (totals < picks * totals[-1]).sum(axis=0), np.arange(cells.size)
        draws[cells] = candidates[chosen]
        too_coarse = totals[-1] < _RESOLVED
        cells, centres, grid = cells[too_coarse], scores[chosen][too_coarse], step * _FINER_GRID
