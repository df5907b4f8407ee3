"""What a strategy for missing data is."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol, Self, TypeAlias, runtime_checkable

import numpy as np
import pandas as pd
from msgspec.structs import replace

from gapfit.arrays import Cube, Mask, Matrix, Vector
from gapfit.data.records import (
    Context,
    Record,
    Sharing,
    not_portable,
    require,
    require_shape,
    require_within,
)
from gapfit.data.schema import Column
from gapfit.errors import SettingError
from gapfit.imputation.dependencies import Dependencies
from gapfit.imputation.pooling import Pooled
from gapfit.models.design import Design
from gapfit.models.families.fitted_regression import KnownErrors, Regression
from gapfit.models.families.outcome import Cases, Outcome
from gapfit.models.families.survival.cause_specific import (
    CauseSpecific,
    of_competing,
    pooled_together,
)
from gapfit.models.learners import Learner, Predictor
from gapfit.models.rules import ModelRules
from gapfit.models.support import Support, of_columns, of_knots, of_terms
from gapfit.notices import Log


@dataclass(frozen=True)
class Blueprint:
    """What is fixed once, from the formula and the full data. Everything else is refitted."""

    columns: tuple[Column, ...]
    design: Design
    outcome: Outcome
    learner: Learner
    extra_columns: tuple[Column, ...]  # known at development only
    dependencies: Dependencies = field(default_factory=Dependencies)  # of both kinds of column
    rules: ModelRules | None = None  # the part of those that a new patient meets

    def learn_complete(
        self, design: Design, values: Matrix, cases: Cases, log: Log, has_errors: bool = False
    ) -> "Equation":
        """Fit to rows that have every column of the design."""
        predictor = self.learner.learn([design.build(values)[:, None]], design, cases, log)
        return Equation(Terms(design), predictor, has_errors)


class Terms:
    """Indices of the file's `terms`."""

    def __init__(self, design: Design) -> None:
        self.design = design


class Note(Record, frozen=True):
    """A notice. Its subjects take the place of any `{}` in the message."""

    code: str
    message: str
    subjects: tuple[str, ...]


@runtime_checkable
class FittedLearner(Predictor, Protocol):
    """What turns the terms' values into a prediction."""


class Equation(Record, frozen=True):
    """A fitted rule for patients who have every column that it uses.

    Attributes:
        has_errors: Whether the strategy leaves the predictor's standard errors honest.
    """

    terms: Terms
    predictor: FittedLearner
    has_errors: bool = False

    @property
    def design(self) -> Design:
        return self.terms.design

    @property
    def by_cause(self) -> list["Equation"]:
        """Each cause's own, with the chosen one first. Without competing causes, just itself."""
        if not isinstance(self.predictor, CauseSpecific):
            return [self]
        return [replace(self, predictor=each) for each in self.predictor.regressions]

    def pooled(self) -> Pooled | None:
        if isinstance(self.predictor, CauseSpecific):
            found = [pooled for each in self.by_cause if (pooled := each.pooled())]
            causes = self.predictor.causes
            return pooled_together(causes, found) if len(found) == len(causes) else None
        pooled = self.predictor.pooled(self.design.estimated_names) if self.has_errors else None
        return None if pooled is None else self.design.explain(pooled)

    def shareable(self, sharing: Sharing) -> Self:
        if isinstance(self.predictor, CauseSpecific):
            regressions = tuple(each.shareable(sharing).predictor for each in self.by_cause)
            return replace(self, predictor=replace(self.predictor, regressions=regressions))
        if not isinstance(self.predictor, Regression):
            raise not_portable("a scikit-learn estimator")
        pooled = self.pooled()
        errors = None if pooled is None else KnownErrors.of(pooled, sharing.few_imputed)
        return replace(self, predictor=replace(self.predictor, errors=errors))

    def check(self, context: Context) -> None:
        super().check(context)
        require_within(self.design.column_indices, len(context.columns), "a term")
        if isinstance(self.predictor, CauseSpecific):
            for each in self.by_cause:
                each.check(context)
        if isinstance(self.predictor, Regression):
            width = 1 + sum(map(len, self.design.spans))
            require_shape(self.predictor.coefficients, (width,), "an equation")
            require(len(self.predictor.strata) == len(self.design.strata), "the strata are wrong")

    def predict(self, values: Matrix, outcome: Outcome, log: Log) -> Cube:
        """Shaped (members, outputs, rows)."""
        return self.predictor.predict(self.design.build(values), outcome, log)

    def coefficients(self, outcome: Outcome) -> pd.Series:
        """For the first output."""
        names = ["(Intercept)", *self.design.names]
        if isinstance(self.predictor, CauseSpecific):
            competing = self.predictor.causes[1:]
            names += [of_competing(cause, name) for cause in competing for name in names]
        values = np.concatenate([each._coefficients(outcome) for each in self.by_cause])
        return pd.Series(values, names, name="coefficient")

    def chosen(self, outcome: Outcome) -> frozenset[str]:
        """The terms that have an effect, on any cause."""
        slopes = np.array([each._coefficients(outcome)[1:] for each in self.by_cause])
        spans = zip(self.design.labels, self.design.spans, strict=True)
        return frozenset(label for label, span in spans if slopes[:, span].any())

    def _coefficients(self, outcome: Outcome) -> Vector:
        if (by_output := self.predictor.coefficients_for(outcome)) is None:
            raise SettingError(
                "This learner has no coefficients; only the built-in regressions have."
            )
        return by_output[0]


