"""A whole number from 0 up. A prediction is the expected count."""

from typing import ClassVar, Self

import numpy as np
import pandas as pd

from gapfit.arrays import Mask, Matrix, Vector
from gapfit.data.column_names import find_column
from gapfit.data.schema import Column
from gapfit.data.values import locate
from gapfit.errors import DataError
from gapfit.models.families.outcome import Outcome
from gapfit.numerics.logistic import sum_of_terms

_LARGEST_LOG = 100.0  # so that a wild prediction stays finite, even when squared
_LEAST_VARIANCE = 0.01  # of relative rates, where counts vary no more than by chance


class CountOutcome(Outcome, frozen=True, tag="count"):
    """The expected count is the exponent of the equation."""

    name: str  # type: ignore[misc]

    kind: ClassVar[str] = "count"
    equation: ClassVar[str] = "expected count is exp(sum)"
    quantity: ClassVar[str] = "count"
    bounds: ClassVar[tuple[float, float]] = (0.0, np.inf)
    counted: ClassVar[str] = "rows with an event"
    in_imputation: ClassVar[str] = "and the logs of the count and of its shrunken rate"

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

    @property
    def auxiliaries(self) -> tuple[Column, ...]:
        return Column(self.name, "continuous"), Column(f"{self.name} (rate)", "continuous")

    def straightened(self, values: Vector) -> Vector:
        return np.log(np.maximum(values, 0) + 0.5)

    def straightened_prediction(self, linear: Matrix) -> Matrix:
        return self.straightened(np.exp(np.minimum(linear, _LARGEST_LOG)))

    def auxiliary_values(self, y: Vector, offsets: Vector) -> Matrix:
        """Predictors are linear in the log rate, not in the count.

        A short exposure says little, so each rate is shrunk to the overall one, as its posterior
        mean under a gamma prior whose variance is found by moments (Clayton and Kaldor 1987).
        """
        rates, known = np.full(y.size, np.nan), np.isfinite(offsets)
        if (counts := y[known]).any():
            exposure = np.exp(offsets[known] - offsets[known].max())
            expected = exposure * counts.sum() / exposure.sum()
            excess = ((counts - expected) ** 2 - counts).sum() / (expected @ expected)
            shape = 1 / max(excess, _LEAST_VARIANCE)
            rates[known] = np.log((counts + shape) / (expected + shape))
        return np.array([self.straightened(y), rates])

    def effective_events(self, y: Vector) -> int:
        """Zeros alone say nothing of a rate."""
        return min(super().effective_events(y), int(np.count_nonzero(y)))
