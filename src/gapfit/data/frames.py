"""Accepting any data frame, and finding its columns by name."""

import difflib
import os
import unicodedata
from collections.abc import Callable, Container, Hashable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from gapfit.data.reading import read
from gapfit.errors import DataError, listed

Cells: TypeAlias = pd.Series | np.ndarray  # one column, as the caller gave it


def as_frame(data: Any) -> pd.DataFrame:
    """The data as a pandas frame, which callers must not change."""
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, str | os.PathLike):
        return read(data)
    import narwhals as nw

    frame = nw.from_native(data, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        raise DataError(
            f"The data are a {type(data).__name__}, not a data frame; "
            "pass a pandas or polars DataFrame, or the path of a file."
        )
    # Column by column, since polars' own conversion needs pyarrow.
    columns = {}
    for name in frame.columns:
        series = frame[name]
        columns[name] = series.to_numpy()
        if series.dtype == nw.Enum:
            levels = series.cat.get_categories().to_list()
            columns[name] = pd.Categorical(columns[name], levels, ordered=True)
    return pd.DataFrame(columns)


def one_row(patient: Mapping[Any, Any]) -> tuple[list[str], Callable[[int], Cells]]:
    """A dict's names, and its value at each place as a column. A frame would take far longer."""
    names, values = list(map(str, patient)), list(patient.values())

    def column(place: int) -> Cells:
        if (cells := np.array([values[place]])).ndim > 1:
            raise DataError(
                f"{names[place]!r} has several values; pass several patients as a frame."
            )
        return cells if cells.dtype.kind in "iuf" else cells.astype(object)

    return names, column


def as_series(values: Any, name: str) -> pd.Series:
    """One value per row, from a list, an array or any library's series."""
    if isinstance(values, pd.Series):
        return values
    array = np.asarray(values, object if isinstance(values, list | tuple) else None)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise DataError(f"{name} has shape {array.shape}; give one value for each row.")
    return pd.Series(array).infer_objects()


def loose(text: str) -> str:
    """Text without the differences of case and spacing that people do not mean."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def find_name(names: Sequence[str], wanted: Hashable, taken: Container[str] = ()) -> str:
    """The one name that fits: exactly or, unless it is taken, despite case and stray spaces."""
    name = str(wanted)
    matches = [other for other in names if other == name] or [
        other for other in names if other not in taken and loose(other) == loose(name)
    ]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise DataError(f"More than one column is named {name!r}; give each its own name.")
    if close := difflib.get_close_matches(name, [n for n in names if n not in taken], 1):
        raise DataError(f"There is no column {name!r}; did you mean {close[0]!r}?")
    raise DataError(f"There is no column {name!r}; the columns are {listed(names, 12)}.")


def column_names(frame: pd.DataFrame) -> list[str]:
    return [str(name) for name in frame.columns]


def find_column(frame: pd.DataFrame, wanted: Hashable) -> pd.Series:
    names = column_names(frame)
    return frame.iloc[:, names.index(find_name(names, wanted))]
