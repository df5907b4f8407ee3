"""Posterior draws from a linear model with a random intercept, in every chain at once.

    response = slopes . predictors + contextual slopes . the cluster's context + intercept + error

The intercepts are integrated out while the slopes and the variances are drawn in turn, so a few
sweeps forget the start, whatever the size of the clusters.
"""

from typing import NamedTuple

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix
from gapfit.imputation.cluster_means import cluster_means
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

    def effects(self, data: ClusterData, rng: np.random.Generator) -> Matrix:
        """What each cluster adds to the response: its contextual part, and a drawn intercept."""
        residuals, contextual = data.residuals(self.beta)
        unknown = 1 / (1 + data.sizes * self.ratio)
        noise = np.sqrt(self.variance * self.ratio * unknown) * rng.standard_normal(unknown.shape)
        return contextual + (1 - unknown) * residuals + noise


def draw_random_intercepts(
    data: ClusterData, within: Cube, rng: np.random.Generator
) -> RandomIntercepts:
    """`within` has the cross-products, about the clusters' means, of what `data.means` has.

    A few sites cannot tell many contextual slopes apart, so these share a normal prior whose
    variance is drawn too. At its start, their squares add up to 1.
    """
    chains, size, contexts = len(within), within.shape[1] - 1, data.context.shape[1]
    design = np.concatenate([data.means[:, :-1], data.context], axis=1)
    prior = np.full((chains, size + contexts), PRIOR_PRECISION)
    prior[:, size:] = contexts
    variance, ratio = np.ones((chains, 1)), np.full((chains, 1), 0.2)
    for _ in range(_SWEEPS):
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
        prior[:, size:] = rng.chisquare(_CONTEXT_PRIOR_DF + contexts, (chains, 1)) / squares
    return RandomIntercepts(beta, variance, ratio)


def _draw_variances(
    residuals: Matrix, sizes: Indices, squares_within: Matrix, rng: np.random.Generator
) -> tuple[Matrix, Matrix]:
    """The ratio, on a grid, and then the variance within clusters given it.

    The ratio has Jeffreys' prior for equal clusters (Box and Tiao 1973, section 5.2), divided by
    1 + ratio so that it is proper even for a column that only one cluster has.
    """
    rows, chains = sizes.sum(), len(residuals)
    distinct, size_of_cluster = np.unique(sizes, return_inverse=True)
    by_size, counts = cluster_means(np.square(residuals)[:, None], size_of_cluster, distinct.size)
    inflation = 1 + distinct[:, None] * _RATIOS
    squares = by_size[:, 0] @ ((counts * distinct)[:, None] / inflation) + squares_within
    squares = np.maximum(squares, 1e-6 * rows)  # a column may repeat its predictors exactly
    prior = _RATIOS / (_RATIOS + np.count_nonzero(sizes) / rows) / (1 + _RATIOS)
    log_posterior = np.log(prior) - (counts @ np.log(inflation) + rows * np.log(squares)) / 2
    chosen = (log_posterior + rng.gumbel(size=squares.shape)).argmax(axis=1, keepdims=True)
    variance = np.take_along_axis(squares, chosen, axis=1) / rng.chisquare(rows, (chains, 1))
    return variance, _RATIOS[chosen]
