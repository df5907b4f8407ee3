"""Combining regime means over imputations, by Rubin's rules or by the bootstrap."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from gapfit.arrays import Cube, Matrix, Vector
from gapfit.imputation.pooling import Pooled
from gapfit.trials.estimation import RegimeMeans

Elementwise = Callable[[Any], Any]


@dataclass(frozen=True)
class Combined:
    """Estimates from several imputations. Bootstrap samples, if any, give their variance."""

    means: Matrix  # (imputations, regimes)
    covariance: Matrix  # within an imputation
    randomisation_noise: Matrix
    patients: Vector
    effective: Vector
    heaviest: Vector
    resampled: Cube | None = None  # (bootstrap samples, imputations of each, regimes)

    @classmethod
    def of(cls, estimates: Sequence[RegimeMeans]) -> "Combined":
        means, *others = map(np.array, zip(*estimates, strict=True))
        covariance, noise, patients, effective, heaviest = (each.mean(axis=0) for each in others)
        return cls(means, covariance, noise, patients, effective, heaviest)

    def transformed(self, function: Elementwise, slope: Elementwise) -> "Combined":
        """To pool a function of each mean, such as its logit. `slope` is its derivative.

        A mean where the function is infinite becomes NaN, and so do the contrasts that use it.
        """
        with np.errstate(all="ignore"):
            slopes = _finite(slope(self.means.mean(axis=0)))
            means = _finite(function(self.means))
            resampled = None if self.resampled is None else _finite(function(self.resampled))
        scale = np.outer(slopes, slopes)
        return replace(
            self,
            means=means,
            covariance=self.covariance * scale,
            randomisation_noise=self.randomisation_noise * scale,
            resampled=resampled,
        )

    def precision(self, contrasts: Matrix) -> pd.DataFrame:
        """For each row of contrasts, `mc_error` and `fmi`.

        They are the Monte Carlo error of its estimate, and its fraction of missing information.
        """
        values = np.nan_to_num(self.means) @ contrasts.T
        known = np.abs(contrasts) @ np.isnan(self.means).any(axis=0) == 0
        spread = (values - values[0]).std(axis=0, ddof=min(len(values) - 1, 1))
        fmi = self._pooled(contrasts, values).summary()["fmi"].to_numpy()
        table = pd.DataFrame({"mc_error": spread / np.sqrt(len(values)), "fmi": fmi})
        return table.where(pd.Series(known), axis=0)

    def table(self, contrasts: Matrix) -> tuple[pd.DataFrame, Matrix]:
        """The estimate, se and df of each row of contrasts, and their covariance."""
        lacking = np.isnan(self.means).any(axis=0)
        values = np.nan_to_num(self.means) @ contrasts.T
        if self.resampled is None:
            covariance, df = self._rubin(contrasts, values)
        else:
            covariance, df = _von_hippel(np.nan_to_num(self.resampled) @ contrasts.T)
            covariance = covariance + np.cov(values.T) / len(values)
            lacking |= np.isnan(self.resampled).any(axis=(0, 1))
        known = np.abs(contrasts) @ lacking == 0
        columns = {"se": np.sqrt(np.diag(covariance).clip(0)), "df": df}
        table = pd.DataFrame(columns).where(pd.Series(known), axis=0)
        estimates = (self.means[:, None] * contrasts).sum(axis=2, where=contrasts != 0)
        table.insert(0, "estimate", estimates.mean(axis=0))
        return table, covariance[np.ix_(known, known)]

    def _pooled(self, contrasts: Matrix, values: Matrix) -> Pooled:
        within = contrasts @ np.nan_to_num(self.covariance) @ contrasts.T
        complete: Any = np.maximum(np.abs(contrasts) @ np.nan_to_num(self.effective - 1), 1)
        return Pooled(tuple(map(str, range(len(contrasts)))), values, within[None], complete)

    def _rubin(self, contrasts: Matrix, values: Matrix) -> tuple[Matrix, Vector]:
        """Rubin's rules, less the noise of imputed randomisations.

        A dropout whose treatment is imputed has a weight factor of 1/p with chance p, and else 0.
        Its mean is 1 whatever their outcome, so each imputation's estimate is the one that gave
        them the regime's treatment and a factor of 1, plus uncorrelated noise of some variance N.
        Rubin's rules hold for that estimate, whose within and between variances are W - N and
        B - N. The mean of m imputations adds B / m, so the total is W + B + B / m - 2 N.
        """
        imputed = np.diag(contrasts @ np.nan_to_num(self.randomisation_noise) @ contrasts.T)
        pooled = self._pooled(contrasts, values)
        total, df = pooled.covariance.to_numpy(), pooled.summary()["df"].to_numpy()
        if not imputed.any():
            return total, df
        m, within = len(values), np.diag(pooled.covariances[0])
        between = values.var(axis=0, ddof=1)
        # Each difference estimates a variance, so neither may fall below zero.
        variances = (within - imputed).clip(0) + (between - imputed).clip(0) + between / m
        scale = np.sqrt(variances / np.diag(total).clip(1e-300))
        # Satterthwaite's: B is as uncertain as before, but is part of a smaller total.
        doubt = np.square((1 + 1 / m) * between) / (m - 1)
        inverse_df = 1 / df + doubt * (1 - scale**4) / variances.clip(1e-150) ** 2
        return total * np.outer(scale, scale), 1 / inverse_df


def _finite(values: Any) -> Any:
    return np.where(np.isfinite(values), values, np.nan)


def _von_hippel(values: Cube) -> tuple[Matrix, Vector]:
    """The variance between bootstrap samples, less imputation's (von Hippel and Bartlett 2021)."""
    samples, m, _ = values.shape
    each = values.mean(axis=1)
    between = np.atleast_2d(np.cov(each.T))
    deviations = (values - each[:, None]).reshape(samples * m, -1)
    within = deviations.T @ deviations / (samples * (m - 1)) / m
    # Too few samples can leave the difference negative; the spread between them is then safe.
    if (np.diag(between - within) <= 0).any():
        return between, np.full(len(between), samples - 1.0)
    noise = np.diag(between) ** 2 / (samples - 1) + np.diag(within) ** 2 / (samples * (m - 1))
    return between - within, np.diag(between - within) ** 2 / noise
