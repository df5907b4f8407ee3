"""Adding squares and products to the stored model.

The scores that do not bend keep their model. Each target in turn is regressed on the indicators,
the scores before it and its own products, in the rows where it and its factors were observed. The
completed tables supply only those rows' other columns.

A square or a product, plus noise, is not normal. So a target is then given the scores that the
model implies at its quantiles, in place of normal ones, and is fitted again. Otherwise its draws
would not have the column's distribution.

A level that is common at both ends of a score is served by giving each level its own variance.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Matrix, Vector
from gapfit.imputation.bending.bends import Bends
from gapfit.imputation.bending.search import ScoredTables, Term
from gapfit.imputation.methods.protocol import PRIOR_PRECISION

_MOST_TABLES = 3
_KNOTS = (-1.2, -0.6, 0.0, 0.6, 1.2)
_ROWS_BETWEEN_KNOTS = 30
_NO_FLOOR = -1000.0  # JSON has no infinity
_RESCORINGS = 3
_SIMULATED = 4000
_POOLED_PATIENTS = 5  # imagined at each level, with the pooled variance


class ScoreModel(NamedTuple):
    """The continuous part of a `StoredImputer`."""

    quantiles: Matrix
    scores: Matrix
    means: Matrix
    covariance: Matrix
    bends: Bends | None = None


class Product(NamedTuple):
    """One of the terms of `Bends`."""

    first: int
    second: int
    floor: float = _NO_FLOOR  # of the first

    def of(self, factors: Matrix) -> Vector:
        return np.asarray(np.maximum(factors[self.first], self.floor) * factors[self.second])


def add_bends(
    model: ScoreModel, data: ScoredTables, terms: list[Term], grid: Vector, levels: Vector
) -> ScoreModel:
    """`levels` are the shares of patients below the quantiles, which are at the scores `grid`."""
    known, rows = data.known, data.observed.shape[1]
    tables = min(data.z.shape[1] // rows, _MOST_TABLES)
    factors = np.vstack([data.indicators[:, : tables * rows], data.z[:, : tables * rows]])
    quantiles, scores, means, covariance = (part.copy() for part in model[:4])
    targets = list(dict.fromkeys(term.target - known for term in terms if term.target >= known))
    before = [score for score in range(len(means)) if score not in targets]
    simulated = _simulate(model, factors[:known, :rows], before)
    products: list[Product] = []
    slopes = np.zeros((len(means), 0))
    for target in targets:
        own = [term for term in terms if term.target == known + target]
        usable = data.rows_for(own)
        fitted = factors.compress(np.tile(usable, tables), axis=1)
        first_table = fitted[:, : np.count_nonzero(usable)]
        added = [each for term in own for each in _products(term, first_table, data.fewest_rows)]
        regression = _Regression(_regressors(fitted, known, before, added), tables)
        x, noise = _regressors(simulated, known, before, added), _normals(len(means))[target]

        rescored = grid
        beta, variance = regression.fit(fitted[known + target])
        for _ in range(_RESCORINGS):
            implied = np.sort(beta @ x + variance**0.5 * noise)[(levels * _SIMULATED).astype(int)]
            rescored = np.interp(implied, implied[[0, -1]], grid[[0, -1]])
            beta, variance = regression.fit(np.interp(fitted[known + target], grid, rescored))
        simulated[known + target] = beta @ x + variance**0.5 * noise
        factors[known + target] = np.interp(factors[known + target], grid, rescored)
        quantiles[target] = np.interp(grid, rescored, quantiles[target])
        scores[target] = np.interp(np.interp(grid, rescored, scores[target]), grid, rescored)

        # The regression, written as a mean given the categories and products, and a covariance.
        on_levels, on_scores, on_products = np.split(beta, [known, known + len(before)])
        means[target] = on_levels + on_scores @ means[before]
        products += added
        slopes = np.hstack([slopes, np.zeros((len(means), len(added)))])
        slopes[target] = on_scores @ slopes[before]
        slopes[target, -len(added) :] = on_products
        shared = on_scores @ covariance[np.ix_(before, before)]
        covariance[target, before] = covariance[before, target] = shared
        covariance[target, target] = shared @ on_scores + variance
        before.append(target)
    tilts = np.zeros((len(products), known))
    for level, score, _ in (term for term in terms if term.target < known):
        products += [Product(score, score), Product(score, 0), Product(0, 0)]
        tilts = np.vstack([tilts, _tilts(data, level, score)])
    slopes = np.pad(slopes, [(0, 0), (0, len(products) - slopes.shape[1])])
    pairs = np.ravel([(each.first, each.second) for each in products])
    floors = np.ravel([(each.floor, _NO_FLOOR) for each in products])
    return ScoreModel(quantiles, scores, means, covariance, Bends(pairs, floors, slopes, tilts))


def _tilts(data: ScoredTables, level: int, score: int) -> Matrix:
    """For the score's square, the score and 1: the log ratio of two normal densities.

    One has the score's variance at each level of the category, and one the pooled variance.
    """
    rows = np.flatnonzero(data.rows_for([Term(level, score, score)]))
    own = np.flatnonzero(data.columns[: data.known] == data.columns[level])
    codes = (np.arange(1, own.size + 1) @ data.indicators[np.ix_(own, rows)]).astype(np.int64)
    z, counts = data.z[score - data.known, rows], np.bincount(codes, minlength=own.size + 1)
    means = np.bincount(codes, z, counts.size) / np.maximum(counts, 1)
    squares = np.bincount(codes, (z - means[codes]) ** 2, counts.size)
    pooled = squares.sum() / rows.size
    variances = (squares + _POOLED_PATIENTS * pooled) / (counts + _POOLED_PATIENTS)
    curvatures = (1 / pooled - 1 / variances) / 2
    constants = curvatures * means**2 - np.log(variances / pooled) / 2
    by_level = np.array([curvatures, -2 * curvatures * means, constants])
    tilts = np.zeros((3, data.known))
    tilts[:, 0] = by_level[:, 0]
    tilts[:, own] = by_level[:, 1:] - by_level[:, :1]
    return tilts


def _products(term: Term, factors: Matrix, fewest_rows: int) -> list[Product]:
    """A curve is seldom a parabola, so a square brings lines that turn where there are rows."""
    products = [Product(term.first, term.second)]
    if term.first == term.second:
        scores, enough = factors[term.first], max(fewest_rows, _ROWS_BETWEEN_KNOTS)
        passed = 0
        for knot in _KNOTS:
            below = int(np.count_nonzero(scores < knot))
            if below - passed >= enough and np.count_nonzero(scores > knot) >= enough:
                products.append(Product(term.first, 0, knot))
                passed = below
    return products


def _regressors(factors: Matrix, known: int, scores: list[int], products: list[Product]) -> Matrix:
    return np.vstack(
        [factors[:known], factors[known:][scores], *(each.of(factors) for each in products)]
    )


def _simulate(model: ScoreModel, indicators: Matrix, straight: list[int]) -> Matrix:
    """Factors of imagined patients, since a quantile of real ones would be one patient's."""
    indicators = indicators[:, np.arange(_SIMULATED) * indicators.shape[1] // _SIMULATED]
    z = model.means @ indicators
    root = np.linalg.cholesky(model.covariance[np.ix_(straight, straight)])
    z[straight] += root @ _normals(len(z))[straight]
    return np.vstack([indicators, np.clip(z, model.scores[:, :1], model.scores[:, -1:])])


@cache
def _normals(dimensions: int) -> Matrix:
    return np.random.default_rng(0).standard_normal((dimensions, _SIMULATED))


class _Regression:
    """With the same ridge as the model without bends. Each patient stands `copies` times."""

    def __init__(self, x: Matrix, copies: int) -> None:
        penalty = np.diag(np.full(len(x), copies * PRIOR_PRECISION))
        penalty[0, 0] = 0.0
        self.x = x
        self.copies = copies
        self.inverse = np.linalg.inv(x @ x.T + penalty)

    def fit(self, y: Vector) -> tuple[Vector, float]:
        """The coefficients, and the residual variance with one imagined patient beside the rest."""
        beta = self.inverse @ (self.x @ y)
        squares = float(np.square(y - beta @ self.x).sum()) + self.copies * float(y.var())
        return beta, squares / (y.size - self.copies * (len(self.x) - 1))
