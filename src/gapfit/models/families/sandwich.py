"""Covariances that allow for clusters: the sandwich, corrected for having few of them.

A fit leans towards each cluster, so the clusters' scores are too small. Each is scaled by
(I - H)^(-1/2), where H is the cluster's share of the information. That is CR2 (Bell and McCaffrey
2002; Kauermann and Carroll 2001), and each coefficient has Bell and McCaffrey's degrees of freedom.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.models.families.likelihood import Estimates, Likelihood, Tables
from gapfit.numerics.scaling import in_original_units

_WHOLE = 1 - 1e-8  # a leverage from which a cluster is fitted exactly


class Sandwich(NamedTuple):
    covariances: Cube  # of each table's coefficients, in the terms' own units
    df: Vector  # of each coefficient, in the first table; empty unless it was asked for


def sandwich(
    likelihood: Likelihood,
    tables: Tables,
    estimates: Estimates,
    means: Matrix,
    factors: Matrix,
    may_be_separated: bool,
    needs_df: bool,
) -> Sandwich:
    """A level with no event has hardly any residuals, so where there may be one, no variance is
    less than it would be without clusters.
    """
    assert likelihood.cases.clusters is not None
    members = _members_by_size(likelihood.cases.clusters)
    scores, roots = likelihood.contributions(tables, estimates.parameters)
    _, plain = in_original_units(estimates.parameters.beta, estimates.roots, means, factors)
    covariances = np.empty_like(plain)
    df = np.empty(0)
    for t in range(len(plain)):
        # In coordinates where the information is the identity, H is a cluster's own information.
        whitening, back = _whitening(roots[t])
        leverage = _Leverage.of(whitening @ roots[t], members)
        whitened = (whitening @ scores[t]).T
        totals = np.concatenate([whitened[rows].sum(axis=1) for rows in members])
        corrected = leverage.times(_correction, totals)
        bread = plain[t] @ _unscaling(means[t], factors[t]) @ back
        meat = corrected.T @ corrected + leverage.fitted_exactly()
        covariances[t] = bread @ meat @ bread.T
        if needs_df and t == 0:
            df = np.array([leverage.degrees_of_freedom(row) for row in bread])
        if may_be_separated:
            covariances[t] += np.diag(np.maximum(np.diag(plain[t] - covariances[t]), 0.0))
    return Sandwich(covariances, df)


def _members_by_size(clusters: Indices) -> list[Indices]:
    """For each size of cluster, the rows, shaped (clusters, size)."""
    order = np.argsort(clusters, kind="stable")
    _, firsts, sizes = np.unique(clusters[order], return_index=True, return_counts=True)
    return [order[firsts[sizes == size, None] + np.arange(size)] for size in np.unique(sizes)]


def _whitening(roots: Matrix) -> tuple[Matrix, Matrix]:
    """To the directions that have any information, and back."""
    information, axes = np.linalg.eigh(roots @ roots.T)
    kept = information > 1e-13 * information[-1]
    axes, scales = axes[:, kept], np.sqrt(information[kept])
    return (axes / scales).T, axes * scales


def _unscaling(means: Vector, factors: Vector) -> Matrix:
    """From the scores of standardised terms to those of the terms in their own units."""
    scales = np.divide(1.0, factors, out=np.zeros_like(factors), where=factors != 0)
    matrix = np.diag(np.append(1.0, scales))
    matrix[1:, 0] = means
    return matrix


def _correction(leverages: Matrix) -> Matrix:
    return np.where(leverages < _WHOLE, np.maximum(1 - leverages, 1 - _WHOLE) ** -0.5, 0.0)


class _Leverage(NamedTuple):
    """Each cluster's H by its eigenvalues and eigenvectors, with an array for each size."""

    values: list[Matrix]  # (clusters, rank)
    axes: list[Cube]  # (clusters, rank, terms)

    @classmethod
    def of(cls, roots: Matrix, members: list[Indices]) -> "_Leverage":
        found = [np.linalg.svd(roots.T[rows], full_matrices=False) for rows in members]
        return cls([values**2 for _, values, _ in found], [axes for _, _, axes in found])

    def times(self, function: Callable[[Matrix], Matrix], vectors: Matrix) -> Matrix:
        """A function of each cluster's H, times its row of `vectors`."""
        at_zero = function(np.zeros((1, 1)))
        parts = np.split(vectors, np.cumsum([len(values) for values in self.values])[:-1])
        changes = []
        for values, axes, part in zip(self.values, self.axes, parts, strict=True):
            along = (function(values) - at_zero) * np.einsum("gkp,gp->gk", axes, part)
            changes.append(np.einsum("gkp,gk->gp", axes, along))
        return at_zero * vectors + np.concatenate(changes)

    def fitted_exactly(self) -> Matrix:
        """A cluster with a term of its own leaves no residual for it, so the model's variance
        stands in.
        """
        pairs = zip(self.values, self.axes, strict=True)
        own = np.concatenate([axes[values >= _WHOLE] for values, axes in pairs])
        return own.T @ own

    def degrees_of_freedom(self, contrast: Vector) -> float:
        """Satterthwaite's, from the covariances of the clusters' terms in the variance."""
        count = sum(map(len, self.values))
        repeated = np.tile(contrast, (count, 1))
        variances = self.times(lambda h: h * (h < _WHOLE), repeated) @ contrast
        shared = self.times(lambda h: h * _correction(h), repeated)
        own = np.square(shared).sum(axis=1)
        squares = variances @ variances + np.square(shared.T @ shared).sum() - own @ own
        if variances.sum() <= 1e-8 * (contrast @ contrast):
            return count - 1
        return float(np.clip((contrast @ contrast) ** 2 / squares, 1, count - 1))
