"""The scales on which a measurement may be normal: Box and Cox's (1964) family of powers."""

from dataclasses import dataclass

import numpy as np

from gapfit.arrays import Matrix, Vector

_NEARLY_LOG = 1e-6  # stands in for a power of zero
_LEAST_POSITIVE = 1e-6  # of the smallest positive value or limit


@dataclass(frozen=True)
class PowerScale:
    """A value is measured from `origin` in `unit`s, raised to a power, and divided by `spread`.

    The unit is the exact values' geometric mean, which makes the powers' likelihoods comparable.
    A column with negative values has no natural origin, so it is only standardised.
    """

    takes_powers: bool
    origin: float
    unit: float
    spread: float
    lowest: float  # that the measurement can be

    @classmethod
    def of(cls, exact: Vector, below: Vector, above: Vector) -> "PowerScale":
        """From a column's exact values, and the limits that its others lie below and above."""
        every = np.concatenate([exact, below, above])
        if every.min() < 0 or every.max() == 0 or (below <= 0).any():
            return cls(False, float(every.mean()), 1.0, _spread(every), -np.inf)
        least = float(every[every > 0].min())
        has_zeros = every.min() == 0
        origin = -least / 2 if has_zeros else 0.0
        unit = float(np.exp(np.log((exact if exact.size else every) - origin).mean()))
        lowest = 0.0 if has_zeros else least * _LEAST_POSITIVE
        return cls(True, origin, unit, _spread(np.log(every - origin)), lowest)

    def forward(self, values: Matrix, powers: Matrix) -> Matrix:
        units = (values - self.origin) / self.unit
        if not self.takes_powers:
            return units / self.spread + np.zeros_like(powers)
        powers = np.where(powers == 0, _NEARLY_LOG, powers)
        with np.errstate(divide="ignore"):
            return np.expm1(powers * np.log(np.maximum(units, 0))) / (powers * self.spread)

    def back(self, scaled: Matrix, powers: Matrix) -> Matrix:
        if not self.takes_powers:
            return self.origin + scaled * self.spread
        powers = np.where(powers == 0, _NEARLY_LOG, powers)
        with np.errstate(divide="ignore", over="ignore"):
            logs = np.log1p(np.maximum(scaled * (powers * self.spread), -1)) / powers
            return self.origin + self.unit * np.exp(logs)


def _spread(values: Vector) -> float:
    return float(values.std()) if np.ptp(values) else 1.0
