"""Summaries of working tables by cluster. Clusters are counted from 0."""

from typing import NamedTuple

import numpy as np

from gapfit.arrays import Cube, Indices

_LEAST_SHARE_BETWEEN = 0.01


def renumbered(clusters: Indices) -> Indices:
    """From 0, as they first appear, so that the numbers do not depend on any later rows."""
    _, firsts, codes = np.unique(clusters, return_index=True, return_inverse=True)
    return firsts.argsort().argsort()[codes]


def cluster_means(x: Cube, clusters: Indices, count: int) -> tuple[Cube, Indices]:
    """From (chains, slots, rows) to (chains, slots, count), with the sizes. No rows give 0."""
    sizes = np.bincount(clusters, minlength=count)
    if (clusters[1:] < clusters[:-1]).any():
        x = x.take(clusters.argsort(kind="stable"), axis=2)
    if sizes.all():
        return np.add.reduceat(x, sizes.cumsum() - sizes, axis=2) / sizes, sizes
    means, present = np.zeros((*x.shape[:2], count)), sizes.nonzero()[0]
    starts = (sizes.cumsum() - sizes)[present]
    means[:, :, present] = np.add.reduceat(x, starts, axis=2) / sizes[present]
    return means, sizes


class VarianceComponents(NamedTuple):
    """Of each slot, by one-way analysis of variance. Each is shaped (chains, slots, 1)."""

    centre: Cube
    between: Cube
    within: Cube

    @classmethod
    def of(cls, x: Cube, means: Cube, sizes: Indices) -> "VarianceComponents":
        rows, count = x.shape[2], sizes.size
        centre = means @ (sizes[:, None] / rows)
        total = np.maximum(np.einsum("csr,csr->cs", x, x)[..., None] / rows - centre**2, 0.0)
        among = np.square(means - centre) @ sizes[:, None]
        within = np.maximum(rows * total - among, 0.0) / max(rows - count, 1)
        between = (among - (count - 1) * within) / max(rows - sizes @ sizes / rows, 1)
        return cls(centre, np.maximum(between, _LEAST_SHARE_BETWEEN * total + 1e-12), within)

    def shrunken(self, means: Cube, sizes: Indices) -> Cube:
        """Estimates of the clusters' true means, less the centre. Small clusters shrink most."""
        return (means - self.centre) * self.between / (self.between + self.within / sizes)
