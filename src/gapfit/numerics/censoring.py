"""Scores under censoring, competing events and delayed entry.

Rows run from the longest time down. A cause is 0 for censoring, 1 for the event, and more for one
that competes. At one time, events come before censoring.
"""

import numpy as np

from gapfit.arrays import Indices, Vector
from gapfit.numerics.compiler import helper, kernel
from gapfit.numerics.linalg import fill
from gapfit.numerics.ranks import concordance_and_brier

_NOBODY = 1e-9  # of the patients: what rounding error leaves of an empty risk set


@kernel
def aalen_johansen(
    times: Vector, causes: Vector, counts: Vector, waiting: Vector
) -> tuple[float, Vector, Vector]:
    """The risk of the event by the longest time. `waiting` counts those yet to enter at each time.

    Also returns, for each row, one over the chance of being observed at its time: the patients who
    would be left without censoring or delay, over those at risk. Last comes the risk without one
    patient of each row, which is the exact jackknife, and is right only if nobody is waiting.
    """
    weights, left_out = np.empty(times.size), np.empty(times.size)
    longer = np.empty(times.size + 1)  # the count of the rows before each
    longer[0] = 0.0
    for i in range(times.size):
        longer[i + 1] = longer[i] + counts[i]
    patients, final_risk = longer[times.size], 0.0
    nobody = _NOBODY * patients
    for _ in range(2):  # the jackknife needs the final risk, which the first pass finds
        start, free, risk = times.size, 1.0, 0.0
        free_without, risk_without = 1.0, 0.0  # lacking one patient who is still at risk
        while start > 0:
            stop, now, events, ended = start, times[start - 1], 0.0, 0.0
            while start > 0 and times[start - 1] == now:
                start -= 1
                events += counts[start] if causes[start] == 1.0 else 0.0
                ended += counts[start] if causes[start] > 0.0 else 0.0
            at_risk, share = longer[stop] - waiting[start], 0.0
            if at_risk > nobody:
                share = free / at_risk
                risk += share * events
                free = share * (at_risk - ended)
            still_to_come = (final_risk - risk) / free if free > _NOBODY else 0.0
            share_without = free_without / (at_risk - 1.0) if abs(at_risk - 1.0) > nobody else 0.0
            risk_without += share_without * events
            free_without = share_without * (at_risk - 1.0 - ended)
            for i in range(start, stop):
                weights[i] = share * patients
                left_out[i] = risk_without + free_without * still_to_come
                if causes[i] > 0.0:
                    left_out[i] += share_without * still_to_come
                if causes[i] == 1.0:
                    left_out[i] -= share_without
        final_risk = risk
    return final_risk, weights, left_out


@helper
def _add(tree: Vector, rank: int, count: float) -> None:
    place = rank + 1
    while place < tree.size:
        tree[place] += count
        place += place & -place


@helper
def _below(tree: Vector, rank: int) -> float:
    """The count of the lower ranks, and half that of this one."""
    total = 0.0
    for end in range(rank, rank + 2):
        place = end
        while place > 0:
            total += tree[place]
            place -= place & -place
    return 0.5 * total


@kernel
def score_survival(
    times: Vector,
    causes: Vector,
    counts: Vector,
    entries: Vector,
    latest_entries: Indices,
    cases: Vector,
    controls: Vector,
    weights: Vector,
    ranks: Indices,
    risks: Vector,
) -> tuple[float, float, float, float]:
    """Harrell's C, the weighted C, the AUC and the Brier score, in n log n time by Fenwick trees.

    `ranks` are the rows' places among the distinct `risks`. `latest_entries` orders the rows whose
    entry was delayed. The weighted C is Uno's, and also sets each case against those who had a
    competing event before it (Wolbers et al. 2014).
    """
    at_risk, later_cases = np.empty(risks.size + 1), np.empty(risks.size + 1)
    by_rank = np.empty((2, risks.size))
    fill(at_risk, 0.0)
    fill(later_cases, 0.0)
    fill(by_rank[0], 0.0)
    fill(by_rank[1], 0.0)
    start = absent = 0
    agree = pairs = weighted_agree = weighted_pairs = outlived = all_later_cases = 0.0
    while start < times.size:
        while absent < latest_entries.size and entries[latest_entries[absent]] >= times[start]:
            row = latest_entries[absent]
            _add(at_risk, ranks[row], -counts[row])
            outlived -= counts[row]
            absent += 1
        stop = start
        while stop < times.size and times[stop] == times[start]:
            if causes[stop] != 1.0:
                _add(at_risk, ranks[stop], counts[stop])
                outlived += counts[stop]
            if causes[stop] > 1.0:
                higher = all_later_cases - _below(later_cases, ranks[stop])
                weighted_agree += controls[stop] * higher
                weighted_pairs += controls[stop] * all_later_cases
            stop += 1
        for i in range(start, stop):
            by_rank[0, ranks[i]] += cases[i]
            by_rank[1, ranks[i]] += cases[i] + controls[i]
            if causes[i] == 1.0:
                lower = _below(at_risk, ranks[i])
                agree += counts[i] * lower
                pairs += counts[i] * outlived
                weighted_agree += cases[i] * weights[i] * lower
                weighted_pairs += cases[i] * weights[i] * outlived
        for i in range(start, stop):
            if causes[i] == 1.0:
                _add(at_risk, ranks[i], counts[i])
                _add(later_cases, ranks[i], cases[i])
                outlived += counts[i]
                all_later_cases += cases[i]
        start = stop
    area, brier = concordance_and_brier(risks, by_rank[0], by_rank[1])
    return agree / pairs, weighted_agree / weighted_pairs, area, brier
