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
from gapfit.data.schema import Column
from gapfit.data.values import Level, distinct_values, level_key, locate, plain
from gapfit.errors import DataError, SettingError, listed
from gapfit.models.families.baseline import last_horizon
from gapfit.models.families.outcome import Outcome
from gapfit.models.families.survival.status import Coding, read_causes
from gapfit.models.families.survival.times import (
    nelson_aalen,
    read_times,
    require_times_for_all,
    tied_if_rounded,
)
from gapfit.models.families.survival.weights import cases_and_controls
from gapfit.models.formula import Response
from gapfit.notices import Log
from gapfit.numerics.logistic import sum_of_terms

_NO_TIME = 1e-6  # of the follow-up, added so that a time of 0 has a log

# `event` is 1 for the chosen cause alone. `cause` is 0 if censored, 1 for the chosen cause, and
# from 2 up for those that compete. A row is at risk after its `entry`, up to and at its `time`.
# Without delayed entry, `entry` is minus infinity.
TIME_AND_EVENT = np.dtype([("time", float), ("event", float), ("cause", float), ("entry", float)])


def of_cause(y: Outcomes, cause: int) -> Outcomes:
    """As that cause's own hazard sees them: every other event is a censoring."""
    view = y.copy()
    view["event"] = view["cause"] = np.where(np.isnan(y["cause"]), np.nan, y["cause"] == cause)
    return view


