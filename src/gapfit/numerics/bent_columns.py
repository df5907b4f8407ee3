"""Columns of the chains' working tables, with curves and products of them."""

import numpy as np

from gapfit.arrays import Cube, Indices
from gapfit.numerics.compiler import kernel
from gapfit.numerics.linalg import fill, gather

KNOTS = 11
LOWEST_SCORE = -2.5
SCORE_STEP = 0.5


@kernel
def select_with_bends(
    x: Cube, slots: Indices, rows: Indices, factors: Indices, knots: Cube, spare: int
) -> Cube:
    """Some slots at some rows, then each bend, then spare columns that are left unset.

    A bend is the product of the two slots in its row of `factors`. A slot with knots, which are
    its values at equally spaced normal scores, is first turned to its score. NaN means no knots.
    """
    out = np.empty((len(x), slots.size + len(factors) + spare, rows.size))
    values, scores = np.empty(rows.size), np.empty(rows.size)
    for chain in range(len(x)):
        for a in range(slots.size):
            gather(x[chain, slots[a]], rows, out[chain, a])
        for b in range(len(factors)):
            bend = out[chain, slots.size + b]
            fill(bend, 1.0)
            for f in range(2):
                gather(x[chain, factors[b, f]], rows, values)
                is_scored = knots[b, f, 0] == knots[b, f, 0]
                fill(scores, LOWEST_SCORE)
                for k in range(KNOTS - 1 if is_scored else 0):
                    knot = knots[b, f, k]
                    per_span = 1.0 / (knots[b, f, k + 1] - knot + 1e-300)
                    for i in range(rows.size):
                        share = (values[i] - knot) * per_span
                        share = share if share > 0.0 else 0.0
                        scores[i] += SCORE_STEP * (share if share < 1.0 else 1.0)
                for i in range(rows.size):
                    bend[i] *= scores[i] if is_scored else values[i]
    return out
