"""How far each coefficient of a visit's model is shrunk.

A trial's history soon has more columns than the trial has patients, yet dropping any is a bias. So
columns of one kind share a small prior variance, and each adds a multiple of its own squared
estimate. That is the EM algorithm for a heavy-tailed prior (Gelman et al. 2008): a coefficient that
the data show to be large is left nearly as it is, and so is every one in a large trial.
"""

from collections.abc import Sequence
from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Indices, Matrix, Vector
from gapfit.imputation.methods.protocol import PRIOR_PRECISION


class Prior(IntEnum):
    """Those after WEAK are shrunk."""

    TREATMENT = auto()
    WEAK = auto()
    COVARIATE = auto()
    INTERACTION = auto()
    OLDER = auto()  # a single older value, beside the mean of them all


# What all the terms of a kind are expected to explain, as a multiple of the residual variance.
_EXPLAINED = {Prior.COVARIATE: 1.0, Prior.INTERACTION: 0.5, Prior.OLDER: 0.25}
_WEAK = 1 / PRIOR_PRECISION
_GROWTH, _TREATMENT_GROWTH = 2.0, 10.0
_STEPS = 5


class Shrinkage(NamedTuple):
    variances: Vector  # of each coefficient's prior, over the residual variance
    parameters: float  # how many the model has in effect, with its intercept


def shrink(x: Matrix, responses: Matrix, terms: Indices, priors: Sequence[Prior]) -> Shrinkage:
    """From a linear model of the responses. `terms` has each column's place among the priors."""
    x = x - x.mean(axis=1, keepdims=True)
    responses = responses - responses.mean(axis=1, keepdims=True)
    rows, products, pull = x.shape[1], x @ x.T, x @ responses.T
    total = np.square(responses).sum(axis=1)
    spreads = np.bincount(terms, products.diagonal() / rows, len(priors))
    kinds, least = np.array(priors), np.full(len(priors), _WEAK)
    # As the shrunk columns near the rows in number, they would leave nothing to judge errors by.
    crowding = 1 + (2 * np.count_nonzero(kinds[terms] > Prior.WEAK) / rows) ** 2
    for kind, explained in _EXPLAINED.items():
        own = (kinds == kind) & (spreads > 1e-12)
        least[own] = np.minimum(explained / (crowding * own.sum() * spreads[own]), _WEAK)
    least = least[terms]
    growth = np.where(kinds[terms] == Prior.TREATMENT, _TREATMENT_GROWTH, _GROWTH)
    grown = least
    for _ in range(_STEPS):
        variances = grown
        inverse = np.linalg.inv(products + np.diag(1 / variances))
        beta = inverse @ pull
        parameters = 1 + len(x) - inverse.diagonal() @ (1 / variances)
        residual = (total - (beta * pull).sum(axis=0)) / max(rows - parameters, 1)
        # The floor keeps a response that repeats a predictor from making the products singular.
        grown = least + growth * (np.square(beta) / residual.clip(1e-4)).mean(axis=1)
    return Shrinkage(variances, parameters)
