"""`gapfit.trial` and `gapfit.check_trial`."""

import os
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gapfit.data.table import write_cells
from gapfit.data.values import Level
from gapfit.imputation.options import Delta, as_deltas
from gapfit.notices import Log
from gapfit.report import trial as report
from gapfit.report.page import Page, Printable
from gapfit.seeds import DEFAULT_SEED
from gapfit.sharing import MIN_CELL
from gapfit.trials import description
from gapfit.trials.analysis import Analysis, Settings, analyse
from gapfit.trials.design import as_design
from gapfit.trials.layout import lay_out
from gapfit.trials.paths import impossible_paths
from gapfit.workers import Workers

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class TrialResult(Printable, Analysis):
    """A trial's gaps, its imputations, and the mean outcome under each regime."""

    def imputations(self) -> Iterator[pd.DataFrame]:
        """Each completed table, in wide form. What does not apply stays blank."""
        layout = self.layout
        gaps = [np.flatnonzero(np.isnan(row)) for row in layout.values]
        for number in range(self.settings.m):
            cells = zip(layout.slots, gaps, self.completed(number), strict=True)
            named = (
                (slot.column, rows, values[rows]) for slot, rows, values in cells if slot.variable
            )
            yield write_cells(layout.frame, named)

    def missing(self) -> pd.DataFrame:
        """For each variable and visit: observed, lost to dropout, skipped, and not applicable."""
        return description.missing_by_visit(self.layout)

    def dropouts(self) -> pd.DataFrame:
        """Completers beside dropouts, at baseline."""
        header, *rows = report.dropout_cells(self)
        return pd.DataFrame(rows, columns=header).set_index("")

    def plot(self) -> "Figure":
        """The regime means, from multiple imputation and from complete cases."""
        return _plots().plot_regimes(self)

    def plot_missing(self, variable: str | None = None) -> "Figure":
        """The gaps at each visit, split into dropout and skipped items."""
        return _plots().plot_missing(self, variable)

    def plot_imputed(self, variable: str | None = None) -> "Figure":
        """Observed against imputed values at each visit: by default, of every repeated variable."""
        return _plots().plot_imputed(self, variable)

    def plot_transitions(self) -> "Figure":
        """When patients entered each later stage, as observed and as imputed."""
        return _plots().plot_transitions(self)

    def plot_trajectories(self, variable: str | None = None, patients: int = 8) -> "Figure":
        """Some dropouts' observed values, and what each imputation gave them."""
        return _plots().plot_trajectories(self, variable, patients)

    def plot_tipping_point(self, table: pd.DataFrame) -> "Figure":
        """Draw what `tipping_point` returned."""
        return _plots().plot_tipping_point(table)

    def report(
        self,
        path: str | os.PathLike[str],
        *,
        tipping_point: pd.DataFrame | None = None,
        min_cell: int = MIN_CELL,
        force: bool = False,
    ) -> None:
        """Write one self-contained HTML file, with any table from `tipping_point`.

        Nothing in it rests on under `min_cell` patients. Only `force` replaces any other file.
        """
        from gapfit.report.trial_report import document

        document(self, tipping_point, min_cell).save(path, force)

    def page(self) -> Page:
        return report.page(self)

    def to_dict(self) -> dict[str, Any]:
        """What `gapfit trial --json` prints."""
        return report.as_data(self)


def _plots() -> Any:
    from gapfit.report import trial_plots

    return trial_plots


def trial(
    data: Any,
    design: Any,
    *,
    m: int = 25,
    variance: str = "rubin",
    resamples: int = 200,
    assume: str = "MAR",
    reference: Level | None = None,
    delta: Mapping[Hashable, float] | Sequence[Delta] | Delta = (),
    seed: int = DEFAULT_SEED,
    jobs: int | None = None,
    progress: bool | None = None,
    client: Any = None,
) -> TrialResult:
    """Impute a trial in the order of time, and estimate the mean outcome under each regime.

    Args:
        data: A pandas or polars frame, or a file's path, in wide or long form.
        design: A TOML file's path, or a dict with the same keys.
        m: How many imputations.
        variance: `"rubin"`, or `"bootstrap"` to impute each of `resamples` samples twice.
        resamples: For the bootstrap.
        assume: After dropout: `"MAR"`, `"jump-to-reference"` or `"copy-reference"`.
        reference: The arm that the last two refer to.
        delta: Shifts of the values imputed after dropout: a number for a variable, or `Delta`s.
        seed: The same seed gives the same numbers, for any `jobs`.
        jobs: Cores to use. By default, all.
        progress: Whether to show a bar. By default, in terminals and notebooks.
        client: A Dask client, or the address of a scheduler, to do the work on.
    """
    workers, log = Workers(jobs, progress, client), Log()
    settings = Settings(m, variance, resamples, assume, reference, as_deltas(delta), seed, workers)
    return analyse(lay_out(data, as_design(design), log), settings, log, TrialResult)


def check_trial(data: Any, design: Any) -> pd.DataFrame:
    """A row for each patient and problem that makes their path impossible under the design."""
    return impossible_paths(lay_out(data, as_design(design), Log()))
