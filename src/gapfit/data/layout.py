"""Finding the table among a file's rows: its titles, its names and its cells."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from gapfit.data.cells import Text, is_number
from gapfit.errors import DataError, listed

MOST_COLUMNS = 20_000
_TOP = 50  # rows that the names are looked for in
_CELLS_AT_ONCE = 20_000


def find_table(
    rows: Iterator[tuple[int, list[str]]], file: Path
) -> tuple[int, list[str], list[Text]]:
    """The line of names, the names, and the columns below them. Sparse lines above are titles."""
    records = ((line, row) for line, row in rows if any(map(str.strip, row)))
    top = list(islice(records, _TOP))
    filled = [sum(map(bool, map(str.strip, row))) for _, row in top]
    widest = max(filled, default=0)
    enough = min(widest, max(2, min(widest - 1, 0.75 * widest)))
    start = next((place for place, count in enumerate(filled) if count >= enough), 0)
    if len(top) < start + 2:
        raise DataError(f"{str(file)!r} has no rows of data; it needs column names, then rows.")

    names = _names(*top[start], file)
    body = _squared(chain(top[start + 1 :], records), names, file)
    chunks: list[list[pa.Array]] = []
    while batch := list(islice(body, max(500, _CELLS_AT_ONCE // len(names)))):
        columns = (pa.array(column, pa.string()) for column in zip(*batch, strict=True))
        chunks.append([pc.utf8_trim_whitespace(column) for column in columns])
    return top[start][0], names, [pa.chunked_array(column) for column in zip(*chunks, strict=True)]


def _names(line: int, header: list[str], file: Path) -> list[str]:
    if any(is_number(name.strip()) and not name.strip().isdigit() for name in header):
        raise DataError(
            f"Line {line} of {str(file)!r} looks like data; add a line of column names above it."
        )
    return checked_names(header, file)


def checked_names(header: list[str], file: Path) -> list[str]:
    names = [name.strip() for name in header]
    if len(names) > MOST_COLUMNS:
        raise DataError(
            f"{str(file)!r} has over {MOST_COLUMNS:,} columns; keep a row for each patient."
        )
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise DataError(
            f"{str(file)!r} has more than one column named {listed(repeated)}; "
            "give each column its own name."
        )
    return names


def _squared(
    records: Iterator[tuple[int, list[str]]], names: list[str], file: Path
) -> Iterator[list[str]]:
    """Rows may differ in length only by blanks past the last name."""
    named, width = max(place for place, name in enumerate(names) if name) + 1, len(names)
    for line, row in records:
        if len(row) != width:
            if len(row) < named or any(map(str.strip, row[width:])):
                raise DataError(
                    f"Line {line} of {str(file)!r} has {len(row)} values for {width} columns; "
                    "complete or delete the line, and quote any text that holds the delimiter."
                )
            row = row[:width] + [""] * (width - len(row))
        yield row
