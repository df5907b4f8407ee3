"""Posterior draws from a linear model with a random intercept, in every chain at once.

    response = slopes . predictors + contextual slopes . the cluster's context + intercept + error

The intercepts are integrated out while the slopes and the variances are drawn in turn, so a few
sweeps forget the start, whatever the size of the clusters.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.imputation.methods.protocol import PRIOR_PRECISION

_SWEEPS = 3
_RATIOS = np.geomspace(1e-4, 1e3, 160)  # of the variance between clusters to that within them
_CONTEXT_PRIOR_DF = 2


class ClusterData(NamedTuple):
    """All that a cluster's effect depends on, with the clusters last."""

    sizes: Indices  # the rows that have the response, which may be none
    means: Cube  # over those rows: of the constant, the predictors, and last the response
    context: Cube  # the predictors' means over all rows

    def residuals(self, beta: Matrix) -> tuple[Matrix, Matrix]:
        """Each cluster's mean residual, and the contextual part of its fitted value."""
        size = self.means.shape[1] - 1
        contextual = (beta[:, None, size:] @ self.context)[:, 0]
        fitted = (beta[:, None, :size] @ self.means[:, :-1])[:, 0] + contextual
        return self.means[:, -1] - fitted, contextual


class RandomIntercepts(NamedTuple):
    """A row for each chain."""

    beta: Matrix  # the slopes, and then the contextual slopes
    variance: Matrix  # within clusters
    ratio: Matrix
    context_precision: Matrix  # of the prior on contextual slopes

    def effects(self, data: ClusterData, rng: np.random.Generator) -> Matrix:
        """What each cluster adds to the response: its contextual part, and a drawn intercept."""
        residuals, contextual = data.residuals(self.beta)
        unknown = 1 / (1 + data.sizes * self.ratio)
        noise = np.sqrt(self.variance * self.ratio * unknown) * rng.standard_normal(unknown.shape)
        return contextual + (1 - unknown) * residuals + noise

    def unseen_effects(self, context: Cube, rng: np.random.Generator) -> Matrix:
        """Those of clusters that have no rows with the response."""
        contextual = (self.beta[:, None, self.beta.shape[1] - context.shape[1] :] @ context)[:, 0]
        spread = np.sqrt(self.variance * self.ratio)
        return np.asarray(contextual + spread * rng.standard_normal(contextual.shape))


def draw_random_intercepts(
    data: ClusterData, within: Cube, previous: RandomIntercepts | None, rng: np.random.Generator
) -> RandomIntercepts:
    """`within` has the cross-products, about the clusters' means, of what `data.means` has.

    A few sites cannot tell many contextual slopes apart, so these share a normal prior whose
    variance is drawn too. At its start, their squares add up to 1. From a `previous` draw,
    one sweep is enough.
    """
    chains, size, contexts = len(within), within.shape[1] - 1, data.context.shape[1]
    design = np.concatenate([data.means[:, :-1], data.context], axis=1)
    prior = np.full((chains, size + contexts), PRIOR_PRECISION)
    variance, ratio, context_precision = (np.full((chains, 1), v) for v in (1.0, 0.2, contexts))
    if previous:
        _, variance, ratio, context_precision = previous
    for _ in range(1 if previous else _SWEEPS):
        prior[:, size:] = context_precision
        weighted = design * (data.sizes / (1 + data.sizes * ratio))[:, None]
        precision, pull = weighted @ design.swapaxes(1, 2), weighted @ data.means[:, -1, :, None]
        precision[:, :size, :size] += within[:, :-1, :-1]
        pull[:, :size] += within[:, :-1, -1:]
        precision += (variance * prior)[:, None] * np.eye(size + contexts)
        normals = np.sqrt(variance)[:, None] * rng.standard_normal(pull.shape)
        beta = np.linalg.solve(precision, pull + np.linalg.cholesky(precision) @ normals)[..., 0]

        error = np.concatenate([-beta[:, :size], np.ones((chains, 1))], axis=1)
        squares_within = (error[:, None] @ within @ error[:, :, None])[:, 0]
        variance, ratio = _draw_variances(data.residuals(beta)[0], data.sizes, squares_within, rng)
        squares = np.square(beta[:, size:]).sum(axis=1, keepdims=True)
        squares += _CONTEXT_PRIOR_DF / max(contexts, 1)
        context_precision = rng.chisquare(_CONTEXT_PRIOR_DF + contexts, (chains, 1)) / squares
    return RandomIntercepts(beta, variance, ratio, context_precision)


class _Grid(NamedTuple):
    """The parts of the ratio's posterior that depend only on the clusters' sizes."""

    order: Indices  # of the clusters, by size
    starts: Indices  # of each size, in that order
    weights: Matrix  # (sizes, ratios): of a cluster's squared mean residual
    log_posterior: Vector


@lru_cache(maxsize=64)
def _grid_for(packed_sizes: bytes) -> _Grid:
    """The prior is uniform on how far a typical cluster is shrunk (Daniels 1999). That is proper,
    and with large clusters the posterior mean of the variance between them is its unbiased
    estimate. A flatter prior would scatter absent sites too widely.
    """
    sizes = np.frombuffer(packed_sizes, np.intp)
    distinct, counts = np.unique(sizes, return_counts=True)
    inflation = 1 + distinct[:, None] * _RATIOS
    prior = _RATIOS / (_RATIOS + np.count_nonzero(sizes) / sizes.sum()) ** 2
    log_posterior = np.log(prior) - counts @ np.log(inflation) / 2
    weights = distinct[:, None] / inflation
    return _Grid(sizes.argsort(), counts.cumsum() - counts, weights, log_posterior)


def _draw_variances(
    residuals: Matrix, sizes: Indices, squares_within: Matrix, rng: np.random.Generator
) -> tuple[Matrix, Matrix]:
    """The ratio, on a grid, and then the variance within clusters given it."""
    rows, chains, grid = sizes.sum(), len(residuals), _grid_for(sizes.tobytes())
    by_size = np.add.reduceat(np.square(residuals).take(grid.order, axis=1), grid.starts, axis=1)
    # A column may repeat its predictors exactly.
    squares = np.maximum(by_size @ grid.weights + squares_within, 1e-6 * rows)
    log_posterior = grid.log_posterior - rows / 2 * np.log(squares)
    totals = np.exp(log_posterior - log_posterior.max(axis=1, keepdims=True)).cumsum(axis=1)
    chosen = (totals < rng.random((chains, 1)) * totals[:, -1:]).sum(axis=1, keepdims=True)
    variance = squares[np.arange(chains)[:, None], chosen] / rng.chisquare(rows, (chains, 1))
    return variance, _RATIOS[chosen]
