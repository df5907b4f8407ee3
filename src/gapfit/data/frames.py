"""Accepting a frame or a column from any library, or one patient as a dict."""

import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from gapfit.data.other_frames import to_pandas
from gapfit.data.reading import read
from gapfit.data.values import Cells
from gapfit.errors import DataError


def as_frame(data: Any) -> pd.DataFrame:
    """The data as a pandas frame, which callers must not change."""
    return read(data) if isinstance(data, str | os.PathLike) else to_pandas(data)


def one_row(patient: Mapping[Any, Any]) -> tuple[list[str], Callable[[int], Cells]]:
    """A dict's names, and its value at each place as a column. A frame would take far longer."""
    names, values = list(map(str, patient)), list(patient.values())

    def column(place: int) -> Cells:
        value = values[place]
        if pd.api.types.is_list_like(value):
            raise DataError(
                f"{names[place]!r} has several values; pass several patients as a frame."
            )
        cells = np.array([np.nan if value is None else value])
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
