"""Logistic regression that always gives finite coefficients, and says what went wrong."""

from typing import NamedTuple

import numpy as np

from gapfit.arrays import Cube, Mask, Matrix, Vector
from gapfit.numerics.firth import fit_firth
from gapfit.numerics.logistic import fit_logistic
from gapfit.numerics.newton import EXACT

# Each Newton step under separation moves the nearest row's logit by about 1, for ever.
_STILL_DRIFTING = 0.5


class BinaryFit(NamedTuple):
    beta: Matrix  # (tables, columns)
    separated: Mask  # columns whose maximum-likelihood estimate is infinite in some table
    aliased: Mask  # columns that add nothing to earlier ones in some table


def fit_binary(x: Cube, events: Vector, trials: Vector, ridge: float = 0.0) -> BinaryFit:
    """Fit each table, whose first column is the intercept. Separation falls back on Firth."""
    tables, size, rows = x.shape
    beta, penalty = np.zeros((tables, size)), ridge_penalty(size, ridge)
    factors, drift = fit_logistic(x, events[None], trials, np.zeros(rows), penalty, EXACT, beta)
    no_pivot = factors.diagonal(axis1=1, axis2=2) == 0.0
    # A column that moved before it lost its pivot lost it to vanishing weights.
    drift[no_pivot & (beta != 0.0)] = np.inf
    separated = np.zeros(size, bool)
    for table, total in enumerate(drift.sum(axis=1).tolist()):
        if not total < _STILL_DRIFTING:
            separated |= ~(drift[table] < 0.1 * drift[table].max())
            beta[table] = fit_firth(x[table], events[None], trials)
    return BinaryFit(beta, separated, (no_pivot & (beta == 0.0)).any(axis=0))


def ridge_penalty(size: int, strength: float, classes: int = 1) -> Matrix:
    """The penalty matrix that spares each class's intercept."""
    diagonal = np.full(size * classes, strength)
    diagonal[::size] = 0.0
    return np.diag(diagonal)
