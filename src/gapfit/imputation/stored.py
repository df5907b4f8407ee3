"""Imputation models for new patients. They know no outcome, and hold no patient's row.

They are fitted to the completed development data, and describe the predictors jointly, so that
they serve any pattern of gaps. `numerics.completion` gives the model, and
`numerics.weighted_completion` serves detection limits and bends.
"""

import math
from collections.abc import Sequence
from functools import cache
from statistics import NormalDist
from typing import ClassVar, Self

import numpy as np
from msgspec import field
from msgspec.structs import replace

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.data.fields import Integers, Numbers, Repeats, Rows
from gapfit.data.limits import is_censored, limits_of
from gapfit.data.records import Context, Record, Sharing, require, require_shape
from gapfit.data.schema import Column
from gapfit.imputation.bending.bends import Bends
from gapfit.imputation.bending.fitting import ScoreModel, add_bends
from gapfit.imputation.bending.search import ScoredTables, find_terms
from gapfit.imputation.methods.protocol import PRIOR_PRECISION
from gapfit.numerics.category_chain import chain_indicators, fit_chain, split_columns
from gapfit.numerics.completion import draw_completions
from gapfit.numerics.location import fit_location, grouped_quantiles, normal_scores, tied_scores
from gapfit.numerics.weighted_completion import draw_weighted_completions
from gapfit.sharing import MIN_CELL

_GRID = np.linspace(-3.0, 3.0, 25)  # the normal scores at which quantiles are kept
_GRID_LEVELS = np.array([NormalDist().cdf(score) for score in _GRID])
_GRID_MASSES = np.array([NormalDist().pdf(score) for score in _GRID])
_TOLERANCE = 1e-3


class StoredImputer(Record, tag="joint", frozen=True):
    """A general location model: a chain of multinomial models, then normal scores given those.

    Attributes:
        categorical: The categorical columns, in the order of their chain.
        levels: How many each of those has, which never rises along the chain.
        logits: A row for each level, over the intercept and the indicators before it. Every level
            but a column's first has an indicator.
        continuous: The other columns.
        quantiles: A row for each continuous column.
        scores: The score of each quantile, which is a normal score unless the column bends.
        grid: The evenly spaced scores that the quantiles are at.
        means: Those of each column's scores, over the intercept and all indicators.
        covariance: That of the scores, given the categories.
        normals: For each continuous column, a standard normal for each of the `draws`. All
            patients share them.
        bends: Squares and products that relate the columns too, if development showed any.
    """

    categorical: Integers
    levels: Integers
    logits: Rows
    continuous: Integers
    quantiles: Rows
    scores: Rows
    grid: Numbers
    means: Rows
    covariance: Rows
    normals: Rows
    saved_draws: Repeats = field(default=1, name="draws")  # since `normals` may have no rows
    bends: Bends | None = None
    fewest_rows_at_once: ClassVar[int] = 1

    @property
    def draws(self) -> int:
        return self.normals.shape[1]

    def complete(self, values: Matrix) -> Cube:
        """Equally likely completions of each row, shaped (columns, rows, draws)."""
        if self.bends:
            return self._complete_by_weighting(values, self.bends)
        censored = is_censored(values)
        if not censored.any():
            return self._complete_in_closed_form(values)
        limited = censored.any(axis=0)
        completed = np.empty((*values.shape, self.draws))
        completed[:, ~limited] = self._complete_in_closed_form(values.compress(~limited, axis=1))
        completed[:, limited] = self._complete_by_weighting(
            values.compress(limited, axis=1), Bends.none(self.continuous.size)
        )
        return completed

    def _complete_in_closed_form(self, values: Matrix) -> Cube:
        return draw_completions(
            values,
            normal_scores(values[self.continuous], self.quantiles, self.scores),
            self.categorical,
            self.levels,
            self.logits,
            self.continuous,
            self.means,
            self.covariance,
            self.quantiles,
            self.grid,
            self.normals,
        )

    def _complete_by_weighting(self, values: Matrix, bends: Bends) -> Cube:
        measured = values[self.continuous]
        if is_censored(measured).any():
            low, high = limits_of(measured)
        else:
            low, high = np.full(measured.shape, -np.inf), np.full(measured.shape, np.inf)
        return draw_weighted_completions(
            values,
            normal_scores(measured, self.quantiles, self.scores),
            np.nextafter(low, np.inf, where=np.isfinite(low), out=low),
            np.nextafter(high, -np.inf, where=np.isfinite(high), out=high),
            self.categorical,
            self.levels,
            self.logits,
            self.continuous,
            self.means,
            self.covariance,
            self.quantiles,
            self.scores,
            self.grid,
            self.normals,
            bends.factors,
            self._factor_columns[bends.factors],
            bends.floors,
            bends.slopes,
            bends.tilts,
        )

    @property
    def bent_columns(self) -> list[int]:
        """Those that are a factor of a bend, or depend on one."""
        if not self.bends:
            return []
        targets = self.continuous[self.bends.slopes.any(axis=1)]
        factors = [*self.bends.factors, *np.flatnonzero(self.bends.tilts.any(axis=0))]
        return sorted({*targets.tolist(), *self._factor_columns[factors].tolist()} - {-1})

    @property
    def _factor_columns(self) -> Indices:
        return _factor_columns(self.categorical, self.levels, self.continuous)

    def shareable(self, sharing: Sharing) -> Self:
        return replace(self, saved_draws=self.draws)

    def check(self, context: Context) -> None:
        widths = [len(column.levels) for column in context.columns]
        order, size = [*self.categorical, *self.continuous], self.continuous.size
        require(sorted(order) == list(range(len(widths))), "a joint model has the wrong columns")
        levels = self.levels.tolist() + [0] * size
        in_order = levels == [widths[index] for index in order] == sorted(levels, reverse=True)
        rising = self.grid.size > 1 and self.grid[0] < self.grid[1]
        require(in_order and self.levels.all() and rising, "a joint model is out of order")
        known = 1 + sum(levels) - self.levels.size
        require_shape(self.logits, (sum(levels), known), "logits")
        require_shape(self.quantiles, (size, self.grid.size), "quantiles")
        require_shape(self.scores, (size, self.grid.size), "scores")
        require_shape(self.means, (size, known), "means")
        require_shape(self.covariance, (size, size), "covariance")
        require_shape(self.normals, (size, self.saved_draws), "normals")
        if self.bends:
            self.bends.check_against(known, size)


