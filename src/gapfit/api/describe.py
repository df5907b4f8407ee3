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
    """Amounts and patterns of missing data, and the evidence on why they are missing.

    Attributes:
        columns: A frame of each column's type, count and share missing, influx and outflux.
            If any values are censored, such as `<5`, they are counted apart, in `censored`.
        rows: The number of gaps in each row.
        patterns: A frame of the patterns, commonest first and indexed by their counts.
        monotone: Whether the columns can be ordered so that after a row's first gap, all are gaps.
        little: Little's test of missing completely at random, or None if it could not be run.
        gap_predictors: A frame of each gap's test on each other column, or of the 10,000 with the
            smallest p-values.
        codes: By column, the values that may stand for a gap.
        odd_cells: By column, any text among its numbers.
        notices: What was inferred or left out.

    Example:
        >>> import gapfit as gf
        >>> description = gf.describe(gf.example("airquality"))
        >>> description.patterns.index.tolist()
        [111, 35, 5, 2]
    """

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
    """Describe the gaps in a table: how many, in what patterns, and what they are related to.

    Args:
        data: A pandas or polars frame, or a file's path.
        types: As for `Model`.

    Returns:
        A `Description`, which prints itself.

    Example:
        >>> import gapfit as gf
        >>> gf.describe(gf.example("airquality")).columns.loc["Ozone", "missing"].item()
        37
    """
    return survey(as_frame(data), types, Description)
