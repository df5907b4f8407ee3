"""The absolute risk by one horizon, as a function of a patient's cumulative hazards then.

The exact risk is a sum over the event times, whose steps would give patients away and are slow to
add. But it is smooth in the hazards, and close to what constant hazards give. So the ratio of the
two is kept, as a short Chebyshev series in which every coefficient rests on all those events.
"""

import math
from functools import cache
from typing import Self

import numpy as np

from gapfit.arrays import Mask, Matrix, Vector
from gapfit.data.fields import Integers, Numbers
from gapfit.data.records import Context, Record, require
from gapfit.numerics.incidence import chebyshev_series, product_limit_incidence

MOST_CAUSES = 6
_LARGEST_HAZARD = 128.0  # long before which nobody is left
_SMALLEST_RANGE = 0.25
_MARGINS = 2.0, 1.4, 1.0  # how far past development's largest hazards a series reaches, by choice
_MOST_OVERLOAD = 1.5  # the hazard at one time, for a patient at the limits of all causes at once
_MOST_NODES = 20_000
_HIGHEST_DEGREE = 63
_DECIMALS = 10
_NEGLIGIBLE = 1e-8
_MOST_LEFT_OUT = 1e-6  # in all, of terms that there is no room for
_LOG_ACCURACY = 15.0
_TINY = 1e-300


def under_constant_hazards(hazards: Matrix) -> Vector:
    """The first cause's risk, from cumulative hazards shaped (causes, rows)."""
    total = np.maximum(_total(hazards), _TINY)
    return hazards[0] / total * -np.expm1(-total)


def _total(hazards: Matrix) -> Vector:
    """Added in order, so that rounding is the same for a batch of any size."""
    return sum(hazards[1:], hazards[0])


class IncidenceSeries(Record, frozen=True):
    """With each cause's cumulative hazard H and their total T, the risk is
    H[0] / T * (1 - exp(-T)) * (1 + the series).

    Attributes:
        limits: The largest H that it covers, for each cause. Hazards beyond are scaled back to
            these, and what is left of them acts as constant hazards do.
        degrees: For each term in turn, each cause's degree.
        coefficients: Each multiplies the Chebyshev polynomials, of its degrees, in 2 H / limit - 1.
    """

    limits: Numbers
    degrees: Integers
    coefficients: Numbers

    @classmethod
    def of(cls, steps: Matrix, largest_risks: Vector, most_terms: int | None) -> Self:
        """From the baseline hazards as (times, causes), and the largest multiple of each."""
        totals = steps.sum(axis=0)
        shares = steps / np.maximum(totals, _TINY)
        if not totals[0]:
            return cls(np.full(totals.size, _LARGEST_HAZARD), np.zeros(0, np.int64), np.zeros(0))
        for margin in _MARGINS:
            limits = _limits(shares, margin * np.maximum(totals * largest_risks, _SMALLEST_RANGE))
            overload = (shares @ limits).max() / _MOST_OVERLOAD
            if overload > 1 and margin > _MARGINS[-1]:
                continue
            if overload > 1:
                limits = _rounded(limits / overload, np.floor)
            series = _coefficients(shares, limits)
            sizes = np.abs(series.ravel("F"))  # so that the first cause's degree runs fastest
            kept = np.flatnonzero(sizes > _NEGLIGIBLE)
            if most_terms is None or kept.size <= most_terms:
                break
            kept, left_out = np.split(kept[np.argsort(-sizes[kept])], [most_terms])
            if sizes[left_out].sum() < _MOST_LEFT_OUT:
                break
        degrees = np.unravel_index(np.sort(kept), series.shape, order="F")
        return cls(limits, np.array(degrees, np.int64).T.ravel(), series[degrees])

    def check(self, context: Context) -> None:
        is_whole = self.degrees.size == self.limits.size * self.coefficients.size
        is_usable = (self.limits > 0).all() and (self.degrees <= _HIGHEST_DEGREE).all()
        require(is_whole and is_usable, "a series of risk is wrong")

    def risks(self, hazards: Matrix) -> Vector:
        """From cumulative hazards shaped (causes, rows)."""
        points = hazards / self.limits[:, None]
        beyond = np.flatnonzero((excess := points.max(axis=0)) > 1)
        within = hazards
        if beyond.size:
            within = hazards / np.maximum(excess, 1.0)
            points[:, beyond] /= excess[beyond]
        degrees = self.degrees.reshape(-1, self.limits.size)
        series = chebyshev_series(2 * points - 1, degrees, self.coefficients)
        risks = under_constant_hazards(within) * (1 + series)
        if beyond.size:
            total = _total(hazards[:, beyond])
            room = np.maximum(hazards[0, beyond] / total - risks[beyond], 0.0)
            risks[beyond] -= room * np.expm1(_total(within[:, beyond]) - total)
        return np.clip(risks, 0.0, 1.0, out=risks)


def _limits(shares: Matrix, wanted: Vector) -> Vector:
    """Round numbers past those wanted, unless a hazard at one time would exceed 1.

    The product limit has no meaning there, and could give the sickest patients a low risk.
    """
    highest = _rounded(1 / np.maximum(shares.max(axis=0), 1 / _LARGEST_HAZARD), np.floor)
    return np.where(shares.any(axis=0), np.minimum(_rounded(wanted, np.ceil), highest), highest)


def _rounded(values: Vector, to_whole: np.ufunc) -> Vector:
    """To four binary digits, so that a limit is no patient's hazard."""
    step = np.exp2(np.floor(np.log2(values)) - 3)
    return np.asarray(to_whole(values / step) * step)


def _coefficients(shares: Matrix, limits: Vector) -> np.ndarray:
    """With an axis for each cause's degree. They interpolate the exact ratio on a grid."""
    has_events = shares.sum(axis=0) > 0
    counts = _node_counts(limits, has_events)
    hazards = np.empty((len(counts), *counts))
    for cause, points in enumerate(np.ix_(*(_nodes(count)[0] for count in counts))):
        hazards[cause] = points * limits[cause] if has_events[cause] else 0.0
    hazards = hazards.reshape(len(counts), -1)
    series = product_limit_incidence(shares, hazards) / under_constant_hazards(hazards) - 1
    for count in counts:  # each pass transforms the first axis, and moves it to the end
        series = series.reshape(count, -1).T @ _nodes(count)[1]
    return series.reshape(counts).round(_DECIMALS)


def _node_counts(limits: Vector, has_events: Mask) -> list[int]:
    """The ratio's nearest poles are at a total hazard of 2 pi i, which sets how fast its series
    converges (Trefethen 2013, chapter 8).
    """
    rates = np.arccosh(1 + 4j * np.pi / limits).real
    counts = np.where(has_events, np.ceil(_LOG_ACCURACY / rates) + 1, 1).astype(int)
    while math.prod(counts.tolist()) > _MOST_NODES:
        counts[np.argmax((counts - 1) * rates)] -= 1
    return list(counts.tolist())


@cache
def _nodes(count: int) -> tuple[Vector, Matrix]:
    """Chebyshev's points within 0 to 1, and the matrix from values there to coefficients."""
    angles = np.pi * (np.arange(count) + 0.5) / count
    transform = np.cos(np.outer(angles, np.arange(count))) * (2 / count)
    transform[:, 0] /= 2
    return (1 + np.cos(angles)) / 2, transform
