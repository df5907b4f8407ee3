"""A term's factors as a model file holds them, and the ways there and back."""

import itertools
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from gapfit.data.schema import Column
from gapfit.errors import DataError
from gapfit.models import terms
from gapfit.models.design import Basis


class Factor(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """A column put through some steps. It gives a value, a spline, or its levels' indicators."""

    column: Annotated[int, Meta(ge=0, le=1_000_000)]
    label: str
    steps: list[tuple[Literal["add", "multiply", "power", "log", "exp"], float]]
    knots: list[float]
    first_level: Literal[0, 1] | None


def write_factor(basis: Basis) -> Factor:
    factor = basis.factor
    first: Any = basis.first_level
    return Factor(basis.place, factor.label, [*factor.steps], [*basis.knots], first)


def read_factor(record: Factor, columns: Sequence[Column]) -> Basis:
    """Raises DataError for a record that does not fit the columns."""
    if record.column >= len(columns):
        raise DataError("a term refers to something absent")
    column = columns[record.column]
    knots = tuple(record.knots)
    numeric = not column.levels or column.has_numeric_levels
    if not (numeric if record.first_level is None else column.levels):
        raise DataError("a term has the wrong type")
    if len(knots) in (1, 2) or not all(a < b for a, b in itertools.pairwise(knots)):
        raise DataError("knots are wrong")
    factor = terms.Factor(column.name, record.label, tuple(record.steps), knots=knots or 0)
    return Basis(factor, column, record.column, record.first_level, knots)


def from_version_1(content: dict[str, Any]) -> None:
    """Bring `content["terms"]`, a list of terms that are each a list of factors, up to date."""
