"""Observed against predicted risks of a time to event, in groups of like predictions."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from gapfit.arrays import Indices, Outcomes, Vector
from gapfit.errors import SettingError, require_count, require_level
from gapfit.models.families.survival.observed import observed_risk
from gapfit.models.families.survival.outcome import SurvivalOutcome
from gapfit.models.families.survival.times import count_at_risk
from gapfit.models.families.survival.weights import cases_and_controls
from gapfit.sharing import round_step, run_starts
from gapfit.validation.limits import limits_within, multiplier
from gapfit.validation.performance import ScoringTask

CURVES = 5
POINTS = 10  # on a calibration plot. Each curve's group is two of these
_TICKS = 6  # at most, before the horizon


@dataclass(frozen=True, eq=False)
class RiskGroups:
    """The scored patients, cut by their predicted risk at a horizon."""

    outcome: SurvivalOutcome
    y: Outcomes
    clusters: Indices
    risks: Vector  # NaN for a row that is in no group
    cuts: Vector  # the highest risk of each group but the last

    @classmethod
    def of(cls, task: ScoringTask, groups: int) -> Self:
        """As near equal in size as tied risks allow."""
        predicted, risks = task.predicted, task.apparent
        if not isinstance(outcome := predicted.outcome, SurvivalOutcome):
            raise SettingError(f"{outcome.name!r} is no time to event; use calibration() instead.")
        require_count("groups", groups)
        known = risks[~np.isnan(risks)]
        levels = np.linspace(0, 1, min(groups, known.size) + 1)[1:-1]
        cuts = np.unique(np.quantile(known, levels, method="lower"))
        return cls(outcome, predicted.y, predicted.groups, risks, cuts[cuts < known.max()])

    @property
    def members(self) -> Iterator[tuple[int, Indices]]:
        """Each group's number, from 1 for the lowest risks, with its rows."""
        numbers = np.where(np.isnan(self.risks), 0, 1 + self.cuts.searchsorted(self.risks))
        return ((n, np.flatnonzero(numbers == n)) for n in range(1, self.cuts.size + 2))

    def merged(self, min_cell: int) -> Self:
        """With neighbours joined until none has too few events, or too few other patients."""
        groups = self
        for column in ("events", "others"):
            counts = groups._counts()[column]
            groups = replace(groups, cuts=groups.cuts[run_starts(counts, min_cell)[1:] - 1])
        return groups

    def _counts(self) -> dict[str, Indices]:
        rows = [each for _, each in self.members]
        events = np.array([_events_by(self.y[each], self.outcome.horizon) for each in rows])
        return {"events": events, "others": np.array([each.size for each in rows]) - events}

    def made_of(self, finer: "RiskGroups") -> Self:
        """With each cut moved up to one of the finer groups', so that no few lie between them."""
        places = np.unique(finer.cuts.searchsorted(self.cuts))
        return replace(self, cuts=finer.cuts[places[places < finer.cuts.size]])

    def round_times(self, parts: int = 1) -> Vector:
        """From the start of follow-up to the horizon, with each round step cut into parts."""
        horizon, first_entry = self.outcome.horizon, max(self.y["entry"].min(), 0.0)
        step = round_step((horizon - first_entry) / _TICKS) / parts
        steps = np.arange(math.floor(first_entry / step), horizon / step - 0.4)
        return np.array([*(float(f"{time:.12g}") for time in steps * step), horizon])

    def at_horizon(self, level: float) -> pd.DataFrame:
        found = {
            number: {"rows": rows.size}
            | self._compare(rows, self.outcome.horizon, self.risks, self._weights(rows), level)
            for number, rows in self.members
        }
        return pd.DataFrame.from_dict(found, "index").rename_axis("group")

    def over_time(self, risks: Mapping[float, Vector], level: float) -> pd.DataFrame:
        """`risks` has everyone's prediction by each time."""
        found = {}
        first_entry = self.y["entry"].min()
        for number, rows in self.members:
            weights = self._weights(rows)
            for time, predicted in risks.items():
                # Those who enter at the very start are counted there, as they are without a delay.
                counted_at = np.nextafter(time, np.inf) if time == first_entry else time
                found[number, time] = {"at_risk": int(count_at_risk(self.y[rows], counted_at))}
                found[number, time] |= self._compare(rows, time, predicted, weights, level)
        return pd.DataFrame.from_dict(found, "index").rename_axis(["group", "time"])

    def _weights(self, rows: Indices) -> Vector:
        """For a mean prediction. Those who lived to enter late are a healthy part of everyone."""
        once = np.ones(rows.size)
        if not self.outcome.has_delayed_entry:
            return once
        weights = np.add(*cases_and_controls(self.y[rows], once, self.outcome.horizon))
        return weights if weights.any() else once

    def _compare(
        self, rows: Indices, time: float, predicted: Vector, weights: Vector, level: float
    ) -> dict[str, Any]:
        observed, influence = observed_risk(self.y[rows], time)
        reach = _reach(influence, self.clusters[rows], level)
        lower, upper = limits_within(observed, np.array([-reach, reach]), 0, 1)
        return {
            "events": _events_by(self.y[rows], time),
            "predicted": float(np.average(predicted[rows], weights=weights)),
            "observed": observed,
            "lower": lower,
            "upper": upper,
        }


def _events_by(y: Outcomes, time: float) -> int:
    return int(np.count_nonzero(y["event"][y["time"] <= time]))


def _reach(influence: Vector, clusters: Indices, level: float) -> float:
    """Half an interval. Clusters that agree by chance are worth no more than single patients."""
    require_level(level)
    by_cluster = np.bincount(np.unique(clusters, return_inverse=True)[1], influence)
    reaches = [
        multiplier(level, units.size) * float(np.linalg.norm(units))
        for units in (influence, by_cluster)
        if units.size > 1
    ]
    return max(reaches, default=np.nan)