class SurvivalOutcome(Outcome, frozen=True, tag="time-to-event"):
    """The risk by each horizon is 1 - exp(-exp(the equation)), unless other events compete.

    Attributes:
        condition: If there is one, it is on a column called `status`, and says which rows had the
            event.
        censored: The status that is censoring, where it had to be told from other events.
        competing: The statuses that prevent the event.
        entry: The column of times at which patients came under observation, if that was delayed.
    """

    time: str
    status: str
    event: bool | int | float | str | None
    horizons: tuple[float, ...] = ()  # type: ignore[misc]
    follow_up: float | None = None  # the longest at development
    condition: str = ""
    censored: bool | int | float | str | None = None
    competing: tuple[bool | int | float | str, ...] = ()  # causes 2, 3 and so on
    entry: str | None = None

    kind: ClassVar[str] = "time-to-event"
    heading: ClassVar[str] = "risk"
    quantity: ClassVar[str] = "risk"
    bounds: ClassVar[tuple[float, float]] = (0.0, 1.0)
    has_events: ClassVar[bool] = True
    counted: ClassVar[str] = "events"

    @classmethod
    def named(cls, response: Response, event: Level | None) -> Self:
        if response.condition and event is not None:
            raise SettingError("The formula already says which rows had the event; drop event=.")
        *entry, time, status = response.columns
        if len(set(response.columns)) < len(response.columns):
            raise SettingError("Surv() names a column twice; write Surv(entry, time, status).")
        return cls(
            time,
            status,
            None if event is None else plain(event),
            condition=response.condition,
            entry=entry[0] if entry else None,
        )

    def censored_by(self, level: Level) -> Self:
        if self.condition:
            raise SettingError("The formula already says which rows were censored; drop censored=.")
        return replace(self, censored=plain(level), competing=())

    @property
    def has_competing_causes(self) -> bool:
        return bool(self.competing)

    @property
    def has_one_equation(self) -> bool:
        return not self.competing

    @property
    def has_delayed_entry(self) -> bool:
        return self.entry is not None

    @property
    def causes(self) -> tuple[str, ...]:
        """The name of each, from cause 1, which is the chosen one."""
        if not self.competing:
            return (self._event_in_words or self.status,)
        return tuple(f"{self.status}={level}" for level in (self.event, *self.competing))

    @property
    def cause_specific(self) -> Self:
        """What goes with `of_cause`."""
        return replace(self, competing=())

    @property
    def name(self) -> str:  # type: ignore[override]
        return f"Surv({', '.join(self.columns[:-1])}, {self._event_in_words or self.status})"

    @property
    def _event_in_words(self) -> str:
        return self._condition_on(self.status)

    def _condition_on(self, name: str) -> str:
        source = MaskedText(self.condition)
        return source.spell(source.masked.replace("**", "^"), lambda _: name)

    @property
    def horizon(self) -> float:
        """The first, which coefficients and descriptions are for."""
        return self.horizons[0]

    @property
    def target(self) -> str:
        event = f" = {self.event}" if self.event is not None else ""
        happened = self._event_in_words or self.status
        horizons = " and ".join(f"{horizon:g}" for horizon in self.horizons)
        return f"the risk of {happened!r}{event} by {self.time} = {horizons}"

    @property
    def in_imputation(self) -> str:  # type: ignore[override]
        events = "each kind of event" if self.competing else "the event"
        return f"and {events} with its Nelson-Aalen hazard (White 2009)"

    @property
    def equation(self) -> str:  # type: ignore[override]
        if self.competing:
            return (
                f"cumulative hazard H of each cause by {self.horizon:g} is exp(that cause's sum). "
                "With T the total of those, the risk is about (1 - exp(-T)) H / T for the H of "
                f"{self.causes[0]}; predict also allows for when each cause's hazard comes"
            )
        return (
            f"risk by {self.horizon:g} is 1 - exp(-exp(sum)), so the intercept is the log of the "
            "baseline's cumulative hazard then"
        )

    @property
    def columns(self) -> tuple[str, ...]:
        if self.entry is None:
            return self.time, self.status
        return self.entry, self.time, self.status

    @property
    def auxiliaries(self) -> tuple[Column, ...]:
        columns = [Column(self.status, "binary", (0, 1)), Column(self.time, "continuous")]
        for cause in self.causes[1:]:
            columns += [Column(cause, "binary", (0, 1)), Column(f"hazard of {cause}", "continuous")]
        return *(Column(name, "continuous") for name in self.conditioned_on), *columns

    @property
    def conditioned_on(self) -> tuple[str, ...]:
        return () if self.entry is None else (self.entry,)

    def straightened(self, values: Vector) -> Vector:
        return np.log(np.maximum(values, 0) + _NO_TIME * (self.follow_up or 1.0))

    def auxiliary_values(self, y: Outcomes, offsets: Vector) -> Matrix:
        """Any entry time, then each cause and its cumulative hazard (White and Royston 2009)."""
        values = [y["entry"]] if self.has_delayed_entry else []
        for cause in range(1, len(self.causes) + 1):
            events = y["cause"] == cause
            values += [events, nelson_aalen(y, events)]
        return np.array(values, float)

    def elsewhere(
        self, response: Response | None, event: Level | None, censored: Level | None = None
    ) -> Self:
        """Entry may be delayed in one cohort and not in the other."""
        if response is None:
            response = Response(self.columns, self.condition if event is None else "")
        if len(response.columns) < 2:
            raise SettingError(f"outcome must be written like {self.name!r}.")
        if event is None and not response.condition:
            event, response = self.event, response._replace(condition=self.condition)
        there = self.named(response, event).at(self.horizons)
        if censored is not None:
            return there.censored_by(censored)
        if event is None or self.event is None or level_key(plain(event)) != level_key(self.event):
            return there
        return replace(there, censored=self.censored, competing=self.competing)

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
        if len(set(self.horizons)) < len(self.horizons):
            raise SettingError("A horizon is given twice; give each once.")
        return self.at(self.horizons)

    def as_shared(self, y: Outcomes, fewest_rows: int) -> Self:
        end = last_horizon(y["time"], y["event"], max(self.horizons), fewest_rows)
        return replace(self, follow_up=end)

    def read(self, frame: pd.DataFrame) -> tuple[Self, Outcomes, Mask]:
        """Without a horizon, as for hazard ratios alone, it takes the end of follow-up."""
        names = [find_name(column_names(frame), name) for name in self.columns]
        *entry, time, status = names
        y = np.empty(len(frame), TIME_AND_EVENT)
        times = np.array([read_times(name, find_column(frame, name)) for name in names[:-1]])
        times = tied_if_rounded(times, self.horizons)
        y["time"], y["entry"] = times[-1], times[0] if entry else -np.inf
        if (late := y["entry"] > y["time"]).any():
            raise DataError(
                f"{locate(entry[0], find_column(frame, entry[0]), late)}, which is after {time!r}; "
                "write Surv(entry, time, status), with both times counted from the same start."
            )
        coding, y["cause"] = self._read_causes(status, find_column(frame, status))
        y["event"] = np.where(y["cause"] > 1, 0.0, y["cause"])
        require_times_for_all(time, y["time"], y["cause"])
        known = ~np.isnan(y["cause"]) & (y["entry"] < y["time"])
        if not np.any(y["event"] == 1):
            held = listed(map(plain, distinct_values(find_column(frame, status))[1])) or "nothing"
            raise DataError(
                f"No row has the event in {self.name}, since {status!r} holds {held}; "
                "name the value that marks the event in these data."
            )
        found = replace(
            self,
            time=time,
            status=status,
            entry=entry[0] if entry else None,
            follow_up=float(y["time"][known].max(initial=0)),
            **coding._asdict(),
        )
        found = found.at(self.horizons or found.follow_up)
        if not found.effective_events(y[known]):
            raise DataError(
                f"Nobody has the event by {time} = {min(found.horizons):g}; choose a later horizon."
            )
        return found, y, known

    def _read_causes(self, name: str, series: pd.Series) -> tuple[Coding, Vector]:
        given = Coding(self.event, self.censored, self.competing)
        if not self.condition:
            return read_causes(name, series, given)
        column = type_column(name, series, None, Log())
        if column.has_numeric_levels:  # a cohort need not have every status that is named
            column = Column(name, "continuous", declared=column.declared)
        holds = Expression.condition(self._condition_on(f"`{name}`"), [column])
        values = column.encode(series)
        refuse_censored([name], values[None], "an event's condition", "recode the event as 0 or 1")
        return given, holds(lambda _: values)

    def explain_reading(self, frame: pd.DataFrame, y: Outcomes, log: Log) -> None:
        if self.competing:
            message = (
                f"In {self.status!r}, {self.censored!r} is censoring and {self.event!r} is the "
                "event. The other values are competing events, which prevent it."
            )
            log.add("competing-events", message)
        if self.condition:
            others = distinct_values(find_column(frame, self.status)[y["event"] == 0])[1]
            if len(set(map(level_key, others))) > 1:
                message = (
                    f"{self.name} censors every other status. If some of them prevent the event, "
                    "as death does, that overstates its absolute risk; write "
                    f"Surv({', '.join(self.columns)}) with event= (--event) to let them compete."
                )
                log.add("others-censored", message)
        if np.any(y["entry"] == y["time"]):
            message = "A row that ends as it enters was never at risk, so it has no outcome."
            log.add("never-at-risk", message)

    def link(self, matrix: Matrix, coefficients: Vector) -> Vector:
        return -np.expm1(-np.exp(np.minimum(sum_of_terms(matrix, coefficients), 10)))

    def linear(self, predictions: Vector) -> Vector:
        held = np.minimum(np.maximum(predictions, 1e-300), 1 - 2e-16)
        return np.log(-np.log1p(-held))

    def strata(self, y: Outcomes) -> Indices:
        by_time = y["event"] * (1 + (y["time"] <= self.horizon))
        return np.where(y["cause"] > 1, y["cause"] + 1, by_time).astype(np.int64)

    def events(self, y: Outcomes) -> int:
        return int(np.count_nonzero(y["event"]))

    def cases(self, y: Outcomes) -> int:
        return self.events(y[y["time"] <= self.horizon])

    def effective_events(self, y: Outcomes) -> int:
        """Rows say nothing of a horizon unless some have the event by then, and some reach it."""
        first = min(self.horizons)
        is_informative = y["event"][y["time"] <= first].any() and (y["time"] >= first).any()
        return self.events(y) if is_informative else 0

    def groups(self, y: Outcomes) -> dict[str, Mask]:
        early, short = y["time"] <= self.horizon, y["time"] < self.horizon
        ended = early & (y["cause"] > 0)
        groups = {f"Event by {self.horizon:g}": early & (y["cause"] == 1)}
        if self.competing:
            groups["Competing event"] = early & (y["cause"] > 1)
        return groups | {"Event-free": ~ended & ~short, "Censored": ~ended & short}

    def cases_and_controls(self, y: Outcomes, counts: Vector) -> tuple[Vector, Vector]:
        """Those censored before the horizon pass their weight to those who were followed on."""
        return cases_and_controls(y, counts, self.horizon)
