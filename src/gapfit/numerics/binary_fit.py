"""Logistic regression that always gives finite coefficients, and says what went wrong."""

import numpy as np

from gapfit.arrays import Cube, Matrix, Vector
from gapfit.numerics.firth import fit_firth
from gapfit.numerics.logistic import fit_logistic
from gapfit.numerics.newton import EXACT, drifting_terms


def fit_binary(
    x: Cube,
    offsets: Matrix,
    events: Vector,
    trials: Vector,
    ridge: float = 0.0,
    start: Vector | None = None,
) -> tuple[Matrix, Cube, set[int]]:
    """Fit each table, whose first column is the intercept. Separation falls back on Firth.

    Returns the coefficients, which are 0 for a column that adds nothing to earlier ones; the
    Cholesky factors of the information; and the columns whose estimate is infinite in some table.
    A `start`, such as another imputation's estimate, saves steps.
    """
    if start is not None:
        beta = np.tile(start, (len(x), 1))
        roots, _, separated = fit_logistic(x, offsets, events[None], trials, ridge, EXACT, beta)
        # Separation, and columns that add nothing, are judged only by a fit from zero.
        if not separated.size and roots.diagonal(axis1=1, axis2=2).all():
            return beta, roots, set()
    beta = np.zeros(x.shape[:2])
    roots, drift, separated = fit_logistic(x, offsets, events[None], trials, ridge, EXACT, beta)
    if separated.size:
        beta[separated], roots[separated] = fit_firth_tables(
            x[separated], offsets[separated], events, trials
        )
    return beta, roots, drifting_terms(drift, separated)


def fit_firth_tables(
    x: Cube, offsets: Matrix, events: Vector, trials: Vector
) -> tuple[Matrix, Cube]:
    beta = np.array(
        [fit_firth(*table, events[None], trials) for table in zip(x, offsets, strict=True)]
    )
    # With no tolerance to meet, the fit stops once it has the information at its start.
    return beta, fit_logistic(x, offsets, events[None], trials, 0.0, np.inf, beta.copy())[0]
