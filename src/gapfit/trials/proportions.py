"""Limits for shares and their differences, which stay within range and hold with no events.

Each share is taken as binomial, from as many patients as would give it its variance.
"""

from typing import NamedTuple

import numpy as np

from gapfit.arrays import Indices, Vector
from gapfit.trials.methods import Combinations

_LARGEST_STATISTIC = 100.0


class Shares(NamedTuple):
    share: Vector
    variance: Vector
    size: Vector

    @classmethod
    def of(cls, means: Combinations, informative: Vector) -> "Shares":
        """With no events or no others, the size is that of those whose outcome was seen."""
        share, variance = means.estimate.clip(0, 1), np.diag(means.covariance)
        spread = share * (1 - share)
        at_edge = (spread < 1e-12) | (variance < 1e-24)
        size = np.where(at_edge, informative, spread / np.where(at_edge, 1, variance))
        return cls(share, variance, np.where(np.isnan(variance), np.nan, size))

    def taking(self, places: Indices) -> "Shares":
        return Shares(*(each[places] for each in self))

    def exact_limits(self, df: Vector, patients: Vector, level: float) -> tuple[Vector, Vector]:
        """Clopper and Pearson's, with a size that allows for df (Korn and Graubard 1998)."""
        from scipy.special import betaincinv, stdtrit

        tail = (1 - level) / 2
        allowance = np.minimum(stdtrit(np.maximum(patients - 1, 1), tail) / stdtrit(df, tail), 1)
        is_estimated = self.share * (1 - self.share) > 0
        size = self.size * np.where(is_estimated, allowance**2, 1)
        events = size * self.share
        lower = np.where(self.share == 0, 0, betaincinv(events, size - events + 1, tail))
        upper = np.where(self.share == 1, 1, betaincinv(events + 1, size - events, 1 - tail))
        return lower, upper

    def score_margins(self, critical: Vector) -> tuple[Vector, Vector]:
        """How far Wilson's limits lie below and above each share."""
        pull = critical**2 / self.size
        centre = (self.share + pull / 2) / (1 + pull)
        half = np.sqrt(pull * self.share * (1 - self.share) + pull**2 / 4) / (1 + pull)
        return self.share - centre + half, centre + half - self.share


class Differences:
    """Newcombe's (1998) limits, which are built from Wilson's for each share."""

    def __init__(self, first: Shares, second: Shares, variance: Vector) -> None:
        self.first = first
        self.second = second
        product = 2 * np.sqrt(first.variance * second.variance)
        shared = first.variance + second.variance - variance
        self.correlation = (shared / np.where(product > 1e-20, product, np.inf)).clip(-1, 1)
        self.are_one = (variance < 1e-10 * product) & np.isclose(first.share, second.share)

    def margins(self, critical: Vector) -> tuple[Vector, Vector]:
        """Below and above each difference."""
        first_down, first_up = self.first.score_margins(critical)
        second_down, second_up = self.second.score_margins(critical)
        return self._joined(first_down, second_up), self._joined(first_up, second_down)

    def _joined(self, one: Vector, other: Vector) -> Vector:
        squared = one**2 + other**2 - 2 * self.correlation * one * other
        return np.where(self.are_one, 0, np.sqrt(squared.clip(0)))

    def statistics(self) -> Vector:
        """The critical value at which a limit reaches 0, so that p agrees with the limits."""
        difference = self.first.share - self.second.share
        low, high = np.zeros_like(difference), np.full_like(difference, _LARGEST_STATISTIC)
        for _ in range(50):
            middle = (low + high) / 2
            reaches = np.where(difference > 0, *self.margins(middle)) >= np.abs(difference)
            low, high = np.where(reaches, low, middle), np.where(reaches, middle, high)
        low[self.are_one] = 0
        return np.where(np.isnan(self.correlation + difference), np.nan, low)
