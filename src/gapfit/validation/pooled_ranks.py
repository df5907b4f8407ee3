"""Ranking patients of different clusters, when each cluster was held out of a different fit."""

import numpy as np

from gapfit.arrays import Matrix, Vector
from gapfit.models.families.outcome import Outcome

_NEAREST_TO_CERTAIN = 1e-12
_DECIMALS = 9  # so that rounding error breaks no tie


def aligned_risks(outcome: Outcome, risks: Matrix, apparent: Vector) -> Matrix:
    """Each fit's risks, less its median shift from the full fit on the linear scale.

    Leaving out a cluster with many events lowers every risk, so that cluster would rank too low
    beside the others. One shift for all rows undoes this, and keeps each fit's own ranking. A mean
    shift would not do: it breaks a tree's tied risks in favour of the clusters with most events.
    """

    def linear(values: Vector) -> Vector:
        return outcome.linear(np.clip(values, _NEAREST_TO_CERTAIN, 1 - _NEAREST_TO_CERTAIN))

    full, aligned = linear(apparent), np.full(risks.shape, np.nan)
    for row, own in zip(aligned, map(linear, risks), strict=True):
        known = ~np.isnan(own - full)
        if known.any():
            shifted = np.round(own - np.median((own - full)[known]), _DECIMALS)
            row[:] = outcome.link(shifted[None], np.array([0.0, 1.0]))
    return aligned
