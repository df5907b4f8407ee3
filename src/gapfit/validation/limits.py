"""From draws of a score to its confidence limits."""

from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Self

import numpy as np

from gapfit.arrays import Indices, Mask, Matrix, Vector
from gapfit.errors import require_level
from gapfit.validation.performance import mean_of_known

ENOUGH_CLUSTERS = 100
_FEWEST_KNOWN = 10


@dataclass(frozen=True, eq=False)
class IntervalDraws:
    """Draws of what each score, or each point of a curve, may truly be. Limits are percentiles."""

    estimate: Vector
    draws: Matrix
    bounds: Matrix  # the least that each can be, and the most

    def __sub__(self, other: Self) -> Self:
        """Paired differences, for two models on the same resamples."""
        estimate, draws = self.estimate - other.estimate, self.draws - other.draws
        return replace(self, estimate=estimate, draws=draws, bounds=np.array([[-np.inf], [np.inf]]))

    def rests_on_few_clusters(self, other: Self) -> bool:
        return False

    def limits(self, level: float) -> Matrix:
        """The lower limits, and the upper. Those that the draws cannot give are NaN."""
        require_level(level)
        enough = np.isfinite(self.draws).sum(axis=0) >= _FEWEST_KNOWN
        limits = np.full((2, enough.size), np.nan)
        if enough.any():
            limits[:, enough] = self._limits(level, enough)
        return np.clip(limits, self.bounds[0], self.bounds[1])

    def _limits(self, level: float, columns: Mask) -> Matrix:
        return np.nanquantile(self.draws[:, columns], [(1 - level) / 2, (1 + level) / 2], axis=0)


class HarrellDraws(IntervalDraws):
    def _limits(self, level: float, columns: Mask) -> Matrix:
        """A standard deviation from the draws on each side of the estimate."""
        away = self.draws - self.estimate
        limits = []
        for sign in (-1, 1):
            side = sign * away >= 0
            variance = np.sum(away**2, axis=0, where=side) / np.maximum(side.sum(axis=0) - 1, 1)
            limits.append(self.estimate + sign * _normal_quantile(level) * np.sqrt(variance))
        return np.array(limits)[:, columns]


@dataclass(frozen=True, eq=False)
class HeldOutDraws(IntervalDraws):
    units: float  # how many independent events, rows or clusters the draws rest on
    clusters: Indices  # of each scored patient
    predictions: Vector  # the full fit's, for those patients
    linked: list[int]  # the columns whose limits are found on a scale that has no bounds
    refit_noise: Matrix  # further deviations, which resampling fixed risks cannot show
    unclustered: Matrix  # deviations if patients were independent; empty if they are

    def __sub__(self, other: Self) -> Self:
        return replace(
            super().__sub__(other),
            units=0 if self.rests_on_few_clusters(other) else self.units,
            linked=[],
            refit_noise=self.refit_noise - other.refit_noise,
            unclustered=self.unclustered - other.unclustered,
        )

    def rests_on_few_clusters(self, other: Self) -> bool:
        """Whether two models differ mostly by what a few clusters share, such as a site's size.

        The gain is then like a variance of those few values. Where they happen to lie close, it
        and its error are both too small, and no resampling of them can show that.
        """
        sizes = np.bincount(self.clusters)
        if sizes.size >= ENOUGH_CLUSTERS or sizes.max() == 1:
            return False
        difference = self.predictions - other.predictions
        between = (np.bincount(self.clusters, difference) / sizes)[self.clusters]
        return bool(between.var() > difference.var() / 2)

    def _limits(self, level: float, columns: Mask) -> Matrix:
        """Each source of error has its own quantile, and they add as squares (Zou 2008)."""
        if self.units <= 1:
            return np.full((2, 1), np.nan)
        away = self.draws - self.estimate
        # Twice the semivariance on each side, so that a skewed score gets uneven limits.
        sides = np.minimum(away, 0), np.maximum(away, 0)
        variances = 2 * np.array([mean_of_known(side**2) for side in sides])
        variances[:, self.linked] = variances[:, self.linked].mean(axis=0)
        normal = _normal_quantile(level)
        # A few clusters may agree by chance, but are worth no more than independent patients.
        squared_reach = np.fmax(
            multiplier(level, self.units) ** 2 * variances,
            normal**2 * mean_of_known(self.unclustered**2),
        )
        squared_reach += normal**2 * np.nan_to_num(mean_of_known(self.refit_noise**2))
        steps = np.sqrt(squared_reach) * [[-1], [1]]
        limits = self.estimate + steps
        for at in self.linked:
            limits[:, at] = limits_within(self.estimate[at], steps[:, at], *self.bounds[:, at])
        return limits[:, columns]


def _normal_quantile(level: float) -> float:
    return NormalDist().inv_cdf((1 + level) / 2)


def multiplier(level: float, units: float) -> float:
    """The bootstrap variance of k units is short by (k - 1) / k, and has k - 1 degrees of freedom.

    No variance has under one, however unequal the units are.
    """
    from scipy.special import stdtrit

    return float(stdtrit(max(units - 1, 1), (1 + level) / 2) * np.sqrt(units / (units - 1)))


def limits_within(estimate: float, steps: Vector, low: float, high: float) -> Vector:
    """The delta method, on the log of the room to one bound, or the logit between two.

    A score varies less as it nears a bound. At the bound, as when C is 1, every sample agrees with
    it and says nothing of the truth, so there are no limits.
    """
    below, above = estimate - low, high - estimate
    if not (below > 0 and above > 0):
        return np.full(2, np.nan)
    with np.errstate(over="ignore"):
        if np.isinf(high):
            return low + below * np.exp(steps / below)
        if np.isinf(low):
            return high - above * np.exp(-steps / above)
        odds_against = above / below * np.exp(-steps / below - steps / above)
    return low + (high - low) / (1 + odds_against)
