"""Writing a table in the format that its name says, and knowing it again."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from gapfit.data import workbooks
from gapfit.data.drafts import FilePath
from gapfit.data.guard import guarded
from gapfit.data.outputs import Output, end_of, ending_of, start_of

ENDINGS = (".csv", ".tsv", ".txt", ".xlsx", ".parquet", "")
Rows = list[dict[str, Any]]

_ROWS_AT_ONCE = 50_000
_ROWS_TO_RECOGNISE = 20
_BYTES_TO_RECOGNISE = 1 << 20


@dataclass(frozen=True)
class TableFile:
    """Where a command's table goes."""

    path: FilePath
    name: str  # such as "table of imputations"
    recognises: Callable[[Rows], bool]  # from a text file's first rows, since it holds no mark
    force: bool = False
    endings: tuple[str, ...] = ENDINGS

    @property
    def output(self) -> Output:
        return Output(self.name, self.endings, self._is_earlier)

    @property
    def ending(self) -> str:
        """Where the name has none, the first that is allowed."""
        return ending_of(self.path) or self.endings[0]

    @property
    def has_types(self) -> bool:
        """Whether the format tells numbers from text."""
        return self.ending in (".xlsx", ".parquet")

    def require_room(self, rows: int, columns: int) -> None:
        if self.ending == ".xlsx":
            workbooks.require_room(rows, columns)

    def write(self, parts: Iterable[pa.Table], decimal: str = ".") -> None:
        """Write tables with the same columns, one under the other."""
        with self.output.open(self.path, self.force) as stream:
            if self.ending == ".parquet":
                _write_parquet(parts, stream, self._mark)
            elif self.ending == ".xlsx":
                workbooks.write_workbook(_pieces(parts), stream, self._mark)
            elif self.ending == ".json":
                _write_json(_pieces(parts), stream)
            else:
                usual = ";" if decimal == "," else ","
                delimiter = "\t" if self.ending == ".tsv" else usual
                _write_delimited(_pieces(parts), stream, delimiter, decimal)

    @property
    def _mark(self) -> bytes:
        return f"gapfit {self.name}".encode()

    def _is_earlier(self, file: Path) -> bool:
        if self.ending == ".parquet":
            return _parquet_mark(file) == self._mark
        if self.ending == ".xlsx":
            return end_of(file).endswith(self._mark)
        start = start_of(file, _BYTES_TO_RECOGNISE).decode(errors="replace")
        if self.ending == ".json":
            samples = [_first_record(start)]
        else:
            samples = [_first_rows(start, delimiter) for delimiter in ",;\t"]
        return any(self.recognises(rows) for rows in samples if rows)


def as_text(column: pa.ChunkedArray, decimal: str) -> pa.ChunkedArray:
    """A number takes the fewest digits that read back as itself."""
    if pa.types.is_dictionary(column.type):
        column = pc.cast(column, column.type.value_type)
    if pa.types.is_boolean(column.type):
        return pc.if_else(column, "True", "False")
    text = pc.cast(column, pa.string())
    if pa.types.is_floating(column.type) and decimal != ".":
        return pc.replace_substring(text, ".", decimal)
    return text


def _pieces(parts: Iterable[pa.Table]) -> Iterator[pa.Table]:
    for part in parts:
        for start in range(0, part.num_rows, _ROWS_AT_ONCE):
            yield part.slice(start, _ROWS_AT_ONCE)


def _write_delimited(
    parts: Iterable[pa.Table], stream: BinaryIO, delimiter: str, decimal: str
) -> None:
    # Other delimiters are quoted too, so that a reader cannot take one of them for the file's own.
    special = '[";|\t\r\n]' if decimal == "," else '[",;|\t\r\n]'
    as_fields = partial(_fields, special=special)
    for number, part in enumerate(parts):
        columns = [as_fields(as_text(column, decimal)) for column in part.columns]
        lines = pc.binary_join_element_wise(*columns, delimiter).to_pylist()
        if number == 0:
            lines.insert(0, delimiter.join(as_fields(pa.array(part.column_names)).to_pylist()))
        stream.write(("\n".join(lines) + "\n").encode())


def _fields(text: pa.ChunkedArray, special: str) -> pa.ChunkedArray:
    text = guarded(pc.fill_null(text, ""))
    needs_quotes = pc.match_substring_regex(text, special)
    if not pc.any(needs_quotes).as_py():
        return text
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(needs_quotes, quoted, text)


def _first_rows(start: str, delimiter: str) -> Rows:
    reader = csv.DictReader(io.StringIO(start, newline=""), delimiter=delimiter)
    try:
        return list(islice(reader, _ROWS_TO_RECOGNISE))
    except csv.Error:
        return []


def _write_json(parts: Iterable[pa.Table], stream: BinaryIO) -> None:
    stream.write(b"[")
    for number, part in enumerate(parts):
        if number:
            stream.write(b",")
        stream.write(json.dumps(part.to_pylist())[1:-1].encode())
    stream.write(b"]\n")


def _first_record(start: str) -> Rows:
    try:
        return [json.JSONDecoder().raw_decode(start, 1)[0]] if start.startswith("[{") else []
    except (ValueError, RecursionError):
        return []


def _write_parquet(parts: Iterable[pa.Table], stream: BinaryIO, mark: bytes) -> None:
    import pyarrow.parquet

    parts = iter(parts)
    first = next(parts)
    with pyarrow.parquet.ParquetWriter(stream, first.schema) as writer:
        for part in chain([first], parts):
            writer.write_table(part.cast(first.schema))
        writer.add_key_value_metadata({b"written_as": mark})


def _parquet_mark(file: Path) -> bytes | None:
    import pyarrow.parquet

    with file.open("rb") as stream:
        try:
            return (pyarrow.parquet.read_metadata(stream).metadata or {}).get(b"written_as")
        except (pa.ArrowException, OSError):
            return None
