"""A whole frame as typed columns, and the way back from imputed values to the caller's frame."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from gapfit.arrays import Indices, Matrix, Vector
from gapfit.data.column_names import column_names, find_column, find_name
from gapfit.data.frames import as_frame
from gapfit.data.inference import Declared, infer_column, type_column, unusable
from gapfit.data.limit_text import is_limit
from gapfit.data.limits import without_limits
from gapfit.data.schema import Column
from gapfit.data.values import distinct_values, is_numeric, level_key, plain
from gapfit.errors import DataError
from gapfit.notices import Log

MOST_COLUMNS = 2000


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame  # as the caller gave it, with the columns that were left out
    columns: tuple[Column, ...]
    values: Matrix
    excluded: frozenset[str] = frozenset()  # by the caller
    cluster: str | None = None  # left out too, since imputation allows for it in another way

    @classmethod
    def of(
        cls,
        data: Any,
        types: Mapping[Hashable, Declared] | None,
        log: Log,
        exclude: Collection[Hashable] = (),
        checked: bool = True,
        cluster: str | None = None,
    ) -> "Table":
        """Type every column that can be modelled. If `checked`, doubtful values are refused."""
        frame = as_frame(data)
        numbered, names = frame.reset_index(drop=True), column_names(frame)
        declared = {find_name(names, name): kind for name, kind in (types or {}).items()}
        excluded = {find_name(names, name) for name in as_names(exclude)}
        if len(names) - len(excluded) > MOST_COLUMNS:
            raise DataError(
                f"The data have over {MOST_COLUMNS:,} columns; "
                "keep those that bear on your question."
            )
        columns = []
        for name in names:
            series = find_column(numbered, name)
            if name in excluded or name == cluster:
                continue
            reason = unusable(name, series, named=False)
            if reason is None or (name in declared and reason != "empty"):
                typed = infer_column if checked else type_column
                columns.append(typed(name, series, declared.get(name), log))
            else:
                log.add("column-left-out", f"Left {{}} as it is: {reason}.", [name])
        if not columns:
            raise DataError("The data have no column of numbers or categories to work with.")
        values = encode_columns(columns, numbered)
        return cls(frame, tuple(columns), values, frozenset(excluded), cluster)

    def detached(self) -> "Table":
        """With a frame of its own, for a result that outlives the caller's changes."""
        return replace(self, frame=self.frame.copy())

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def column_index(self, name: Hashable) -> int:
        found = find_name(list(dict.fromkeys(self.names + column_names(self.frame))), name)
        if found in self.names:
            return self.names.index(found)
        if found == self.cluster:
            raise DataError(
                f"Column {found!r} holds the clusters, which only a condition may name; "
                "for any other use, add a copy of it to the data."
            )
        if found in self.excluded:
            raise DataError(
                f"Column {found!r} is excluded; to use it, take it out of exclude= (--exclude)."
            )
        raise DataError(
            f"Column {found!r} is empty, or looks like an identifier, text or a date; "
            "to use it, declare its type with types= (--type)."
        )


def as_names(names: Any) -> list[Hashable]:
    """One name, or any collection of them."""
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]


def encode_columns(columns: Sequence[Column], frame: pd.DataFrame) -> Matrix:
    values = np.empty((len(columns), len(frame)))
    for row, column in zip(values, columns, strict=True):
        row[:] = column.encode(find_column(frame, column.name))
    return values


def write_cells(
    frame: pd.DataFrame, cells: Iterable[tuple[Column, Indices, Vector]]
) -> pd.DataFrame:
    """A copy with encoded values written into some rows, in each column's own type.

    Every other cell is kept exactly. A column that the frame lacks is added. One that is text
    because of its limits becomes numbers, with a gap for any censored cell that is not written.
    """
    result, names = frame.copy(), column_names(frame)
    for column, rows, values in cells:
        rows, values = rows[~np.isnan(values)], values[~np.isnan(values)]
        if column.name not in names:
            empty = pd.Series(np.nan, frame.index, "boolean" if column.levels else float)
            result[column.name], names = empty, [*names, column.name]
        place = names.index(column.name)
        if not column.levels and holds_limits(given := result.iloc[:, place]):
            result.isetitem(place, without_limits(column.encode(given)))
        if rows.size:
            series = result.iloc[:, place].copy()
            if isinstance(series.dtype, pd.CategoricalDtype) and not column.levels:
                series = series.astype(float)
            series.iloc[rows] = _in_type_of(series, column, values)
            result.isetitem(place, series)
    return result


def holds_limits(series: pd.Series) -> bool:
    return not is_numeric(series) and any(map(is_limit, distinct_values(series)[1]))


def _in_type_of(series: pd.Series, column: Column, values: Vector) -> Any:
    if is_numeric(series):
        numbers = column.numbers(values)
        return pd.array(np.rint(numbers) if series.dtype.kind in "iu" else numbers, series.dtype)
    if not column.levels:
        as_text = isinstance(series.dtype, pd.StringDtype)
        return [str(plain(value)) for value in values] if as_text else values
    # The caller's own cells stand for the levels, so that spelling and type are theirs.
    cells = series.value_counts().index[::-1]
    spelling = {level_key(plain(cell)): cell for cell in cells} | {plain(c): c for c in cells}
    options = [spelling.get(v, spelling.get(level_key(v), v)) for v in column.levels]
    return pd.array(np.array(options, object)[values.astype(int)], series.dtype)


def as_numbers(columns: Sequence[Column], values: Matrix) -> tuple[Matrix, Indices]:
    """Rows to correlate, with gaps kept, and the column that each comes from.

    An unordered column gives an indicator for every level. Any other gives its values or codes.
    """
    blocks = [
        np.where(np.isnan(row), np.nan, column.indicators(row, 0))
        if column.kind == "unordered"
        else row[None]
        for column, row in zip(columns, values, strict=True)
    ]
    return np.vstack(blocks), np.repeat(np.arange(len(blocks)), [len(block) for block in blocks])
