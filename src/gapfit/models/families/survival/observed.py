"""Observed risks by a time: of a group with each patient's influence, and above thresholds."""

import numpy as np

from gapfit.arrays import Outcomes, Vector
from gapfit.models.families.survival.weights import FollowUp, follow_up
from gapfit.numerics.treated_risks import risks_of_treated


def observed_risk(y: Outcomes, time: float) -> tuple[float, Vector]:
    """Aalen and Johansen's estimate, or NaN after follow-up has run out.

    The squares of the influences add up to its variance, which for one cause is Greenwood's.
    """
    followed = follow_up(y, np.ones(y.size), time)
    is_known = followed.times[0] >= time or followed.is_complete
    influence = followed.as_given(followed.counts * _derivatives(followed, time))
    return followed.risk if is_known else np.nan, influence


def cases_among_treated(
    y: Outcomes, risks: Vector, counts: Vector, thresholds: Vector, horizon: float
) -> tuple[Vector, Vector]:
    """The cases, and all patients, whose risk reaches each threshold (Vickers et al. 2008).

    Each group's cases come from its own follow-up, and are NaN if that runs out.
    """
    rising = np.argsort(thresholds)
    reached = thresholds[rising].searchsorted(risks, "right")
    treated = np.bincount(reached, counts, thresholds.size + 1)[:0:-1].cumsum()[::-1].astype(float)
    times, causes = y["time"], y["cause"]
    leaves = (counts > 0) & np.where(causes > 0, times <= horizon, times < horizon)
    rows = np.flatnonzero(leaves)
    rows = rows[np.lexsort([causes[rows] == 0, times[rows]])]
    cases = treated * risks_of_treated(causes[rows], counts[rows], reached[rows], treated)
    as_given = np.argsort(rising)
    return cases[as_given], treated[as_given]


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
