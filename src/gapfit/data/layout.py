"""Finding the table among a file's rows: its names, its cells, and the notes beneath it."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from gapfit.data.cells import Text, is_gap, is_number
from gapfit.data.header import Header, Record, find_header
from gapfit.errors import DataError

_TOP = 50  # rows that the names are looked for in
_BOTTOM = 20  # rows that footnotes are looked for in
_CELLS_AT_ONCE = 20_000
_FOOTNOTE = re.compile(r"(?i)[*†‡§¹²³]+ ?\w+\W+\w|(notes?|sources?|abbreviations?|n\.?b\.?)\s*:")


class SheetLayout(NamedTuple):
    header: Header
    columns: list[Text]
    footnotes: list[int]  # their lines
    blank_rows: list[int]  # for each, how many rows of data lie above it


def find_table(rows: Iterator[Record], file: Path) -> SheetLayout:
    blanks = _BlankRows()
    records = blanks.skipping(rows)
    top = list(islice(records, _TOP))
    header, footnotes = find_header(top, file), list[int]()
    first = top[header.size :]
    body = _above_footnotes(chain(first, records), first, len(header.names), footnotes)
    squared, chunks = _squared(body, header.names, file), list[list[pa.Array]]()
    while batch := list(islice(squared, max(500, _CELLS_AT_ONCE // len(header.names)))):
        columns = (pa.array(column, pa.string()) for column in zip(*batch, strict=True))
        chunks.append([pc.utf8_trim_whitespace(column) for column in columns])
    if not chunks:
        raise DataError(f"{str(file)!r} has no rows of data; it needs column names, then rows.")
    cells = [pa.chunked_array(column) for column in zip(*chunks, strict=True)]
    chunks.clear()
    for place, column in enumerate(cells):  # Arrow compiles a pattern afresh for each chunk
        cells[place] = pa.table([column], [""]).combine_chunks().column(0)
    return SheetLayout(
        header, cells, footnotes, blanks.within(header, len(cells[0]), bool(footnotes))
    )


@dataclass
class _BlankRows:
    """Where they were, counted in filled records, and whether each had cells or was a bare line."""

    column_indices: list[tuple[int, bool]] = field(default_factory=list)

    def skipping(self, rows: Iterator[Record]) -> Iterator[Record]:
        filled = 0
        for record in rows:
            if any(map(str.strip, record[1])):
                filled += 1
                yield record
            else:
                self.column_indices.append((filled, bool(record[1])))

    def within(self, header: Header, rows: int, has_footnotes: bool) -> list[int]:
        """Those that could be patients. With one column, a gap may be saved as a bare line."""
        found = []
        for filled, has_cells in self.column_indices:
            above = filled - header.size
            between = 0 <= above < rows and (has_cells or len(header.names) == 1)
            if between or (above == rows and has_cells and not has_footnotes):
                found.append(above)
        return found


def _above_footnotes(
    records: Iterator[Record], first: Sequence[Record], width: int, footnotes: list[int]
) -> Iterator[Record]:
    held: deque[Record] = deque()
    for record in records:
        held.append(record)
        if len(held) > _BOTTOM:
            yield held.popleft()
    while width > 1 and len(held) > 1 and _is_footnote(held[-1], first, width):
        footnotes.insert(0, held.pop()[0])
    yield from held


def _is_footnote(record: Record, first: Sequence[Record], width: int) -> bool:
    """Words alone on a line, which are unlike the cells above them."""
    line, row = record
    filled = [(place, cell.strip()) for place, cell in enumerate(row) if cell.strip()]
    place, text = filled[0]
    if is_number(text) or is_gap(text):
        return False
    if _FOOTNOTE.match(text):
        return len(filled) == 1 or len(row) != width or not any(is_number(c) for _, c in filled)
    if len(filled) > 1 and (len(row) == width or any(is_number(cell) for _, cell in filled)):
        return False
    above = [other[place].strip() for at, other in first if at < line and place < len(other)]
    above = [cell for cell in above if cell and not is_gap(cell)]
    if place or not above or " " not in text:
        return False
    numbers, phrases = sum(map(is_number, above)), sum(" " in cell for cell in above)
    return 2 * numbers > len(above) or 2 * phrases < len(above)


def _squared(records: Iterator[Record], names: list[str], file: Path) -> Iterator[list[str]]:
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
