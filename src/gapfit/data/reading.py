"""Reading a delimited text file: where its table is, and what the columns are called."""

import csv
import io
import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from gapfit.data.cells import CellReader, is_number
from gapfit.errors import DataError, listed, require_choice

_SAMPLE = 10_000  # characters that the delimiter is judged from
_OTHER_FORMATS = {".xlsx", ".xls", ".ods", ".sav", ".dta", ".sas7bdat", ".parquet", ".rds"}


def read(
    path: str | os.PathLike[str],
    *,
    na: Iterable[str | float] | str | float = (),
    decimal: str | None = None,
) -> pd.DataFrame:
    """Read a CSV or TSV file. Columns of numbers become numeric, and the rest stay text.

    Args:
        path: The file.
        na: Codes for a missing value, such as -99, besides blanks, `NA` and the like.
        decimal: `"."` or `","`, for a file whose numbers could be read either way.
    """
    require_choice("decimal", decimal, [".", ",", None])
    file = Path(path)
    text = _decode(file)
    delimiter = _delimiter(text)
    names, rows = _table(_records(text, delimiter, file), file)
    cells = [[cell.strip() for cell in column] for column in zip(*rows, strict=True)]
    reader = CellReader.for_table(dict(zip(names, cells, strict=True)), delimiter, na, decimal)
    # An unnamed first column holds R's or pandas' row names, which are never data.
    return pd.DataFrame(
        {
            name or f"column {place + 1}": reader.convert(column)
            for place, (name, column) in enumerate(zip(names, cells, strict=True))
            if name or (place and any(column))
        }
    )


def _decode(file: Path) -> str:
    from charset_normalizer import from_bytes

    if file.suffix.lower() in _OTHER_FORMATS:
        raise DataError(f"{str(file)!r} is not a text file; save or export it as CSV.")
    try:
        raw = file.read_bytes()
    except OSError as error:
        raise DataError(f"Cannot open {str(file)!r} ({error.strerror}); check the path.") from None
    match = from_bytes(raw, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if match is None or "\0" in str(match):
        raise DataError(f"{str(file)!r} is not text in a known encoding; save it as UTF-8 CSV.")
    return str(match)


def _delimiter(text: str) -> str:
    from clevercsv import Detector

    sample = "\n".join(text[:_SAMPLE].splitlines()[: -1 if len(text) > _SAMPLE else None])
    dialect = Detector().detect(sample or text[:_SAMPLE], delimiters=",;\t|")
    return (dialect and dialect.delimiter) or ","


def _records(text: str, delimiter: str, file: Path) -> list[tuple[int, list[str]]]:
    """Rows that hold anything, each with its line number."""
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    try:
        return [(reader.line_num, row) for row in reader if any(map(str.strip, row))]
    except csv.Error as error:
        raise DataError(
            f"Line {reader.line_num} of {str(file)!r} is not valid CSV ({error}); "
            "look for a stray or unclosed quotation mark."
        ) from None


def _table(records: list[tuple[int, list[str]]], file: Path) -> tuple[list[str], list[list[str]]]:
    """The names and the rows below them. Sparse lines above the names are titles."""
    filled = [sum(map(bool, map(str.strip, row))) for _, row in records[:50]]
    widest = max(filled, default=0)
    enough = min(widest, max(2, min(widest - 1, 0.75 * widest)))
    start = next((place for place, count in enumerate(filled) if count >= enough), 0)
    if len(records) < start + 2:
        raise DataError(f"{str(file)!r} has no rows of data; it needs column names, then rows.")
    line, header = records[start]
    names = [name.strip() for name in header]
    if any(is_number(name) and not name.isdigit() for name in names):
        raise DataError(
            f"Line {line} of {str(file)!r} looks like data; add a line of column names above it."
        )
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise DataError(
            f"{str(file)!r} has more than one column named {listed(repeated)}; "
            f"give each column its own name on line {line}."
        )
    named = max(place for place, name in enumerate(names) if name) + 1
    width = len(names)
    for line, row in records[start + 1 :]:
        if len(row) != width:
            if len(row) < named or any(map(str.strip, row[width:])):
                raise DataError(
                    f"Line {line} of {str(file)!r} has {len(row)} values for {width} columns; "
                    "complete or delete the line, and quote any text that holds the delimiter."
                )
            row[:] = row[:width] + [""] * (width - len(row))
    return names, [row for _, row in records[start + 1 :]]
