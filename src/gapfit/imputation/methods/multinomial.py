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
from gapfit.numerics.binary_fit import ridge_penalty
from gapfit.numerics.chains import draw_classes, perturb, select
from gapfit.numerics.logistic import fit_logistic
from gapfit.numerics.newton import ENOUGH_FOR_A_DRAW


class ClassFit(NamedTuple):
    labels: Vector  # the codes that occur; the first is the reference
    beta: Matrix
    factors: Cube


def fit_classes(
    x: Cube, codes: Vector, weight: float, tolerance: float, start: Matrix | None = None
) -> ClassFit:
    tables, size, rows = x.shape
    counts = np.bincount(codes.astype(np.int64))
    labels = counts.nonzero()[0]
    if start is None:
        beta = np.zeros((tables, (labels.size - 1) * size))
        beta[:, ::size] = np.log(counts[labels[1:]] / counts[labels[0]])
    else:
        beta = start.copy()
    events = weight * (codes == labels[1:, None])
    penalty = ridge_penalty(size, PRIOR_PRECISION, labels.size - 1)
    trials, no_offset = np.full(rows, weight), np.zeros(rows)
    factors, _ = fit_logistic(x, events, trials, no_offset, penalty, tolerance, beta)
    return ClassFit(labels.astype(float), beta, factors)


class _Classes(NamedTuple):
    predictors: Indices
    estimate: Matrix
    drawn: Matrix
    labels: Vector

    def draw(self, chains: Chains, rows: Indices, uniforms: Matrix) -> Matrix:
        return draw_classes(chains.x, self.predictors, self.drawn, rows, uniforms, self.labels)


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
        x = select(chains.x, predictors, target.observed)
        start = previous.estimate if previous else None
        labels, beta, factors = fit_classes(x, target.values, 1.0, ENOUGH_FOR_A_DRAW, start)
        drawn = perturb(beta, factors, rng.standard_normal(beta.shape))
        return _Classes(predictors, beta, drawn, labels)
