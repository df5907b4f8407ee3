"""Reading what ended each patient's follow-up: censoring, the event, or one that competes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from gapfit.arrays import Vector
from gapfit.data.codebook import declaration_of
from gapfit.data.values import Level, distinct_values, level_key
from gapfit.errors import DataError, SettingError, listed
from gapfit.models.families.binary.outcome import read_binary

_USUAL_CENSORING: tuple[Level, ...] = (0, "censored", "censor")


class Coding(NamedTuple):
    """What a status column's values mean. Of just two values, only the event need be named."""

    event: Level | None
    censored: Level | None
    competing: tuple[Level, ...]


def read_causes(name: str, series: pd.Series, given: Coding) -> tuple[Coding, Vector]:
    """0 if censored, 1 for the event, from 2 up for those that compete, and NaN if unknown."""
    codes, distinct = distinct_values(series)
    keys = [level_key(value) for value in distinct]
    levels = dict(zip(keys, distinct, strict=True))
    if len(levels) <= 2 and given.censored is None:
        if set(levels) in ({1.0}, {"yes"}) and given.event is None:  # nobody was censored
            return given, np.where(codes < 0, np.nan, 1.0)
        return given, read_binary(name, series, given.event)

    status = _Status(name, levels, _twins(name, series))
    censoring = status.censoring(given)
    events = sorted(levels.keys() - {censoring}, key=lambda key: (isinstance(key, str), key))
    chosen = status.chosen(given.event, censoring, events)
    competing = [key for key in events if key != chosen]
    cause_of = {censoring: 0} | {key: cause for cause, key in enumerate([chosen, *competing], 1)}
    coding = Coding(
        levels[chosen],
        levels.get(censoring, given.censored),
        tuple(levels[key] for key in competing),
    )
    return coding, np.array([*(cause_of[key] for key in keys), np.nan])[codes]


def _twins(name: str, series: pd.Series) -> dict[str | float, str | float]:
    """A labelled value may be named by its code or by its label."""
    pairs = declaration_of(name, series).value_labels
    labels = {level_key(code): level_key(label) for code, label in pairs}
    return labels | {label: code for code, label in labels.items()}


class _Status(NamedTuple):
    name: str
    levels: dict[str | float, Level]
    twins: dict[str | float, str | float]

    def find(self, level: Level) -> str | float | None:
        key = level_key(level)
        return next((each for each in (key, self.twins.get(key)) if each in self.levels), None)

    @property
    def holds(self) -> str:
        return f"The status {self.name!r} holds {listed(self.levels.values()) or 'nothing'}"

    def censoring(self, given: Coding) -> str | float:
        """A misspelt value must not pass for one that nobody has, or the censored would compete."""
        for level in _USUAL_CENSORING if given.censored is None else [given.censored]:
            if (key := self.find(level)) is not None:
                return key
        if given.censored is not None:
            known = {
                self.find(each) for each in (given.event, *given.competing) if each is not None
            }
            is_new_model = not given.competing and level_key(given.censored) == 0
            if is_new_model or known >= self.levels.keys():
                return level_key(given.censored)
        absent = 0 if given.censored is None else given.censored
        raise DataError(
            f"{self.holds}, and not {absent!r}; say which of them means censoring with censored= "
            "(--censored), or give censored=0 if nobody was censored."
        )

    def chosen(
        self, event: Level | None, censoring: str | float, events: Sequence[str | float]
    ) -> str | float:
        if event is None and len(events) == 1:
            return events[0]
        key = None if event is None else self.find(event)
        if key is None:
            absent = "" if event is None else f", and not {event!r}"
            raise DataError(
                f"{self.holds}{absent}; say which of them is the event with event= (--event), "
                "and any others but censoring will compete with it."
            )
        if key == censoring:
            raise SettingError(
                f"In {self.name!r}, {event!r} cannot be both the event and censoring; "
                "give another event= (--event) or censored= (--censored)."
            )
        return key
