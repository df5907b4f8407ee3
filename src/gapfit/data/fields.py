"""The types of a record's fields, with what a model file may hold in each."""

from collections import UserList
from collections.abc import Iterator
from typing import Annotated, Any, TypeAlias

import msgspec
import numpy as np

from gapfit.data.schema import Column
from gapfit.errors import MOST

Index: TypeAlias = Annotated[int, msgspec.Meta(ge=0, le=1_000_000)]
Count: TypeAlias = Annotated[int, msgspec.Meta(ge=0, le=10**12)]
Repeats: TypeAlias = Annotated[int, msgspec.Meta(ge=1, le=MOST["draws"])]


def _json(json_type: Any) -> msgspec.Meta:
    """Tells the schema what an array is in JSON."""
    return msgspec.Meta(extra_json_schema=msgspec.json.schema(json_type))


Numbers: TypeAlias = Annotated[np.ndarray[tuple[int], np.dtype[np.float64]], _json(list[float])]
Integers: TypeAlias = Annotated[np.ndarray[tuple[int], np.dtype[np.int64]], _json(list[Index])]
Flags: TypeAlias = Annotated[np.ndarray[tuple[int], np.dtype[np.bool_]], _json(list[bool])]
Grid: TypeAlias = np.ndarray[tuple[int, int], np.dtype[np.float64]]
Rows: TypeAlias = Annotated[Grid, _json(list[list[float]])]
RowsWithGaps: TypeAlias = Annotated[Grid, _json(list[list[float | None]])]


class Columns(UserList[Column]):
    """Indices of the file's `columns`."""

    def __iter__(self) -> Iterator[Column]:
        return iter(self.data)  # much quicker than the inherited one
