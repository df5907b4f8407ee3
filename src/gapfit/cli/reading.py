"""The options of every command that reads a data file."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from gapfit.cli.output import REMARKS

if TYPE_CHECKING:
    import pandas as pd

    from gapfit.data.source import Source


@Parameter(name="*", group="Reading the file")
@dataclass(frozen=True, kw_only=True)
class Reading:
    na: Annotated[tuple[str, ...], Parameter(allow_leading_hyphen=True, show_default=False)] = ()
    """A column's code for a missing value, such as copper=999; or a code for all, such as -99.
    With nothing after the =, the column's values are real. Repeatable."""
    decimal: Annotated[tuple[str, ...], Parameter(show_default=False)] = ()
    """The decimal mark, where it is in doubt: . or , for the file, or density=. for a column."""
    encoding: str | None = None
    """Such as cp1250, for text that is not UTF-8, UTF-16 or Windows-1252."""
    sheet: str | None = None
    """A workbook's sheet, if several hold data."""

    def read(self, file: str) -> "pd.DataFrame":
        return typed(self.source(file))

    def source(self, file: str) -> "Source":
        from gapfit.data.reading import open_source

        na = [{name: [code] if code else []} if name else code for name, code in _split(self.na)]
        marks = [{name: mark} if name else mark for name, mark in _split(self.decimal)]
        return open_source(file, na, marks, self.sheet, self.encoding)  # type: ignore[arg-type]


def typed(source: "Source", wanted: Callable[[str], bool] = bool) -> "pd.DataFrame":
    """The data, with a remark on how they were read."""
    frame = source.typed(wanted)
    REMARKS.append(frame.attrs["read"])
    return frame


def _split(given: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """Each COLUMN=VALUE, or a value for no column. Names may hold =, and so may a code like <=5."""
    for text in given:
        found = re.fullmatch(r"(.*[^<>])=(.*)", text)
        yield (found[1], found[2]) if found else ("", text)
