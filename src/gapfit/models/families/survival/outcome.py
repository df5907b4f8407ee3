"""The time to an event, under censoring. A prediction is the risk of the event by a horizon."""

from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from msgspec.structs import replace
from pandas.api.types import is_list_like

from gapfit.arrays import Indices, Mask, Matrix, Outcomes, Vector
from gapfit.data.column_names import column_names, find_column, find_name
from gapfit.data.expressions import Expression
from gapfit.data.inference import type_column
from gapfit.data.limits import refuse_censored
from gapfit.data.names import MaskedText
from gapfit.data.schema import Column, to_numbers
from gapfit.data.values import Level, distinct_values, level_key, locate, plain
from gapfit.errors import DataError, SettingError, listed
from gapfit.models.families.baseline import last_horizon
from gapfit.models.families.binary.outcome import read_binary
from gapfit.models.families.outcome import Outcome
from gapfit.models.formula import Response
from gapfit.notices import Log
from gapfit.numerics.censoring import censoring_weights
from gapfit.numerics.logistic import sum_of_terms

_NO_TIME = 1e-6  # of the follow-up, added so that a time of 0 has a log
TIME_AND_EVENT = np.dtype([("time", float), ("event", float)])


def longest_first(y: Outcomes) -> tuple[Indices, Vector, Vector]:
    """The order that the kernels want, with the times and events in it."""
    order = (-y["time"]).argsort()
    return order, y["time"][order], y["event"][order]


class SurvivalOutcome(Outcome, frozen=True, tag="time-to-event"):
    """The risk by each horizon is 1 - exp(-exp(the equation)).

    Any `condition`, on a column called `status`, says which rows had the event.
    """

    time: str
    status: str
    event: bool | int | float | str | None
    horizons: tuple[float, ...] = ()  # type: ignore[misc]
    follow_up: float | None = None  # the longest at development
    condition: str = ""

    kind: ClassVar[str] = "time-to-event"
    in_imputation: ClassVar[str] = "and the event with its Nelson-Aalen hazard (White 2009)"
    heading: ClassVar[str] = "risk"
    quantity: ClassVar[str] = "risk"
    bounds: ClassVar[tuple[float, float]] = (0.0, 1.0)
    has_events: ClassVar[bool] = True
    counted: ClassVar[str] = "events"

    @classmethod
    def named(cls, response: Response, event: Level | None) -> Self:
        if response.condition and event is not None:
            raise SettingError("The formula already says which rows had the event; drop event=.")
        time, status = response.columns
        return cls(
            time, status, None if event is None else plain(event), condition=response.condition
        )

    @property
    def name(self) -> str:  # type: ignore[override]
        return f"Surv({self.time}, {self._event_in_words or self.status})"

    @property
    def _event_in_words(self) -> str:
        return self._condition_on(self.status)

    def _condition_on(self, name: str) -> str:
        source = MaskedText(self.condition)
        return source.spell(source.masked.replace("**", "^"), lambda _: name)

    @property
    def horizon(self) -> float:
        """The first, which development and scoring are for."""
        return self.horizons[0]

    @property
    def target(self) -> str:
        event = f" = {self.event}" if self.event is not None else ""
        happened = self._event_in_words or self.status
        return f"the risk of {happened!r}{event} by {self.time} = {self.horizon:g}"

    @property
    def equation(self) -> str:  # type: ignore[override]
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

    def straightened(self, values: Vector) -> Vector:
        return np.log(np.maximum(values, 0) + _NO_TIME * (self.follow_up or 1.0))

    def auxiliary_values(self, y: Outcomes, offsets: Vector) -> Matrix:
        """The event, and the Nelson-Aalen cumulative hazard (White and Royston 2009)."""
        _, place, counts = np.unique(y["time"], return_inverse=True, return_counts=True)
        steps = np.bincount(place, y["event"]) / np.cumsum(counts[::-1])[::-1]
        return np.array([y["event"], np.cumsum(steps)[place]])

    def elsewhere(self, response: Response | None, event: Level | None) -> Self:
        if response is None:
            response = Response(self.columns, self.condition if event is None else "")
        if event is None and not response.condition:
            event, response = self.event, response._replace(condition=self.condition)
        return super().elsewhere(response, event).at(self.horizons)

    def at(self, horizon: Any) -> Self:
        horizons = list(horizon) if is_list_like(horizon) else [horizon]
        for each in horizons or [horizon]:
            if isinstance(each, bool) or not (isinstance(each, Real) and 0 < float(each) < np.inf):
                raise SettingError(
                    f"horizon cannot be {each!r}; give a positive time, "
                    f"in the units of {self.time!r}."
                )
            if self.follow_up is not None and float(each) > self.follow_up:
                raise DataError(
                    f"The horizon {float(each):g} is beyond follow-up, which ends at {self.time} = "
                    f"{self.follow_up:g}; choose an earlier one, in the same units."
                )
        return replace(self, horizons=tuple(map(float, horizons)))

    def for_prediction(self) -> Self:
        if not self.horizons:
            raise SettingError(
                f"{self.name} needs the time to predict the risk by; give horizon= (--horizon)."
            )
        return self.at(self.horizons)

    def as_shared(self, y: Outcomes, fewest_rows: int) -> Self:
        end = last_horizon(y["time"], y["event"], self.horizon, fewest_rows)
        return replace(self, follow_up=end)

    def read(self, frame: pd.DataFrame) -> tuple[Self, Outcomes, Mask]:
        """Without a horizon, as for hazard ratios alone, it takes the end of follow-up."""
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
        if not np.any(y["event"] == 1):
            held = listed(map(plain, distinct_values(find_column(frame, status))[1])) or "nothing"
            raise DataError(
                f"No row has the event in {self.name}, since {status!r} holds {held}; "
                "name the value that marks the event in these data."
            )
        found = replace(
            self, time=time, status=status, follow_up=float(y["time"][known].max(initial=0))
        )
        found = found.at(self.horizons or found.follow_up)
        if not found.effective_events(y[known]):
            raise DataError(
                f"Nobody has the event by {time} = {found.horizon:g}; choose a later horizon."
            )
        return found, y, known

    def _read_events(self, name: str, series: pd.Series) -> Vector:
        if self.condition:
            column = type_column(name, series, None, Log())
            if column.has_numeric_levels:  # a cohort need not have every status that is named
                column = Column(name, "continuous", declared=column.declared)
            holds = Expression.condition(self._condition_on(f"`{name}`"), [column])
            values = column.encode(series)
            refuse_censored(
                [name], values[None], "an event's condition", "recode the event as 0 or 1"
            )
            return holds(lambda _: values)
        codes, distinct = distinct_values(series)
        if len(keys := {level_key(value) for value in distinct}) > 2:
            raise DataError(
                f"The event {name!r} holds {listed(distinct)}, but must have two values. Competing "
                "risks are not modelled; to censor the others, write Surv(time, status == 2)."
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
        held = np.minimum(np.maximum(predictions, 1e-300), 1 - 2e-16)
        return np.log(-np.log1p(-held))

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
        weights[:, order] = censoring_weights(times, events, counts[order], self.horizon)
        return weights[0], weights[1]
