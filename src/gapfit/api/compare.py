"""`gapfit.compare`."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from gapfit.api.validate import Validation, request_for
from gapfit.models.recipe import Recipe
from gapfit.report import comparison as report
from gapfit.report.page import Page, Printable
from gapfit.sharing import MIN_CELL
from gapfit.validation.comparison import Contrasts, run_comparison

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Comparison(Printable, Contrasts):
    """Several models' corrected scores on the same patients, and their paired differences."""

    def page(self) -> Page:
        return report.page(self)

    def to_dict(self) -> dict[str, Any]:
        """What `gapfit compare --json` prints."""
        return report.as_data(self)

    def plot(self, reference: str | None = None, patients: str = "common") -> "Figure":
        """The differences from a reference, by default the first model."""
        return report.plot(self, reference, patients)

    def report(
        self, path: str | os.PathLike[str], *, min_cell: int = MIN_CELL, force: bool = False
    ) -> None:
        """Write one self-contained HTML file, in which nothing rests on under `min_cell` patients.

        Only `force` replaces a file that is no report.
        """
        report.document(self, min_cell).save(path, force)


def compare(models: Mapping[str, Recipe], data: Any, **options: Any) -> Comparison:
    """Validate several models on the same resamples. The options are those of `validate`."""
    return run_comparison(models, data, request_for(**options), Validation, Comparison)
