"""Drawing an amount that is often zero, such as a count, whose spread grows with its mean.

Matching on the predicted mean keeps the zeros, but no donor may be as ill as those who left. So a
donor gives the ratio of their value to their own predicted mean: the local residual draws of
Schenker and Taylor (1996), as a product. Coefficients are drawn with a sandwich variance (HC3),
since one residual variance for all would make the predictions of high values look too sure.
"""

from typing import NamedTuple

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.imputation.methods.protocol import PRIOR_PRECISION
from gapfit.numerics.matching import match_by_rank

_FEWEST_DONORS = 5
_FLOOR = 0.5  # of the mean. Lower predictions are too near zero to divide by, and are only matched


class ScaledMatching(NamedTuple):
    slots: Indices
    beta: Matrix
    donor_means: Matrix  # in rising order
    ratios: Matrix
    floor: float

    @classmethod
    def fit(cls, x: Cube, slots: Indices, y: Vector, rng: np.random.Generator) -> "ScaledMatching":
        """The slots of x are its predictors, starting with the intercept."""
        means, drawn = _regress(x[:, slots], y, rng)
        order, floor = means.argsort(axis=1, kind="stable"), _FLOOR * y.mean()
        means = np.take_along_axis(means, order, axis=1)
        return cls(slots, drawn, means, y[order] / means.clip(floor), floor)

    def draw(self, x: Cube, rows: Indices, uniforms: Matrix) -> Matrix:
        slots, beta, donor_means, ratios, floor = self
        donors = max(_FEWEST_DONORS, int(np.sqrt(ratios.shape[1])))
        matched = match_by_rank(x, slots, beta, rows, uniforms, donor_means, ratios, donors)
        means = (beta[:, None] @ x[:, slots])[:, 0, rows]
        return np.asarray(matched * means.clip(floor))


def _regress(x: Cube, y: Vector, rng: np.random.Generator) -> tuple[Matrix, Matrix]:
    """The fitted means, and a draw of the coefficients, in each imputation."""
    count, columns, _ = x.shape
    prior = np.append(0.0, np.full(columns - 1, PRIOR_PRECISION))
    inverse = np.linalg.inv(x @ x.swapaxes(1, 2) + np.diag(prior))
    influence = inverse @ x
    estimate = influence @ y
    # Not a matrix product, whose rounding could part patients who are tied.
    means = (estimate[:, :, None] * x).sum(axis=1)
    residuals, unexplained = y - means, 1 - (influence * x).sum(axis=1)
    spread = np.sqrt(np.square(residuals).sum(axis=1) / unexplained.sum(axis=1))
    from_rows = residuals / unexplained * rng.standard_normal(residuals.shape)
    from_prior = spread[:, None] * np.sqrt(prior) * rng.standard_normal((count, columns))
    noise = influence @ from_rows[:, :, None] + inverse @ from_prior[:, :, None]
    return means, estimate + noise[:, :, 0]
