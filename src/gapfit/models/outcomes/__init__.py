"""Outcome types, a file each."""

from collections.abc import Hashable
from typing import Protocol

import pandas as pd

from gapfit.arrays import Indices, Mask, Matrix, Outcomes, Vector
from gapfit.data.schema import Column, Level


class Outcome(Protocol):
    """What the rest of the pipeline needs to know about one kind of outcome."""

    @property
    def name(self) -> str: ...

    @property
    def kind(self) -> str:
        """What a learner must be for."""

    @property
    def columns(self) -> tuple[str, ...]:
        """Those that it is read from, which prediction never sees."""

    @property
    def heading(self) -> str:
        """The name of a column of predictions."""

    @property
    def in_imputation(self) -> str:
        """How a methods section goes on, after listing the predictors that imputation used."""

    @property
    def target(self) -> str:
        """What is predicted, in words."""

    @property
    def quantity(self) -> str:
        """What one prediction is called."""

    @property
    def has_events(self) -> bool:
        """Whether predictions are risks, which can be cut at a threshold."""

    @property
    def counted(self) -> str:
        """What `effective_events` counts."""

    @property
    def auxiliaries(self) -> tuple[Column, ...]:
        """The columns that stand for the outcome when development data are imputed."""

    @property
    def equation(self) -> str:
        """How the sum of a regression's terms becomes a prediction, in words."""

    def read(self, frame: pd.DataFrame) -> tuple["Outcome", Outcomes, Mask]:
        """Itself with its columns spelt as the frame has them, its values, and the known rows."""

    def elsewhere(self, name: Hashable | None, event: Level | None) -> "Outcome":
        """As another cohort names and codes it."""

    def link(self, matrix: Matrix, coefficients: Vector) -> Vector:
        """A regression's predictions for (terms, rows), from its intercept and slopes."""

    def linear(self, predictions: Vector) -> Vector:
        """The way back from predictions to the sum of the terms."""

    def auxiliary_values(self, y: Outcomes) -> Matrix: ...

    def strata(self, y: Outcomes) -> Indices:
        """What folds are balanced on."""

    def events(self, y: Outcomes) -> int | None: ...

    def effective_events(self, y: Outcomes) -> int:
        """The count that limits how much can be learnt. At 0, nothing can."""

    def groups(self, y: Outcomes) -> dict[str, Mask]:
        """The patients with each kind of outcome, for describing them apart."""

    def cases_and_controls(self, y: Outcomes, counts: Vector) -> tuple[Vector, Vector]:
        """How much each row counts as a patient with the event, and as one without."""
