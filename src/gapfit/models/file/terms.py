"""A term's factors as a model file holds them, and the ways there and back."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, structs

from gapfit.data.schema import Column
from gapfit.data.trees import MOST_NODES, Tree, is_small
from gapfit.errors import DataError, FormulaError
from gapfit.models import terms
from gapfit.models.basis import Basis

Index = Annotated[int, Meta(ge=0, le=1_000_000)]


class SavedFactor(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """An expression of some columns. It gives a value, a spline, or its levels' indicators.

    The indicators are for the `reference` level and then the others in order, from `first_level`
    on. A condition's levels are false and true.
    """

    columns: Annotated[list[Index], Meta(min_length=1, max_length=MOST_NODES)]
    label: str
    knots: list[float]
    first_level: Literal[0, 1] | None
    expression: Tree = terms.AS_IT_IS
    reference: Index = 0
    is_offset: bool = False
    is_stratum: bool = False


def write_factor(basis: Basis) -> SavedFactor:
    factor = basis.factor
    first: Any = basis.first_level
    record = SavedFactor([*basis.column_indices], factor.label, [*basis.knots], first, factor.tree)
    return structs.replace(
        record, reference=basis.reference, is_offset=factor.is_offset, is_stratum=factor.is_stratum
    )


def read_factor(record: SavedFactor, columns: Sequence[Column]) -> Basis:
    """Raises DataError for a record that does not fit the columns."""
    if max(record.columns) >= len(columns):
        raise DataError("a term refers to something absent")
    if not is_small(record.expression):
        raise DataError("a term is too long")
    knots = tuple(record.knots)
    if len(knots) in (1, 2) or not all(a < b for a, b in itertools.pairwise(knots)):
        raise DataError("knots are wrong")
    used = tuple(columns[index] for index in record.columns)
    name, *others = (column.name for column in used)
    factor = terms.Factor(name, record.label, record.expression, tuple(others))
    factor = replace(
        factor, knots=knots or 0, is_offset=record.is_offset, is_stratum=record.is_stratum
    )
    basis = Basis(factor, used, tuple(record.columns), record.first_level, record.reference, knots)
    try:
        return basis.checked()
    except FormulaError:
        raise DataError("a term has the wrong type") from None


def from_version_1(content: dict[str, Any]) -> None:
    """A factor was one column, put through steps that each had a name and a number."""
    for factor in itertools.chain(*content["terms"]):
        tree = {"kind": "variable", "index": 0}
        for step, number in factor.pop("steps"):
            sign = {"add": "+", "multiply": "*", "power": "^"}.get(step)
            arguments = [tree, {"kind": "constant", "value": number}] if sign else [tree]
            tree = {"kind": "operation", "name": sign or step, "arguments": arguments}
        factor.update(columns=[factor.pop("column")], expression=tree)
