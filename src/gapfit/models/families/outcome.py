"""What the rest of the pipeline needs to know about one kind of outcome."""

from typing import Any, ClassVar, NamedTuple, Self

import msgspec
import numpy as np
import pandas as pd

from gapfit.arrays import Indices, Mask, Matrix, Outcomes, Vector
from gapfit.data.column_names import column_names, find_column, find_name
from gapfit.data.schema import Column, to_numbers
from gapfit.data.values import Level
from gapfit.errors import DataError, SettingError
from gapfit.models.formula import Response
from gapfit.notices import Log
from gapfit.sharing import MIN_CELL


class Outcome(msgspec.Struct, frozen=True, tag_field="type", forbid_unknown_fields=True):
    """A subclass's fields are its record in a model file, and its tag is its `kind`.

    The defaults here suit one column of numbers, whose field is `name`. A prediction has one
    output, unless `horizons` gives several.
    """

    kind: ClassVar[str]
    equation: ClassVar[str]  # how the sum of a regression's terms becomes a prediction, in words
    heading: ClassVar[str] = "prediction"  # of a column of predictions
    quantity: ClassVar[str] = "value"  # what one prediction is called
    bounds: ClassVar[tuple[float, float]] = (-np.inf, np.inf)  # of a prediction
    has_events: ClassVar[bool] = False  # whether predictions are risks, to be cut at a threshold
    counted: ClassVar[str] = "rows"  # what `effective_events` counts
    in_imputation: ClassVar[str] = "and the outcome"  # follows the predictors in a methods section
    imputes_plainly: ClassVar[bool] = False  # whether a straight formula needs no compatible draws
    pins_predictors: ClassVar[bool] = False  # whether a wrong formula would mislead those draws
    name: ClassVar[str]
    horizons: ClassVar[tuple[float, ...]] = ()

    # Reading

    @classmethod
    def named(cls, response: Response, event: Level | None) -> Self:
        """As the left of a formula has it."""
        name = response.columns[0]
        if event is not None:
            raise SettingError(f"{name!r} is {cls.kind}, so it has no event; drop event=.")
        return cls(name)

    def censored_by(self, level: Level) -> Self:
        """With the status that means censoring."""
        raise SettingError(f"{self.name!r} is no time to event, so drop censored=.")

    def elsewhere(
        self, response: Response | None, event: Level | None, censored: Level | None = None
    ) -> Self:
        """As another cohort names and codes it, where that differs."""
        if response and len(response.columns) != len(self.columns):
            raise SettingError(f"outcome must be written like {self.name!r}.")
        there = self.named(response or Response(self.columns), event)
        return there if censored is None else there.censored_by(censored)

    def at(self, horizon: Any) -> Self:
        """Predicted by another time, or by several."""
        raise SettingError(
            f"{self.name!r} is no time to event, so it has no horizon; "
            "a time to event is written as Surv(time, event)."
        )

    def for_prediction(self) -> Self:
        """Itself, if it has all that a prediction needs."""
        return self

    def as_shared(self, y: Outcomes, fewest_rows: int) -> Self:
        """With nothing that gives away one of these patients."""
        return self

    @property
    def columns(self) -> tuple[str, ...]:
        """Those that it is read from, which prediction never sees."""
        return (self.name,)

    def read(self, frame: pd.DataFrame) -> tuple[Self, Outcomes, Mask]:
        """Itself with its columns spelt as the frame has them, its values, and the known rows."""
        name = find_name(column_names(frame), self.name)
        y = to_numbers(name, find_column(frame, name))
        if not self.effective_events(y[~np.isnan(y)]):
            raise DataError(
                f"The outcome {name!r} does not vary; rows with different values are needed."
            )
        return msgspec.structs.replace(self, name=name), y, ~np.isnan(y)

    def explain_reading(self, frame: pd.DataFrame, y: Outcomes, log: Log) -> None:
        """Give notice of whatever `read` decided that bears on a prediction."""

    # The link

    def link(self, matrix: Matrix, coefficients: Vector) -> Vector:
        """A regression's predictions for (terms, rows), from its intercept and slopes."""
        raise NotImplementedError

    def linear(self, predictions: Vector) -> Vector:
        """The way back from predictions to the sum of the terms."""
        raise NotImplementedError

    @property
    def has_one_equation(self) -> bool:
        """Whether a regression's prediction is the link of one sum."""
        return True

    @property
    def outputs(self) -> int:
        """How many numbers each patient's prediction has."""
        return len(self.horizons) or 1

    # Imputation and resampling

    @property
    def auxiliaries(self) -> tuple[Column, ...]:
        """The columns that stand for the outcome when development data are imputed."""
        return (Column(self.name, "continuous"),)

    @property
    def conditioned_on(self) -> tuple[str, ...]:
        """The first of its columns and of its auxiliaries, which its likelihood takes as given."""
        return ()

    def straightened(self, values: Vector) -> Vector:
        """Those of its numeric column, on a scale where a regression's terms about add up."""
        return values

    def straightened_prediction(self, linear: Matrix) -> Matrix:
        """From the sum of the terms to what is about proportional to that scale."""
        return linear

    def auxiliary_values(self, y: Outcomes, offsets: Vector) -> Matrix:
        """An offset is NaN where it needs a column that has a gap."""
        return y[None]

    def strata(self, y: Outcomes) -> Indices:
        """What folds are balanced on."""
        return np.searchsorted(np.quantile(y, [0.25, 0.5, 0.75]), y)

    def events(self, y: Outcomes) -> int | None:
        return None

    def cases(self, y: Outcomes) -> int | None:
        """The events that a prediction is of: those by the horizon, if there is one."""
        return self.events(y)

    def effective_events(self, y: Outcomes) -> int:
        """The count that limits how much can be learnt. At 0, nothing can."""
        return y.size if y.size and y.min() < y.max() else 0

    def cases_and_controls(self, y: Outcomes, counts: Vector) -> tuple[Vector, Vector]:
        """How much each row counts as a patient with the event, and as one without."""
        raise SettingError(f"{self.name!r} is {self.kind}, so it has no cases and controls.")

    # Wording

    @property
    def target(self) -> str:
        """What is predicted."""
        return self.name

    def groups(self, y: Outcomes) -> dict[str, Mask]:
        """The patients with each kind of outcome, for describing them apart."""
        return {}


class Cases(NamedTuple):
    """What a learner knows about its rows, apart from their predictors."""

    y: Outcomes
    groups: Indices  # copies of a row, and rows of a cluster, share a group
    seed: int
    outcome: Outcome
    extra: Matrix  # columns that only imputation may use
    fewest_rows: int = MIN_CELL  # behind each quantile or knot that a fit keeps
    is_final: bool = True  # a resample's fit is only scored, so it may skip what new patients need
    meets_gaps: bool = True  # whether the fit will ever be given an incomplete patient
    clusters: Indices | None = None  # each row's, if imputation and errors are to allow for them
    cores: int = 1  # that the fit may use

    def subset(self, rows: Indices) -> "Cases":
        clusters = None if self.clusters is None else self.clusters[rows]
        return self._replace(
            y=self.y[rows], groups=self.groups[rows], extra=self.extra[:, rows], clusters=clusters
        )
