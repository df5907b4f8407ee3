"""Logistic regression for two levels, and multinomial for more (van Buuren 2018, algorithm 3.4).

Coefficients are drawn from the normal approximation to their posterior. Levels that were not
observed are left out of the model, and so are never imputed.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix
from gapfit.imputation.methods.protocol import PRIOR_PRECISION, Training
from gapfit.numerics.category_chain import ObservedLevels
from gapfit.numerics.chains import draw_classes, perturb, select
from gapfit.numerics.newton import ENOUGH_FOR_A_DRAW


class Classes(NamedTuple):
    predictors: Indices
    response: ObservedLevels
    estimate: Matrix
    drawn: Matrix

    def draw(self, x: Cube, rows: Indices, uniforms: Matrix) -> Matrix:
        labels = self.response.labels
        return draw_classes(x, self.predictors, self.drawn, rows, uniforms, labels)


@dataclass(frozen=True)
class Multinomial:
    def fit(self, data: Training, previous: Classes | None, rng: np.random.Generator) -> Classes:
        response = previous.response if previous else ObservedLevels.of(data.target.values)
        x = select(data.x, data.predictors, data.target.observed)
        start = previous.estimate if previous else None
        beta, factors = response.fit(x, PRIOR_PRECISION, ENOUGH_FOR_A_DRAW, start)
        drawn = perturb(beta, factors, rng.standard_normal(beta.shape))
        return Classes(data.predictors, response, beta, drawn)
