"""Censored normal regression (Tobin 1958), for many fits side by side.

The parameters are Olsen's (1978), in which the log-likelihood is concave: the coefficients over
the residual spread, and last, one over that spread.
"""

import math
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Cube, Matrix, Vector
from gapfit.imputation.methods.protocol import PRIOR_PRECISION

_MOST_STEPS = 50
_TOLERANCE = 1e-2  # a step's squared length, in standard errors; the next is far shorter
_VAGUE = 1e-3  # the precision that keeps the intercept and the spread finite whatever the data


class Tobit(NamedTuple):
    """Each field has a row for each fit."""

    mode: Matrix
    information: Cube
    log_posterior: Vector

    def draw(self, rng: np.random.Generator) -> tuple[Matrix, Vector]:
        """Coefficients and spreads from the normal approximation, with a log-normal spread."""
        factor, normals = np.linalg.cholesky(self.information), rng.standard_normal(self.mode.shape)
        errors_from_zero = self.mode[:, -1] * factor[:, -1, -1]
        normals[:, -1] = errors_from_zero * np.expm1(normals[:, -1] / errors_from_zero)
        drawn = self.mode + np.linalg.solve(factor.swapaxes(1, 2), normals[..., None])[..., 0]
        return drawn[:, :-1] / drawn[:, -1:], 1 / drawn[:, -1]


def fit_tobit(x: Cube, y: Matrix, sides: Vector, start: Matrix | None = None) -> Tobit:
    """`y` is standardised, shaped (fits, rows), and `x` is (fits or 1, predictors, rows).

    The first predictor is the intercept. The first rows are censored, one for each of the `sides`:
    1 where the value lies below its `y`, and -1 where above.
    """
    from scipy.special import log_ndtr

    fits, size, censored = len(y), x.shape[1], sides.size
    # Exact rows count only through their cross-products. The parameters times a column of
    # `beyond` is how far its limit lies past the mean.
    beyond = np.empty((fits, size + 1, censored))
    beyond[:, :-1] = -x[..., :censored] * sides
    beyond[:, -1] = y[:, :censored] * sides
    products = _cross_products(x[..., censored:], y[:, censored:])
    products += np.diag([_VAGUE, *[PRIOR_PRECISION] * (size - 1), _VAGUE])
    # The usual flat prior on the coefficients costs a degree of freedom for each.
    freedom = max(y.shape[1] - censored - size, 1)
    mode = np.tile(np.eye(size + 1)[-1], (fits, 1)) if start is None else start
    for _ in range(_MOST_STEPS):
        distance = (mode[:, None] @ beyond)[:, 0]
        log_chance = log_ndtr(distance)
        hazard = np.exp(-0.5 * distance**2 - log_chance) / math.sqrt(math.tau)
        weights = np.clip(hazard * (hazard + distance), 0, 1)
        pull, inverse_spread = (products @ mode[..., None])[..., 0], mode[:, -1]
        gradient = (beyond @ hazard[..., None])[..., 0] - pull
        gradient[:, -1] += freedom / inverse_spread
        information = products + (beyond * weights[:, None]) @ beyond.swapaxes(1, 2)
        information[:, -1, -1] += freedom / inverse_spread**2
        step = np.linalg.solve(information, gradient[..., None])[..., 0]
        gain = (step * gradient).sum(axis=1)
        value = log_chance.sum(axis=1) + freedom * np.log(inverse_spread)
        value += (gain - (pull * mode).sum(axis=1)) / 2
        # No step may do more than double the spread, which therefore stays positive.
        mode = mode + step / np.maximum(-2 * step[:, -1:] / mode[:, -1:], 1)
        if gain.max() < _TOLERANCE:
            break
    return Tobit(mode, information, value)


def _cross_products(x: Cube, y: Matrix) -> Cube:
    """Of the predictors and minus the response."""
    size = x.shape[1]
    products = np.empty((len(y), size + 1, size + 1))
    products[:, :-1, :-1] = x @ x.swapaxes(1, 2)
    products[:, -1, :-1] = products[:, :-1, -1] = -(x @ y[..., None])[..., 0]
    products[:, -1, -1] = np.square(y).sum(axis=1)
    return products
