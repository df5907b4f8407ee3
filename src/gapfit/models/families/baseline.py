"""A Cox model's baseline hazard, kept at knots that give away nobody's time."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable

import numpy as np

from gapfit.arrays import Mask, Vector
from gapfit.data.fields import Flags, Numbers
from gapfit.data.records import Context, Record, require
from gapfit.sharing import few, round_above, round_below, round_step

MOST_KNOTS = 256  # or nearly, so that a model does not grow with the patients
_NO_HAZARD = -1e300
_AS_GOOD_AS_NONE = 500.0  # below the last log hazard
_STEPS_IN_SPAN = 10  # at most, between a knot and the one before
_STEPS_IN_FOLLOW_UP = 50


class Baseline(Record, frozen=True):
    """What the intercept is for a horizon at each knot: the log of the cumulative hazard.

    Attributes:
        gradual: Whether the cumulative hazard rises to the knot in a straight line from the knot
            before, or from nothing at time 0, rather than in a step.
    """

    times: Numbers
    intercepts: Numbers
    gradual: Flags

    def check(self, context: Context) -> None:
        require(self.times.size == self.intercepts.size == self.gradual.size, "a baseline is wrong")

    @property
    def onset(self) -> float:
        """A time until which there is no hazard."""
        is_nil = self.intercepts < self.intercepts[-1] - _AS_GOOD_AS_NONE
        return float(self.times[is_nil].max(initial=0.0))

    def intercept(self, horizon: float) -> float:
        passed = int(self.times.searchsorted(horizon, "right"))
        start = self.times[passed - 1] if passed else 0.0
        before = self.intercepts[passed - 1] if passed else _NO_HAZARD
        if passed == self.times.size or horizon == start or not self.gradual[passed]:
            return float(before)
        share = (horizon - start) / (self.times[passed] - start)
        # Hazards are added on the log scale, where they cannot underflow.
        return float(
            np.logaddexp(before + np.log1p(-share), self.intercepts[passed] + np.log(share))
        )


def last_horizon(times: Vector, events: Vector, horizon: float, fewest: int) -> float:
    """The latest time that a model serves: a round one that enough patients were followed to.

    It is the model's own horizon if what comes later would rest on too few events.
    """
    longest = np.sort(times)[-fewest:]
    end = float(longest[0])
    if 0 < end < longest[-1]:
        end = round_below(end, round_step(end / _STEPS_IN_FOLLOW_UP))
    later = np.count_nonzero(events[(times > horizon) & (times <= end)])
    return horizon if end < horizon or few(later, fewest) else end


def place_knots(deaths: Vector, ends: Iterable[float], fewest: int) -> tuple[Vector, Mask]:
    """The knots' times, and which are reached gradually.

    The ends are the horizons and the last time that is served, and each of them is a knot.
    """
    ordered = np.sort(deaths).tolist()
    each, knots = max(fewest, len(ordered) // MOST_KNOTS), []
    start, used = 0.0, 0
    for end in sorted({*ends, round_onset(ordered, fewest)} - {0.0}):
        reached = bisect_right(ordered, end)
        knots += knots_up_to(ordered[used:reached], start, end, each, fewest)
        start, used = end, reached
    return np.array([time for time, _ in knots]), np.array([gradual for _, gradual in knots])


def round_onset(ordered: list[float], fewest: int) -> float:
    """A round time before the first event, or 0. When time is age, hazards start long after 0.

    It is rounded by as much as the first events span, so that it tells of none of them.
    """
    early = ordered[: 2 * fewest]
    if len(early) < 2 * fewest or early[0] == early[-1]:
        return 0.0
    return max(round_below(early[0], round_step(early[-1] - early[0])), 0.0)


def knots_up_to(
    ordered: list[float], start: float, end: float, each: int, fewest: int
) -> list[tuple[float, bool]]:
    """For the sorted times of the events in a stretch, knots with enough events before each."""
    knots, used = [], 0
    while used + each <= len(ordered):
        time = ordered[used + each - 1]
        if bisect_right(ordered, time) - bisect_left(ordered, time) < fewest:
            # A knot just after an event would put the line above the steps by half an event.
            following = ordered[used + each] if used + each < len(ordered) else end
            step = round_step((following - start) / _STEPS_IN_SPAN)
            time = round_above(max(time, (time + following - step) / 2), step)
        reached = bisect_right(ordered, time)
        if time >= end or few(len(ordered) - reached, fewest):
            break
        knots.append((time, ordered[used] < time))
        start, used = time, reached
    all_at_end = len(ordered) - used >= fewest and ordered[used] == end
    return [*knots, (end, not all_at_end)]
