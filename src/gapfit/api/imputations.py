"""The result of `gapfit.impute`."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import pandas as pd

from gapfit.data.column_names import column_names
from gapfit.data.inference import Declared
from gapfit.data.table import Table, write_cells
from gapfit.data.values import Level, distinct_values
from gapfit.errors import DataError, SettingError, listed
from gapfit.imputation import diagnostics
from gapfit.imputation.by_group import run_by_group
from gapfit.imputation.delta import tipping_table
from gapfit.imputation.draws import run_chains
from gapfit.imputation.options import AnalysisSettings, Delta, Options, as_deltas
from gapfit.imputation.plan import make_plan
from gapfit.imputation.pooling import Pooled
from gapfit.models.analysis import analyse
from gapfit.models.compatibility.of_table import TableAnalysis
from gapfit.models.formula import Formula
from gapfit.notices import Log
from gapfit.report import imputations as report
from gapfit.report.page import Page, Printable
from gapfit.workers import Workers

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Columns = Hashable | Sequence[Hashable] | None

LABELS = (".imp", ".id")  # of the stacked rows


def require_unlabelled(frame: pd.DataFrame, labels: Sequence[str] = LABELS) -> None:
    if clash := set(labels) & set(column_names(frame)):
        raise DataError(f"The data already have a column {max(clash)}; rename it.")


class Imputations(Printable, Sequence[pd.DataFrame]):
    """What `gapfit.impute` returns: a sequence of m completed pandas frames.

    Only the imputed cells are stored, and each frame is built on request.

    Attributes:
        notices: What was inferred, left out or found doubtful.

    Example:
        >>> import gapfit as gf
        >>> air = gf.example("airquality")
        >>> imputations = gf.impute(air, m=3, iterations=2)
        >>> imputations[0].shape
        (153, 6)
        >>> imputations.summary()["gaps"].tolist()
        [37, 7]
        >>> imputations.analyse("Ozone ~ Wind + Temp").terms
        ('(Intercept)', 'Wind', 'Temp')
    """

    def __init__(
        self,
        table: Table,
        options: Options,
        types: Mapping[Hashable, Declared],
        workers: Workers,
        log: Log,
    ) -> None:
        self._table = table
        self._types = types
        self._workers = workers
        self._options = options
        self._analysis, regression = None, None
        if options.analysis:
            self._analysis = TableAnalysis.of(table, options, options.analysis, types, log)
            table, options = self._analysis.table, self._analysis.options_for(options)
            regression = self._analysis.regression
        outcomes = (
            [table.names[index] for index in regression.outcome_columns] if regression else []
        )
        self._plan = make_plan(table, options, log, regression, outcomes)
        if options.by:
            self._draws = run_by_group(self._plan, regression, workers, log)
        else:
            self._draws = run_chains(self._plan, workers, log)
        diagnostics.note_problems(self._plan, self._draws, log)
        self.notices = log.notices()

    def __len__(self) -> int:
        return int(self._plan.options.m)

    @overload
    def __getitem__(self, number: int) -> pd.DataFrame: ...
    @overload
    def __getitem__(self, number: slice) -> list[pd.DataFrame]: ...
    def __getitem__(self, number: int | slice) -> pd.DataFrame | list[pd.DataFrame]:
        chosen = range(len(self))[number]
        if isinstance(chosen, range):
            return [self[each] for each in chosen]
        columns, draws = self._plan.table.columns, self._draws
        cells = ((columns[p], draws.rows[p], draws.values[p][chosen]) for p in sorted(draws.rows))
        return write_cells(self._table.frame, cells)

    def long(self, original: bool = True) -> pd.DataFrame:
        """All frames stacked, as mice's `as.mids` reads them.

        Args:
            original: Whether the data with their gaps come first, with an `.imp` of 0.

        Returns:
            One frame, whose columns `.imp` and `.id` number the imputation and the row from 1.
        """
        return pd.concat(self.long_parts(original), ignore_index=True)

    def long_parts(self, original: bool = True) -> Iterator[pd.DataFrame]:
        """Yield the frames that `long` stacks, one at a time, to save memory."""
        require_unlabelled(self._table.frame)
        nothing = np.empty(0, np.int64), np.empty(0)
        added = ((column, *nothing) for column in self._plan.table.columns)
        for number in range(0 if original else 1, len(self) + 1):
            frame = self[number - 1] if number else write_cells(self._table.frame, added)
            labels = pd.DataFrame({".imp": number, ".id": np.arange(1, len(frame) + 1)})
            yield pd.concat([labels, frame.reset_index(drop=True)], axis=1)

    def analyse(
        self,
        formula: str,
        *,
        family: str | None = None,
        event: Level | None = None,
        censored: Level | None = None,
        reimpute: bool = True,
    ) -> Pooled:
        """Fit a regression to each imputation, and pool by Rubin's rules.

        Args:
            formula: As for `Model`. A continuous outcome may be transformed, as in `log(y) ~ x`.
            family: `"linear"`, `"logistic"`, `"poisson"` or `"cox"`. By default, the one for the
                outcome; a count needs `"poisson"`.
            event: The outcome's value that is the event, unless that is 1, true or yes. If other
                events compete with it, the hazard ratios are its cause-specific ones.
            censored: For a time to event, the status that means censoring, unless that is 0.
            reimpute: Whether to impute again for this formula, if these imputations would bias
                it. A notice then says so, and these frames stay as they are.

        Returns:
            `Pooled`, whose `summary` has a row for each term.
        """
        if len(self) < 2 and self._draws.rows:
            raise SettingError("One imputation gives no honest standard errors; raise m.")
        settings, log = self._settings(formula, family, event, censored), Log()
        source = self._suited_to(settings, log) if reimpute else self
        frame, imputed = self._table.frame, self._plan.table.names
        not_imputed = {
            str(name)
            for name, series in frame.items()
            if str(name) not in imputed and (distinct_values(series)[0] < 0).any()
        }
        cluster = self._options.cluster
        return analyse(settings, iter(source), frame, self._types, not_imputed, cluster, log)

    def _settings(
        self,
        formula: str,
        family: str | None = None,
        event: Level | None = None,
        censored: Level | None = None,
    ) -> AnalysisSettings:
        """What `impute` was told of an outcome holds for every formula that has it."""
        own = self._options.analysis
        if own and Formula(own.formula).left == Formula(formula).left:
            return AnalysisSettings(
                formula,
                family or own.family,
                own.event if event is None else event,
                own.censored if censored is None else censored,
            )
        return AnalysisSettings(formula, family, event, censored)

    def _suited_to(self, settings: AnalysisSettings, log: Log) -> "Imputations":
        """These imputations if they suit an analysis, and otherwise new ones that do."""
        wanted = TableAnalysis.of(self._table, self._options, settings, self._types, Log())
        if (self._analysis and self._analysis.holds(wanted)) or wanted.is_served_by(self._plan):
            return self
        message = (
            "The imputations did not allow for this formula, and would have biased it, so the data "
            "were imputed again for it; give impute the formula as analysis= to keep those tables."
        )
        log.add("imputed-again", message)
        options = replace(self._options, analysis=settings)
        imputations = Imputations(self._table, options, self._types, self._workers, Log())
        known = {notice.code for notice in self.notices}
        for notice in imputations.notices:
            if notice.code not in known:
                log.add(notice.code, notice.message)
        return imputations

    def tipping_point(
        self,
        formula: str,
        term: str,
        column: Hashable,
        deltas: Sequence[float],
        *,
        where: str | None = None,
        level: float = 0.95,
        **analysis: Any,
    ) -> pd.DataFrame:
        """How a term's estimate moves as a column's imputed values are shifted.

        Args:
            formula: As for `analyse`.
            term: The coefficient to follow, as `analyse` names it.
            column: The column to shift.
            deltas: The shifts to try, each as `by` in `Delta`.
            where: A condition that picks the rows to shift. By default, all.
            level: The confidence level.
            **analysis: `family`, `event`, `censored` and `reimpute`, as for `analyse`.

        Returns:
            A row for each delta, with `estimate`, `se`, `lower`, `upper` and `p`. `tipped` marks
            those whose interval leads to another conclusion about the sign than no shift does.
        """

        def row(imputations: Imputations) -> pd.Series:
            summary = imputations.analyse(formula, reimpute=False, **analysis).summary(level)
            if term not in summary.index:
                raise SettingError(f"No term is called {term!r}; use {listed(summary.index, 12)}.")
            return summary.loc[term, ["estimate", "se", "lower", "upper", "p"]]

        unshifted = self
        if analysis.pop("reimpute", True):
            unshifted = self._suited_to(self._settings(formula, **analysis), Log())
        options, rows = unshifted._options, [row(unshifted)]
        for by in deltas:
            shifted = replace(
                options, delta=(*options.delta, *as_deltas(Delta(column, by, where=where)))
            )
            rows.append(row(Imputations(self._table, shifted, self._types, self._workers, Log())))
        return tipping_table(rows, deltas)

    def summary(self) -> pd.DataFrame:
        """A row for each imputed column: its method, gaps, and R-hat for their mean and spread."""
        return diagnostics.summarise(self._plan, self._draws)

    @property
    def predictors(self) -> dict[str, list[str]]:
        """What each column was imputed from."""
        names, chosen = self._plan.table.names, self._plan.sampler.predictors
        return {names[index]: [names[other] for other in chosen[index]] for index in chosen}

    @property
    def advised_m(self) -> int:
        """One imputation for each percent of rows that needed any, and at least five."""
        return diagnostics.advised_m(self._plan, self._draws)

    def plot_trace(self, columns: Columns = None) -> "Figure":
        """The mean and spread of each chain's imputed values, by iteration.

        Args:
            columns: One name or several. By default, the imputed columns that suit the plot.

        Returns:
            A matplotlib figure.
        """
        return self._plot("trace", columns)

    def plot_density(self, columns: Columns = None) -> "Figure":
        """The densities of observed and imputed values, for continuous columns.

        Args:
            columns: One name or several. By default, the imputed columns that suit the plot.

        Returns:
            A matplotlib figure.
        """
        return self._plot("density", columns)

    def plot_qq(self, columns: Columns = None) -> "Figure":
        """Quantiles of imputed against observed values, for continuous columns.

        Args:
            columns: One name or several. By default, the imputed columns that suit the plot.

        Returns:
            A matplotlib figure.
        """
        return self._plot("qq", columns)

    def plot_categories(self, columns: Columns = None) -> "Figure":
        """The shares of each level among observed and imputed values.

        Args:
            columns: One name or several. By default, the imputed columns that suit the plot.

        Returns:
            A matplotlib figure.
        """
        return self._plot("categories", columns)

    def _plot(self, kind: str, columns: Columns) -> "Figure":
        from gapfit.report.imputation_plots import plot

        return plot(kind, self._plan, self._draws, columns)

    def page(self) -> Page:
        """What is printed, in a terminal or a notebook."""
        return report.page(self._plan, self.summary(), self.advised_m, self.notices)

    def to_dict(self) -> dict[str, Any]:
        """What `gapfit impute --json` prints."""
        return report.as_data(self._plan, self.summary(), self.advised_m, self.notices)
