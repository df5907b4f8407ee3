"""Writing a frame as CSV that is safe to open in a spreadsheet."""

import os
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TextIO

import pandas as pd

from gapfit.data.cells import ANY_NUMBER, is_number
from gapfit.errors import DataError

# Grades such as + and -- are no formulas.
_FORMULA = re.compile(r"^(?:[=@\t\r][\s\S]|[-+]+[^-+])")


def write_csv(parts: Iterable[pd.DataFrame], stream: TextIO) -> None:
    """Write frames with the same columns, one under the other."""
    for number, part in enumerate(parts):
        cells = {place: _cells(part.iloc[:, place]) for place in range(part.shape[1])}
        header = [_as_text(str(name)) for name in part.columns] if number == 0 else False
        pd.DataFrame(cells).to_csv(stream, header=header, index=False, lineterminator="\n")


def opened(destination: str) -> AbstractContextManager[TextIO]:
    """A file, or for `-`, standard output."""
    return nullcontext(sys.stdout) if destination == "-" else replacing(destination)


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
    text = series.astype("string")
    suspect = text.str.contains(_FORMULA.pattern, na=False) & ~text.str.contains(
        ANY_NUMBER.pattern, na=False
    )
    return text.mask(suspect, text[suspect].map(_as_text)).array


def _as_text(text: str) -> str:
    """A leading quote stops a spreadsheet from running the cell as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not is_number(text) else text
