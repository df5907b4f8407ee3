"""Scores that come from putting things in order."""

import numpy as np

from gapfit.arrays import Indices, Matrix, Vector
from gapfit.numerics.compiler import helper, kernel
from gapfit.numerics.sorting import sort_with_order


@helper
def tally(risks: Vector, outcomes: Vector, counts: Vector, order: Indices, groups: Matrix) -> int:
    """Write the distinct risks, their events and their trials. Returns how many there are.

    `order` sorts the risks. A row counts `counts` times, and not at all without a risk.
    """
    size = 0
    for row in order:
        risk = risks[row]
        if counts[row] > 0.0 and risk == risk:
            if size == 0 or risk > groups[0, size - 1]:
                groups[0, size] = risk
                groups[1, size] = groups[2, size] = 0.0
                size += 1
            groups[1, size - 1] += counts[row] * outcomes[row]
            groups[2, size - 1] += counts[row]
    return size


@helper
def concordance_and_brier(risks: Vector, events: Vector, trials: Vector) -> tuple[float, float]:
    concordant = squares = cases = controls = 0.0
    for i in range(risks.size):
        others = trials[i] - events[i]
        concordant += events[i] * (controls + 0.5 * others)
        squares += events[i] * (1.0 - risks[i]) * (1.0 - risks[i]) + others * risks[i] * risks[i]
        cases += events[i]
        controls += others
    return concordant / (cases * controls), squares / (cases + controls)


@kernel
def summarise_gaps(gaps: Matrix, counts: Vector) -> Matrix:
    """Eavg, E50, E90, Emax and ECI of each row of gaps, with each gap counted so many times.

    Quantiles interpolate between patients, as R's and NumPy's do by default.
    """
    out = np.empty((gaps.shape[0], 5))
    sizes, order = np.empty(counts.size), np.empty(counts.size, np.int64)
    patients = 0.0
    for count in counts:
        patients += count
    for r in range(gaps.shape[0]):
        for i in range(counts.size):
            sizes[i] = abs(gaps[r, i])
        sort_with_order(sizes, order)
        passed = total = squares = median = ninetieth = previous = 0.0
        for i in range(counts.size):
            gap, count = sizes[i], counts[order[i]]
            share = 0.5 * (patients - 1.0) - passed + 1.0
            median += (gap - previous) * (1.0 if share > 1.0 else share if share > 0.0 else 0.0)
            share = 0.9 * (patients - 1.0) - passed + 1.0
            ninetieth += (gap - previous) * (1.0 if share > 1.0 else share if share > 0.0 else 0.0)
            total += count * gap
            squares += count * gap * gap
            passed += count
            previous = gap
        out[r, 0], out[r, 1], out[r, 2] = total / patients, median, ninetieth
        out[r, 3], out[r, 4] = previous, 100.0 * squares / patients
    return out