@runtime_checkable
class Fit(Protocol):
    """A fitted strategy, which gives a prediction for a patient with or without gaps."""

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

    def supports(self, columns: Sequence[Column], values: Matrix) -> Iterator[Support]:
        """How few of the rows that it was fitted to are behind each of its parts."""

    @property
    def holds_patient_rows(self) -> bool:
        """Whether its shareable form does."""

    def shareable(self, sharing: Sharing) -> "Fit":
        """The record that a file may hold. It raises SettingError if there is none."""


def design_supports(design: Design, columns: Sequence[Column], values: Matrix) -> Iterator[Support]:
    yield from of_columns(columns, values)
    yield from of_terms(design, values)
    yield from of_knots(design, values)


class OneEquation(Record, frozen=True):
    """The part of `Fit` that is common to strategies with one equation for every patient."""

    equation: Equation

    @property
    def design(self) -> Design:
        return self.equation.design

    def pooled(self) -> Pooled | None:
        return self.equation.pooled()

    def predict(self, values: Matrix, outcome: Outcome, log: Log) -> Matrix:
        if not values.size:
            return np.empty((outcome.outputs, 0))
        return self.equation.predict(values, outcome, log)[0]

    def supports(self, columns: Sequence[Column], values: Matrix) -> Iterator[Support]:
        return design_supports(self.design, columns, values)

    def finish(self, log: Log) -> None:
        pass

    def coefficients(self, outcome: Outcome) -> pd.Series:
        return self.equation.coefficients(outcome)

    def chosen(self, outcome: Outcome) -> frozenset[str]:
        return self.equation.chosen(outcome)

    def parameters(self) -> int:
        return len(self.equation.design.estimated)


Fitter: TypeAlias = Callable[[Matrix, Cases, np.random.Generator, Log], Fit]


@runtime_checkable
class Filler(Protocol):
    """Puts one value in each gap, the same for a row on every call."""

    @property
    def added(self) -> Sequence[Column]:
        """The columns that it puts after the others."""

    def fill(self, values: Matrix) -> Matrix: ...

    def supports(self, columns: Sequence[Column], values: Matrix) -> Iterator[Support]:
        """How few rows are behind each of the added columns."""

    def check(self, context: Context) -> None: ...


@runtime_checkable
class Strategy(Protocol):
    @property
    def label(self) -> str: ...

    @property
    def methods_text(self) -> str:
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

    @property
    def keeps_extra_columns(self) -> bool:
        """Whether its fit describes those too."""
        return False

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
