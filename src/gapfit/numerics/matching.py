"""Predictive mean matching on sorted donors."""

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.numerics.chains import combine_rows
from gapfit.numerics.compiler import helper, kernel
from gapfit.numerics.linalg import add_scaled, fill, gather
from gapfit.numerics.sorting import sort_with_order


@kernel
def rank_donors(
    x: Cube, columns: Indices, beta: Matrix, rows: Indices, values: Vector
) -> tuple[Matrix, Matrix]:
    """The donors' predicted means in rising order, and their observed values in that order."""
    chains = x.shape[0]
    means, donated = np.empty((chains, rows.size)), np.empty((chains, rows.size))
    every_mean, order = np.empty(x.shape[2]), np.empty(rows.size, np.int64)
    for chain in range(chains):
        # Most rows are donors, and whole columns run on vector instructions.
        fill(every_mean, 0.0)
        for a in range(columns.size):
            add_scaled(x[chain, columns[a]], beta[chain, a], every_mean)
        gather(every_mean, rows, means[chain])
        sort_with_order(means[chain], order)
        gather(values, order, donated[chain])
    return means, donated


@helper
def _count_below(ordered: Vector, value: float) -> int:
    start, count = 0, ordered.size
    while count > 1:
        half = count >> 1
        start += half * (ordered[start + half - 1] < value)
        count -= half
    return start + (ordered[start] < value)


@kernel
def match_donors(
    x: Cube,
    columns: Indices,
    beta: Matrix,
    rows: Indices,
    uniforms: Matrix,
    means: Matrix,
    donated: Matrix,
    donors: int,
) -> Matrix:
    """Give each row the value of one of its nearest donors, with ties broken anew for each."""
    out, wanted = np.empty(uniforms.shape), np.empty(rows.size)
    pool = means.shape[1]
    donors = donors if donors < pool else pool
    for chain in range(x.shape[0]):
        ordered = means[chain]
        combine_rows(x[chain], columns, beta[chain], rows, wanted)
        for i in range(rows.size):
            # The nearest donors are adjacent. Slide their window up while that brings it closer.
            above = _count_below(ordered, wanted[i])
            lowest = above - donors if above > donors else 0
            first = lowest
            for j in range(lowest, above if above < pool - donors else pool - donors):
                first += wanted[i] - ordered[j] > ordered[j + donors] - wanted[i]
            position = uniforms[chain, i] * donors
            chosen = first + int(position)
            mean = ordered[chosen]
            tied_below = chosen > 0 and ordered[chosen - 1] == mean
            if tied_below or (chosen + 1 < pool and ordered[chosen + 1] == mean):
                start = _count_below(ordered, mean)
                ties = _count_below(ordered, np.nextafter(mean, np.inf)) - start
                chosen = start + int((position - int(position)) * ties)
            out[chain, i] = donated[chain, chosen]
    return out
