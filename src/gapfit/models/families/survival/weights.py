"""Who stands in for the patients whose state at a horizon was not seen.

A patient is a case if the event came by the horizon. A control had a competing event by then, or
was followed to it free of events, even if censored at that very time.
"""

from typing import NamedTuple

import numpy as np

from gapfit.arrays import Indices, Mask, Outcomes, Vector
from gapfit.numerics.censoring import aalen_johansen
from gapfit.numerics.cox import fit_cox

CENSORING = "censoring"  # a further field of the outcomes: the log hazard ratio of being censored
_NOBODY_LATE = np.empty(0, np.int64)


class FollowUp(NamedTuple):
    """Rows from the longest time down, with their weights at a horizon."""

    order: Indices  # of the rows as they were given
    times: Vector
    causes: Vector
    entries: Vector
    latest_entries: Indices  # the rows from the latest entry down, if entry is delayed
    counts: Vector  # as given, unless a model of censoring has shared them out
    weights: Vector  # one over the chance of being observed at its time, or else at the horizon
    cases: Vector
    controls: Vector
    risk: float  # by Aalen and Johansen, which without competing events is by Kaplan and Meier
    left_out: Vector  # that risk without one patient of each row, unless entry is delayed

    @property
    def is_complete(self) -> bool:
        """Whether the cases and controls stand for everyone. They cannot if follow-up ran out."""
        return bool(self.cases.sum() + self.controls.sum() > (1 - 1e-6) * self.counts.sum())

    def as_given(self, values: Vector) -> Vector:
        restored = np.empty(values.size)
        restored[self.order] = values
        return restored


def follow_up(y: Outcomes, counts: Vector, horizon: float, modelled: bool = True) -> FollowUp:
    """Any model of censoring that the outcomes carry is used, unless `modelled` is false."""
    order = (-y["time"]).argsort()
    times, causes, entries = y["time"][order], y["cause"][order], y["entry"][order]
    counts, stops, endings = counts[order], np.minimum(times, horizon), causes * (times <= horizon)
    is_known = (endings > 0) | (times >= horizon)
    if modelled and models_censoring(y) and counts.any():
        counts = _shared_out(stops, is_known, counts, y[CENSORING][order])

    latest_entries, waiting = _NOBODY_LATE, np.zeros(times.size)
    if times.size and entries[0] > -np.inf:
        latest_entries = (-entries).argsort()
        yet_to_enter = np.append(0.0, counts[latest_entries].cumsum())
        waiting = yet_to_enter[(-entries[latest_entries]).searchsorted(-stops, "right")]
        is_known &= entries < horizon
    risk, weights, left_out = aalen_johansen(stops, endings, counts, waiting)
    standing_for = counts * weights * is_known
    cases = standing_for * (endings == 1)
    controls = standing_for - cases
    rows = order, times, causes, entries, latest_entries, counts
    return FollowUp(*rows, weights, cases, controls, risk, left_out)


def cases_and_controls(y: Outcomes, counts: Vector, horizon: float) -> tuple[Vector, Vector]:
    """How much each row counts as a patient with the event by the horizon, and as one without."""
    followed = follow_up(y, counts, horizon)
    return followed.as_given(followed.cases), followed.as_given(followed.controls)


def models_censoring(y: Outcomes) -> bool:
    return CENSORING in (y.dtype.names or ())


def censoring_as_event(stops: Vector, is_known: Mask) -> tuple[Indices, Vector, Vector]:
    """An order from the longest down, with times and events in it, for a Cox model of censoring.

    The times are ranks, in which a censoring comes after the events that it is tied with.
    """
    ranks = 2.0 * np.unique(stops, return_inverse=True)[1] + ~is_known
    order = (-ranks).argsort()
    return order, ranks[order], (~is_known[order]).astype(float)


def _shared_out(stops: Vector, is_known: Mask, counts: Vector, log_ratios: Vector) -> Vector:
    """The counts of a cohort like this one in which nobody is censored before the horizon.

    The hazard ratios are given, and the baseline is this sample's own.
    """
    rows = np.flatnonzero(counts)
    order, ranks, censored = censoring_as_event(stops[rows], is_known[rows])
    if censored[0]:
        return counts  # follow-up ran out, which the marginal weights will show
    rows = rows[order]
    offsets = (log_ratios[rows] + np.log(counts[rows]))[None]
    no_terms, events = np.ones((1, 1, rows.size)), censored * counts[rows]
    hazards = fit_cox(no_terms, offsets, ranks, events, 0.0, np.inf, np.zeros((1, 1))).hazards[0]
    known = rows[censored == 0]
    logs = hazards[censored == 0] * np.exp(log_ratios[known])
    shared = np.zeros(counts.size)
    shared[known] = counts[known] * np.exp(logs - logs.max())
    return shared * (counts.sum() / shared.sum())
