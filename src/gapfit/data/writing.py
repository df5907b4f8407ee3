"""Writing a frame as CSV that is safe to open in a spreadsheet."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import pandas as pd

from gapfit.data.cells import is_number
from gapfit.errors import DataError


def write_csv(parts: Iterable[pd.DataFrame], stream: TextIO) -> None:
    """Write frames with the same columns, one under the other."""
    for number, part in enumerate(parts):
        cells = {place: _cells(part.iloc[:, place]) for place in range(part.shape[1])}
        header = [_as_text(str(name)) for name in part.columns] if number == 0 else False
        pd.DataFrame(cells).to_csv(stream, header=header, index=False, lineterminator="\n")


def save_csv(parts: Iterable[pd.DataFrame], path: str) -> None:
    with replacing(path) as stream:
        write_csv(parts, stream)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[TextIO]:
    """A text file that appears whole or not at all."""
    try:
        with tempfile.TemporaryDirectory(dir=Path(path).absolute().parent) as folder:
            draft = Path(folder, "draft")
            with draft.open("w", encoding="utf-8", newline="") as stream:
                yield stream
            os.replace(draft, path)
    except OSError as error:
        name = os.fspath(path)
        raise DataError(f"Cannot write {name!r} ({error.strerror}); choose another path.") from None


def _cells(series: pd.Series) -> object:
    if series.dtype.kind == "f":
        # A gap makes whole numbers floats, and they should not come back as 41.0.
        whole = series.dropna().pipe(lambda known: (known % 1 == 0) & (known.abs() < 2**53)).all()
        return series.astype("Int64").array if whole else series.array
    if series.dtype.kind in "iub":
        return series.array
    return series.map(lambda cell: _as_text(str(cell)), na_action="ignore").array


def _as_text(text: str) -> str:
    """A leading quote stops a spreadsheet from running the cell as a formula."""
    runs = len(text) > 1 and text[0] in "=+-@\t\r" and text.strip("+-") and not is_number(text)
    return f"'{text}" if runs else text
