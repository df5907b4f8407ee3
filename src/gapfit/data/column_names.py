"""Finding a column by its name."""

import difflib
import re
from collections.abc import Container, Hashable, Sequence

import pandas as pd

from gapfit.data.values import loose
from gapfit.errors import DataError, listed


def told_apart(name: str, place: int) -> str:
    """What a column is called when its file has others of the same name."""
    return f"{name} (column {place + 1})"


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
    if twins := [other for other in names if re.sub(r" \(column \d+\)$", "", other) == name]:
        raise DataError(
            f"The file has more than one column named {name!r}; rename them, "
            f"or use one of {listed(twins)}."
        )
    if close := difflib.get_close_matches(name, [n for n in names if n not in taken], 1):
        raise DataError(f"There is no column {name!r}; did you mean {close[0]!r}?")
    raise DataError(f"There is no column {name!r}; the columns are {listed(names, 12)}.")


def column_names(frame: pd.DataFrame) -> list[str]:
    return [str(name) for name in frame.columns]


def find_column(frame: pd.DataFrame, wanted: Hashable) -> pd.Series:
    labels = frame.columns
    if labels.is_unique and labels.inferred_type == "string" and str(wanted) in labels:
        return frame[str(wanted)]  # with no search, which for each of many columns is quadratic
    names = column_names(frame)
    return frame[frame.columns[names.index(find_name(names, wanted))]]
