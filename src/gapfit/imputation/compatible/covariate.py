"""A number's model given the other predictors, which knows nothing of the outcome.

It is a regression of the column's normal scores, fitted to its present values in every row, since
the observed ones alone may have been selected by the outcome. The residuals keep their own shape.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import NamedTuple, TypeAlias

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.data.limits import at_limits
from gapfit.imputation.censored import CensoredNormal, Propose
from gapfit.imputation.chains import Chains
from gapfit.imputation.compatible.scale import REACH, NormalScale
from gapfit.imputation.compatible.weighing import Quantiles
from gapfit.imputation.methods.protocol import PRIOR_PRECISION
from gapfit.imputation.steps import Step
from gapfit.imputation.variables import CodedVariable
from gapfit.numerics.chains import draw_regression, select
from gapfit.numerics.forward_selection import select_forward
from gapfit.numerics.residual_tables import (
    BAR_WIDTH,
    BARS,
    interpolate,
    residual_quantiles,
    tabulate_residuals,
)

_ROWS_PER_BAND = 150
_MOST_BANDS = 9
_BAND_EDGES = [
    np.array([NormalDist().inv_cdf(edge / bands) for edge in range(1, bands)])
    for bands in range(1, _MOST_BANDS + 1)
]
_MIDDLES = BAR_WIDTH * (np.arange(BARS) + 0.5 - BARS / 2)
# Each band starts with 20 rows of normal residuals, and a hundredth of a row with long tails.
_PRIOR_ROWS = BAR_WIDTH * (8.0 * np.exp(-0.5 * _MIDDLES**2) + 0.005 * np.exp(-np.abs(_MIDDLES)))

_BEND_KNOTS = np.linspace(-2.5, 2.5, 11)
_BEND_LEVELS = np.array([NormalDist().cdf(score) for score in _BEND_KNOTS])
_CLEAR_BEND = 11.0  # a chi-square on one degree of freedom, which chance gives once in 1,000
_MOST_BENDS = 6
_MOST_IN_PRODUCTS = 8
_ROWS_TO_FIND_BENDS = 5000


class Score(NamedTuple):
    """Another column's normal score."""

    slot: int
    knots: Vector

    def of(self, x: Cube) -> Matrix:
        return interpolate(x[:, self.slot].ravel(), self.knots, _BEND_KNOTS).reshape(len(x), -1)


Bend: TypeAlias = tuple[Score, ...]  # a further predictor: one score, or the product of two


def regress_last(x: Cube, rng: np.random.Generator) -> tuple[Matrix, Matrix, Vector, Vector]:
    """Regress each table's last column on the others, over all rows.

    Returns the estimates, drawn coefficients, estimated residual spreads and drawn ones.
    """
    chains, size, rows = x.shape
    df = max(rows - size + 1, 1)
    normals = rng.standard_normal((chains, size - 1))
    chi_squares = rng.chisquare(df, size=(chains,))
    products, no_rows = x @ x.transpose(0, 2, 1), np.empty(0, np.int64)
    estimate, drawn, spreads = draw_regression(
        x, products, np.arange(size - 1), size - 1, no_rows, PRIOR_PRECISION, normals, chi_squares
    )
    spreads = np.maximum(spreads, 1e-9)
    return estimate, drawn, spreads * np.sqrt(chi_squares / rows), spreads


def combined(beta: Matrix, x: Cube) -> Matrix:
    """Each table's linear predictor, from its first columns."""
    return (beta[:, None] @ x[:, : beta.shape[1]])[:, 0]


@dataclass
class CovariateModel:
    variable: CodedVariable
    numbers: Sequence[CodedVariable]  # the continuous columns among its predictors

    @cached_property
    def scale(self) -> NormalScale:
        return NormalScale(self.variable.values)

    @cached_property
    def _observed_scores(self) -> Vector:
        return self.scale.scores_of(self.variable.values)

    def scores(self, chains: Chains) -> Matrix:
        """Of every row's present value, and NaN where it has none to learn from."""
        index = self.variable.column_index
        scores = np.full((chains.count, chains.values.shape[1]), np.nan)
        scores[:, self.variable.observed] = self._observed_scores
        if index in chains.draws:
            scores[:, chains.missing[index]] = self.scale.scores_of(chains.draws[index])
        return scores

    def proposal(self, chains: Chains, step: Step, rows: Indices, scores: Matrix) -> Propose:
        """Fitted to the rows where the column applies."""
        straight = select(chains.x, step.predictors, rows)
        if (bends := chains.fits.get(step.target)) is None:
            bends = chains.fits[step.target] = self._find_bends(straight[0], scores[0], step)
        x = np.concatenate([_with_bends(straight, bends), scores[:, None]], axis=1)
        estimate, drawn, spreads, drawn_spreads = regress_last(x, step.rng)
        means = combined(estimate, x)
        steps = _BAND_EDGES[min(rows.size // _ROWS_PER_BAND, _MOST_BANDS - 1)]
        edges = means.mean(axis=1, keepdims=True) + means.std(axis=1, keepdims=True) * steps
        tables = tabulate_residuals(scores, means, spreads, edges, _PRIOR_ROWS)
        # An outlying predictor must not carry a row far past every observed value.
        furthest = np.maximum(NormalDist().inv_cdf(1 - 0.5 / rows.size) - spreads[:, None], 0.0)
        lines, rounding = self.scale.lines, self.scale.resolution

        def propose(state: Chains, gaps: Indices) -> Quantiles:
            centres = combined(drawn, _with_bends(select(state.x, step.predictors, gaps), bends))
            centres = np.clip(centres, -furthest, furthest)
            return lambda cells, uniforms: residual_quantiles(
                tables, edges, centres, drawn_spreads, cells, uniforms, lines, REACH, *rounding
            )

        return propose

    def _find_bends(self, x: Matrix, scores: Vector, step: Step) -> list[Bend]:
        """Those that clearly improve the regression, by forward selection."""
        every = 1 + scores.size // _ROWS_TO_FIND_BENDS
        x, scores, slots = x[:, ::every], scores[::every], step.predictors.tolist()
        if not self.numbers or scores.size < 2 * len(x):
            return []
        places = [slots.index(other.slots.start) for other in self.numbers]
        ranks = (_BEND_LEVELS * scores.size).astype(int)
        others = [Score(place, np.sort(x[place])[ranks]) for place in places]
        z = np.vstack([other.of(x[None]) for other in others])
        strongest = np.argsort(-np.abs(z @ scores))[:_MOST_IN_PRODUCTS].tolist()
        pairs = [*((a, a) for a in range(len(z))), *itertools.combinations(strongest, 2)]
        options: list[Bend] = [(other,) for other in others]
        options += [(others[a], others[b]) for a, b in pairs]
        table = np.vstack([z, z[np.transpose(pairs)].prod(axis=0)])
        return [options[i] for i in select_forward(x, table, scores, _CLEAR_BEND, _MOST_BENDS)]


@dataclass
class CensoredCovariate(CovariateModel):
    """No residual is known beyond a detection limit, so the column keeps its parametric model."""

    model: CensoredNormal
    values: Vector

    @cached_property
    def scale(self) -> NormalScale:
        known = at_limits(self.values)
        return NormalScale(known[~np.isnan(known)])

    def proposal(self, chains: Chains, step: Step, rows: Indices, scores: Matrix) -> Propose:
        return self.model.proposal(chains, step)


def _with_bends(x: Cube, bends: Sequence[Bend]) -> Cube:
    products = [math.prod(score.of(x) for score in bend) for bend in bends]
    return np.concatenate([x, np.stack(products, axis=1)], axis=1) if bends else x
