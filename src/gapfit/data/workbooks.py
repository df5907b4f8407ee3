"""Writing a table as an Excel workbook, in which text stays text."""

import math
import zipfile
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from gapfit.errors import DataError

MOST_ROWS = 1_048_575  # below the names
MOST_COLUMNS = 16_384
MOST_CHARACTERS = 32_767

_REMEDY = "end the name with .csv or .parquet"


def require_room(rows: int, columns: int) -> None:
    if rows > MOST_ROWS or columns > MOST_COLUMNS:
        raise DataError(
            f"A sheet holds {MOST_ROWS:,} rows of {MOST_COLUMNS:,} columns, and this table has "
            f"{rows:,} of {columns:,}; {_REMEDY}."
        )


def write_workbook(parts: Iterable[pa.Table], draft: BinaryIO, mark: bytes) -> None:
    """The mark ends the file, as the archive's comment, which any program that edits it drops."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    # Rows wait in the draft's own folder, which is private and is removed whatever happens.
    options = {"constant_memory": True, "tmpdir": str(Path(draft.name).parent), "use_zip64": True}
    book = Workbook(draft, options)
    book.set_properties({"created": datetime(2000, 1, 1)})  # the same table gives the same file
    sheet = book.add_worksheet()
    try:
        _write_rows(sheet, parts)
        book.close()
    except FileCreateError as error:
        raise error.args[0] from None  # the OSError that it wraps
    finally:
        sheet.row_data_fh.close()
    draft.flush()
    with zipfile.ZipFile(draft.name, "a") as archive:
        archive.comment = mark


def _write_rows(sheet: Any, parts: Iterable[pa.Table]) -> None:
    row = 0
    for part in parts:
        require_room(row + part.num_rows, part.num_columns)
        if row == 0:
            for column, name in enumerate(part.column_names):
                _write_cell(sheet, row, column, name)
        for values in zip(*(cells.to_pylist() for cells in part.columns), strict=True):
            row += 1
            for column, value in enumerate(values):
                _write_cell(sheet, row, column, value)


def _write_cell(sheet: Any, row: int, column: int, value: object) -> None:
    if value is None or value == "":
        return
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif isinstance(value, int | float) and math.isfinite(value):
        sheet.write_number(row, column, _Exact(value))
    else:
        _write_text(sheet, row, column, str(value))


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    if len(text) > MOST_CHARACTERS:
        raise DataError(
            f"Row {row:,} has a cell of over {MOST_CHARACTERS:,} characters, "
            f"which a sheet cannot hold; {_REMEDY}."
        )
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for markup
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text)


class _Exact(float):
    """XlsxWriter formats a number with 16 digits, and some need 17 to come back the same."""

    def __format__(self, specification: str) -> str:
        return repr(self).removesuffix(".0")
