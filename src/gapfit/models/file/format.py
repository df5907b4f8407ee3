"""Version 2 of the model file. `docs/model-file.schema.json` is generated from its records.

It may gain records, and fields with defaults. Any other change to a record's fields needs a new
version, and a step in `migrations`.
"""

import operator
from functools import reduce
from typing import Annotated, Any, Literal

from msgspec import Meta

from gapfit.data.codebook import Declaration
from gapfit.data.fields import Columns
from gapfit.data.records import Context, Record, require
from gapfit.imputation.stored import StoredImputer
from gapfit.models.coverage import Coverage
from gapfit.models.families.lookup import FAMILIES
from gapfit.models.file.terms import SavedFactor
from gapfit.models.rules import ModelRules
from gapfit.models.strategies.averaging import indicators_of
from gapfit.models.strategies.protocol import Fit, Note

AnyOutcome: Any = reduce(operator.or_, (family.outcome for family in FAMILIES.values()))
NAME = "gapfit-model"
VERSION = 2
MOST_BYTES = 256 << 20


class SavedColumn(Record, frozen=True):
    """A category's values are the indices of its levels. `low` and `high` enclose a number's."""

    name: str
    type: Literal["continuous", "binary", "unordered", "ordered"]
    levels: Annotated[tuple[bool | int | float | str, ...], Meta(max_length=100)] = ()
    low: float = 0.0
    high: float = 0.0
    declared: Declaration = Declaration()


class Definitions(Record, kw_only=True, forbid_unknown_fields=False, frozen=True):
    """The columns and terms, each written once, to which all other records refer."""

    columns: tuple[SavedColumn, ...] = ()
    terms: tuple[Annotated[tuple[SavedFactor, ...], Meta(min_length=1)], ...] = ()


class ModelFile(Definitions, forbid_unknown_fields=True, frozen=True):
    """A gapfit prediction model, saved under the rule of `min_cell` patients or more.

    Columns and terms are referred to by their indices, counted from 0. A matrix is a list of rows.

    Attributes:
        columns: The predictors, and then any others that the strategy has.
        terms: Each is the product of its factors.
        predictors: The columns that a new patient gives, which are the first ones.
        strategy: How a patient, with or without gaps, gets a prediction.
        recalibration: An intercept and a slope, which that prediction is then put through on the
            scale of the equation.
        unknowns: What a missing value may turn out to be. It gives the range of a prediction.
        outcome_declared: What was declared about each of the outcome's columns.
        rules: Which predictors are derived, conditional or bounded. They act before the strategy.
        cluster: The name of development's column of clusters, which an evaluation looks for.
        later_recalibrations: As `recalibration`, for each horizon after the first.
    """

    format: Literal["gapfit-model"]
    version: Literal[2]
    written_by: str
    min_cell: Annotated[int, Meta(ge=1)]
    formula: str
    recipe: str
    outcome: AnyOutcome
    predictors: Columns
    strategy: Fit
    recalibration: tuple[float, float] | None
    unknowns: StoredImputer
    development: Coverage
    notices: tuple[Note, ...]
    outcome_declared: tuple[Declaration, ...] = ()
    rules: ModelRules | None = None
    cluster: str | None = None
    later_recalibrations: tuple[tuple[float, float], ...] = ()

    @property
    def lines(self) -> tuple[tuple[float, float], ...]:
        return (self.recalibration, *self.later_recalibrations) if self.recalibration else ()

    def check_all(self) -> None:
        outcome = self.outcome.for_prediction()
        require(len(self.lines) in (0, outcome.outputs), "the recalibration is wrong")
        names = [column.name for column in self.predictors]
        first_names = [column.name for column in self.columns[: len(names)]]
        require(names and names == first_names, "the predictors are wrong")
        distinct = {*outcome.columns, *names}
        require(len(distinct) == len(names) + len(outcome.columns), "a column is named twice")
        context = Context(self.predictors, outcome.auxiliaries, bool(outcome.horizons))
        for part in (self.rules, self.strategy, self.development):
            if isinstance(part, Record):
                part.check(context)
        indicators = indicators_of(self.strategy)
        added = indicators.added if indicators else ()
        self.unknowns.check(context._replace(columns=[*self.predictors, *added]))
