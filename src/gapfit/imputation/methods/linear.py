"""Bayesian linear regression (van Buuren 2018, algorithm 3.1)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.imputation.methods.protocol import PRIOR_PRECISION, Training
from gapfit.imputation.variables import CodedVariable
from gapfit.numerics.chains import draw_regression, linear_predictors


def regress(data: Training, rng: np.random.Generator) -> tuple[Matrix, Matrix, Vector]:
    """Each chain's estimate, drawn coefficients and drawn residual spread, all standardised."""
    x, target, predictors, products = data
    if products is None:
        products = np.array([table @ table.T for table in x])
    normals = rng.standard_normal((len(x), predictors.size))
    chi_squares = rng.chisquare(max(target.observed.size - predictors.size, 1), len(x))
    slot = target.slots.start
    return draw_regression(
        x, products, predictors, slot, target.left_out, PRIOR_PRECISION, normals, chi_squares
    )


class _Normal(NamedTuple):
    predictors: Indices
    beta: Matrix
    spread: Vector
    target: CodedVariable
    low: float
    high: float

    def draw(self, x: Cube, rows: Indices, uniforms: Matrix) -> Matrix:
        from scipy.special import ndtr, ndtri

        centre, scale = self.target.centre, self.target.scale
        mean = centre + scale * linear_predictors(x, self.predictors, self.beta, rows)
        spread = scale * np.maximum(self.spread, 1e-12)[:, None]
        below, above = ndtr((self.low - mean) / spread), ndtr((self.high - mean) / spread)
        level = np.clip(below + uniforms * (above - below), 1e-16, 1 - 1e-16)
        return np.clip(mean + spread * ndtri(level), self.low, self.high)


@dataclass(frozen=True)
class BayesianLinear:
    bounded: bool = False  # truncate the normal to the observed range

    def fit(self, data: Training, previous: object, rng: np.random.Generator) -> _Normal:
        _, drawn, spread = regress(data, rng)
        known = data.target.values
        low, high = (known.min(), known.max()) if self.bounded else (-np.inf, np.inf)
        return _Normal(data.predictors, drawn, spread, data.target, low, high)
