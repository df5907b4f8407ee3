"""Telling the names of columns from the titles above them, and from the units below."""

from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple, TypeAlias

from gapfit.data.cells import ANY_NUMBER, is_gap, is_number
from gapfit.data.codebook import Declaration
from gapfit.data.codes import reads_as_missing
from gapfit.data.column_names import told_apart
from gapfit.errors import DataError

Record: TypeAlias = tuple[int, list[str]]  # a line's number, and its cells

MOST_COLUMNS = 20_000
_LONGEST_UNIT = 16  # anything longer under a name describes the column


class Header(NamedTuple):
    line: int
    names: list[str]
    notes: list[Record]  # the lines of units or descriptions under the names
    size: int  # how many records lie above the data

    def declaration(self, place: int) -> Declaration:
        texts = [row[place] for _, row in self.notes if place < len(row) and row[place].strip("-")]
        units = [text.strip("()[]") for text in texts if len(text) <= _LONGEST_UNIT]
        labels = [text for text in texts if len(text) > _LONGEST_UNIT]
        return Declaration(label=next(iter(labels), ""), unit=next(iter(units), ""))


def find_header(top: Sequence[Record], file: Path) -> Header:
    """From a file's first lines that hold anything. Sparse lines above the names are titles."""
    rows = [[cell.strip() for cell in row] for _, row in top]
    widest = max(map(_filled, rows), default=0)
    enough = min(widest, max(2, min(widest - 1, 0.75 * widest)))
    start = next((place for place, row in enumerate(rows) if _filled(row) >= enough), 0)
    if start >= 2 and _has_numbers(rows[start]):
        # Cells that are merged over two lines leave each of them sparse.
        upper, lower = rows[start - 2 : start]
        if not _has_numbers(lower) and _filled(_merged(upper, lower)) >= enough:
            start -= 1
    elif _names_follow(rows[start:]):
        start += 1
    if len(rows) < start + 2:
        raise DataError(f"{str(file)!r} has no rows of data; it needs column names, then rows.")
    names = rows[start]
    if start and top[start - 1][0] == top[start][0] - 1 and _filled(rows[start - 1]) > 1:
        names = _merged(rows[start - 1], names)[: len(names)]
    if any(ANY_NUMBER.fullmatch(name) and not name.isdigit() for name in names):
        raise DataError(
            f"Line {top[start][0]} of {str(file)!r} looks like data; "
            "add a line of column names above it."
        )
    size = start + 1
    while size < min(start + 3, len(rows)) and _describes(rows[size], rows[size + 1 :]):
        size += 1
    notes = [(top[place][0], rows[place]) for place in range(start + 1, size)]
    return Header(top[start][0], distinct_names(names, file), notes, size)


def distinct_names(header: Sequence[str], file: Path) -> list[str]:
    names = [name.strip() for name in header]
    if len(names) > MOST_COLUMNS:
        raise DataError(
            f"{str(file)!r} has over {MOST_COLUMNS:,} columns; keep a row for each patient."
        )
    counts = Counter(filter(None, names))
    return [
        told_apart(name, place) if counts[name] > 1 else name for place, name in enumerate(names)
    ]


def _filled(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def _has_numbers(row: Sequence[str]) -> bool:
    return any(map(is_number, row))


def _merged(upper: Sequence[str], lower: Sequence[str]) -> list[str]:
    return [below or above for above, below in zip_longest(upper, lower, fillvalue="")]


def _names_follow(rows: Sequence[Sequence[str]]) -> bool:
    """Whether the first line only groups the columns, since the second names more of them."""
    if len(rows) < 3 or not _describes(rows[1], rows[2:]):
        return False
    upper, both = set(rows[0][1:]) - {""}, set(_merged(rows[0], rows[1])[1:]) - {""}
    return len(both) > len(upper)


def _describes(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether a line has words over the columns of numbers, and nothing that a patient would."""
    if _has_numbers(row):
        return False
    if len(row) > 1 and all(not cell.strip("-") for cell in row):  # no units, or a ruled line
        return True
    over_numbers, numeric_columns, over_text = 0, 0, 0
    for place, cell in enumerate(row):
        cells = (other[place] for other in below if place < len(other))
        column = [text for text in cells if not is_gap(text)]
        numeric = bool(column) and sum(map(is_number, column)) >= max(0.8 * len(column), 1)
        numeric_columns += numeric
        if not cell.strip("-") or is_gap(cell):
            continue
        if cell in column or (numeric and (cell[0] in "<>≤≥#" or reads_as_missing(cell))):
            return False
        over_numbers += numeric
        over_text += not numeric
    if over_text:
        return over_numbers >= max(2, numeric_columns / 2)
    return over_numbers >= 1 and len(row) > 1
