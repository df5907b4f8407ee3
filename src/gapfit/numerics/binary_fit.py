"""Logistic regression that always gives finite coefficients, and says what went wrong."""

import numpy as np

from gapfit.arrays import Cube, Matrix, Vector
from gapfit.numerics.firth import fit_firth
from gapfit.numerics.logistic import fit_logistic
from gapfit.numerics.newton import EXACT


def fit_binary(
    x: Cube, events: Vector, trials: Vector, ridge: float = 0.0
) -> tuple[Matrix, set[int]]:
    """Fit each table, whose first column is the intercept. Separation falls back on Firth.

    Returns the coefficients, which are 0 for a column that adds nothing to earlier ones, and the
    columns whose maximum-likelihood estimate is infinite in some table.
    """
    beta, infinite = np.zeros(x.shape[:2]), set()
    _, drift, separated = fit_logistic(x, events[None], trials, ridge, EXACT, beta)
    for table in separated:
        infinite.update(np.flatnonzero(~(drift[table] < 0.1 * drift[table].max())).tolist())
        beta[table] = fit_firth(x[table], events[None], trials)
    return beta, infinite
