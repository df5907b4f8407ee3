"""How many imputations a resample needs, which may be fewer than the final fit has."""

import math
from dataclasses import replace

import numpy as np

from gapfit.arrays import Matrix
from gapfit.models.learners import Learner
from gapfit.models.strategies.multiple import MultipleImputation
from gapfit.models.strategies.protocol import Strategy

_FEWEST = 5
_ADDED_VARIANCE = 0.02  # of the coefficients, which is a fifth of what leaving out a fold adds


def for_resamples(
    strategy: Strategy, learner: Learner, values: Matrix
) -> MultipleImputation | None:
    """The same strategy with fewer imputations, if those would fit nearly the same model.

    With m imputations a coefficient's variance is 1 + f / m times the least possible, where f is
    its fraction of missing information (Rubin 1987). The share of missing values stands in for the
    mean f. That does not hold for a learner that selects terms, or that averages its predictions.
    """
    if not isinstance(strategy, MultipleImputation) or not (share := np.isnan(values).mean()):
        return None
    m = strategy.resample_m
    if m is None and learner.is_regression and not learner.selects:
        m = max(_FEWEST, math.ceil(1 / (1 / strategy.m + _ADDED_VARIANCE / share)))
    return replace(strategy, m=m) if m and m < strategy.m else None
