"""Logistic regression for two levels, and multinomial for more (van Buuren 2018, algorithm 3.4).

Coefficients are drawn from the normal approximation to their posterior. Levels that were not
observed are left out of the model, and so are never imputed.

A model with too many coefficients for a Hessian is drawn by the weighted Bayesian bootstrap
(Newton, Polson and Xu 2021): it is fitted with a random weight for each row, under a prior about a
random centre. That is the same draw in large samples, and for shares alone it is Dirichlet's.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.imputation.methods.protocol import PRIOR_PRECISION, Training
from gapfit.numerics.category_chain import ObservedLevels
from gapfit.numerics.chains import perturb, select
from gapfit.numerics.multinomial import draw_classes, draw_multinomial
from gapfit.numerics.newton import ENOUGH_FOR_A_DRAW
from gapfit.numerics.wide_multinomial import (
    WideModel,
    against_first_class,
    is_wide,
    start_from_shares,
)

_NO_PRODUCTS = np.empty((0, 0, 0))
_WIDE_TOLERANCE = 0.003


class _Response(NamedTuple):
    labels: Vector  # the codes that occur; the first is the reference
    counts: Vector
    classes: Vector  # each row's place among the labels, or -1 if it informs nothing

    @classmethod
    def of(cls, data: Training) -> "_Response":
        codes = data.target.values.astype(np.int64)
        counts = np.bincount(codes)
        classes = np.full(data.x.shape[2], -1.0)
        classes[data.target.observed] = (np.cumsum(counts > 0) - 1)[codes]
        return cls(counts.nonzero()[0].astype(float), counts[counts > 0].astype(float), classes)


class _Hessian(NamedTuple):
    """As `draw_multinomial` keeps it."""

    factor: Matrix
    built_at: Vector
    spreads: Vector


class Classes(NamedTuple):
    predictors: Indices
    response: _Response
    estimate: Cube  # (chains, levels but the first, predictors)
    drawn: Cube
    hessian: _Hessian | None = None

    def draw(self, x: Cube, rows: Indices, uniforms: Matrix) -> Matrix:
        labels = self.response.labels
        return draw_classes(x, self.predictors, self.drawn, rows, uniforms, labels)


@dataclass(frozen=True)
class Multinomial:
    exact: bool = False  # for the model files whose predictions rest on each chain's own Hessian

    def fit(self, data: Training, previous: Classes | None, rng: np.random.Generator) -> Classes:
        x, target, predictors, products = data
        response = previous.response if previous else _Response.of(data)
        _, counts, classes = response
        if previous:
            beta = previous.estimate.copy()
        else:
            beta = np.zeros((len(x), counts.size - 1, predictors.size))
            beta[:, :, 0] = np.log(counts[1:] / counts[0])
        if counts.size == 1:
            return Classes(predictors, response, beta, beta)
        if self.exact:
            start = beta.reshape(len(x), -1) if previous else None
            rows = select(x, predictors, target.observed)
            levels = ObservedLevels.of(target.values)
            found, factors = levels.fit(rows, PRIOR_PRECISION, ENOUGH_FOR_A_DRAW, start)
            drawn = perturb(found, factors, rng.standard_normal(found.shape)).reshape(beta.shape)
            return Classes(predictors, response, found.reshape(beta.shape), drawn)
        if is_wide(counts.size, predictors.size, target.observed.size):
            return _bootstrapped(data, response, rng)
        if previous and previous.hessian:
            hessian = previous.hessian
        else:
            size = beta[0].size
            never = np.full(size, np.inf), np.full(predictors.size, np.inf)
            hessian = _Hessian(np.empty((size, size)), *never)
        products = _NO_PRODUCTS if products is None else products
        normals = rng.standard_normal(beta.shape)
        drawn = draw_multinomial(
            x, products, predictors, classes, counts, PRIOR_PRECISION, beta, *hessian, normals
        )
        return Classes(predictors, response, beta, drawn, hessian)


def _bootstrapped(data: Training, response: _Response, rng: np.random.Generator) -> Classes:
    rows, drawn = data.target.observed, []
    classes = response.classes[rows].astype(np.int64)
    start = start_from_shares(response.counts, data.predictors.size)
    for table in data.x:
        x = select(table[None], data.predictors, rows)[0]
        model = WideModel(x, classes, rng.standard_exponential(rows.size), PRIOR_PRECISION)
        centre = rng.standard_normal(start.shape) / np.sqrt(model.ridges)
        centre[0] = 0.0
        begin = start.copy()
        # Most pairs of rare levels never occur, which can only bring a slope below its centre.
        begin[model.sparse] = np.minimum(centre[model.sparse], 0.0)
        drawn.append(against_first_class(model.maximise(begin, centre, _WIDE_TOLERANCE)))
    beta = np.array(drawn)
    return Classes(data.predictors, response, beta, beta)
