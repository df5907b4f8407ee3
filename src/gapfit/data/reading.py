"""Reading a file: its cells as they were typed, and then as numbers and gaps."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow.compute as pc

from gapfit.data.cells import CellReader, Codes, Text
from gapfit.data.delimited import read_delimited
from gapfit.data.layout import find_table
from gapfit.errors import DataError, require_choice

_OTHER_FORMATS = {".xlsx", ".xls", ".ods", ".sav", ".dta", ".sas7bdat", ".parquet", ".rds"}


@dataclass(frozen=True)
class Source:
    cells: dict[str, Text]
    reader: CellReader

    @property
    def names(self) -> list[str]:
        return list(self.cells)

    def typed(self, wanted: Callable[[str], bool] = bool) -> pd.DataFrame:
        # An unnamed first column holds R's or pandas' row names, which are never data.
        columns = {
            name: self.reader.convert(cells) for name, cells in self.cells.items() if wanted(name)
        }
        return pd.DataFrame(columns, copy=False)

    def as_given(self, rows: slice) -> pd.DataFrame:
        part = pd.DataFrame({name: cells[rows].to_pandas() for name, cells in self.cells.items()})
        return part.set_axis(part.index + rows.start)


def open_source(path: str | os.PathLike[str], na: Codes = (), decimal: str | None = None) -> Source:
    require_choice("decimal", decimal, [".", ",", None])
    file = Path(path)
    if file.suffix.lower() in _OTHER_FORMATS:
        raise DataError(f"{str(file)!r} is not a text file; save or export it as CSV.")
    try:
        rows, delimiter, _ = read_delimited(file)
    except OSError as error:
        raise DataError(f"Cannot open {str(file)!r} ({error.strerror}); check the path.") from None
    cells = {
        name or (f"column {place + 1}" if place else ""): column
        for place, (name, column) in enumerate(zip(*find_table(rows, file), strict=True))
        if name or pc.any(pc.not_equal(column, "")).as_py()
    }
    return Source(cells, CellReader.for_table(cells, delimiter, na, decimal))


def read(
    path: str | os.PathLike[str], *, na: Codes = (), decimal: str | None = None
) -> pd.DataFrame:
    """Read a CSV or TSV file. Columns of numbers become numeric, and the rest stay text.

    Args:
        path: The file.
        na: Codes for a missing value, such as -99, besides blanks, `NA` and the like.
        decimal: `"."` or `","`, for a file whose numbers could be read either way.
    """
    return open_source(path, na, decimal).typed()
