"""The Aalen-Johansen risk among the patients above each of many thresholds, in one pass."""

import numpy as np

from gapfit.arrays import Indices, Vector
from gapfit.numerics.compiler import kernel
from gapfit.numerics.linalg import copy, fill

_NOBODY = 1e-9  # of a group: what rounding error leaves of an empty risk set


@kernel
def risks_of_treated(causes: Vector, counts: Vector, reached: Indices, treated: Vector) -> Vector:
    """For the rows that leave before the horizon, in order, with events before tied censorings.

    A row is in the first `reached` groups, whose sizes are `treated`. A group whose follow-up runs
    out gets NaN. Tied events may be taken one by one, since none changes what another stands for.
    """
    at_risk, free, risks = np.empty(treated.size), np.empty(treated.size), np.empty(treated.size)
    copy(treated, at_risk)
    fill(free, 1.0)
    fill(risks, 0.0)
    for i in range(causes.size):
        for k in range(reached[i]):
            if causes[i] > 0.0:
                ended = free[k] * counts[i] / at_risk[k]
                risks[k] += ended if causes[i] == 1.0 else 0.0
                free[k] -= ended
            at_risk[k] -= counts[i]
    for k in range(treated.size):
        if at_risk[k] <= _NOBODY * treated[k] and free[k] > _NOBODY:
            risks[k] = np.nan
    return risks
