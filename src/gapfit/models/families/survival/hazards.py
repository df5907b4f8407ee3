"""Each stratum's baseline hazard, pooled over imputations, and the part of it that a model keeps.

Once a stratum has nobody left, it has no hazard of its own. It then goes on as it would if the
strata's hazards were proportional. A stratum that a resample lacks takes that of all rows together.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Indices, Matrix, Vector
from gapfit.models.families.baseline import Baseline, last_horizon, place_knots
from gapfit.models.families.outcome import Cases
from gapfit.models.families.survival.sorted_rows import SortedRows
from gapfit.notices import Log
from gapfit.numerics.cox import fit_cox
from gapfit.sharing import few

NO_HAZARD = 1e-300  # stands for 0, which has no log
_PRIOR_EVENTS = 0.5  # observed and expected, so that no stratum's ratio is 0
_MOST_ROUNDS = 50
_SETTLED = 1e-3  # the share by which a ratio may still be changing


class HazardSteps(NamedTuple):
    """Where every term is 0, the cumulative hazard is exp(`log_level`) times `cumulative`.

    The level is apart because it may underflow. Without strata, there is one row.
    """

    times: Vector  # rising
    cumulative: Matrix  # (strata, times)
    log_level: float

    @property
    def increments(self) -> Matrix:
        return np.diff(self.cumulative, axis=1, prepend=0.0)

    def logs_by(self, when: Vector) -> Matrix:
        """The log of each stratum's cumulative hazard where every term is 0."""
        passed = self.times.searchsorted(when, "right")
        found = self.cumulative.take(passed - 1, axis=1) * (passed > 0)
        return self.log_level + np.log(np.maximum(found, NO_HAZARD))


def _if_proportional(
    rows: SortedRows, everyone: SortedRows, linear: Matrix, count: int
) -> tuple[Matrix, Matrix, Matrix]:
    """Each table's hazard with the strata ignored, then a common one and the strata's ratios.

    The hazard given the ratios alternates with the ratios of observed to expected events.
    """
    strata, logs = rows.strata_as_given()[everyone.order], linear.take(everyone.order, axis=1)
    risks, no_terms = np.exp(logs), np.zeros((len(logs), 1))
    observed = np.bincount(strata, everyone.events, count)
    shares = np.bincount(strata, minlength=count) / strata.size

    def hazards_given(ratios: Matrix) -> Matrix:
        offsets = logs + np.log(ratios).take(strata, axis=1)
        arguments = logs[:, None], offsets, everyone.times, everyone.events
        return fit_cox(*arguments, 0.0, np.inf, no_terms, everyone.at_risk).hazards

    ratios = np.ones((len(logs), count))
    pooled = common = hazards_given(ratios)
    for _ in range(_MOST_ROUNDS):
        by_row = risks * everyone.at_risk.since_entry(common)
        expected = np.array([np.bincount(strata, each, count) for each in by_row])
        better = (observed + _PRIOR_EVENTS) / (expected + _PRIOR_EVENTS)
        better /= (better @ shares)[:, None]
        if np.abs(better / ratios - 1).max() < _SETTLED:
            break
        ratios, common = better, hazards_given(better)
    return pooled, common, ratios


