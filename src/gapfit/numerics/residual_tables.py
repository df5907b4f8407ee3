"""The distribution of a regression's residuals as a table, and draws of values from it.

Rows are put in bands by their predicted means, and each band has a histogram of its own. So the
shape and the spread may change along the mean.
"""

import math

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.numerics.compiler import kernel
from gapfit.numerics.elementary import exp
from gapfit.numerics.linalg import copy, fill
from gapfit.numerics.sorting import count_below

BARS = 128  # a power of two, for the search
BAR_WIDTH = 0.2  # in standard deviations of the residuals


@kernel
def tabulate_residuals(
    scores: Matrix, means: Matrix, spreads: Matrix, steps: Vector, prior: Vector
) -> tuple[Cube, Matrix]:
    """Cumulative shares, shaped (chains, bands, bars + 1), and the edges between the bands.

    `steps` are those edges in standard deviations of the means. A band starts with `prior` rows.
    """
    chains, rows = scores.shape
    bands = steps.size + 1
    tables, edges = np.empty((chains, bands, BARS + 1)), np.empty((chains, steps.size))
    for chain in range(chains):
        total = squares = 0.0
        for i in range(rows):
            total += means[chain, i]
            squares += means[chain, i] * means[chain, i]
        centre = total / rows
        for e in range(steps.size):
            edges[chain, e] = centre + steps[e] * math.sqrt(abs(squares / rows - centre * centre))
        for band in range(bands):
            tables[chain, band, 0] = 0.0
            copy(prior, tables[chain, band][1:])
        for i in range(rows):
            band = 0
            for e in range(bands - 1):
                band += means[chain, i] > edges[chain, e]
            position = BARS / 2 + (scores[chain, i] - means[chain, i]) / (
                BAR_WIDTH * spreads[chain, i]
            )
            position = position if position > 0.0 else 0.0
            tables[
                chain, band, np.uintp(1 + int(position if position < BARS - 1 else BARS - 1))
            ] += 1.0
        for band in range(bands):
            table = tables[chain, band]
            for bar in range(BARS):
                table[bar + 1] += table[bar]
            share = 1.0 / table[BARS]
            for bar in range(BARS + 1):
                table[bar] *= share
    return tables, edges


@kernel
def residual_quantiles(
    tables: Cube,
    edges: Matrix,
    means: Matrix,
    spreads: Matrix,
    cells: Indices,
    uniforms: Matrix,
    lines: Matrix,
    reach: float,
    step: float,
    per: float,
) -> Matrix:
    """The values at some quantiles, for rising cells of the (chains, rows) means.

    Scores from -reach to reach are cut into equal spans, and each has a start and a rise in
    `lines`. Values are rounded, to `step / per`, unless that is 0.
    """
    out, flat = np.empty(uniforms.shape), tables.ravel()
    per_score, last = len(lines) / (2 * reach), len(lines) - 1e-9
    starts, centres, widths = (
        np.empty(cells.size, np.int64),
        np.empty(cells.size),
        np.empty(cells.size),
    )
    chain, rows = 0, means.shape[1]
    for c in range(cells.size):
        while cells[c] >= (chain + 1) * rows:
            chain += 1
        row = cells[c] - chain * rows
        centres[c], widths[c] = means[chain, row], BAR_WIDTH * spreads[chain, row]
        band = 0
        for e in range(edges.shape[1]):
            band += centres[c] > edges[chain, e]
        starts[c] = (chain * tables.shape[1] + band) * (BARS + 1)
    bars = np.empty(cells.size, np.int64)
    for k in range(len(uniforms)):
        # The searches keep in step, so that none waits on its own last comparison.
        levels, span = uniforms[k], BARS
        for c in range(cells.size):
            bars[c] = starts[c]
        while span > 1:
            span >>= 1
            for c in range(cells.size):
                bars[c] += span & -np.int64(flat[np.uintp(bars[c] + span)] <= levels[c])
        for c in range(cells.size):
            low, high = flat[np.uintp(bars[c])], flat[np.uintp(bars[c] + 1)]
            residual = bars[c] - starts[c] - BARS / 2 + (levels[c] - low) / (high - low)
            position = (centres[c] + widths[c] * residual + reach) * per_score
            position = position if position > 0.0 else 0.0
            position = position if position < last else last
            line = np.uintp(np.int64(position))
            out[k, c] = lines[line, 0] + lines[line, 1] * (position - np.int64(position))
        for c in range(cells.size if step else 0):
            out[k, c] = np.floor(out[k, c] * (per / step) + 0.5) * step / per
    return out


@kernel
def keep_first_accepted(
    candidates: Matrix, log_chances: Matrix, uniforms: Matrix, cells: Indices, draws: Vector
) -> Indices:
    """Accept each candidate by its chance, and give each cell its first. Returns the cells left.

    The late digits of the uniform that gave a candidate serve as a second one.
    """
    first = np.empty(cells.size)
    fill(first, np.nan)
    for k in range(len(candidates) - 1, -1, -1):
        for c in range(cells.size):
            late = uniforms[k, c] * 2.0**24
            is_defined = log_chances[k, c] == log_chances[k, c]
            is_accepted = is_defined & (exp(log_chances[k, c]) > late - np.floor(late))
            first[c] = candidates[k, c] if is_accepted else first[c]
    refused, count = np.empty(cells.size, np.int64), 0
    for c in range(cells.size):
        draws[cells[c]], refused[count] = first[c], cells[c]
        count += first[c] != first[c]
    return refused[:count]


@kernel
def interpolate(values: Vector, knots: Vector, heights: Vector) -> Vector:
    """As `np.interp`, which is several times slower on values in no order."""
    out, spans = np.empty(values.size), np.empty(values.size, np.int64)
    count_below(knots[1:-1], values, spans)
    for i in range(values.size):
        left, right = np.uintp(spans[i]), np.uintp(spans[i] + 1)
        share = (values[i] - knots[left]) / (knots[right] - knots[left] + 1e-300)
        share = 0.0 if share < 0.0 else 1.0 if share > 1.0 else share
        out[i] = heights[left] + share * (heights[right] - heights[left])
    return out
