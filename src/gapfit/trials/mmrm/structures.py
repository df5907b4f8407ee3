"""Covariance matrices of the visits, as functions of their parameters.

Parameters lie along the last axis, and any axes before it are carried through.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from gapfit.arrays import Cube, Matrix, Vector

# In the order in which they are tried.
LABELS = {
    "unstructured": "unstructured",
    "toeplitz": "heterogeneous Toeplitz",
    "ar1": "heterogeneous AR(1)",
    "compound-symmetry": "heterogeneous compound symmetry",
}
_FIRST_CORRELATION = 0.5


class Structure(Protocol):
    @property
    def name(self) -> str: ...

    def start(self, variances: Vector) -> Vector: ...

    def matrix(self, parameters: Matrix) -> Cube: ...

    def derivatives(self, parameters: Matrix) -> Cube:
        """Of the matrix by each parameter. They broadcast to (..., parameters, visits, visits)."""


@dataclass(frozen=True)
class Unstructured:
    """The parameters are the variances and covariances themselves."""

    visits: int
    name: str = "unstructured"

    @cached_property
    def _basis(self) -> Cube:
        rows, columns = np.tril_indices(self.visits)
        basis = np.zeros((rows.size, self.visits, self.visits))
        basis[np.arange(rows.size), rows, columns] = 1
        basis[np.arange(rows.size), columns, rows] = 1
        return basis

    def start(self, variances: Vector) -> Vector:
        matrix = _FIRST_CORRELATION * np.sqrt(np.outer(variances, variances))
        np.fill_diagonal(matrix, variances)
        return matrix[np.tril_indices(self.visits)]

    def matrix(self, parameters: Matrix) -> Cube:
        return parameters[..., self._basis.argmax(axis=0)]

    def derivatives(self, parameters: Matrix) -> Cube:
        return self._basis


@dataclass(frozen=True)
class ByLag:
    """Each visit's log standard deviation, then correlations by how many visits lie between.

    One variance for all visits would understate the last one's, which is usually the largest.
    """

    visits: int
    name: str

    def start(self, variances: Vector) -> Vector:
        correlations = self.visits - 1 if self.name == "toeplitz" else 1
        return np.append(np.log(variances) / 2, np.full(correlations, _FIRST_CORRELATION))

    def _correlations(self, parameters: Matrix) -> tuple[Cube, Cube]:
        """Their matrix, and its derivative by each of their parameters."""
        places = np.arange(self.visits)
        lags = np.abs(places - places[:, None])
        own = parameters[..., self.visits :, None, None]
        if self.name == "ar1":
            return own[..., 0, :, :] ** lags, lags * own ** np.maximum(lags - 1, 0)
        pairs = lags == places[1:, None, None] if self.name == "toeplitz" else lags[None] > 0
        return np.eye(self.visits) + (own * pairs).sum(axis=-3), pairs.astype(float)

    def _scales(self, parameters: Matrix) -> Cube:
        logs = parameters[..., : self.visits]
        return np.exp(logs[..., :, None] + logs[..., None, :])

    def matrix(self, parameters: Matrix) -> Cube:
        return self._scales(parameters) * self._correlations(parameters)[0]

    def derivatives(self, parameters: Matrix) -> Cube:
        each = np.eye(self.visits)
        by_scale = self.matrix(parameters)[..., None, :, :] * (each[:, :, None] + each[:, None, :])
        by_correlation = (
            self._scales(parameters)[..., None, :, :] * self._correlations(parameters)[1]
        )
        return np.concatenate([by_scale, by_correlation], axis=-3)


def structures_from(name: str, visits: int) -> list[Structure]:
    """The one that is named, then the simpler ones to fall back on."""
    if visits <= 2:  # they are then all the same
        return [Unstructured(visits)]
    names = list(LABELS)
    return [
        Unstructured(visits) if each == "unstructured" else ByLag(visits, each)
        for each in names[names.index(name) :]
    ]