class PooledHazards:
    """Gathers the tables' cumulative hazards at some times, each over its own level."""

    def __init__(self, cases: Cases, names: Sequence[str], times: Vector) -> None:
        """`names` are those of the strata, if there are any."""
        self._cases, self._names, self._times = cases, names, times
        self._tables = 0
        self._own = np.zeros((len(names) or 1, times.size))
        self._borrowed = np.zeros(self._own.shape)
        self._ends = np.full(len(names), -np.inf)  # of each stratum's follow-up
        self._strata: Indices | None = None  # each row's, or -1 where imputations differ

    def add(self, rows: SortedRows, hazards: Matrix) -> None:
        """Without strata. The hazards are those at the sorted rows."""
        self._tables += len(hazards)
        self._own += rows.hazards_by(hazards, self._times).sum(axis=0)

    def add_stratified(self, rows: SortedRows, hazards: Matrix, linear: Matrix) -> None:
        """`linear` is for the rows as they were given, and includes each table's log level."""
        assert rows.strata is not None
        self._tables += len(hazards)
        self._note_strata(rows.strata_as_given())
        ends = np.full(len(self._names), -np.inf)
        np.maximum.at(ends, rows.strata, rows.times)
        self._ends = np.maximum(self._ends, ends)
        own = rows.hazards_by(hazards, self._times[None], np.arange(ends.size)[:, None])
        self._own += own.sum(axis=0)
        if self._cases.is_final or ends.min() < self._times[-1]:
            self._borrow(rows, linear, ends)

    def _note_strata(self, strata: Indices) -> None:
        for codes in strata.reshape(-1, self._cases.y.size):
            earlier = codes if self._strata is None else self._strata
            self._strata = np.where(codes == earlier, codes, -1)

    def _borrow(self, rows: SortedRows, linear: Matrix, ends: Vector) -> None:
        everyone = rows.unstratified()
        pooled, common, ratios = _if_proportional(rows, everyone, linear, ends.size)
        borrowed = ratios.T @ everyone.hazards_by(common, self._times)
        borrowed[ends == -np.inf] = everyone.hazards_by(pooled, self._times).sum(axis=0)
        by_end = (ratios * everyone.hazards_by(common, ends)).sum(axis=0)
        self._own += np.where(self._times > ends[:, None], borrowed - by_end[:, None], 0.0)
        self._borrowed += borrowed

    def steps(self, log_level: float) -> HazardSteps:
        return HazardSteps(self._times, self._own / self._tables, log_level)

    def baselines(self, log_level: float) -> tuple[Baseline, ...]:
        """One for each stratum. A resample's serve the horizons alone."""
        steps, horizons = self.steps(log_level), np.array(sorted(self._cases.outcome.horizons))
        if not self._cases.is_final:
            in_steps = np.zeros(horizons.size, bool)
            return tuple(Baseline(horizons, logs, in_steps) for logs in steps.logs_by(horizons))
        y, fewest = self._cases.y, self._cases.fewest_rows
        end = last_horizon(y["time"], y["event"], horizons[-1], fewest)
        baselines = []
        for stratum, own in enumerate(steps.cumulative):
            deaths = self._deaths_behind(stratum)
            if few(np.count_nonzero((deaths > horizons[-1]) & (deaths <= end)), fewest):
                own, deaths = self._borrowing_after(horizons[-1], stratum, own, deaths)
            knots, gradual = place_knots(deaths, [*horizons, end], fewest)
            logs = steps._replace(cumulative=own[None]).logs_by(knots)[0]
            baselines.append(Baseline(knots, logs, gradual))
        return tuple(baselines)

    def _deaths_behind(self, stratum: int) -> Vector:
        """The times of the events that its hazard surely rests on."""
        times, is_behind = self._cases.y["time"], self._cases.y["event"] > 0
        if self._strata is not None:
            is_behind &= (self._strata == stratum) | (times > self._ends[stratum])
        return times[is_behind]

    def _borrowing_after(
        self, time: float, stratum: int, own: Vector, deaths: Vector
    ) -> tuple[Vector, Vector]:
        """For a stratum whose later events are too few to be shown."""
        passed, y = int(self._times.searchsorted(time, "right")), self._cases.y
        own_steps = np.diff(own, prepend=0.0)[:passed]
        borrowed_steps = np.diff(self._borrowed[stratum], prepend=0.0)[passed:] / self._tables
        later = y["time"][(y["event"] > 0) & (y["time"] > time)]
        cumulative = np.append(own_steps, borrowed_steps).cumsum()
        return cumulative, np.append(deaths[deaths <= time], later)

    def add_notices(self, log: Log) -> None:
        if not self._names:
            return
        horizons = np.array(self._cases.outcome.horizons)
        logs = self.steps(0.0).logs_by(horizons).min(axis=1)
        for name, end, least in zip(self._names, self._ends, logs, strict=True):
            if end == -np.inf:
                message = "No patient was in {}, so it was given the baseline of all strata."
                log.add("stratum-empty", message, [name])
            elif end < horizons.max():
                message = (
                    "Follow-up in {} ended before the horizon, so its baseline goes on in "
                    "proportion to those of the other strata."
                )
                log.add("stratum-short", message, [name])
            if least <= np.log(NO_HAZARD):
                message = (
                    "Nobody in {} had the event by the horizon, so its hazard until then is 0; "
                    "merge it with another stratum."
                )
                log.add("stratum-no-event", message, [name])
