"""Limits and p-values that hold for a family of contrasts at once: the single-step max-t test.

Each statistic is carried to the normal scale through its own degrees of freedom, and set against
the largest of correlated normals. Limits exclude 0 exactly where p is under 1 less their level.
"""

import numpy as np

from gapfit.arrays import Matrix, Vector

_BATCHES, _DRAWS = 100, 500
_FEWEST_BEYOND = 20  # draws, past which the simulated tail gives way to Bonferroni's bound


class Family:
    def __init__(self, weights: Matrix, covariance: Matrix) -> None:
        """The contrasts, of means with this covariance. One alone needs no allowance."""
        values, vectors = np.linalg.eigh(np.nan_to_num(covariance))
        kept = values > 1e-10 * values[-1]
        roots = weights @ (vectors[:, kept] * np.sqrt(values[kept]))
        errors = np.linalg.norm(roots, axis=1)
        varying = errors > 1e-8 * errors.max(initial=0)
        roots = roots[varying] / errors[varying, None]
        self.size = max(len(roots), 1)
        self.largest = np.empty(0)
        if self.size > 1:
            rng = np.random.default_rng(0)
            batches = (roots @ rng.standard_normal((kept.sum(), _DRAWS)) for _ in range(_BATCHES))
            self.largest = np.sort(np.concatenate([np.abs(z).max(axis=0) for z in batches]))

    def adjusted(self, p: Vector) -> Vector:
        from scipy.special import ndtri

        if self.size == 1:
            return p
        beyond = self.largest.size - np.searchsorted(self.largest, -ndtri(p / 2))
        return np.clip(np.maximum(beyond, _FEWEST_BEYOND) / self.largest.size, p, self.size * p)

    def each_alone(self, alpha: float) -> float:
        """The unadjusted p whose adjusted p is alpha."""
        from scipy.special import ndtr

        beyond = int(np.ceil(alpha * self.largest.size - 1e-6))
        if self.size == 1 or beyond <= _FEWEST_BEYOND:
            return alpha / self.size
        return float(np.clip(2 * ndtr(-self.largest[-beyond]), alpha / self.size, alpha))
