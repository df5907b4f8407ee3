"""A regression once it is fitted: its coefficients, and what is known of their errors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from gapfit.arrays import Cube, Matrix, Vector
from gapfit.imputation.pooling import Pooled
from gapfit.models.families.baseline import Baseline
from gapfit.models.families.outcome import Outcome
from gapfit.notices import Log
from gapfit.numerics.scaling import in_original_units


class Errors(Protocol):
    def pooled(self, names: Sequence[str]) -> Pooled: ...


@dataclass(frozen=True)
class Regression:
    """One model, whose coefficients are the mean over imputations. An offset's is 1."""

    coefficients: Vector
    errors: Errors | None  # penalised or selected estimates are biased, and have no honest ones
    baseline: Baseline | None = None

    def coefficients_for(self, outcome: Outcome) -> Matrix:
        """A row for each output."""
        if self.baseline is None:
            return self.coefficients[None]
        rows = np.repeat(self.coefficients[None], outcome.outputs, axis=0)
        rows[:, 0] = [self.baseline.intercept(horizon) for horizon in outcome.horizons]
        return rows

    def predict(self, matrix: Matrix, outcome: Outcome, log: Log) -> Cube:
        return np.array([[outcome.link(matrix, row) for row in self.coefficients_for(outcome)]])

    def pooled(self, names: Sequence[str]) -> Pooled | None:
        return None if self.errors is None else self.errors.pooled(names)


class WaldErrors(NamedTuple):
    """From fits to standardised terms. Errors are worked out only when they are asked for."""

    beta: Matrix
    roots: Cube
    means: Matrix
    factors: Matrix
    df: int
    ratio: str | None
    has_intercept: bool

    def pooled(self, names: Sequence[str]) -> Pooled:
        estimates, covariances = in_original_units(self.beta, self.roots, self.means, self.factors)
        kept, terms = slice(0 if self.has_intercept else 1, None), ("(Intercept)", *names)
        return Pooled(
            terms[kept], estimates[:, kept], covariances[:, kept, kept], self.df, self.ratio
        )


class KnownErrors(NamedTuple):
    found: Pooled

    def pooled(self, names: Sequence[str]) -> Pooled:
        return self.found
