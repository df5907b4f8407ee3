"""The distribution of a regression's residuals as a table, and draws of values from it.

Rows are put in bands by their predicted means, and each band has a histogram of its own. So the
shape and the spread may change along the mean.
"""

import math

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.numerics.compiler import kernel
from gapfit.numerics.linalg import copy

BARS = 128  # a power of two, for the search
BAR_WIDTH = 0.2  # in standard deviations of the residuals


@kernel
def tabulate_residuals(
    scores: Matrix, means: Matrix, spreads: Vector, edges: Matrix, prior: Vector
) -> Cube:
    """Cumulative shares, shaped (chains, bands, bars + 1). Each band starts with `prior` rows."""
    chains, rows = scores.shape
    bands = edges.shape[1] + 1
    tables = np.empty((chains, bands, BARS + 1))
    for chain in range(chains):
        for band in range(bands):
            tables[chain, band, 0] = 0.0
            copy(prior, tables[chain, band][1:])
        per_bar = 1.0 / (BAR_WIDTH * spreads[chain])
        for i in range(rows):
            band = 0
            for edge in edges[chain]:
                band += means[chain, i] > edge
            position = BARS / 2 + (scores[chain, i] - means[chain, i]) * per_bar
            position = position if position > 0.0 else 0.0
            tables[chain, band, 1 + int(position if position < BARS - 1 else BARS - 1)] += 1.0
        for band in range(bands):
            table = tables[chain, band]
            for bar in range(BARS):
                table[bar + 1] += table[bar]
            share = 1.0 / table[BARS]
            for bar in range(BARS + 1):
                table[bar] *= share
    return tables


@kernel
def residual_quantiles(
    tables: Cube,
    edges: Matrix,
    means: Matrix,
    spreads: Vector,
    cells: Indices,
    uniforms: Matrix,
    lines: Matrix,
    reach: float,
    steps_per_unit: float,
) -> Matrix:
    """The values at some quantiles, for cells of the (chains, rows) means, shaped as the uniforms.

    Scores from -reach to reach are cut into equal spans, and each has a start and a rise in
    `lines`. Values are rounded, unless `steps_per_unit` is 0.
    """
    out = np.empty(uniforms.shape)
    per_score, last = len(lines) / (2 * reach), len(lines) - 1e-9
    for c in range(cells.size):
        chain = cells[c] // means.shape[1]
        mean, band = means[chain, cells[c] - chain * means.shape[1]], 0
        for edge in edges[chain]:
            band += mean > edge
        table, width = tables[chain, band], BAR_WIDTH * spreads[chain]
        for k in range(len(uniforms)):
            level, bar, span = uniforms[k, c], 0, BARS
            while span > 1:
                span >>= 1
                bar += span * (table[np.uintp(bar + span)] <= level)
            low, high = table[np.uintp(bar)], table[np.uintp(bar + 1)]
            score = mean + width * (bar - BARS / 2 + (level - low) / (high - low))
            position = (score + reach) * per_score
            position = position if position > 0.0 else 0.0
            position = position if position < last else last
            line = np.uintp(position)
            value = lines[line, 0] + lines[line, 1] * (position - line)
            if steps_per_unit:
                value = math.floor(value * steps_per_unit + 0.5) / steps_per_unit
            out[k, c] = value
    return out


@kernel
def keep_first_accepted(
    candidates: Matrix, log_chances: Matrix, thresholds: Matrix, cells: Indices, draws: Vector
) -> Indices:
    """Give each cell its first candidate with a chance over exp(-threshold). Returns the rest."""
    refused, count = np.empty(cells.size, np.int64), 0
    for c in range(cells.size):
        first = len(candidates)
        for k in range(len(candidates) - 1, -1, -1):
            first += (k - first) * (log_chances[k, c] + thresholds[k, c] > 0.0)
        is_refused = first == len(candidates)
        draws[cells[c]] = candidates[first - is_refused, c]
        refused[count] = cells[c]
        count += is_refused
    return refused[:count]
