"""A whole number from 0 up. A prediction is the expected count."""

from typing import ClassVar, Self

import numpy as np
import pandas as pd

from gapfit.arrays import Mask, Matrix, Vector
from gapfit.data.column_names import find_column
from gapfit.data.values import locate
from gapfit.errors import DataError
from gapfit.models.families.outcome import Outcome
from gapfit.numerics.logistic import sum_of_terms

_LARGEST_LOG = 100.0  # so that a wild prediction stays finite, even when squared


class CountOutcome(Outcome, frozen=True, tag="count"):
    """The expected count is the exponent of the equation."""

    name: str  # type: ignore[misc]

    kind: ClassVar[str] = "count"
    equation: ClassVar[str] = "expected count is exp(sum)"
    quantity: ClassVar[str] = "count"
    bounds: ClassVar[tuple[float, float]] = (0.0, np.inf)
    counted: ClassVar[str] = "rows with an event"

    @property
    def target(self) -> str:
        return f"the expected count of {self.name}"

    def read(self, frame: pd.DataFrame) -> tuple[Self, Vector, Mask]:
        found, y, known = super().read(frame)
        if (wrong := known & ((y < 0) | (y % 1 != 0))).any():
            raise DataError(
                f"{locate(found.name, find_column(frame, found.name), wrong)}, but a count is a "
                "whole number from 0 up; for a rate, model the count with offset(log(exposure))."
            )
        return found, y, known

    def link(self, matrix: Matrix, coefficients: Vector) -> Vector:
        return np.exp(np.minimum(sum_of_terms(matrix, coefficients), _LARGEST_LOG))

    def linear(self, predictions: Vector) -> Vector:
        return np.log(np.maximum(predictions, np.exp(-_LARGEST_LOG)))

    def effective_events(self, y: Vector) -> int:
        """Zeros alone say nothing of a rate."""
        return min(super().effective_events(y), int(np.count_nonzero(y)))
