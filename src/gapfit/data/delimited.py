"""The rows of a delimited text file."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

from gapfit.errors import DataError

_SAMPLE = 10_000  # characters that the delimiter is judged from


def read_delimited(text: str, file: Path) -> tuple[Iterator[tuple[int, list[str]]], str]:
    """The rows with their line numbers, and the delimiter."""
    delimiter = _delimiter(text)
    # A string's own stream would take four bytes for each character.
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
    return _records(lines, delimiter, file), delimiter


def _delimiter(text: str) -> str:
    from clevercsv import Detector

    sample = "\n".join(text[:_SAMPLE].splitlines()[: -1 if len(text) > _SAMPLE else None])
    dialect = Detector().detect(sample or text[:_SAMPLE], delimiters=",;\t|")
    return (dialect and dialect.delimiter) or ","


def _records(lines: Iterator[str], delimiter: str, file: Path) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            yield reader.line_num, row
    except csv.Error as error:
        raise DataError(
            f"Line {reader.line_num} of {str(file)!r} is not valid CSV ({error}); "
            "look for a stray or unclosed quotation mark."
        ) from None
