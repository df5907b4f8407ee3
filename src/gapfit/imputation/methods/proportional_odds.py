"""The proportional-odds model (McCullagh 1980), for ordered levels.

Slopes and thresholds are drawn together from the normal approximation to their posterior.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.imputation.methods.protocol import PRIOR_PRECISION, Training
from gapfit.numerics.chains import linear_predictors, perturb, select
from gapfit.numerics.newton import ENOUGH_FOR_A_DRAW
from gapfit.numerics.ordinal import fit_ordinal
from gapfit.numerics.quasi_newton import LAST_LENGTH


class _Thresholds(NamedTuple):
    predictors: Indices
    estimate: Matrix
    drawn: Matrix  # slopes, then thresholds
    labels: Vector
    level: Indices  # of each observed row, among the labels

    def draw(self, x: Cube, rows: Indices, uniforms: Matrix) -> Matrix:
        effect = linear_predictors(x, self.predictors, self.drawn, rows)
        inside = np.maximum(uniforms, 1e-300)
        latent = effect + np.log(inside / (1.0 - inside))
        thresholds = self.drawn[:, self.predictors.size :]
        return self.labels[(latent[:, None] > thresholds[:, :, None]).sum(axis=1)]


@dataclass(frozen=True)
class ProportionalOdds:
    exact: bool = False  # for the model files whose predictions rest on fits made in full

    def fit(
        self, data: Training, previous: _Thresholds | None, rng: np.random.Generator
    ) -> _Thresholds:
        target = data.target
        slopes = data.predictors[1:]  # the thresholds are the intercepts
        if previous:
            labels, level = previous.labels, previous.level
            beta = previous.estimate.copy()
        else:
            labels, level = np.unique(target.values, return_inverse=True)
            below = np.cumsum(np.bincount(level))[:-1]
            beta = np.zeros((len(data.x), slopes.size + below.size))
            beta[:, slopes.size :] = np.log(below / (level.size - below))
        penalty = np.diag(np.where(np.arange(beta.shape[1]) < slopes.size, PRIOR_PRECISION, 0.0))
        x = select(data.x, slopes, target.observed)
        tolerance = ENOUGH_FOR_A_DRAW if self.exact else LAST_LENGTH * beta.shape[1]
        if not (previous or self.exact):  # the first chain gives the others their start
            fit_ordinal(x[:1], level, penalty, tolerance, beta[:1])
            beta[1:] = beta[0]
        factors = fit_ordinal(x, level, penalty, tolerance, beta)
        drawn = perturb(beta, factors, rng.standard_normal(beta.shape))
        return _Thresholds(slopes, beta, drawn, labels, level)
