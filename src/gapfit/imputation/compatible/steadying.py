"""Letting one Hessian serve tables whose last predictors come from drawn coefficients.

Those predictors are nearly combinations of the others, and of different ones in each chain and at
each visit. So each table keeps only what is their own, and takes its scale and the rest from one
reference table. They span what they did, so the model is the same but for its weak prior.
"""

from typing import NamedTuple

import numpy as np

from gapfit.arrays import Cube, Matrix
from gapfit.imputation.methods.protocol import PRIOR_PRECISION


def _roots(products: Cube) -> Cube:
    return np.asarray(np.linalg.cholesky(products + PRIOR_PRECISION * np.eye(products.shape[-1])))


class Reference(NamedTuple):
    """How the last predictors stand to the first ones, in one table."""

    slopes: Matrix  # (last, first)
    spreads: Matrix  # a root of the cross-products of what those leave

    @classmethod
    def of(cls, products: Matrix, first: int) -> "Reference":
        root = _roots(products)
        return cls(root[first:, :first] @ np.linalg.inv(root[:first, :first]), root[first:, first:])

    def transforms(self, products: Cube) -> Cube:
        """For tables with these cross-products, the matrices that turn them to steady ones."""
        first = self.slopes.shape[1]
        found = np.tile(np.eye(products.shape[1]), (len(products), 1, 1))
        found[:, first:] = self.spreads @ np.linalg.inv(_roots(products))[:, first:]
        found[:, first:, :first] += self.slopes
        return found
