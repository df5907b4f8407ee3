"""From any method's means to tables with limits and p-values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gapfit.arrays import Indices, Matrix, Vector
from gapfit.errors import SettingError, require_choice, require_level
from gapfit.trials.methods import Combinations, Means
from gapfit.trials.multiplicity import Family
from gapfit.trials.proportions import Differences, Shares
from gapfit.trials.weighted_means import WeightedMeans

SCALES = ("difference", "risk-ratio", "odds-ratio")
AT_ONCE = 200  # contrasts, since their covariance grows with the square of their number
FEWEST_DF = 1 - 1e-9  # for a subgroup's limits and tests; 1, but for rounding


def differences(pairs: Indices, count: int) -> Matrix:
    """The weights that take each pair's second mean from its first."""
    each = np.eye(count)
    return each[pairs[:, 0]] - each[pairs[:, 1]]


@dataclass(frozen=True)
class Answer:
    """The means that a method gave for one question."""

    means: Means
    binary: bool

    @property
    def count(self) -> int:
        return self.means.patients.size

    def _shares(self, each: Combinations) -> Shares:
        assert isinstance(self.means, WeightedMeans)
        return Shares.of(each, self.means.informative)

    def summary(self, level: float) -> pd.DataFrame:
        from scipy.special import stdtrit

        require_level(level)
        each = self.means.combine(np.eye(self.count))
        table = _table(each)
        if self.binary:
            lower, upper = self._shares(each).exact_limits(each.df, self.means.patients, level)
        else:
            margin = stdtrit(each.df, (1 + level) / 2) * table["se"].to_numpy()
            lower, upper = each.estimate - margin, each.estimate + margin
        table = table.assign(n=self.means.patients, lower=lower, upper=upper)
        table = table.rename(columns={"estimate": "mean"})
        return table[["n", "mean", "se", "lower", "upper", "mc_error"]]

    def _on(self, scale: str) -> Means:
        """Ratios are differences of logarithms, and are pooled as such."""
        from scipy.special import logit

        require_choice("scale", scale, SCALES)
        if scale == "difference":
            return self.means
        if not (self.binary and isinstance(self.means, WeightedMeans)):
            raise SettingError(
                f"scale={scale!r} is for a binary outcome; give a condition as its value, such as "
                "'y_12 < 60'."
            )
        if scale == "risk-ratio":
            return self.means.transformed(np.log, np.reciprocal)
        return self.means.transformed(logit, lambda share: 1 / (share * (1 - share)))

    def contrasts(
        self, pairs: Indices, level: float, simultaneous: bool, scale: str = "difference"
    ) -> pd.DataFrame:
        """A row for each pair of places among the means."""
        from scipy.special import stdtr, stdtrit

        require_level(level)
        means, weights = self._on(scale), differences(pairs, self.count)
        parts = np.split(weights, range(AT_ONCE, len(weights), AT_ONCE))
        table = pd.concat([_table(means.combine(part)) for part in parts], ignore_index=True)
        estimate, se, df = table[["estimate", "se", "df"]].to_numpy().T
        family = Family(weights[:1], np.eye(self.count))
        if simultaneous and len(pairs) > 1:
            family = Family(weights[~np.isnan(se)], means.combine(np.eye(self.count)).covariance)
        critical = -stdtrit(df, family.each_alone(1 - level) / 2)
        if self.binary and scale == "difference":
            shares = self._shares(means.combine(np.eye(self.count)))
            newcombe = Differences(shares.taking(pairs[:, 0]), shares.taking(pairs[:, 1]), se**2)
            (below, above), statistic = newcombe.margins(critical), newcombe.statistics()
            lower, upper = np.clip([estimate - below, estimate + above], -1, 1)
        else:
            lower, upper = estimate - critical * se, estimate + critical * se
            statistic = np.abs(estimate) / np.maximum(se, 1e-150)
        p = family.adjusted(2 * stdtr(df, -statistic))
        table = table.assign(lower=lower, upper=upper, p=p)
        if scale != "difference":
            table[["estimate", "lower", "upper"]] = np.exp(table[["estimate", "lower", "upper"]])
        return table[["estimate", "se", "df", "lower", "upper", "p", "mc_error"]]

    def interaction(self, pairs: Sequence[Indices], scale: str) -> float:
        """The p that one contrast is the same in each subgroup where it can be estimated.

        It is Hotelling's test, since the covariance is an estimate (Pustejovsky and Tipton 2018).
        """
        from scipy.special import fdtrc

        means, weights = self._on(scale), differences(np.array(pairs), self.count)
        weights = weights[np.diag(means.combine(weights).covariance) > 0]
        if (count := len(weights) - 1) < 1:
            return np.nan
        gaps = weights[1:] - weights[0]
        if count > 1:  # independent ones, so that no subgroup's df count more than another's
            centring = np.linalg.svd(np.eye(count + 1) - 1 / (count + 1))[2][:count]
            gaps = centring @ weights
            gaps = np.linalg.eigh(means.combine(gaps).covariance)[1].T @ gaps
        found = means.combine(gaps)
        wald = found.estimate @ np.linalg.pinv(found.covariance) @ found.estimate
        df = count / np.sum(1 / found.df)
        if (left := df - count + 1) < FEWEST_DF:
            return np.nan
        return float(fdtrc(count, left, wald * left / (df * count)))


def _table(found: Combinations) -> pd.DataFrame:
    se: Vector = np.sqrt(np.diag(found.covariance).clip(0))
    errors = np.zeros_like(se) if found.monte_carlo is None else found.monte_carlo
    return pd.DataFrame({"estimate": found.estimate, "se": se, "df": found.df, "mc_error": errors})
