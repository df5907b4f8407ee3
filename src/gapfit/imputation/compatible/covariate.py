"""A number's model given the other predictors, which knows nothing of the outcome.

It is a regression of the column's normal scores, fitted to its present values in every row, since
the observed ones alone may have been selected by the outcome. The residuals keep their own shape.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import TypeAlias

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.data.limits import at_limits
from gapfit.imputation.chains import Chains
from gapfit.imputation.compatible.bends import Bends, Products
from gapfit.imputation.compatible.scale import REACH, NormalScale
from gapfit.imputation.compatible.weighing import Quantiles
from gapfit.imputation.limits.censored import CensoredNormal, Propose
from gapfit.imputation.methods.protocol import PRIOR_PRECISION
from gapfit.imputation.steps import Step
from gapfit.imputation.variables import CodedVariable
from gapfit.numerics.chains import draw_regression
from gapfit.numerics.residual_tables import (
    BAR_WIDTH,
    BARS,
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

_ROWS_TO_FIND_BENDS = 5000
_NARROWEST = 0.25  # of a row's spread, beside the mean one
_INTERCEPT = np.zeros(1, np.int64)

# From working tables and some of their rows, to those rows' spreads over the whole's.
_Widening: TypeAlias = Callable[[Cube, Indices], Matrix]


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
    others: Sequence[CodedVariable]  # its predictors

    @cached_property
    def scale(self) -> NormalScale:
        return NormalScale(self.variable.values)

    @cached_property
    def _observed_scores(self) -> Matrix:
        """In one row as long as the table's."""
        variable = self.variable
        scores = np.full((1, variable.observed.size + variable.left_out.size), np.nan)
        scores[0, variable.observed] = self.scale.scores_of(variable.values)
        return scores

    def scores(self, chains: Chains) -> Matrix:
        """Of every row's present value, and NaN where it has none to learn from."""
        index = self.variable.column_index
        scores = self._observed_scores.repeat(chains.count, axis=0)
        if index in chains.draws:
            scores[:, chains.missing[index]] = self.scale.scores_of(chains.draws[index])
        return scores

    def proposal(self, chains: Chains, step: Step, rows: Indices, scores: Matrix) -> Propose:
        """Fitted to the rows where the column applies."""
        if (bends := chains.fits.get(step.target)) is None:
            bends = chains.fits[step.target] = self._find_bends(chains, step, rows, scores[0])
        x = bends.of_mean.after(step.predictors, chains.x, rows, spare=1)
        x[:, -1] = scores
        estimate, drawn, spreads, drawn_spreads = regress_last(x, step.rng)
        means, spreads = combined(estimate, x), spreads[:, None]
        widening: _Widening = _no_widening
        own_spreads = spreads.repeat(rows.size, axis=1)
        if bends.of_spread.slots.size:
            sizes = np.abs(scores - means) / spreads
            widening, own = _fit_widening(chains.x, rows, bends.of_spread, sizes, step.rng)
            own_spreads *= own
        steps = _BAND_EDGES[min(rows.size // _ROWS_PER_BAND, _MOST_BANDS - 1)]
        tables, edges = tabulate_residuals(scores, means, own_spreads, steps, _PRIOR_ROWS)
        # An outlying predictor must not carry a row far past every observed value.
        furthest = np.maximum(NormalDist().inv_cdf(1 - 0.5 / rows.size) - spreads, 0.0)
        lines, rounding = self.scale.lines, self.scale.resolution

        def propose(state: Chains, gaps: Indices) -> Quantiles:
            centres = combined(drawn, bends.of_mean.after(step.predictors, state.x, gaps))
            centres = np.minimum(np.maximum(centres, -furthest), furthest)
            widths = drawn_spreads[:, None] * widening(state.x, gaps)
            return lambda cells, uniforms: residual_quantiles(
                tables, edges, centres, widths, cells, uniforms, lines, REACH, *rounding
            )

        return propose

    def _find_bends(self, chains: Chains, step: Step, rows: Indices, scores: Vector) -> Bends:
        every = 1 + rows.size // _ROWS_TO_FIND_BENDS
        numbers = [other.slots.start for other in self.others if not other.column.levels]
        levels = [slot for other in self.others if other.column.levels for slot in other.slots]
        some = rows[::every].copy()
        return Bends.find(chains.x[0], step.predictors, some, scores[::every], numbers, levels)


def _no_widening(x: Cube, rows: Indices) -> Matrix:
    return np.ones((1, rows.size))


def _fit_widening(
    x: Cube, rows: Indices, bends: Products, sizes: Matrix, rng: np.random.Generator
) -> tuple[_Widening, Matrix]:
    """From the sizes of these rows' standardised residuals. Also its value in these rows."""
    table = bends.after(_INTERCEPT, x, rows, spare=1)
    table[:, -1] = sizes
    beta = regress_last(table, rng)[0]
    fitted = combined(beta, table)
    least = _NARROWEST / rows.size * fitted.sum(axis=1, keepdims=True)
    most = fitted.max(axis=1, keepdims=True)
    whole = np.sqrt(np.square(fitted).sum(axis=1, keepdims=True) / rows.size)

    def held(sizes: Matrix) -> Matrix:
        return np.minimum(np.maximum(sizes, least), most) / whole

    def widening(x: Cube, rows: Indices) -> Matrix:
        return held(combined(beta, bends.after(_INTERCEPT, x, rows)))

    return widening, held(fitted)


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
