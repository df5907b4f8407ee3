"""Regressing outcomes on the logit of risk, and the scores that need no more than that."""

import numpy as np

from gapfit.arrays import Indices, Matrix, Vector
from gapfit.numerics.compiler import kernel
from gapfit.numerics.elementary import log
from gapfit.numerics.linalg import fill
from gapfit.numerics.logistic import maximise, standardize_column, still_drifting
from gapfit.numerics.newton import EXACT
from gapfit.numerics.ranks import concordance_and_brier, tally

NEAREST_TO_CERTAIN = 1e-8  # logits are taken of risks held this far from 0 and 1


@kernel
def recalibrate(
    risks: Vector, outcomes: Vector, counts: Vector, order: Indices
) -> tuple[Matrix, Vector, tuple[float, float, float, float, float], bool]:
    """Group patients by risk, and fit the line.

    Returns the groups (risk, events, trials, ones and standardised logit); the line on the last
    two; C, Brier, CITL and the logits' mean and scaling factor; and whether the line is infinite.
    """
    found = np.empty((3, order.size))
    size = tally(risks, outcomes, counts, order, found)
    groups, logits = np.empty((5, size)), found[0][:size]
    for i in range(size):
        groups[0, i], groups[1, i], groups[2, i] = found[0, i], found[1, i], found[2, i]
        held = logits[i] if logits[i] > NEAREST_TO_CERTAIN else NEAREST_TO_CERTAIN
        held = held if held < 1.0 - NEAREST_TO_CERTAIN else 1.0 - NEAREST_TO_CERTAIN
        groups[3, i] = 1.0
        groups[4, i] = logits[i] = log(held / (1.0 - held))
    concordance, brier = concordance_and_brier(groups[0], groups[1], groups[2])
    line = np.empty(2)
    fill(line, 0.0)
    if concordance != concordance:
        return groups, line, (concordance, brier, np.nan, 0.0, 0.0), False
    mean, factor = standardize_column(groups[4], groups[3])

    # First the intercept alone, with the logits as its offset; then the line, from zero.
    chance, step, shift, separated = np.empty((1, size)), np.empty(2), 0.0, False
    for terms in range(1, 3):
        x, beta = groups[3 : 3 + terms], line[:terms]
        no_penalty, root = np.empty((terms, terms)), np.empty((terms, terms))
        for a in range(terms):
            fill(no_penalty[a], 0.0)
        loss = maximise(
            x, groups[1:2], groups[2], logits, no_penalty, EXACT, beta, step[:terms], chance, root
        )
        if terms == 1:
            shift, line[0] = line[0], 0.0
            fill(logits, 0.0)
        else:
            separated = still_drifting(x, beta, root, loss, step)
    return groups, line, (concordance, brier, shift, mean, factor), separated
