"""The rows of a workbook's sheet, as text."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gapfit.errors import DataError, listed

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_TELL_OF_MERGES = (".xlsx", ".xlsm", ".xls")


def read_sheet(
    file: Path, sheet: str | None, decimal: str
) -> tuple[Iterator[tuple[int, list[str]]], str]:
    """The rows with their numbers, and the sheet's name."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with file.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        if sheet is not None and sheet not in book.sheet_names:
            raise DataError(
                f"{str(file)!r} has no sheet {sheet!r}; choose from {listed(shown, 12)}."
            )
        wanted = shown if sheet is None else [sheet]
        merges = file.suffix.lower() in _TELL_OF_MERGES
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=merges) for name in wanted}
    except CalamineError as error:
        raise DataError(
            f"{str(file)!r} cannot be read as a workbook ({error}); save it again, "
            "with no password."
        ) from None
    filled = [name for name, each in sheets.items() if each.start is not None]
    if len(filled) > 1:
        raise DataError(
            f"{str(file)!r} has data in the sheets {listed(filled, 12)}; "
            "choose one with sheet= (--sheet)."
        )
    if not filled:
        return iter(()), ""
    chosen: Any = sheets[filled[0]]
    cells, (top, left) = chosen.to_python(preserve_errors=True), chosen.start
    # A value that is merged over several rows is shown in each of them.
    for (first, column), (last, _) in chosen.merged_cell_ranges if merges else ():
        if 0 <= first - top < len(cells) and 0 <= column - left < len(cells[0]):
            for row in cells[first - top + 1 : last - top + 1]:
                row[column - left] = cells[first - top][column - left]
    rows = enumerate(cells, top + 1)
    return ((line, [_text(cell, decimal) for cell in row]) for line, row in rows), filled[0]


def _text(cell: Any, decimal: str) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    return str(getattr(cell, "value", cell))  # an error has a value, such as #DIV/0!
