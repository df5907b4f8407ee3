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


class _Thresholds(NamedTuple):
    predictors: Indices
    estimate: Matrix
    drawn: Matrix  # slopes, then thresholds
    labels: Vector

    def draw(self, x: Cube, rows: Indices, uniforms: Matrix) -> Matrix:
        effect = linear_predictors(x, self.predictors, self.drawn, rows)
        inside = np.maximum(uniforms, 1e-300)
        latent = effect + np.log(inside / (1.0 - inside))
        thresholds = self.drawn[:, self.predictors.size :]
        return self.labels[(latent[:, None] > thresholds[:, :, None]).sum(axis=1)]


@dataclass(frozen=True)
class ProportionalOdds:
    def fit(
        self, data: Training, previous: _Thresholds | None, rng: np.random.Generator
    ) -> _Thresholds:
        target = data.target
        slopes = data.predictors[1:]  # the thresholds are the intercepts
        labels, level, counts = np.unique(target.values, return_inverse=True, return_counts=True)
        if previous:
            beta = previous.estimate.copy()
        else:
            below = np.cumsum(counts)[:-1]
            beta = np.zeros((len(data.x), slopes.size + below.size))
            beta[:, slopes.size :] = np.log(below / (level.size - below))
        penalty = np.diag(np.where(np.arange(beta.shape[1]) < slopes.size, PRIOR_PRECISION, 0.0))
        x = select(data.x, slopes, target.observed)
        factors = fit_ordinal(x, level, penalty, ENOUGH_FOR_A_DRAW, beta)
        drawn = perturb(beta, factors, rng.standard_normal(beta.shape))
        return _Thresholds(slopes, beta, drawn, labels)
