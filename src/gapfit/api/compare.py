"""`gapfit.compare`."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from gapfit.api.validate import Validation, request_for
from gapfit.models.recipe import Recipe
from gapfit.report import comparison as report
from gapfit.report.page import Page, Printable
from gapfit.sharing import MIN_CELL
from gapfit.validation.comparison import ComparisonResult, run_comparison

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Comparison(Printable, ComparisonResult):
    """What `compare` returns: several models' corrected scores, and their paired differences.

    Attributes:
        results: Each model's own `Validation` by name, on the patients that it covers.
        rows_in_common: The rows that every model covers, on which they are compared.
        notices: Each notice once, with the models that it concerns.

    Example:
        >>> import gapfit as gf
        >>> formulas = {"age": "dead_4y ~ age", "both": "dead_4y ~ age + log(bili)"}
        >>> models = {name: gf.Model(formula) for name, formula in formulas.items()}
        >>> comparison = gf.compare(models, gf.example("pbc"), resamples=10)
        >>> list(comparison.results), list(comparison.differences())
        (['age', 'both'], ['difference', 'lower', 'upper'])
    """

    def page(self) -> Page:
        """What is printed."""
        return report.page(self)

    def to_dict(self) -> dict[str, Any]:
        """The comparison as plain data.

        Returns:
            What `gapfit compare --json` prints.
        """
        return report.as_data(self)

    def plot(self, reference: str | None = None, patients: str = "common") -> "Figure":
        """Plot the differences from a reference, with their 95% intervals.

        Args:
            reference: As for `differences`.
            patients: As for `summary`.

        Returns:
            A matplotlib figure.
        """
        return report.plot(self, reference, patients)

    def report(
        self, path: str | os.PathLike[str], *, min_cell: int = MIN_CELL, force: bool = False
    ) -> None:
        """Write a report, as one self-contained HTML file.

        Args:
            path: The file to write.
            min_cell: Nothing in the report rests on fewer patients than this.
            force: Replace a file that is no report.
        """
        report.document(self, min_cell).save(path, force)


def compare(models: Mapping[str, Recipe], data: Any, **options: Any) -> Comparison:
    """Validate several models on the same resamples, and score them on the same patients.

    Args:
        models: Two or more models of one outcome, by name.
        data: A pandas or polars frame, gaps and all.
        **options: Those of `validate`.

    Returns:
        A `Comparison`, whose `differences` have paired confidence limits.

    Example:
        >>> import gapfit as gf
        >>> formulas = {"age": "dead_4y ~ age", "both": "dead_4y ~ age + log(bili)"}
        >>> models = {name: gf.Model(formula) for name, formula in formulas.items()}
        >>> comparison = gf.compare(models, gf.example("pbc"), resamples=10)
        >>> comparison.summary()["C"].idxmax()
        'both'
    """
    return run_comparison(models, data, request_for(**options), Validation, Comparison)
