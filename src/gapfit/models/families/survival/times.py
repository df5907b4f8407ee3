"""Reading the times at which follow-up began and ended, and the hazard that they show."""

import numpy as np
import pandas as pd

from gapfit.arrays import Indices, Mask, Matrix, Outcomes, Vector
from gapfit.data.schema import to_numbers
from gapfit.data.values import locate
from gapfit.errors import DataError

_ROUNDING = float(np.sqrt(np.finfo(float).eps))
_ENOUGH_TO_TELL = 5  # rows without a time


def read_times(name: str, series: pd.Series) -> Vector:
    if series.dtype.kind in "mM":
        raise DataError(
            f"{name!r} holds dates or durations; give the follow-up as a number, such as days."
        )
    times = to_numbers(name, series)
    if (negative := times < 0).any():
        raise DataError(
            f"{locate(name, series, negative)}, but a time cannot be negative; correct it."
        )
    return times


def tied_if_rounded(times: Matrix, horizons: tuple[float, ...]) -> Matrix:
    """Times that differ only by rounding error all become the least of them, or their horizon.

    The tolerance is that of R's survival package: absolute, or relative to the mean time.
    """
    known = np.isfinite(times)
    distinct = np.unique(times[known])
    if not distinct.size:
        return times
    tolerance = _ROUNDING * max(1.0, distinct.mean())
    firsts = distinct[np.diff(distinct, prepend=-np.inf) > tolerance]
    tied = np.where(known, firsts[firsts.searchsorted(times, "right") - 1], times)
    for horizon in np.ravel(horizons):
        tied[np.abs(tied - horizon) <= tolerance] = horizon
    return tied


def require_times_for_all(name: str, times: Vector, causes: Vector) -> None:
    """Refuse a time that was recorded for one outcome and not the other, such as days to death."""
    lacks = np.isnan(times)
    groups: dict[str, Mask] = {
        "were censored": causes == 0,
        "had the event": causes == 1,
        "had a competing event": causes > 1,
    }
    for what, rows in groups.items():
        others = ~rows & ~np.isnan(causes)
        count = np.count_nonzero(lacks[rows])
        if count < _ENOUGH_TO_TELL or not others.any():
            continue
        if lacks[rows].mean() > max(0.5, 2 * lacks[others].mean()):
            raise DataError(
                f"{name!r} is blank for {count} of the {rows.sum()} rows that {what}, and leaving "
                "them out would distort every risk; give each the time when follow-up ended."
            )


def count_at_risk(y: Outcomes, times: Vector | float) -> Indices:
    """The rows that entered before each time, and had not left before it."""
    return np.sort(y["entry"]).searchsorted(times) - np.sort(y["time"]).searchsorted(times)


def nelson_aalen(y: Outcomes, events: Mask) -> Vector:
    """The cumulative hazard of some events, over each row's own time at risk."""
    times, place, counts = np.unique(y["time"], return_inverse=True, return_counts=True)
    at_risk = np.cumsum(counts[::-1])[::-1]
    if is_delayed := y["entry"].max() > -np.inf:
        at_risk = at_risk - (y.size - np.sort(y["entry"]).searchsorted(times))
    hazards = np.append(0.0, np.cumsum(np.bincount(place, events) / np.maximum(at_risk, 1)))
    if is_delayed:
        return hazards[place + 1] - hazards[times.searchsorted(y["entry"], "right")]
    return hazards[place + 1]
