"""A number's model given the other predictors, which knows nothing of the outcome.

It is a regression of the column's normal scores, fitted to its present values in every row, since
the observed ones alone may have been selected by the outcome. The residuals keep their own shape.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.data.limits import at_limits
from gapfit.imputation.chains import Chains
from gapfit.imputation.compatible.bends import Bend, Bends, with_bends
from gapfit.imputation.compatible.scale import REACH, NormalScale
from gapfit.imputation.compatible.weighing import Quantiles
from gapfit.imputation.limits.censored import CensoredNormal, Propose
from gapfit.imputation.methods.protocol import PRIOR_PRECISION
from gapfit.imputation.steps import Step
from gapfit.imputation.variables import CodedVariable
from gapfit.numerics.chains import draw_regression, select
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
        x = np.concatenate([with_bends(straight, straight, bends.of_mean), scores[:, None]], axis=1)
        estimate, drawn, spreads, drawn_spreads = regress_last(x, step.rng)
        means = combined(estimate, x)
        widening = _widening(straight, bends.of_spread, np.abs(scores - means), spreads, step.rng)
        steps = _BAND_EDGES[min(rows.size // _ROWS_PER_BAND, _MOST_BANDS - 1)]
        edges = means.mean(axis=1, keepdims=True) + means.std(axis=1, keepdims=True) * steps
        own_spreads = spreads[:, None] * widening(straight)
        tables = tabulate_residuals(scores, means, own_spreads, edges, _PRIOR_ROWS)
        # An outlying predictor must not carry a row far past every observed value.
        furthest = np.maximum(NormalDist().inv_cdf(1 - 0.5 / rows.size) - spreads[:, None], 0.0)
        lines, rounding = self.scale.lines, self.scale.resolution

        def propose(state: Chains, gaps: Indices) -> Quantiles:
            theirs = select(state.x, step.predictors, gaps)
            centres = combined(drawn, with_bends(theirs, theirs, bends.of_mean))
            centres = np.clip(centres, -furthest, furthest)
            widths = drawn_spreads[:, None] * widening(theirs)
            return lambda cells, uniforms: residual_quantiles(
                tables, edges, centres, widths, cells, uniforms, lines, REACH, *rounding
            )

        return propose

    def _find_bends(self, x: Matrix, scores: Vector, step: Step) -> Bends:
        every, slots = 1 + scores.size // _ROWS_TO_FIND_BENDS, step.predictors.tolist()
        numbers = [slots.index(v.slots.start) for v in self.others if not v.column.levels]
        levels = [slots.index(slot) for v in self.others if v.column.levels for slot in v.slots]
        return Bends.find(x[:, ::every], scores[::every], numbers, levels)


def _widening(
    x: Cube, bends: list[Bend], sizes: Matrix, spreads: Vector, rng: np.random.Generator
) -> Callable[[Cube], Matrix]:
    """From rows' predictors to their spreads, over the whole's. `sizes` are those of residuals."""
    if not bends:
        return lambda theirs: theirs[:, 0]  # the intercept's ones
    table = with_bends(x[:, :1], x, bends)
    beta = regress_last(np.concatenate([table, (sizes / spreads[:, None])[:, None]], axis=1), rng)[
        0
    ]
    fitted = combined(beta, table)
    least, most = _NARROWEST * fitted.mean(axis=1, keepdims=True), fitted.max(axis=1, keepdims=True)
    whole = np.sqrt(np.mean(np.square(fitted), axis=1, keepdims=True))
    return lambda theirs: (
        np.clip(combined(beta, with_bends(theirs[:, :1], theirs, bends)), least, most) / whole
    )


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
