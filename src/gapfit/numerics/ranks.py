"""Scores that come from putting risks in order."""

import math

import numpy as np

from gapfit.arrays import Indices, Matrix, Vector
from gapfit.numerics.compiler import kernel

# Logits are taken of risks held this far from 0 and 1.
NEAREST_TO_CERTAIN = 1e-8


@kernel
def tally(risks: Vector, outcomes: Vector, counts: Vector, order: Indices) -> Matrix:
    """Group rows by risk. Returns the distinct risks, their logits, events and trials.

    `order` sorts the risks. A row counts `counts` times, and not at all without a risk.
    """
    groups = np.empty((4, order.size))
    size = 0
    for row in order:
        risk = risks[row]
        if counts[row] > 0.0 and risk == risk:
            if size == 0 or risk > groups[0, size - 1]:
                held = risk if risk > NEAREST_TO_CERTAIN else NEAREST_TO_CERTAIN
                held = held if held < 1.0 - NEAREST_TO_CERTAIN else 1.0 - NEAREST_TO_CERTAIN
                groups[0, size], groups[1, size] = risk, math.log(held / (1.0 - held))
                groups[2, size] = groups[3, size] = 0.0
                size += 1
            groups[2, size - 1] += counts[row] * outcomes[row]
            groups[3, size - 1] += counts[row]
    out = np.empty((4, size))
    for a in range(4):
        for i in range(size):
            out[a, i] = groups[a, i]
    return out


@kernel
def concordance_and_brier(groups: Matrix) -> tuple[float, float]:
    concordant = squares = cases = controls = 0.0
    for i in range(groups.shape[1]):
        risk, events = groups[0, i], groups[2, i]
        others = groups[3, i] - events
        concordant += events * (controls + 0.5 * others)
        squares += events * (1.0 - risk) * (1.0 - risk) + others * risk * risk
        cases += events
        controls += others
    return concordant / (cases * controls), squares / (cases + controls)


@kernel
def summarise_gaps(gaps: Matrix, counts: Vector, order: Indices) -> Matrix:
    """Eavg, E50, E90, Emax and ECI of each row of absolute gaps, which `order` sorts.

    Quantiles interpolate between patients, as R's and NumPy's do by default.
    """
    out = np.empty((gaps.shape[0], 5))
    patients = 0.0
    for count in counts:
        patients += count
    for r in range(gaps.shape[0]):
        passed = total = squares = median = ninetieth = previous = 0.0
        for i in order[r]:
            gap = gaps[r, i]
            share = 0.5 * (patients - 1.0) - passed + 1.0
            median += (gap - previous) * (1.0 if share > 1.0 else share if share > 0.0 else 0.0)
            share = 0.9 * (patients - 1.0) - passed + 1.0
            ninetieth += (gap - previous) * (1.0 if share > 1.0 else share if share > 0.0 else 0.0)
            total += counts[i] * gap
            squares += counts[i] * gap * gap
            passed += counts[i]
            previous = gap
        out[r, 0], out[r, 1], out[r, 2] = total / patients, median, ninetieth
        out[r, 3], out[r, 4] = previous, 100.0 * squares / patients
    return out
