"""A measured number."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from gapfit.arrays import Indices, Mask, Matrix, Vector
from gapfit.data.frames import column_names, find_column, find_name
from gapfit.data.schema import Column, Level, to_numbers
from gapfit.errors import DataError, SettingError
from gapfit.numerics.logistic import sum_of_terms


@dataclass(frozen=True)
class ContinuousOutcome:
    name: str
    kind: ClassVar[str] = "continuous"
    in_imputation: ClassVar[str] = "and the outcome"
    has_events: ClassVar[bool] = False
    counted: ClassVar[str] = "rows"
    quantity: ClassVar[str] = "value"
    heading: ClassVar[str] = "prediction"
    equation: ClassVar[str] = "prediction is that sum"

    @property
    def target(self) -> str:
        return self.name

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.name,)

    @property
    def auxiliaries(self) -> tuple[Column, ...]:
        return (Column(self.name, "continuous"),)

    def auxiliary_values(self, y: Vector) -> Matrix:
        return y[None]

    def elsewhere(self, name: Hashable | None, event: Level | None) -> "ContinuousOutcome":
        if event is not None:
            raise SettingError(f"{self.name!r} is continuous, so it has no event; drop event=.")
        return self if name is None else ContinuousOutcome(str(name))

    def read(self, frame: pd.DataFrame) -> tuple["ContinuousOutcome", Vector, Mask]:
        name = find_name(column_names(frame), self.name)
        y = to_numbers(name, find_column(frame, name))
        if not self.effective_events(y[~np.isnan(y)]):
            raise DataError(
                f"The outcome {name!r} does not vary; rows with different values are needed."
            )
        return ContinuousOutcome(name), y, ~np.isnan(y)

    def link(self, matrix: Matrix, coefficients: Vector) -> Vector:
        return sum_of_terms(matrix, coefficients)

    def linear(self, predictions: Vector) -> Vector:
        return predictions

    def strata(self, y: Vector) -> Indices:
        return np.searchsorted(np.quantile(y, [0.25, 0.5, 0.75]), y)

    def events(self, y: Vector) -> None:
        return None

    def effective_events(self, y: Vector) -> int:
        return y.size if y.size and y.min() < y.max() else 0

    def groups(self, y: Vector) -> dict[str, Mask]:
        return {}

    def cases_and_controls(self, y: Vector, counts: Vector) -> tuple[Vector, Vector]:
        raise SettingError(f"{self.name!r} is continuous, so it has no cases and controls.")
