"""Between records and JSON: arrays, references to columns and terms, and each role's records."""

from functools import partial
from typing import Any, get_args

import msgspec
import numpy as np

from gapfit.data import fields
from gapfit.data.fields import Columns, Index
from gapfit.data.records import require, require_within
from gapfit.data.schema import Column
from gapfit.models.design import Design
from gapfit.models.file.format import Definitions, ModelFile, SavedColumn
from gapfit.models.file.terms import read_factor, write_factor
from gapfit.models.strategies import RECORDS
from gapfit.models.strategies.protocol import Terms

# For each type of array, what it is in JSON and in NumPy.
_ARRAYS: dict[Any, tuple[Any, type]] = {
    get_args(fields.Numbers)[0]: (list[float], np.float64),
    get_args(fields.Integers)[0]: (list[Index], np.int64),
    get_args(fields.Flags)[0]: (list[bool], np.bool_),
    fields.Grid: (list[list[float | None]], np.float64),
}


def encode(file: ModelFile, fewest_rows: int) -> bytes:
    """With the definition of each column and term that its records hold."""
    columns: dict[Column, int] = {}
    terms: dict[Any, int] = {}

    def plain(value: Any) -> Any:
        if isinstance(value, Columns):
            return [columns.setdefault(column, len(columns)) for column in value]
        if isinstance(value, Terms):
            return [terms.setdefault(term, len(terms)) for term in value.design.terms]
        return value.tolist()

    content = msgspec.to_builtins(file, enc_hook=plain)
    content["columns"] = [
        SavedColumn(c.name, c.kind, c.levels, c.low, c.high, c.declared.shared(fewest_rows))
        for c in columns
    ]
    content["terms"] = [[write_factor(basis) for basis in term] for term in terms]
    return msgspec.json.encode(content) + b"\n"


def decode(content: Any) -> ModelFile:
    """From the JSON of the current version. The records are yet to be checked."""
    defined = msgspec.convert(content, Definitions)
    columns = [_column(saved) for saved in defined.columns]
    terms = [tuple(read_factor(factor, columns) for factor in term) for term in defined.terms]
    return msgspec.convert(content, ModelFile, dec_hook=partial(_decoded, columns, terms))


def _column(saved: SavedColumn) -> Column:
    levels, continuous = saved.levels, saved.type == "continuous"
    require(continuous != bool(levels) and len(set(levels)) == len(levels), "levels are wrong")
    return Column(saved.name, saved.type, levels, saved.low, saved.high, saved.declared)


def _decoded(columns: list[Column], terms: list[Any], wanted: Any, value: Any) -> Any:
    if wanted in RECORDS:
        return msgspec.convert(value, RECORDS[wanted], dec_hook=partial(_decoded, columns, terms))
    if wanted is Columns:
        return Columns(_referred_to(columns, value))
    if wanted is Terms:
        return Terms(Design(_referred_to(terms, value)))
    json_type, dtype = _ARRAYS[wanted]
    array: np.ndarray = np.array(msgspec.convert(value, json_type), dtype)
    return np.empty((0, 0)) if wanted == fields.Grid and not value else array


def _referred_to(defined: list[Any], value: Any) -> tuple[Any, ...]:
    indices = msgspec.convert(value, list[Index])
    require_within(indices, len(defined), "a list of columns or terms")
    return tuple(defined[index] for index in indices)


def schema() -> dict[str, Any]:
    """The JSON schema of the file, with a definition for each role and each kind of reference."""

    def reference(custom: type) -> dict[str, Any]:
        return {"type": "array"} if custom is np.ndarray else {"$ref": f"#/$defs/{custom.__name__}"}

    named = {**RECORDS, Columns: list[Index], Terms: list[Index]}
    (root, *parts), definitions = msgspec.json.schema_components(
        [ModelFile, *named.values()], schema_hook=reference
    )
    for custom, part in zip(named, parts, strict=True):
        definitions[custom.__name__] = {"description": custom.__doc__, **part}
    return {**root, "$defs": definitions}
