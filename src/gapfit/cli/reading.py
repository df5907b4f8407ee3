"""The options of every command that reads a data file."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from gapfit.cli.output import REMARKS

if TYPE_CHECKING:
    import pandas as pd

    from gapfit.data.reading import Source


@Parameter(name="*", group="Reading the file")
@dataclass(frozen=True, kw_only=True)
class Reading:
    na: Annotated[tuple[str, ...], Parameter(allow_leading_hyphen=True, show_default=False)] = ()
    """A code for a missing value, such as -99. Repeat it for more."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, if the file leaves it in doubt."""
    sheet: str | None = None
    """A workbook's sheet, if several hold data."""

    def read(self, file: str) -> "pd.DataFrame":
        return self.source(file).typed()

    def source(self, file: str) -> "Source":
        from gapfit.data.reading import open_source

        source = open_source(file, self.na, self.decimal, self.sheet)
        REMARKS.append(source.account)
        return source
