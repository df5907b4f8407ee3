"""What a strategy for missing data is."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias, runtime_checkable

import numpy as np
import pandas as pd

from gapfit.arrays import Cube, Mask, Matrix, Vector
from gapfit.data.schema import Column
from gapfit.errors import SettingError
from gapfit.imputation.pooling import Pooled
from gapfit.models.design import Design
from gapfit.models.families.outcome import Cases, Outcome
from gapfit.models.learners import Learner, Predictor
from gapfit.notices import Log


@dataclass(frozen=True)
class Blueprint:
    """What is fixed once, from the formula and the full data. Everything else is refitted."""

    columns: tuple[Column, ...]
    design: Design
    outcome: Outcome
    learner: Learner
    extra_columns: tuple[Column, ...]  # known at development only

    def learn_complete(self, design: Design, values: Matrix, cases: Cases, log: Log) -> "Equation":
        """Fit to rows that have every column of the design."""
        predictor = self.learner.learn([design.build(values)[:, None]], design, cases, log)
        return Equation(design, predictor)


@dataclass(frozen=True)
class Equation:
    """A fitted rule for patients who have every column that it uses."""

    design: Design
    predictor: Predictor

    def predict(self, values: Matrix, outcome: Outcome, log: Log) -> Cube:
        """Shaped (members, outputs, rows)."""
        return self.predictor.predict(self.design.build(values), outcome, log)

    def coefficients(self, outcome: Outcome) -> pd.Series:
        """For the first output."""
        names = ["(Intercept)", *self.design.names]
        return pd.Series(self._coefficients(outcome), names, name="coefficient", copy=True)

    def chosen(self, outcome: Outcome) -> frozenset[str]:
        """The terms that have an effect."""
        slopes = self._coefficients(outcome)[1:]
        spans = zip(self.design.labels, self.design.spans, strict=True)
        return frozenset(label for label, span in spans if slopes[span].any())

    def _coefficients(self, outcome: Outcome) -> Vector:
        if (by_output := self.predictor.coefficients_for(outcome)) is None:
            raise SettingError(
                "This learner has no coefficients; only the built-in regressions have."
            )
        return by_output[0]


class Fit(Protocol):
    @property
    def design(self) -> Design:
        """The terms for a complete patient, with their knots."""

    def predict(self, values: Matrix, outcome: Outcome, log: Log) -> Matrix:
        """Shaped (outputs, rows), and NaN for a row without any. Each depends on its row alone."""

    def finish(self, log: Log) -> None:
        """Do any fitting that a resample would put off, so that its notices are known."""

    def coefficients(self, outcome: Outcome) -> pd.Series | pd.DataFrame: ...

    def pooled(self) -> Pooled | None:
        """The coefficients with their standard errors, if it has honest ones."""

    def chosen(self, outcome: Outcome) -> frozenset[str]:
        """The terms that have an effect on some patient."""

    def parameters(self) -> int:
        """How many coefficients it estimates, beside one intercept."""


@dataclass(frozen=True)
class OneEquation:
    """The part of `Fit` that is common to strategies with one equation for every patient."""

    equation: Equation
    has_errors: bool  # whether Rubin's rules give its coefficients honest standard errors

    @property
    def design(self) -> Design:
        return self.equation.design

    def pooled(self) -> Pooled | None:
        design = self.equation.design
        pooled = self.equation.predictor.pooled(design.estimated_names) if self.has_errors else None
        return None if pooled is None else design.explain(pooled)

    def finish(self, log: Log) -> None:
        pass

    def coefficients(self, outcome: Outcome) -> pd.Series:
        return self.equation.coefficients(outcome)

    def chosen(self, outcome: Outcome) -> frozenset[str]:
        return self.equation.chosen(outcome)

    def parameters(self) -> int:
        return len(self.equation.design.estimated)


Fitter: TypeAlias = Callable[[Matrix, Cases, np.random.Generator, Log], Fit]


class Filler(Protocol):
    """Puts one value in each gap, the same for a row on every call."""

    @property
    def added(self) -> tuple[Column, ...]:
        """The columns that it puts after the others."""

    def fill(self, values: Matrix) -> Matrix: ...


@runtime_checkable
class Strategy(Protocol):
    @property
    def label(self) -> str: ...

    @property
    def account(self) -> str:
        """What it does, in the words of a methods section."""
        return f"Missing predictors were handled by {self.label}."

    @property
    def runs_in_threads(self) -> bool:
        """Whether none of the user's code runs."""
        return True

    @property
    def extra_columns(self) -> Sequence[Hashable]:
        """Columns outside the formula that it uses at development."""
        return ()

    def filler(
        self, columns: Sequence[Column], values: Matrix, rng: np.random.Generator, log: Log
    ) -> Filler:
        """The strategy as a plain transform of a table, with no outcome."""
        raise SettingError(
            f"With {self.label}, no gap is filled; use it in a model, or fill gaps with 'mean', "
            "'indicator', 'regression', 'em' or 'multiple'."
        )

    def covers(self, values: Matrix) -> Mask:
        """The rows that it gives a risk for."""
        return np.ones(values.shape[1], bool)

    def prepare(self, blueprint: Blueprint) -> Fitter:
        """Do once whatever is the same in every resample, such as parsing."""
