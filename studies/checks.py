"""A measured figure, and the range that it must lie in."""

from typing import NamedTuple

import numpy as np

MOST_COVERAGE = 0.985  # of any 95% interval
COVERAGE = 0.92, MOST_COVERAGE  # of a 95% interval for a score
ALLOWANCE = 2  # standard errors, by which a simulated figure may lie outside its target


class Skipped(Exception):
    """A study lacks a file or a program that gapfit does not ship."""


class Check(NamedTuple):
    name: str
    value: float
    error: float  # the Monte Carlo standard error
    low: float = -np.inf
    high: float = np.inf

    @classmethod
    def of_mean(cls, name, values, low=-np.inf, high=np.inf):
        return cls(name, np.mean(values), np.std(values, ddof=1) / np.sqrt(len(values)), low, high)

    @classmethod
    def of_share(cls, name, held, low=-np.inf, high=np.inf):
        """The error is that of a share at the nearest point of the target.

        The observed share would give too much allowance to a low coverage, and none to 100%.
        """
        share = np.mean(held)
        nearest = np.clip(share, low, high)
        return cls(name, share, np.sqrt(nearest * (1 - nearest) / len(held)), low, high)

    @property
    def passed(self):
        allowance = ALLOWANCE * self.error
        return self.low - allowance <= self.value <= self.high + allowance

    @property
    def verdict(self):
        if not self.passed:
            return "MISSED"
        return "met" if self.low <= self.value <= self.high else "met within error"

    def __str__(self):
        bounded = np.isfinite([self.low, self.high]).any()
        target = f"{self.low:g} to {self.high:g}" if bounded else ""
        verdict = self.verdict if bounded or not self.passed else ""
        return f"| {self.name} | {self.value:.4f} | {self.error:.4f} | {target} | {verdict} |"