def fit_stored(
    columns: Sequence[Column],
    completed: Cube,
    draws: int,
    observed: Matrix | None = None,
    fewest_rows: int = MIN_CELL,
    groups: Indices | None = None,
) -> StoredImputer:
    """Fit to completed tables shaped (columns, tables, rows).

    `observed` is the table with its gaps, unless it had none. Each quantile rests on `fewest_rows`.
    The model may bend if it is given `groups`, which rows share unless they are independent.
    """
    copies = completed.shape[1]
    values = completed.reshape(len(columns), -1)
    widths = np.array([len(column.levels) for column in columns])
    categorical, continuous = split_columns(widths)
    codes, levels = values[categorical], widths[categorical]
    indicators = chain_indicators(codes, levels)
    combinations, counts = _merged(codes, levels)
    theirs = chain_indicators(combinations, levels)
    logits = fit_chain(
        combinations,
        levels,
        theirs,
        counts / copies,
        PRIOR_PRECISION,
        _TOLERANCE,
        may_be_rough=True,
    )

    measured = values[continuous]
    observed = np.ascontiguousarray(completed[:, 0] if observed is None else observed)
    if (censored := is_censored(observed)).any():
        # No observed value lies beyond a limit, so these draws must give the quantiles there.
        observed = np.where(censored, completed[:, 0], observed)
    known = observed[continuous]
    quantiles = grouped_quantiles(known, np.sort(known), measured, fewest_rows, _GRID_LEVELS)
    scores = tied_scores(quantiles, _GRID, _GRID_MASSES)
    z = normal_scores(measured, quantiles, scores)
    means, covariance = fit_location(indicators, z, scores, copies, PRIOR_PRECISION)
    model = ScoreModel(quantiles, scores, means, covariance)
    if groups is not None:
        places = _factor_columns(categorical, levels, continuous)
        data = ScoredTables(indicators, z, observed, places, groups, fewest_rows)
        if terms := find_terms(data, means):
            model = add_bends(model, data, terms, _GRID, _GRID_LEVELS)
    return StoredImputer(
        categorical,
        levels,
        logits,
        continuous,
        model.quantiles,
        model.scores,
        _GRID,
        model.means,
        model.covariance,
        stratified_normals(continuous.size, draws),
        bends=model.bends,
    )


def _merged(codes: Matrix, levels: Indices) -> tuple[Matrix, Vector]:
    """The combinations of levels that occur, and their counts, if they can be numbered."""
    if not 1 < math.prod(levels.tolist()) < 2**62:
        return codes, np.ones(codes.shape[1])
    cells = np.ravel_multi_index(tuple(codes.astype(np.int64)), tuple(levels))
    occurring, counts = np.unique(cells, return_counts=True)
    return np.array(np.unravel_index(occurring, tuple(levels)), float), counts.astype(float)


def _factor_columns(categorical: Indices, levels: Indices, continuous: Indices) -> Indices:
    """The column behind each indicator and then each score. The intercept has none."""
    return np.concatenate([[-1], categorical.repeat(levels - 1), continuous])


@cache
def stratified_normals(dimensions: int, draws: int) -> Matrix:
    """Points that integrate a smooth function of independent normals well.

    Each dimension has one point in each equally likely slice. Neighbours mirror each other, which
    makes odd moments exact, and the points are then whitened, which makes second moments exact.
    """
    pairs = (draws + 1) // 2
    sizes = np.array([NormalDist().inv_cdf(0.5 + (i + 0.5) / (2 * pairs)) for i in range(pairs)])
    rng = np.random.default_rng(0)
    points = np.empty((dimensions, pairs))
    block = max(1, pairs // 2)  # no more dimensions than this can be made orthogonal gently
    for dimension in range(dimensions):
        earlier = points[dimension - dimension % block : dimension]
        options = rng.permuted(np.tile(sizes, (100, 1)), axis=1) * rng.choice([-1, 1], (100, pairs))
        overlaps = options @ earlier.T
        # Draws are shared out among categories in order, so spread must not trend along them.
        trend = options**2 @ np.linspace(-1, 1, pairs)
        best = np.argmin((overlaps**2).sum(axis=1) + trend**2)
        point = options[best] - overlaps[best] @ earlier / pairs
        points[dimension] = point / np.sqrt(np.mean(point**2))
    return np.stack([points, -points], axis=2).reshape(dimensions, 2 * pairs)
