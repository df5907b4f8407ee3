"""Version 2 of the model file. `docs/model-file.schema.json` is generated from these records.

They are kept apart from the classes that predict, so that those can change and files still open.
Columns and terms are referred to by their places, counted from 0.
"""

import operator
from functools import reduce
from typing import Annotated, Literal

from msgspec import Meta, Struct

from gapfit.data.codebook import Declaration
from gapfit.models.families.lookup import FAMILIES
from gapfit.models.file.terms import Factor

AnyOutcome = reduce(operator.or_, (family.outcome for family in FAMILIES.values()))
NAME = "gapfit-model"
VERSION = 2
MOST_BYTES = 256 << 20

Place = Annotated[int, Meta(ge=0, le=1_000_000)]
Count = Annotated[int, Meta(ge=0, le=10**12)]
Repeats = Annotated[int, Meta(ge=1, le=10_000)]
Level = bool | int | float | str
Rows = list[list[float]]


class Record(Struct, forbid_unknown_fields=True, omit_defaults=True, tag_field="kind", tag=False):
    pass


class Header(Struct):
    """What every version starts with."""

    format: str = ""
    version: int = 0


class Column(Record):
    """A category's values are the places of its levels. `low` and `high` enclose a number's."""

    name: str
    type: Literal["continuous", "binary", "unordered", "ordered"]
    levels: Annotated[list[Level], Meta(max_length=100)] = []
    low: float = 0.0
    high: float = 0.0
    declared: Declaration = Declaration()


class Profile(Record):
    """A column at development. A null count is withheld, and is never 0."""

    missing: Count | None
    quartiles: list[float]
    counts: list[Count | None]


class Errors(Record):
    """Each imputation's estimates, and their mean covariance."""

    estimates: Annotated[Rows, Meta(min_length=1)]
    covariance: Rows
    df: Annotated[float, Meta(gt=0)]
    terms: list[str]
    ratio: str | None


class Equation(Record):
    """The intercept, then each term's coefficients, with its last factor changing fastest.

    Each knot of a baseline has a time, the intercept for that horizon, and whether the cumulative
    hazard rises to it in a straight line from the knot before, rather than in a step.
    """

    terms: list[Place]
    coefficients: list[float]
    baseline: list[tuple[float, float, bool]] | None = None


class Joint(Record, tag="joint"):
    """A general location model: a chain of multinomial models, then normal scores given those."""

    categorical: list[Place]
    levels: list[Annotated[int, Meta(ge=1, le=100)]]
    logits: Rows
    continuous: list[Place]
    grid: Annotated[list[float], Meta(min_length=2)]
    quantiles: Rows
    scores: Rows
    means: Rows
    covariance: Rows
    draws: Repeats
    normals: Rows


class Marginal(Record, tag="marginal"):
    """A joint model with the outcome as further columns, which are summed out."""

    joint: Joint
    logged: list[Place]
    bounded: list[Place]


class Stack(Record, tag="stack"):
    """Rows to impute a patient under, column by column: real patients unless `synthetic`."""

    synthetic: bool
    more_columns: list[Column]
    values: list[list[float | None]]
    methods: list[str]
    bounded: list[bool]
    donors: Repeats
    m: Repeats
    iterations: Repeats
    copies: Repeats
    seed: Annotated[str, Meta(pattern="^[0-9]{1,20}$")]  # JavaScript would round a number


class Averaged(Record, tag="averaged"):
    """The prediction is averaged over completions of the patient."""

    equation: Equation
    imputer: Joint | Marginal | Stack
    average: Literal["risk", "logit", "vote"]


class Constants(Record, tag="constants"):
    """Each gap takes its column's value. Marked columns add indicators after the others."""

    equation: Equation
    values: list[float]
    marked: list[Place]
    added: list[Column]


class Expected(Record, tag="expected"):
    """Each gap takes the mean, or the commonest level, of its draws."""

    equation: Equation
    imputer: Joint


class Complete(Record, tag="complete"):
    """An incomplete patient gets no prediction."""

    equation: Equation


class Notice(Record):
    code: str
    message: str
    subjects: list[str]


class Submodel(Record):
    """An `own` submodel comes first, except for a patient with a level that it never saw."""

    missing: list[Place]
    own: bool
    equation: Equation
    unseen_levels: list[tuple[Place, Place]] = []
    notices: list[Notice] = []


class Patterns(Record, tag="patterns"):
    """A submodel for each pattern. The first `developed` patterns were common at development."""

    terms: list[Place]
    developed: Annotated[int, Meta(ge=1)]
    submodels: Annotated[list[Submodel], Meta(min_length=1)]


class Development(Record):
    rows: Annotated[int, Meta(ge=1)]
    events: Count | None
    any_lacked_all: bool
    profiles: list[Profile]


class ModelFile(Record):
    """A gapfit prediction model, saved under the rule of `min_cell` patients or more."""

    format: Literal["gapfit-model"]
    version: Literal[2]
    written_by: str
    min_cell: Annotated[int, Meta(ge=1)]
    formula: str
    recipe: str
    outcome: AnyOutcome  # type: ignore[valid-type]
    columns: Annotated[list[Column], Meta(min_length=1)]
    terms: list[Annotated[list[Factor], Meta(min_length=1)]]
    strategy: Averaged | Constants | Expected | Complete | Patterns
    errors: Errors | None
    recalibration: tuple[float, float] | None
    unknowns: Joint
    development: Development
    notices: list[Notice]
    outcome_declared: list[Declaration] = []
