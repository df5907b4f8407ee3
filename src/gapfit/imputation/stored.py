"""Imputation models for new patients. They know no outcome, and hold no patient's row.

They are fitted to the completed development data, and describe the predictors jointly, so that
they serve any pattern of gaps. `numerics.completion` gives the model.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist
from typing import ClassVar

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.data.schema import Column
from gapfit.imputation.methods.protocol import PRIOR_PRECISION
from gapfit.numerics.category_chain import chain_indicators, fit_chain, split_columns
from gapfit.numerics.completion import draw_completions
from gapfit.numerics.location import fit_location, grouped_quantiles, normal_scores, tied_scores
from gapfit.sharing import MIN_CELL

_GRID = np.linspace(-3.0, 3.0, 25)  # the normal scores at which quantiles are kept
_GRID_LEVELS = np.array([NormalDist().cdf(score) for score in _GRID])
_GRID_MASSES = np.array([NormalDist().pdf(score) for score in _GRID])
_TOLERANCE = 1e-3


@dataclass(frozen=True)
class StoredImputer:
    categorical: Indices  # places of the categorical columns, in the order of their chain
    levels: Indices
    logits: Matrix  # a row for each level, over the intercept and the indicators before it
    continuous: Indices
    quantiles: Matrix  # a row for each continuous column
    scores: Matrix  # the normal score of each quantile
    grid: Vector  # the evenly spaced scores that the quantiles are at
    means: Matrix  # of the scores, over the intercept and all indicators
    covariance: Matrix
    normals: Matrix  # (continuous columns, draws), shared by all patients
    fewest_rows_at_once: ClassVar[int] = 1

    @property
    def draws(self) -> int:
        return self.normals.shape[1]

    def complete(self, values: Matrix) -> Cube:
        """Equally likely completions of each row, shaped (columns, rows, draws)."""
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


def fit_stored(
    columns: Sequence[Column],
    completed: Cube,
    draws: int,
    observed: Matrix | None = None,
    fewest_rows: int = MIN_CELL,
) -> StoredImputer:
    """Fit to completed tables shaped (columns, tables, rows).

    `observed` is the table with its gaps, unless it had none. Each quantile rests on `fewest_rows`.
    """
    copies = completed.shape[1]
    values = completed.reshape(len(columns), -1)
    widths = np.array([len(column.levels) for column in columns])
    categorical, continuous = split_columns(widths)
    codes, levels = values[categorical], widths[categorical]
    indicators = chain_indicators(codes, levels)
    logits = fit_chain(codes, levels, indicators, 1 / copies, PRIOR_PRECISION, _TOLERANCE)

    measured = values[continuous]
    observed = completed[:, 0] if observed is None else observed
    in_order = np.sort(observed[continuous]), np.sort(measured)
    quantiles = grouped_quantiles(*in_order, fewest_rows, _GRID_LEVELS)
    scores = tied_scores(quantiles, _GRID, _GRID_MASSES)
    z = normal_scores(measured, quantiles, scores)
    means, covariance = fit_location(indicators, z, scores, copies, PRIOR_PRECISION)
    normals = stratified_normals(continuous.size, draws)
    return StoredImputer(
        categorical,
        levels,
        logits,
        continuous,
        quantiles,
        scores,
        _GRID,
        means,
        covariance,
        normals,
    )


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
