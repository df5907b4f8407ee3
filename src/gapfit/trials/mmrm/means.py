"""The means that the two methods give, and the errors of their combinations."""

from dataclasses import dataclass

import numpy as np

from gapfit.arrays import Matrix, Vector
from gapfit.trials.methods import Combinations
from gapfit.trials.mmrm import small_samples
from gapfit.trials.mmrm.fitting import Fit


@dataclass(frozen=True)
class ModelMeans:
    """Errors that rest on the model."""

    patients: Vector
    means: Vector
    rows: Matrix  # each mean's weights on the coefficients
    fit: Fit
    adjustment: Matrix | None  # Kenward and Roger's

    def combine(self, weights: Matrix) -> Combinations:
        contrasts = small_samples.estimable(self.fit, weights @ self.rows)
        covariance = small_samples.covariance_of(self.fit, contrasts, self.adjustment)
        df = small_samples.satterthwaite(self.fit, contrasts)
        return Combinations(weights @ self.means, covariance, df)


@dataclass(frozen=True)
class JackknifeMeans:
    patients: Vector
    means: Vector
    without_each: Matrix  # (patients or clusters, means)
    df: float

    def combine(self, weights: Matrix) -> Combinations:
        units = len(self.without_each)
        deviations = (self.without_each - self.without_each.mean(axis=0)) @ weights.T
        covariance = deviations.T @ deviations * (units - 1) / units
        return Combinations(weights @ self.means, covariance, np.full(len(weights), float(self.df)))
