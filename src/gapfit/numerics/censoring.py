"""Scores under censoring. At one time, events come before censoring."""

import numpy as np

from gapfit.arrays import Indices, Matrix, Vector
from gapfit.numerics.compiler import helper, kernel
from gapfit.numerics.linalg import fill
from gapfit.numerics.ranks import concordance_and_brier


@kernel
def censoring_weights(times: Vector, events: Vector, counts: Vector, horizon: float) -> Matrix:
    """For rows from the longest time down: each one's weight as a case by the horizon, as a control
    at it, and one over the chance of being uncensored just before its time or the horizon.
    """
    out, uncensored = np.empty((3, times.size)), 1.0
    longer = np.empty(times.size + 1)  # the count of the rows before each
    longer[0] = 0.0
    for i in range(times.size):
        longer[i + 1] = longer[i] + counts[i]
    start = times.size
    while start > 0:
        stop, now, lost = start, times[start - 1], 0.0
        while start > 0 and times[start - 1] == now:
            start -= 1
            lost += counts[start] * (1.0 - events[start])
        for i in range(start, stop):
            weight = 1.0 / uncensored if counts[i] > 0.0 else 0.0
            case = events[i] if now <= horizon else 0.0
            out[0, i], out[2, i] = counts[i] * weight * case, weight
            out[1, i] = counts[i] * weight * (1.0 - case) if now >= horizon else 0.0
        if lost > 0.0 and now < horizon:
            uncensored *= longer[start] / (longer[start] + lost)
    return out


@helper
def _add(tree: Vector, rank: int, count: float) -> None:
    place = rank + 1
    while place < tree.size:
        tree[place] += count
        place += place & -place


@helper
def _below(tree: Vector, rank: int) -> float:
    total, place = 0.0, rank
    while place > 0:
        total += tree[place]
        place -= place & -place
    return total


@kernel
def score_survival(
    times: Vector, events: Vector, counts: Vector, ranks: Indices, risks: Vector, weights: Matrix
) -> tuple[float, float, float, float]:
    """Harrell's C, Uno's C, the AUC and the Brier score, in n log n time with a Fenwick tree.

    Rows run from the longest time down, and `ranks` are their places among the distinct `risks`.
    """
    tree, by_rank = np.empty(risks.size + 1), np.empty((2, risks.size))
    fill(tree, 0.0)
    fill(by_rank[0], 0.0)
    fill(by_rank[1], 0.0)
    start = 0
    agree = pairs = weighted_agree = weighted_pairs = outlived = 0.0
    while start < times.size:
        stop = start
        while stop < times.size and times[stop] == times[start]:
            if not events[stop]:
                _add(tree, ranks[stop], counts[stop])
                outlived += counts[stop]
            stop += 1
        for i in range(start, stop):
            by_rank[0, ranks[i]] += weights[0, i]
            by_rank[1, ranks[i]] += weights[0, i] + weights[1, i]
            if events[i]:
                lower = 0.5 * (_below(tree, ranks[i]) + _below(tree, ranks[i] + 1))
                agree += counts[i] * lower
                pairs += counts[i] * outlived
                weighted_agree += weights[0, i] * weights[2, i] * lower
                weighted_pairs += weights[0, i] * weights[2, i] * outlived
        for i in range(start, stop):
            if events[i]:
                _add(tree, ranks[i], counts[i])
                outlived += counts[i]
        start = stop
    area, brier = concordance_and_brier(risks, by_rank[0], by_rank[1])
    return agree / pairs, weighted_agree / weighted_pairs, area, brier
