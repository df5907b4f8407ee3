"""Predictive mean matching, type 1 (van Buuren 2018, algorithm 3.3).

1. Regress the column on its predictors, and draw coefficients from their posterior.
2. Predict observed rows with the estimate, and missing rows with the draw.
3. Give each missing row the value of one of the observed rows predicted nearest to it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix
from gapfit.imputation.methods.linear import regress
from gapfit.imputation.methods.protocol import Training
from gapfit.numerics.matching import match_donors, rank_donors


class _Donors(NamedTuple):
    predictors: Indices
    beta: Matrix
    means: Matrix
    values: Matrix
    donors: int

    def draw(self, x: Cube, rows: Indices, uniforms: Matrix) -> Matrix:
        predictors, beta, means, values, donors = self
        return match_donors(x, predictors, beta, rows, uniforms, means, values, donors)


@dataclass(frozen=True)
class PredictiveMeanMatching:
    donors: int = 5

    def fit(self, data: Training, previous: object, rng: np.random.Generator) -> _Donors:
        x, target, predictors, _ = data
        estimate, drawn, _ = regress(data, rng)
        means, values = rank_donors(x, predictors, estimate, target.observed, target.values)
        return _Donors(predictors, drawn, means, values, self.donors)
