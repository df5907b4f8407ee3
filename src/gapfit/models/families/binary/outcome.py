"""An event that did or did not happen, coded 1 or 0."""

from typing import ClassVar, Self

import numpy as np
import pandas as pd
from msgspec.structs import replace

from gapfit.arrays import Indices, Mask, Matrix, Vector
from gapfit.data.codebook import Declaration, declaration_of
from gapfit.data.column_names import column_names, find_column, find_name
from gapfit.data.schema import Column
from gapfit.data.values import Level, distinct_values, level_key, plain
from gapfit.errors import DataError, listed
from gapfit.models.families.outcome import Outcome
from gapfit.models.formula import Response
from gapfit.numerics.logistic import logistic_risks

_EVENT_OF_PAIR: dict[frozenset[str | float], str | float] = {
    frozenset([0.0, 1.0]): 1.0,
    frozenset(["no", "yes"]): "yes",
}


class BinaryOutcome(Outcome, frozen=True, tag="binary"):
    """The risk is the inverse logit of the equation."""

    name: str  # type: ignore[misc]
    event: bool | int | float | str | None

    kind: ClassVar[str] = "binary"
    equation: ClassVar[str] = "risk is 1 / (1 + exp(-sum))"
    heading: ClassVar[str] = "risk"
    quantity: ClassVar[str] = "risk"
    bounds: ClassVar[tuple[float, float]] = (0.0, 1.0)
    has_events: ClassVar[bool] = True
    counted: ClassVar[str] = "events"
    imputes_plainly: ClassVar[bool] = True

    @classmethod
    def named(cls, response: Response, event: Level | None) -> Self:
        return cls(response.columns[0], None if event is None else plain(event))

    @property
    def target(self) -> str:
        return f"the risk of {self.name}" + (f" = {self.event}" if self.event is not None else "")

    def elsewhere(
        self, response: Response | None, event: Level | None, censored: Level | None = None
    ) -> Self:
        return super().elsewhere(response, self.event if event is None else event, censored)

    def read(self, frame: pd.DataFrame) -> tuple[Self, Vector, Mask]:
        name = find_name(column_names(frame), self.name)
        y = read_binary(name, find_column(frame, name), self.event)
        return replace(self, name=name), y, ~np.isnan(y)

    def link(self, matrix: Matrix, coefficients: Vector) -> Vector:
        return logistic_risks(matrix, coefficients)

    def linear(self, predictions: Vector) -> Vector:
        return logit(predictions)

    def events(self, y: Vector) -> int:
        return int(np.count_nonzero(y))

    def groups(self, y: Vector) -> dict[str, Mask]:
        return {"Event": y == 1, "No event": y == 0}

    def cases_and_controls(self, y: Vector, counts: Vector) -> tuple[Vector, Vector]:
        return counts * y, counts * (1 - y)

    @property
    def auxiliaries(self) -> tuple[Column, ...]:
        return (Column(self.name, "binary", (0, 1)),)

    def strata(self, y: Vector) -> Indices:
        return y.astype(np.int64)

    def effective_events(self, y: Vector) -> int:
        return min(self.events(y), y.size - self.events(y))


def read_binary(name: str, series: pd.Series, event: Level | None) -> Vector:
    """1 for the event, 0 for the other value, and NaN where the outcome is unknown."""
    codes, distinct = distinct_values(series)
    keys = [level_key(value) for value in distinct]
    classes = dict(zip(keys, distinct, strict=True))
    found = listed(classes.values()) or "nothing"
    if len(classes) > 2:
        raise DataError(
            f"The outcome {name!r} holds {found}, but must have two values; "
            "recode it, and leave unknown outcomes blank."
        )
    if len(classes) < 2:
        raise DataError(
            f"The outcome {name!r} holds only {found}; rows with and without the event are needed."
        )
    key = _event_among(set(classes), event, declaration_of(name, series))
    if key not in classes:
        given = "" if event is None else f", and not {event!r}"
        raise DataError(
            f"The outcome {name!r} holds {found}{given}; say which of them is the event with "
            "event= (--event)."
        )
    return np.array([*(float(other == key) for other in keys), np.nan])[codes]


def _event_among(
    classes: set[str | float], event: Level | None, declared: Declaration
) -> str | float | None:
    """A labelled outcome's event may be given by its code or by its label."""
    labels = {level_key(code): level_key(label) for code, label in declared.value_labels}
    twins = labels | {label: code for code, label in labels.items()}
    if event is not None:
        key = level_key(plain(event))
        return key if key in classes else twins.get(key)
    return _EVENT_OF_PAIR.get(frozenset(classes))


def logit(risks: Matrix) -> Matrix:
    held = np.clip(risks, 1e-15, 1 - 1e-15)
    return np.log(held / (1 - held))
