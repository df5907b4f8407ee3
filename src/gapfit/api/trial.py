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
    """What `gapfit.trial` returns: a trial's gaps, its imputations, and each regime's mean.

    Start with `summary` and `contrasts`. `tipping_point` asks how far they rest on dropouts having
    fared like those who stayed.

    Attributes:
        notices: What was inferred, left out or found doubtful.

    Example:
        >>> import gapfit as gf
        >>> data, design = gf.simulate_trial(200)
        >>> result = gf.trial(data, design, m=2)
        >>> result.summary().columns[:5].tolist()
        ['n', 'mean', 'se', 'lower', 'upper']
        >>> len(result.contrasts()), len(list(result.imputations()))
        (36, 2)
    """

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
        """The gaps at each visit, split into dropout and skipped items.

        Args:
            variable: A repeated variable's name. By default, all of them.

        Returns:
            A matplotlib figure.
        """
        return _plots().plot_missing(self, variable)

    def plot_imputed(self, variable: str | None = None) -> "Figure":
        """Observed against imputed values at each visit: by default, of every repeated variable.

        Args:
            variable: A repeated variable's name.

        Returns:
            A matplotlib figure.
        """
        return _plots().plot_imputed(self, variable)

    def plot_transitions(self) -> "Figure":
        """When patients entered each later stage, as observed and as imputed."""
        return _plots().plot_transitions(self)

    def plot_trajectories(self, variable: str | None = None, patients: int = 8) -> "Figure":
        """Some dropouts' observed values, and what each imputation gave them.

        Args:
            variable: A repeated variable's name. By default, the outcome's.
            patients: How many dropouts to show.

        Returns:
            A matplotlib figure.
        """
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
        """Write one self-contained HTML file.

        Args:
            path: Where to write it.
            tipping_point: A table from `tipping_point`, to include.
            min_cell: Nothing in the report rests on fewer patients than this.
            force: Whether to replace a file that is not such a report.
        """
        from gapfit.report.trial_report import document

        document(self, tipping_point, min_cell).save(path, force)

    def page(self) -> Page:
        """What is printed, in a terminal or a notebook."""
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

    Returns:
        A `TrialResult`, whose `summary` has a row for each regime.

    Example:
        >>> import gapfit as gf
        >>> data, design = gf.simulate_trial(200)
        >>> result = gf.trial(data, design, m=2)
        >>> result.summary().index[0]
        'olanzapine; by pathway'
    """
    settings = Settings(
        m=m,
        variance=variance,
        resamples=resamples,
        assume=assume,
        reference=reference,
        delta=as_deltas(delta),
        seed=seed,
        workers=Workers(jobs, progress, client),
    )
    log = Log()
    return analyse(lay_out(data, as_design(design), log), settings, log, TrialResult)


def check_trial(data: Any, design: Any) -> pd.DataFrame:
    """Find the patients whose paths are impossible under the design, which `trial` refuses.

    Args:
        data: As for `trial`.
        design: As for `trial`.

    Returns:
        A row for each `patient` and `problem`. It is empty if every path is possible.

    Example:
        >>> import gapfit as gf
        >>> data, design = gf.simulate_trial(200)
        >>> data.loc[0, "drug1"] = None
        >>> gf.check_trial(data, design).to_numpy().tolist()
        [[1, 'has no drug1, so was never randomised']]
    """
    return impossible_paths(lay_out(data, as_design(design), Log()))
