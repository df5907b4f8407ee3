"""A patient's normal distribution under each assumption (Carpenter, Roger and Kenward 2013).

Each array has a first axis for the samples of the jackknife. `first` counts the visits before the
event.
"""

import numpy as np

from gapfit.arrays import Cube
from gapfit.trials.estimand import COPY_INCREMENTS, COPY_REFERENCE, JUMP_TO_REFERENCE, LAST_MEAN


def assumed_means(assumption: int, first: int, own: Cube, reference: Cube) -> Cube:
    """The visits of `own` and `reference` start with baseline, which the result leaves out."""
    means, last = own.copy(), slice(first, first + 1)
    if assumption == COPY_REFERENCE:
        means = reference
    elif assumption == JUMP_TO_REFERENCE:
        means[:, first + 1 :] = reference[:, first + 1 :]
    elif assumption == COPY_INCREMENTS:
        means[:, first + 1 :] = own[:, last] + reference[:, first + 1 :] - reference[:, last]
    elif assumption == LAST_MEAN:
        means[:, first + 1 :] = own[:, last]
    return means[:, 1:]


def assumed_covariance(assumption: int, first: int, own: Cube, reference: Cube) -> Cube:
    """Visits before the event vary as in the own arm. Given them, the rest follow the reference."""
    if assumption == COPY_REFERENCE:
        return reference
    if assumption not in (JUMP_TO_REFERENCE, COPY_INCREMENTS):
        return own
    slopes = np.linalg.solve(reference[:, :first, :first], reference[:, :first])
    return reference + slopes.mT @ (own - reference)[:, :first, :first] @ slopes
