"""The time to an event, under censoring. A prediction is the risk of the event by a horizon."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from numbers import Real
from typing import ClassVar

import numpy as np
import pandas as pd

from gapfit.arrays import Indices, Mask, Matrix, Outcomes, Vector
from gapfit.data.frames import column_names, find_column, find_name
from gapfit.data.schema import Column, Level, distinct_values, level_key, locate, to_numbers
from gapfit.errors import DataError, SettingError, listed
from gapfit.models.formula import Formula
from gapfit.models.outcomes.binary import read_binary
from gapfit.numerics.censoring import censoring_weights
from gapfit.numerics.logistic import sum_of_terms

TIME_AND_EVENT = np.dtype([("time", float), ("event", float)])


def longest_first(y: Outcomes) -> tuple[Indices, Vector, Vector]:
    """The order that the kernels want, with the times and events in it."""
    order = np.argsort(-y["time"], kind="stable")
    return order, y["time"][order], y["event"][order]


@dataclass(frozen=True)
class SurvivalOutcome:
    time: str
    status: str
    event: Level | None
    horizon: float | None  # None stands for the end of follow-up, where no risk is wanted
    follow_up: float = np.inf  # the longest at development
    kind: ClassVar[str] = "time-to-event"
    in_imputation: ClassVar[str] = "and the event with its Nelson-Aalen hazard (White 2009)"
    has_events: ClassVar[bool] = True
    counted: ClassVar[str] = "events"
    quantity: ClassVar[str] = "risk"
    heading: ClassVar[str] = "risk"

    @property
    def name(self) -> str:
        return f"Surv({self.time}, {self.status})"

    @property
    def target(self) -> str:
        event = f" = {self.event}" if self.event is not None else ""
        return f"the risk of {self.status!r}{event} by {self.time} = {self.horizon:g}"

    @property
    def equation(self) -> str:
        return (
            f"risk by {self.horizon:g} is 1 - exp(-exp(sum)), so the intercept is the log of the "
            "baseline's cumulative hazard then"
        )

    @property
    def columns(self) -> tuple[str, ...]:
        return self.time, self.status

    @property
    def auxiliaries(self) -> tuple[Column, ...]:
        return Column(self.status, "binary", (0, 1)), Column(self.time, "continuous")

    def auxiliary_values(self, y: Outcomes) -> Matrix:
        """The event, and the Nelson-Aalen cumulative hazard (White and Royston 2009)."""
        _, place, counts = np.unique(y["time"], return_inverse=True, return_counts=True)
        steps = np.bincount(place, y["event"]) / np.cumsum(counts[::-1])[::-1]
        return np.array([y["event"], np.cumsum(steps)[place]])

    def elsewhere(self, name: Hashable | None, event: Level | None) -> "SurvivalOutcome":
        columns = self.columns if name is None else Formula(f"{name} ~ 1").survival
        if columns is None:
            raise SettingError(f"outcome cannot be {name!r}; write it like {self.name!r}.")
        return SurvivalOutcome(
            columns[0], columns[1], self.event if event is None else event, self.horizon
        )

    def at(self, horizon: object) -> "SurvivalOutcome":
        if isinstance(horizon, bool) or not (isinstance(horizon, Real) and float(horizon) > 0):
            raise SettingError(
                f"horizon cannot be {horizon!r}; give a positive time, "
                f"in the units of {self.time!r}."
            )
        if float(horizon) > self.follow_up:
            raise DataError(
                f"The horizon {float(horizon):g} is beyond follow-up, which ends at {self.time} = "
                f"{self.follow_up:g}; choose an earlier one, in the same units."
            )
        return replace(self, horizon=float(horizon))

    def read(self, frame: pd.DataFrame) -> tuple["SurvivalOutcome", Outcomes, Mask]:
        time, status = (find_name(column_names(frame), name) for name in self.columns)
        y, times = np.empty(len(frame), TIME_AND_EVENT), find_column(frame, time)
        if times.dtype.kind in "mM":
            raise DataError(
                f"{time!r} holds dates or durations; give the follow-up as a number, such as days."
            )
        y["time"], y["event"] = (
            to_numbers(time, times),
            self._read_events(status, find_column(frame, status)),
        )
        if (negative := y["time"] < 0).any():
            raise DataError(
                f"{locate(time, times, negative)}, but a time cannot be negative; correct it."
            )
        known = ~np.isnan(y["time"] + y["event"])
        found = replace(
            self, time=time, status=status, follow_up=float(y["time"][known].max(initial=0))
        )
        found = found.at(found.follow_up if self.horizon is None else self.horizon)
        if not found.effective_events(y[known]):
            raise DataError(
                f"Nobody has the event by {time} = {found.horizon:g}; choose a later horizon."
            )
        return found, y, known

    def _read_events(self, name: str, series: pd.Series) -> Vector:
        codes, distinct = distinct_values(series)
        if len(keys := {level_key(value) for value in distinct}) > 2:
            raise DataError(
                f"The event {name!r} holds {listed(distinct)}, but must have two values. Competing "
                "risks are not modelled; recode it as the event or censoring."
            )
        nobody_censored = keys in ({1.0}, {"yes"}) and self.event is None
        return (
            np.where(codes < 0, np.nan, 1.0)
            if nobody_censored
            else read_binary(name, series, self.event)
        )

    def link(self, matrix: Matrix, coefficients: Vector) -> Vector:
        return -np.expm1(-np.exp(np.minimum(sum_of_terms(matrix, coefficients), 10)))

    def linear(self, predictions: Vector) -> Vector:
        return np.log(-np.log1p(-np.clip(predictions, 1e-300, 1 - 2e-16)))

    def strata(self, y: Outcomes) -> Indices:
        return (y["event"] * (1 + (y["time"] <= self.horizon))).astype(np.int64)

    def events(self, y: Outcomes) -> int:
        return int(np.count_nonzero(y["event"]))

    def effective_events(self, y: Outcomes) -> int:
        """Rows say nothing of the horizon unless some have the event by then, and some reach it."""
        early = y["time"] <= self.horizon
        return (
            self.events(y) if y["event"][early].any() and (y["time"] >= self.horizon).any() else 0
        )

    def groups(self, y: Outcomes) -> dict[str, Mask]:
        case, short = (y["event"] == 1) & (y["time"] <= self.horizon), y["time"] < self.horizon
        return {
            f"Event by {self.horizon:g}": case,
            "Event-free": ~case & ~short,
            "Censored": ~case & short,
        }

    def cases_and_controls(self, y: Outcomes, counts: Vector) -> tuple[Vector, Vector]:
        """Those censored before the horizon pass their weight to those who were followed on."""
        order, times, events = longest_first(y)
        weights = np.empty((3, y.size))
        weights[:, order] = censoring_weights(times, events, counts[order], self.horizon or 0.0)
        return weights[0], weights[1]
