"""From draws of a score to its confidence limits."""

from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from gapfit.arrays import Indices, Mask, Matrix, Vector
from gapfit.errors import require_level
from gapfit.validation.correction import mean_of_known

ENOUGH_CLUSTERS = 100
_FEWEST_KNOWN = 10


@dataclass(frozen=True, eq=False)
class IntervalDraws:
    """Draws of what each score and each point of the curve may truly be."""

    kind: str
    estimate: Vector
    draws: Matrix
    low: Vector  # the least that each can be
    high: Vector
    linked: Mask  # whether its limits are found on a scale that has no bounds
    refit_noise: Matrix  # further deviations, which resampling fixed risks cannot show
    unclustered: Matrix  # deviations if patients were independent; empty if they are
    units: float  # how many independent events, rows or clusters the draws rest on
    clusters: Indices  # of each scored patient
    predictions: Vector  # the full fit's, for those patients

    def __sub__(self, other: "IntervalDraws") -> "IntervalDraws":
        """Paired differences, for two models on the same resamples."""
        units = self.units
        if self.rests_on_few_clusters(other):
            units = 0
        open_end = np.full(self.estimate.size, np.inf)
        return replace(
            self,
            estimate=self.estimate - other.estimate,
            draws=self.draws - other.draws,
            low=-open_end,
            high=open_end,
            linked=np.zeros_like(self.linked),
            refit_noise=self.refit_noise - other.refit_noise,
            unclustered=self.unclustered - other.unclustered,
            units=units,
        )

    def rests_on_few_clusters(self, other: "IntervalDraws") -> bool:
        """Whether two models differ mostly by what a few clusters share, such as a site's size.

        The gain is then like a variance of those few values. Where they happen to lie close, it
        and its error are both too small, and no resampling of them can show that.
        """
        sizes = np.bincount(self.clusters)
        if self.kind != "held-out" or sizes.size >= ENOUGH_CLUSTERS or sizes.max() == 1:
            return False
        difference = self.predictions - other.predictions
        between = (np.bincount(self.clusters, difference) / sizes)[self.clusters]
        return bool(between.var() > difference.var() / 2)

    def first(self, count: int) -> "IntervalDraws":
        columns = "estimate", "draws", "low", "high", "linked", "refit_noise", "unclustered"
        return replace(self, **{name: getattr(self, name)[..., :count] for name in columns})

    def limits(self, level: float) -> Matrix:
        """The lower limits, and the upper. Those that the draws cannot give are NaN."""
        require_level(level)
        enough = np.isfinite(self.draws).sum(axis=0) >= _FEWEST_KNOWN
        limits = np.full((2, enough.size), np.nan)
        if not enough.any() or self.units <= 1:
            return limits
        if self.kind in ("shifted", "two-stage"):
            tails = [(1 - level) / 2, (1 + level) / 2]
            limits[:, enough] = np.nanquantile(self.draws[:, enough], tails, axis=0)
        elif self.kind == "harrell":
            limits[:, enough] = self._harrells(level)[:, enough]
        else:
            limits[:, enough] = self._held_out(level)[:, enough]
        return np.clip(limits, self.low, self.high)

    def _harrells(self, level: float) -> Matrix:
        """A standard deviation from the draws on each side of the estimate."""
        away, limits = self.draws - self.estimate, []
        for sign in (-1, 1):
            side = sign * away >= 0
            variance = np.sum(away**2, axis=0, where=side) / np.maximum(side.sum(axis=0) - 1, 1)
            limits.append(self.estimate + sign * _normal_quantile(level) * np.sqrt(variance))
        return np.array(limits)

    def _held_out(self, level: float) -> Matrix:
        """Each source of error has its own quantile, and they add as squares (Zou 2008)."""
        away = self.draws - self.estimate
        # Twice the semivariance on each side, so that a skewed score gets uneven limits.
        variances = 2 * np.array([mean_of_known(side(away, 0) ** 2) for side in _SIDES])
        variances[:, self.linked] = variances[:, self.linked].mean(axis=0)
        normal = _normal_quantile(level)
        # A few clusters may agree by chance, but are worth no more than independent patients.
        squared_reach = np.fmax(
            _multiplier(level, self.units) ** 2 * variances,
            normal**2 * mean_of_known(self.unclustered**2),
        )
        reach = np.sqrt(
            squared_reach + normal**2 * np.nan_to_num(mean_of_known(self.refit_noise**2))
        )
        steps = reach * [[-1], [1]]
        limits = self.estimate + steps
        for at in np.flatnonzero(self.linked):
            limits[:, at] = _within(self.estimate[at], steps[:, at], self.low[at], self.high[at])
        return limits


_SIDES = np.minimum, np.maximum


def _normal_quantile(level: float) -> float:
    return NormalDist().inv_cdf((1 + level) / 2)


def _multiplier(level: float, units: float) -> float:
    """The bootstrap variance of k units is short by (k - 1) / k, and has k - 1 degrees of freedom.

    No variance has under one, however unequal the units are.
    """
    from scipy.special import stdtrit

    return float(stdtrit(max(units - 1, 1), (1 + level) / 2) * np.sqrt(units / (units - 1)))


def _within(estimate: float, steps: Vector, low: float, high: float) -> Vector:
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
