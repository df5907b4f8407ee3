"""What a strategy for missing data is."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, Self, TypeAlias, runtime_checkable

import numpy as np
import pandas as pd

from gapfit.arrays import Mask, Matrix, Vector
from gapfit.data.schema import Column
from gapfit.errors import SettingError
from gapfit.imputation.pooling import Pooled
from gapfit.models.design import Design
from gapfit.models.learners import Cases, Learner, Predictor
from gapfit.models.learners.regression import Regression
from gapfit.models.outcomes import Outcome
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

    def predict(self, values: Matrix, log: Log) -> Matrix:
        """Risks shaped (members, rows)."""
        return self.predictor.predict(self.design.build(values), log)

    def coefficients(self) -> pd.Series:
        if self.predictor.coefficients is None:
            raise SettingError(
                "This learner has no coefficients; only the built-in regressions have."
            )
        names = ["(Intercept)", *self.design.names]
        return pd.Series(self.predictor.coefficients, names, name="coefficient", copy=True)

    def at(self, horizon: float) -> "Equation":
        assert isinstance(self.predictor, Regression)  # the only built-in learner of times
        return Equation(self.design, self.predictor.at(horizon))

    def chosen(self) -> frozenset[str]:
        """The terms that have an effect."""
        slopes, design = self.coefficients().to_numpy()[1:], self.design
        spans = zip(design.labels, design.spans, strict=True)
        return frozenset(label for label, span in spans if slopes[span].any())


class Fit(Protocol):
    @property
    def design(self) -> Design:
        """The terms for a complete patient, with their knots."""

    def predict(self, values: Matrix, log: Log) -> Vector:
        """Each row's risk, or NaN if it has none. It depends on that row alone."""

    def finish(self, log: Log) -> None:
        """Do any fitting that a resample would put off, so that its notices are known."""

    def coefficients(self) -> pd.Series | pd.DataFrame: ...

    def pooled(self) -> Pooled | None:
        """The coefficients with their standard errors, if it has honest ones."""

    def chosen(self) -> frozenset[str]:
        """The terms that have an effect on some patient."""

    def at(self, horizon: float) -> "Fit":
        """For a time to event, the same fit giving risks by another time."""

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
        pooled = self.equation.predictor.pooled(design.names) if self.has_errors else None
        return None if pooled is None else design.explain(pooled)

    def finish(self, log: Log) -> None:
        pass

    def coefficients(self) -> pd.Series:
        return self.equation.coefficients()

    def chosen(self) -> frozenset[str]:
        return self.equation.chosen()

    def at(self, horizon: float) -> Self:
        return replace(self, equation=self.equation.at(horizon))

    def parameters(self) -> int:
        return len(self.equation.design.names)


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
    def built_in(self) -> bool:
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
