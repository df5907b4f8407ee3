"""Drawing from a distribution times a likelihood, in a way that cannot fail.

Most draws come from rejection sampling. That would take too long where the likelihood is sharp, or
lies far out in a tail, so those cells are drawn from a grid of quantiles, made finer until it
resolves the peak. A cell is one row in one chain.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from gapfit.arrays import Indices, Matrix, Vector
from gapfit.numerics.quantile_grids import choose_points, lay_grids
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
        if cells.size:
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
        step, (shifts, picks) = grid[1] - grid[0], rng.random((2, cells.size))
        offsets = centres + step * shifts
        uniforms, log_widths = lay_grids(grid, offsets)
        candidates = quantiles(cells, uniforms)
        chosen, totals = choose_points(log_chance(cells, candidates), log_widths, picks)
        draws[cells] = candidates[chosen, np.arange(cells.size)]
        too_coarse = (totals < _RESOLVED).nonzero()[0]
        if not too_coarse.size:
            return
        cells, centres = cells[too_coarse], (grid[chosen] + offsets)[too_coarse]
        grid = step * _FINER_GRID
