"""Opening a file of any format."""

import os
from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gapfit.data import spreadsheets, typed_files
from gapfit.data.cells import Text, height
from gapfit.data.codebook import codebook_of
from gapfit.data.column_names import column_names
from gapfit.data.decimal_marks import Decimal, decimal_marks, given_marks
from gapfit.data.declared_codes import Codes, MissingCodes
from gapfit.data.delimited import read_delimited
from gapfit.data.encodings import checked_encoding, encoding_in_words, read_text
from gapfit.data.guard import unguarded
from gapfit.data.header import distinct_names
from gapfit.data.layout import SheetLayout, find_table
from gapfit.data.other_frames import to_pandas
from gapfit.data.source import Source
from gapfit.data.totals import count_summary_rows
from gapfit.errors import DataError, SettingError, some

MOST_BYTES = 4 << 30
_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}


def read(
    path: Any,
    *,
    na: Codes = (),
    decimal: Decimal = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, Parquet, SPSS, Stata or SAS file.

    Columns of numbers become numeric, declared categories become categoricals, and the rest stay
    text. The result's `attrs["read"]` says how the file was understood. Its labels and missing
    codes stay with the frame, and go into any model that is fitted to it.

    Args:
        path: The file; or a frame, to declare its missing codes.
        na: Codes for a missing value, besides blanks, `NA` and the like. `{"copper": [999]}` gives
            one column's, and `{"spo2": []}` says that all its values are real. A bare code, such as
            -99, is for every column. A list may hold any of these.
        decimal: `"."` or `","`, for the file or as in `{"density": "."}` for a column, where
            numbers could be read either way.
        sheet: The name of a workbook's sheet, if several hold data.
        encoding: Such as `"cp1250"`, for text that is not UTF-8, UTF-16 or Windows-1252.

    Returns:
        A pandas frame, with a row for each patient.

    Example:
        >>> import gapfit as gf
        >>> gf.example("pbc").fillna({"copper": 999}).to_csv("cohort.csv", index=False)
        >>> gf.read("cohort.csv", na={"copper": [999]})["copper"].isna().sum().item()
        108
    """
    if isinstance(path, str | os.PathLike):
        return open_source(path, na, decimal, sheet, encoding).typed()
    if decimal or sheet or encoding:
        raise SettingError("A frame takes only na=; give the other options with a file's path.")
    given = to_pandas(path)
    frame, said = MissingCodes.of(na, column_names(given)).apply(given, codebook_of(given))
    frame.attrs["read"] = " ".join(said)
    return frame


def open_source(
    path: str | os.PathLike[str],
    na: Codes = (),
    decimal: Decimal = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Source:
    file, encoding = Path(path), checked_encoding(encoding)
    if sheet is not None and file.suffix.lower() not in spreadsheets.SUFFIXES:
        raise SettingError(f"{str(file)!r} is no workbook, so it has no sheets; drop sheet=.")
    try:
        if file.stat().st_size > MOST_BYTES:
            raise DataError(
                f"{str(file)!r} is over the limit of {MOST_BYTES >> 30} GB; "
                "export fewer columns or rows."
            )
        if file.suffix.lower() in typed_files.FORMATS:
            return _from_typed(file, na, decimal, encoding)
        if file.suffix.lower() in spreadsheets.SUFFIXES:
            rows, name = spreadsheets.read_sheet(file, sheet, _own_mark(decimal))
            return _from_layout(find_table(rows, file), None, [f"the sheet {name!r}"], na, decimal)
        text, found = read_text(file, encoding)
        rows, delimiter = read_delimited(text, file)
        facts = [encoding_in_words(found, encoding, [text]), _DELIMITERS[delimiter]]
        del text  # as large as the file
        return _from_layout(find_table(rows, file), delimiter, facts, na, decimal)
    except OSError as error:
        raise DataError(
            f"Cannot open {str(file)!r} ({error.strerror or error}); check the path."
        ) from None


def _own_mark(decimal: Decimal) -> str:
    """A file's own numbers are spelt with the mark that its text will be read with."""
    return given_marks(decimal)[0] or "."


def _from_layout(
    layout: SheetLayout, delimiter: str | None, facts: list[str], na: Codes, decimal: Decimal
) -> Source:
    header, cells, codebook = layout.header, dict[str, Text](), {}
    for place, (name, column) in enumerate(zip(header.names, layout.columns, strict=True)):
        if name or pc.any(pc.not_equal(column, "")).as_py():
            name = name or (f"column {place + 1}" if place else "")
            if delimiter:
                name, column = unguarded(pa.array([name]))[0].as_py(), unguarded(column)
            cells[name], codebook[name] = column, header.declaration(place)
    marks = decimal_marks(cells, delimiter, decimal)
    counts = Counter(marks.values())
    if counts[","] > counts["."]:
        facts.append("decimal commas")
    if header.line > 1:
        facts.append(f"names on line {header.line}")
    if header.notes:
        facts.append(f"units or labels on line {some([str(line) for line, _ in header.notes])}")
    if layout.footnotes:
        facts.append(f"a note on line {some(list(map(str, layout.footnotes)))} left out")
    cells, blank_rows = _above_totals(cells, marks, facts), layout.blank_rows
    if height(cells) < len(layout.columns[0]):
        blank_rows = [above for above in blank_rows if above < height(cells)]
    codes = MissingCodes.of(na, list(cells))
    source = Source(cells, marks, codes, facts, codebook, blank_rows=blank_rows)
    return source.with_blank_patients(cells) if len(cells) == 1 else source


def _above_totals(
    cells: dict[str, Text], marks: dict[str, str | None], facts: list[str]
) -> dict[str, Text]:
    above = height(cells) - (count := count_summary_rows(cells, marks))
    if count:
        rows = some([str(row + 1) for row in range(above, above + count)])
        facts.append(f"totals or averages in row {rows} left out")
    return {name: column[:above] for name, column in cells.items()}


def _from_typed(file: Path, na: Codes, decimal: Decimal, encoding: str | None) -> Source:
    found = typed_files.read_typed(file, encoding)
    table = found.table
    if not table.num_rows or not table.num_columns:
        raise DataError(f"{str(file)!r} has no rows of data; export it again.")
    given = dict(zip(distinct_names(table.column_names, file), table.columns, strict=True))
    cells = {n: typed_files.as_text(n, column, _own_mark(decimal)) for n, column in given.items()}
    marks = decimal_marks(cells, None, decimal)
    cells, codes = _above_totals(cells, marks, found.facts), MissingCodes.of(na, list(cells))
    for name in found.likely_gaps.keys() - codes.vouched_for:
        found.codebook[name] = found.codebook[name].with_codes(*found.likely_gaps[name])
    return Source(cells, marks, codes, found.facts, found.codebook, found.categories)
