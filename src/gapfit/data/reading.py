"""Reading a file of any format: its cells as they were typed, and then as numbers and gaps."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gapfit.data import spreadsheets, typed_files
from gapfit.data.cells import CellReader, Codes, Text
from gapfit.data.delimited import read_delimited
from gapfit.data.layout import checked_names, find_table
from gapfit.errors import DataError, SettingError, require_choice

MOST_BYTES = 4 << 30
_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}


@dataclass(frozen=True)
class Source:
    cells: dict[str, Text]  # a first column without a name holds row names, which are never data
    reader: CellReader
    facts: list[str]  # how the file was understood
    orders: dict[str, pd.CategoricalDtype] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return list(self.cells)

    @property
    def account(self) -> str:
        rows, columns = len(next(iter(self.cells.values()))), sum(map(bool, self.cells))
        facts = [*self.facts, *["row names left out"] * ("" in self.cells)]
        size = f"{rows:,} row{'s' * (rows != 1)} and {columns:,} column{'s' * (columns != 1)}"
        return f"Read {size}: {', '.join(facts)}."

    def typed(self, wanted: Callable[[str], bool] = bool) -> pd.DataFrame:
        columns = {n: self.reader.convert(cells) for n, cells in self.cells.items() if wanted(n)}
        for name in self.orders.keys() & columns.keys():
            columns[name] = columns[name].astype(self.orders[name])
        return pd.DataFrame(columns, copy=False)

    def as_given(self, rows: slice) -> pd.DataFrame:
        part = pd.DataFrame({name: cells[rows].to_pandas() for name, cells in self.cells.items()})
        return part.set_axis(part.index + rows.start)


def read(
    path: str | os.PathLike[str],
    *,
    na: Codes = (),
    decimal: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, Parquet, SPSS, Stata or SAS file.

    Columns of numbers become numeric, and the rest stay text. The result's `attrs["read"]` says in
    one line how the file was understood.

    Args:
        path: The file.
        na: Codes for a missing value, such as -99, besides blanks, `NA` and the like.
        decimal: `"."` or `","`, for a file whose numbers could be read either way.
        sheet: The name of a workbook's sheet, if several hold data.
    """
    source = open_source(path, na, decimal, sheet)
    frame = source.typed()
    frame.attrs["read"] = source.account
    return frame


def open_source(
    path: str | os.PathLike[str], na: Codes, decimal: str | None, sheet: str | None
) -> Source:
    require_choice("decimal", decimal, [".", ",", None])
    file = Path(path)
    if sheet is not None and file.suffix.lower() not in spreadsheets.SUFFIXES:
        raise SettingError(f"{str(file)!r} is no workbook, so it has no sheets; drop sheet=.")
    try:
        if file.stat().st_size > MOST_BYTES:
            raise DataError(
                f"{str(file)!r} is over the limit of {MOST_BYTES >> 30} GB; "
                "export fewer columns or rows."
            )
        if file.suffix.lower() in typed_files.FORMATS:
            return _from_typed(file, na, decimal)
        return _from_rows(file, na, decimal, sheet)
    except OSError as error:
        raise DataError(
            f"Cannot open {str(file)!r} ({error.strerror or error}); check the path."
        ) from None


def _from_rows(file: Path, na: Codes, decimal: str | None, sheet: str | None) -> Source:
    if file.suffix.lower() in spreadsheets.SUFFIXES:
        rows, name = spreadsheets.read_sheet(file, sheet, decimal or ".")
        delimiter, facts = None, [f"the sheet {name!r}"]
    else:
        rows, delimiter, encoding = read_delimited(file)
        facts = [_ENCODINGS.get(encoding, encoding), _DELIMITERS[delimiter]]
    line, names, columns = find_table(rows, file)
    cells = {
        name or (f"column {place + 1}" if place else ""): column
        for place, (name, column) in enumerate(zip(names, columns, strict=True))
        if name or pc.any(pc.not_equal(column, "")).as_py()
    }
    reader = CellReader.for_table(cells, delimiter, na, decimal)
    facts += ["decimal commas"] * (reader.decimal == ",") + [f"names on line {line}"] * (line > 1)
    return Source(cells, reader, facts)


def _from_typed(file: Path, na: Codes, decimal: str | None) -> Source:
    table = typed_files.read_typed(file)
    if not table.num_rows or not table.num_columns:
        raise DataError(f"{str(file)!r} has no rows of data; export it again.")
    given = dict(zip(checked_names(table.column_names, file), table.columns, strict=True))
    cells = {
        name: typed_files.as_text(name, column, decimal or ".") for name, column in given.items()
    }
    source = Source(
        cells,
        CellReader.for_table(cells, None, na, decimal),
        [typed_files.FORMATS[file.suffix.lower()][0]],
    )
    ordered = (name for name, column in given.items() if getattr(column.type, "ordered", False))
    levels = {name: given[name].unify_dictionaries().chunk(0).dictionary for name in ordered}
    as_read = {
        n: source.reader.convert(typed_files.as_text(n, pa.chunked_array([v]), decimal or "."))
        for n, v in levels.items()
    }
    return replace(
        source,
        orders={
            n: pd.CategoricalDtype(v.dropna().unique(), ordered=True) for n, v in as_read.items()
        },
    )
