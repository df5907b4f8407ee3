"""Logistic regression for two levels, and multinomial for more (van Buuren 2018, algorithm 3.4).

Coefficients are drawn from the normal approximation to their posterior. Levels that were not
observed are left out of the model, and so are never imputed.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.imputation.chains import Chains, Variable
from gapfit.imputation.methods.protocol import PRIOR_PRECISION
from gapfit.numerics.chains import draw_classes, perturb, select
from gapfit.numerics.logistic import fit_logistic
from gapfit.numerics.newton import ENOUGH_FOR_A_DRAW


class Response(NamedTuple):
    labels: Vector  # the codes that occur; the first is the reference
    events: Matrix
    trials: Vector

    @classmethod
    def of(cls, codes: Vector, weight: float = 1.0) -> "Response":
        labels = np.bincount(codes.astype(np.int64)).nonzero()[0].astype(float)
        return cls(labels, weight * (codes == labels[1:, None]), np.full(codes.size, weight))

    def fit(self, x: Cube, tolerance: float, start: Matrix | None = None) -> tuple[Matrix, Cube]:
        """Each table's coefficients, and the Cholesky factors of their precision."""
        tables, size, _ = x.shape
        beta = np.zeros((tables, len(self.events) * size)) if start is None else start.copy()
        return beta, fit_logistic(x, self.events, self.trials, PRIOR_PRECISION, tolerance, beta)[0]


class _Classes(NamedTuple):
    predictors: Indices
    response: Response
    estimate: Matrix
    drawn: Matrix

    def draw(self, chains: Chains, rows: Indices, uniforms: Matrix) -> Matrix:
        labels = self.response.labels
        return draw_classes(chains.x, self.predictors, self.drawn, rows, uniforms, labels)


@dataclass(frozen=True)
class Multinomial:
    def fit(
        self,
        chains: Chains,
        target: Variable,
        predictors: Indices,
        previous: _Classes | None,
        rng: np.random.Generator,
    ) -> _Classes:
        response = previous.response if previous else Response.of(target.values)
        x = select(chains.x, predictors, target.observed)
        beta, factors = response.fit(x, ENOUGH_FOR_A_DRAW, previous.estimate if previous else None)
        drawn = perturb(beta, factors, rng.standard_normal(beta.shape))
        return _Classes(predictors, response, beta, drawn)
