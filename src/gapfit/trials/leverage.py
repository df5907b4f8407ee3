"""The small-sample sandwich of Bell and McCaffrey (2002), for an estimate that is linear in y.

A fit leans towards each patient or cluster, so residuals are too small. Scaling them by
(I - H)^(-1/2), where H is that unit's block of the hat matrix, makes the sandwich unbiased when
variances are equal. That is HC2 for patients, and CR2 for clusters.
"""

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector

_WHOLE = 1 - 1e-8  # a leverage from which a unit is fitted exactly, and has no residual


def orthonormal(columns: Matrix) -> Matrix:
    """A basis for the span of standardised columns, shaped (patients, rank)."""
    vectors, values, _ = np.linalg.svd(columns, full_matrices=False)
    return vectors[:, values > 1e-6]


def unit_totals(values: Matrix, clusters: Indices | None) -> Matrix:
    """Rows of patients' values, summed within any clusters."""
    if clusters is None:
        return values
    totals = [np.bincount(clusters, row) for row in values]
    return np.reshape(totals, (len(values), clusters.max() + 1))


def _correction(leverages: Matrix) -> Matrix:
    return np.where(leverages < _WHOLE, np.maximum(1 - leverages, 1 - _WHOLE) ** -0.5, 0.0)


class Leverage:
    def __init__(self, basis: Matrix, clusters: Indices | None) -> None:
        """`basis` is orthonormal, and spans the terms of the regression."""
        self.basis = basis
        self.clusters = clusters
        if clusters is None:
            self._factors = _correction(np.square(basis).sum(axis=1))
        else:
            self._changes = self._cluster_changes(clusters)

    def _cluster_changes(self, clusters: Indices) -> Cube:
        """With Q a cluster's rows of the basis, its correction is I + Q (its change) Q'."""
        blocks = np.zeros((clusters.max() + 1, self.basis.shape[1], self.basis.shape[1]))
        for number, column in enumerate(self.basis.T):
            blocks[:, number] = unit_totals(self.basis.T * column, clusters).T
        values, axes = np.linalg.eigh(blocks)
        changes = (_correction(values) - 1) / np.maximum(values, 1e-12)
        return (axes * changes[:, None]) @ axes.swapaxes(1, 2)

    def corrected(self, values: Vector) -> Vector:
        if self.clusters is None:
            return values * self._factors
        along = unit_totals(self.basis.T * values, self.clusters)
        changed = np.einsum("gkl,lg->gk", self._changes, along)
        return values + (self.basis * changed[self.clusters]).sum(axis=1)

    def degrees_of_freedom(self, weights: Vector) -> float:
        """Satterthwaite's for the estimate `weights @ y`, from the moments of its sandwich."""
        corrected = self.corrected(weights)
        fitted = unit_totals(self.basis.T * corrected, self.clusters)
        own = np.square(fitted).sum(axis=0)
        variances = unit_totals(np.square(corrected)[None], self.clusters)[0] - own
        squares = variances @ variances + np.square(fitted @ fitted.T).sum() - own @ own
        return max(float(variances.sum() ** 2 / squares), 1.0) if squares > 0 else 1.0
