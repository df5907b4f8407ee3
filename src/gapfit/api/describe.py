"""`gapfit.describe`."""

import os
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any

from gapfit.data.frames import as_frame
from gapfit.data.inference import Declared
from gapfit.missingness.overview import Overview, survey
from gapfit.report import description as report
from gapfit.report.page import Page, Printable
from gapfit.sharing import MIN_CELL

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Description(Printable, Overview):
    """Amounts and patterns of missing data, and the evidence on why they are missing."""

    def page(self) -> Page:
        return report.page(self)

    def plot(self, most: int = 25) -> "Figure":
        """The commonest patterns."""
        from gapfit.report.pattern_plot import plot_patterns

        return plot_patterns(self.patterns, most)

    def report(
        self, path: str | os.PathLike[str], *, min_cell: int = MIN_CELL, force: bool = False
    ) -> None:
        """Write one self-contained HTML file, in which nothing rests on under `min_cell` patients.

        Only `force` replaces a file that is no report.
        """
        report.document(self, min_cell).save(path, force)

    def to_dict(self) -> dict[str, Any]:
        """What `gapfit describe --json` prints."""
        return report.as_data(self)


def describe(data: Any, *, types: Mapping[Hashable, Declared] | None = None) -> Description:
    """Describe the gaps in a pandas or polars frame. `types` is as for `Model`."""
    return survey(as_frame(data), types, Description)
