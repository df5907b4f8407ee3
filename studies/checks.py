"""A measured figure, and the range that it must lie in."""

from typing import NamedTuple

import numpy as np


class Check(NamedTuple):
    name: str
    value: float
    error: float
    low: float = -np.inf
    high: float = np.inf

    @classmethod
    def of_mean(cls, name, values, low=-np.inf, high=np.inf):
        return cls(name, np.mean(values), np.std(values, ddof=1) / np.sqrt(len(values)), low, high)

    @property
    def passed(self):
        return self.low <= self.value <= self.high

    def __str__(self):
        bounded = np.isfinite([self.low, self.high]).any()
        target = f"{self.low:g} to {self.high:g}" if bounded else ""
        verdict = ("met" if self.passed else "MISSED") if bounded else ""
        return f"| {self.name} | {self.value:.4f} | {self.error:.4f} | {target} | {verdict} |"
