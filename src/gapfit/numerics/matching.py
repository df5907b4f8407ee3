"""Predictive mean matching on sorted donors."""

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.numerics.compiler import kernel
from gapfit.numerics.linalg import ROWS_IN_CACHE, copy, gather
from gapfit.numerics.products import combine, combine_rows
from gapfit.numerics.sorting import count_below, find_ties, sort_with_order

_VOID = 2.0  # times the span of a row's donors on one side, past their distance on the other


@kernel
def rank_donors(
    x: Cube, columns: Indices, beta: Matrix, rows: Indices, values: Vector
) -> tuple[Matrix, Matrix]:
    """The donors' predicted means in rising order, and their observed values in that order."""
    chains = x.shape[0]
    means, donated = np.empty((chains, rows.size)), np.empty((chains, rows.size))
    every_mean, order = np.empty(x.shape[2]), np.empty(rows.size, np.int64)
    part = np.empty((1, ROWS_IN_CACHE))
    for chain in range(chains):
        # Most rows are donors, and whole columns run on vector instructions.
        for start in range(0, every_mean.size, ROWS_IN_CACHE):
            size = min(ROWS_IN_CACHE, every_mean.size - start)
            combine(x[chain], columns, start, size, beta[chain : chain + 1], part)
            copy(part[0][:size], every_mean[start:])
        gather(every_mean, rows, means[chain])
        sort_with_order(means[chain], order)
        gather(values, order, donated[chain])
    return means, donated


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
    pool = means.shape[1]
    donors = donors if donors < pool else pool
    out, wanted = np.empty(uniforms.shape), np.empty(rows.size)
    first, turning_points = np.empty(rows.size, np.int64), np.empty(pool - donors)
    starts, stops = np.empty(pool, np.int64), np.empty(pool, np.int64)
    for chain in range(x.shape[0]):
        ordered, values = means[chain], donated[chain]
        combine_rows(x[chain], columns, beta[chain], rows, wanted)
        # The nearest donors are adjacent, and their window moves up by one each time the wanted
        # mean passes the midpoint of the donor that would leave and the one that would enter.
        entering = ordered[donors:]
        for j in range(turning_points.size):
            turning_points[j] = 0.5 * (ordered[j] + entering[j])
        count_below(turning_points, wanted, first)
        find_ties(ordered, starts, stops)
        for i in range(rows.size):
            position = uniforms[chain, i] * donors
            chosen = np.uintp(first[i] + int(position))
            among_ties = int((position - int(position)) * (stops[chosen] - starts[chosen]))
            out[chain, i] = values[np.uintp(starts[chosen] + among_ties)]
    return out


@kernel
def match_by_rank(
    x: Cube,
    columns: Indices,
    beta: Matrix,
    rows: Indices,
    uniforms: Matrix,
    means: Matrix,
    donated: Matrix,
    donors: int,
) -> Matrix:
    """Give each row the value of one of the donors ranked around it, half on either side.

    The nearest donors lie towards the crowd, so a skewed pool's tail is seldom among them. By rank,
    with the window folded back at the ends, every donor serves equally often when rows are missing
    completely at random. A donor across a void, such as the next level of a category, yields to
    its opposite number.
    """
    pool = means.shape[1]
    donors = donors if donors < pool else pool
    out, wanted = np.empty(uniforms.shape), np.empty(rows.size)
    ranks = np.empty(rows.size, np.int64)
    starts, stops = np.empty(pool, np.int64), np.empty(pool, np.int64)
    for chain in range(x.shape[0]):
        ordered, values = means[chain], donated[chain]
        combine_rows(x[chain], columns, beta[chain], rows, wanted)
        count_below(ordered, wanted, ranks)
        find_ties(ordered, starts, stops)
        for i in range(rows.size):
            # In half steps, since an odd window takes half of each outermost donor.
            position = uniforms[chain, i] * (2 * donors)
            step = (int(position) - donors) >> 1
            chosen, is_below = ranks[i] + step, np.int64(step < 0)
            # The first and the last of as many donors on the other side.
            near = ranks[i] - 1 + is_below
            far = near + (2 * is_below - 1) * (donors - 1)
            if chosen < 0:
                chosen = -1 - chosen
            elif chosen >= pool:
                chosen = 2 * pool - 1 - chosen
            elif 0 <= far < pool:
                end = ordered[np.uintp(far)]
                reach = abs(end - wanted[i]) + _VOID * abs(end - ordered[np.uintp(near)])
                is_across = abs(ordered[np.uintp(chosen)] - wanted[i]) > reach
                chosen -= is_across * (2 * step + 1)
            first, stop = starts[np.uintp(chosen)], stops[np.uintp(chosen)]
            among_ties = int((position - int(position)) * (stop - first))
            out[chain, i] = values[np.uintp(first + among_ties)]
    return out
