"""`gapfit.trial` and `gapfit.check_trial`."""

import os
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gapfit.data.table import write_cells
from gapfit.data.values import Level
from gapfit.errors import SettingError
from gapfit.imputation.options import Delta, as_deltas
from gapfit.notices import Log
from gapfit.report import trial as report
from gapfit.report import trial_words
from gapfit.report.page import Page, Printable
from gapfit.seeds import DEFAULT_SEED
from gapfit.sharing import MIN_CELL
from gapfit.trials import description
from gapfit.trials.analysis import Analysis
from gapfit.trials.design import as_design
from gapfit.trials.laying_out import lay_out
from gapfit.trials.paths import impossible_paths
from gapfit.trials.running import analyse
from gapfit.trials.settings import Settings
from gapfit.workers import Workers

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class TrialResult(Printable, Analysis):
    """What `gapfit.trial` returns: each arm's or regime's mean, and what that rests on.

    Start with `summary` and `contrasts`, then `by_visit` and `by_group`. `tipping_point` and
    `tipping_grid` ask how far they rest on what was assumed of dropouts.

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

    @property
    def estimand(self) -> str:
        """What is estimated, in words, and how many values each assumption touched."""
        return f"{trial_words.target(self)} {trial_words.assumed(self, 1)}"

    def imputations(self) -> Iterator[pd.DataFrame]:
        """Each completed table, in wide form. What does not apply stays blank."""
        layout = self.layout
        recorded = self.comparisons.estimand.analysed_values()
        gaps = [np.flatnonzero(np.isnan(row)) for row in recorded]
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

    def plot(self, outcome: str | None = None) -> "Figure":
        """The means of the main or of a further outcome, beside those of complete cases."""
        summary, name = self.summary(outcome=outcome), self._name(outcome)
        return _result_plots().plot_regimes(summary, name, self.settings.method)

    def plot_by_visit(self, *, outcome: str | None = None, scale: str = "difference") -> "Figure":
        """The means at every visit, and beside them the contrasts, if there are at most six.

        Args:
            outcome: As for `contrasts`.
            scale: As for `contrasts`.

        Returns:
            A matplotlib figure.
        """
        means, contrasts = self.means_by_visit(outcome=outcome), None
        if 0 < len(self.comparisons.pairs) <= report.MOST_ON_A_SCREEN:
            contrasts = self.by_visit(outcome=outcome, scale=scale)
        return _result_plots().plot_by_visit(means, contrasts, self.layout.design)

    def plot_by_group(self, table: pd.DataFrame) -> "Figure":
        """Draw what `by_group` returned."""
        return _result_plots().plot_by_group(table)

    def plot_time_to(self, table: pd.DataFrame | None = None) -> "Figure":
        """Draw what `time_to` returned, or by default what it would."""
        return _result_plots().plot_time_to(self.time_to() if table is None else table)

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
        return _result_plots().plot_tipping_point(table)

    def plot_tipping_grid(self, table: pd.DataFrame) -> "Figure":
        """Draw what `tipping_grid` returned."""
        return _result_plots().plot_tipping_grid(table)

    def report(
        self,
        path: str | os.PathLike[str],
        *,
        tipping_point: pd.DataFrame | None = None,
        tipping_grid: pd.DataFrame | None = None,
        by_group: pd.DataFrame | Sequence[pd.DataFrame] = (),
        time_to: pd.DataFrame | None = None,
        min_cell: int = MIN_CELL,
        force: bool = False,
    ) -> None:
        """Write one self-contained HTML file.

        Args:
            path: Where to write it.
            tipping_point: A table from `tipping_point`, to include.
            tipping_grid: Likewise, from `tipping_grid`.
            by_group: One or more tables from `by_group`.
            time_to: A table from `time_to`. By default, that of any change of treatment.
            min_cell: Nothing in the report rests on fewer patients than this.
            force: Whether to replace a file that is not such a report.
        """
        from gapfit.report.trial_report import document

        groups = [by_group] if isinstance(by_group, pd.DataFrame) else list(by_group)
        for table in (*groups, tipping_point, tipping_grid, time_to):
            if table is not None and not (isinstance(table, pd.DataFrame) and table.attrs):
                raise SettingError(
                    "A report takes the tables that the result's own methods return, as in "
                    "by_group=result.by_group('sex')."
                )
        document(
            self, tipping_point, min_cell, grid=tipping_grid, groups=groups, curve=time_to
        ).save(path, force)

    def page(self) -> Page:
        """What is printed, in a terminal or a notebook."""
        return report.page(self)

    def to_dict(self) -> dict[str, Any]:
        """What `gapfit trial --json` prints."""
        return report.as_data(self)


def _plots() -> Any:
    from gapfit.report import trial_plots

    return trial_plots


def _result_plots() -> Any:
    from gapfit.report import trial_result_plots

    return trial_result_plots


def trial(
    data: Any,
    design: Any,
    *,
    method: str = "imputation",
    versus: Level | None = None,
    contrasts: Sequence[tuple[str, str]] = (),
    arms_only: bool = False,
    m: int = 25,
    variance: str = "rubin",
    resamples: int = 200,
    df: str = "kenward-roger",
    covariance: str = "unstructured",
    covariance_by_arm: bool = False,
    assume: str | None = None,
    reference: Level | None = None,
    delta: Mapping[Hashable, float] | Sequence[Delta] | Delta = (),
    seed: int = DEFAULT_SEED,
    jobs: int | None = None,
    progress: bool | None = None,
    client: Any = None,
) -> TrialResult:
    """Estimate and compare the mean outcomes of a trial's arms or regimes, despite dropout.

    Args:
        data: A pandas or polars frame, or a file's path, in wide or long form.
        design: A TOML file's path, or a dict with the same keys.
        method: `"imputation"`; or for one stage and a continuous outcome, `"mmrm"` or
            `"conditional-mean"`.
        versus: The arm or regime to compare every other with. By default, all pairs are compared.
        contrasts: Pairs of names to compare, each the first less the second.
        arms_only: In a sequential trial, compare the first treatments in place of the regimes.
        m: How many imputations.
        variance: `"rubin"`, or `"bootstrap"` to impute each of `resamples` samples twice.
        resamples: For the bootstrap.
        df: For MMRM, `"kenward-roger"` or `"satterthwaite"`.
        covariance: Between visits, for MMRM and conditional means: `"unstructured"`, `"toeplitz"`,
            `"ar1"` or `"compound-symmetry"`.
        covariance_by_arm: Whether each arm has its own.
        assume: In place of the design's assumptions after dropout or an intercurrent event:
            `"MAR"`, `"jump-to-reference"`, `"copy-reference"`, `"copy-increments"` or
            `"last-mean"`.
        reference: The arm that an assumption refers to.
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
        method=method,
        versus=versus,
        contrasts=tuple(contrasts),
        arms_only=arms_only,
        m=m,
        variance=variance,
        resamples=resamples,
        df=df,
        covariance=covariance,
        covariance_by_arm=covariance_by_arm,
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
