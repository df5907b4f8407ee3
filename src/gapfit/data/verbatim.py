"""A file's cells as they were typed, to be written back beside what was worked out from them."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gapfit.data.limit_text import is_limit
from gapfit.data.source import Source
from gapfit.data.table import holds_limits
from gapfit.data.values import is_numeric, numbers_among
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
    return source.decimal


def as_arrow(series: pd.Series) -> pa.ChunkedArray:
    column = pa.table({"cells": series}).column(0)
    if pa.types.is_large_string(column.type) or pa.types.is_null(column.type):
        return pc.cast(column, pa.string())
    return column


def passed_through(source: Source, has_types: bool) -> dict[str, pa.ChunkedArray]:
    """A file's columns unchanged, for a format that has types or for one that has only text."""
    columns = {name: as_arrow(series) for name, series in text_of(source).items()}
    for name, text in columns.items():
        if not has_types and name not in source.categories:
            continue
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

    `values` is what `text` was read as. Its gaps are gaps, whatever code stood for them. A
    censored cell is as typed where it was not imputed, or blank in a format that has types.
    """
    originals, frames = {}, iter(frames)
    if (first := next(frames, None)) is None:
        return
    for name, series in values.items():
        cells = as_arrow(text[name])
        labelled = isinstance(series.dtype, pd.CategoricalDtype)  # its labels say more than codes
        if labelled or (has_types and _keeps_its_type(series, cells)):
            continue
        if not (holds_limits(series) and is_numeric(first[name])):
            originals[name] = _Spelling(series, cells, "." if has_types else decimal)
        elif not has_types:
            censored = pa.array(series.map(is_limit).to_numpy(bool))
            originals[name] = _Spelling(pd.Series(numbers_among(series)), cells, decimal, censored)
    for frame in chain([first], frames):
        columns = {name: as_arrow(series) for name, series in frame.items()}
        for name, spelling in originals.items():
            columns[name] = spelling.of(columns[name])
        yield pa.table(columns)


class _Spelling:
    """How one column writes its values, which new ones must follow to read back beside them."""

    def __init__(
        self,
        values: pd.Series,
        typed: pa.ChunkedArray,
        decimal: str,
        censored: pa.Array | None = None,
    ) -> None:
        self.typed = typed
        self.censored = censored
        self.decimal = decimal
        self.suffix = ""
        if values.dtype.kind in "iuf":
            numbers = values.to_numpy(float, na_value=np.nan)
            fractions = pc.filter(typed, pa.array(numbers % 1 > 0))
            if len(fractions) and (marks := re.findall("[.,]", fractions[0].as_py())):
                self.decimal = marks[-1]  # any before it separate thousands
            if pc.all(pc.ends_with(pc.filter(typed, pa.array(~np.isnan(numbers))), "%")).as_py():
                self.suffix = "%"
        self.observed = self._afresh(as_arrow(values))

    def of(self, values: pa.ChunkedArray) -> pa.ChunkedArray:
        """An imputed value that was also observed is spelled as it was there."""
        text = self._afresh(values)
        elsewhere = pc.take(self.typed, pc.index_in(text, self.observed, skip_nulls=True))
        unchanged = pc.fill_null(pc.equal(text, self.observed), False)
        if self.censored is not None:
            unchanged = pc.or_(unchanged, pc.and_(self.censored, pc.is_null(values)))
        return pc.if_else(unchanged, self.typed, pc.coalesce(elsewhere, text))

    def _afresh(self, values: pa.ChunkedArray) -> pa.ChunkedArray:
        return pc.binary_join_element_wise(as_text(values, self.decimal), self.suffix, "")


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
