"""Predictive mean matching, type 1 (van Buuren 2018, algorithm 3.3).

1. Regress the column on its predictors, and draw coefficients from their posterior.
2. Predict observed rows with the estimate, and missing rows with the draw.
3. Give each missing row the value of one of the observed rows ranked around it.

That algorithm takes the nearest rows instead. They slight a skewed column's tail, and columns that
are missing together feed the shortfall to each other until it is several times as large.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix
from gapfit.imputation.methods.linear import regress
from gapfit.imputation.methods.protocol import Training
from gapfit.numerics.matching import match_by_rank, match_donors, rank_donors


class _Donors(NamedTuple):
    predictors: Indices
    beta: Matrix
    means: Matrix
    values: Matrix
    donors: int
    nearest: bool

    def draw(self, x: Cube, rows: Indices, uniforms: Matrix) -> Matrix:
        predictors, beta, means, values, donors, nearest = self
        match = match_donors if nearest else match_by_rank
        return match(x, predictors, beta, rows, uniforms, means, values, donors)


@dataclass(frozen=True)
class PredictiveMeanMatching:
    donors: int = 5
    nearest: bool = False  # for the model files whose predictions rest on the nearest donors

    def fit(self, data: Training, previous: object, rng: np.random.Generator) -> _Donors:
        x, target, predictors, _ = data
        estimate, drawn, _ = regress(data, rng)
        means, values = rank_donors(x, predictors, estimate, target.observed, target.values)
        return _Donors(predictors, drawn, means, values, self.donors, self.nearest)
