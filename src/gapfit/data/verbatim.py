"""A file's cells as they were typed, to be written back beside what was worked out from them."""

from collections.abc import Iterable, Iterator

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gapfit.data.reading import Source
from gapfit.data.writing import as_text
from gapfit.errors import DataError

_PLAIN_NUMBER = r"^[-+]?[0-9]*\.?[0-9]*(?:[eE][-+]?[0-9]+)?$"
_SERIAL = r"^(?:\+|0[0-9]|[0-9]+[eE][0-9]+$)"  # such as +44, 01.5 and 12E3
_TRAILING_ZERO = r"\.[0-9]+0$"


def text_of(source: Source) -> pd.DataFrame:
    """Every cell, as it was typed."""
    return source.as_given(slice(0, None))


def decimal_of(source: Source) -> str:
    """The mark that new numbers must take, to read back beside the old ones."""
    return source.reader.decimal or "."


def as_arrow(series: pd.Series) -> pa.ChunkedArray:
    column = pa.table({"cells": series}).column(0)
    if pa.types.is_large_string(column.type) or pa.types.is_null(column.type):
        return pc.cast(column, pa.string())
    return column


def passed_through(source: Source, has_types: bool) -> dict[str, pa.ChunkedArray]:
    """A file's columns unchanged, for a format that has types or for one that has only text."""
    columns = {name: as_arrow(series) for name, series in text_of(source).items()}
    if not has_types:
        return columns
    for name, text in columns.items():
        try:
            values = source.typed(name.__eq__).get(name)
        except DataError:  # nothing is worked out from this column, so doubt leaves it as text
            continue
        if values is not None and _keeps_its_type(values, text):
            columns[name] = as_arrow(values)
    return columns


def with_typed_cells(
    frames: Iterable[pd.DataFrame],
    values: pd.DataFrame,
    text: pd.DataFrame,
    decimal: str,
    has_types: bool,
) -> Iterator[pa.Table]:
    """Completed frames, in which each observed cell is again as it was typed.

    `values` is what `text` was read as. Its gaps are gaps, whatever code stood for them.
    """
    decimal = "." if has_types else decimal
    originals = {}
    for name, series in values.items():
        cells = as_arrow(text[name])
        if not (has_types and _keeps_its_type(series, cells)):
            originals[name] = as_text(as_arrow(series), decimal), cells
    for frame in frames:
        columns = {name: as_arrow(series) for name, series in frame.items()}
        for name, (observed, cells) in originals.items():
            columns[name] = _respelled(as_text(columns[name], decimal), observed, cells)
        yield pa.table(columns)


def _respelled(
    completed: pa.ChunkedArray, observed: pa.ChunkedArray, typed: pa.ChunkedArray
) -> pa.ChunkedArray:
    """An imputed value that was also observed is spelled as it was there."""
    elsewhere = pc.take(typed, pc.index_in(completed, observed, skip_nulls=True))
    unchanged = pc.fill_null(pc.equal(completed, observed), False)
    return pc.if_else(unchanged, typed, pc.coalesce(elsewhere, completed))


def _keeps_its_type(values: pd.Series, text: pa.ChunkedArray) -> bool:
    """Whether the values say all that their text does, which 1.10 beside 1.9 does not."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return True
    if values.dtype.kind not in "iuf":
        return False
    cells = pc.filter(text, pa.array(values.notna().to_numpy()))
    if not pc.all(pc.match_substring_regex(cells, _PLAIN_NUMBER)).as_py():
        return True  # decimal commas or separators, which mark a measurement
    if pc.any(pc.match_substring_regex(cells, _SERIAL)).as_py():
        return False
    if not pc.any(pc.match_substring_regex(cells, _TRAILING_ZERO)).as_py():
        return True
    decimals = pc.utf8_length(pc.replace_substring_regex(cells, r"^[^.]*", ""))
    return bool(pc.count_distinct(decimals).as_py() == 1)
