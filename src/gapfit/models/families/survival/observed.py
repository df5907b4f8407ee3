"""The observed risk by a time, with each patient's influence on it."""

import numpy as np

from gapfit.arrays import Outcomes, Vector
from gapfit.models.families.survival.weights import FollowUp, follow_up


def observed_risk(y: Outcomes, time: float) -> tuple[float, Vector]:
    """Aalen and Johansen's estimate, or NaN after follow-up has run out.

    The squares of the influences add up to its variance, which for one cause is Greenwood's.
    """
    followed = follow_up(y, np.ones(y.size), time)
    is_known = followed.times[0] >= time or followed.is_complete
    influence = followed.as_given(followed.counts * _derivatives(followed, time))
    return followed.risk if is_known else np.nan, influence


def _derivatives(rows: FollowUp, horizon: float) -> Vector:
    """Of the risk by each row's count: what its ending adds, less what its time at risk takes."""
    endings = rows.causes * (rows.times <= horizon)
    times, slots = np.unique(np.minimum(rows.times, horizon), return_inverse=True)
    entered = times.searchsorted(rows.entries, "right")  # the first time that each is at risk at
    arrivals = np.bincount(entered, rows.counts, times.size + 1)
    departures = np.bincount(slots + 1, rows.counts)
    at_risk = np.cumsum(arrivals - departures)[:-1]
    events = np.bincount(slots, rows.counts * (endings == 1))
    ended = np.bincount(slots, rows.counts * (endings > 0))

    shares = np.empty(times.size)  # of all patients, that one at risk stands for
    shares[slots] = rows.weights / rows.counts.sum()
    still_to_come = rows.risk - np.cumsum(shares * events)
    forgone = _ratio(still_to_come, at_risk - ended)  # by one more ending
    taken = np.append(0.0, np.cumsum(_ratio(shares * events - forgone * ended, at_risk)))
    added = shares[slots] * (endings == 1) - forgone[slots] * (endings > 0)
    return added - (taken[slots + 1] - taken[entered])


def _ratio(amounts: Vector, patients: Vector) -> Vector:
    return np.divide(amounts, patients, out=np.zeros(amounts.size), where=patients > 1e-9)
