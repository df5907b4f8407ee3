"""`gapfit.evaluate`."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import pandas as pd

from gapfit.api.validate import Columns, Validation
from gapfit.data.table import as_names
from gapfit.data.values import Level
from gapfit.errors import DataError
from gapfit.models.fitted import Fitted
from gapfit.notices import Log, Notice
from gapfit.report import evaluation as report
from gapfit.report.document import Document
from gapfit.report.page import Page
from gapfit.scoring.scorer import ExtraScores
from gapfit.seeds import DEFAULT_SEED
from gapfit.validation import external
from gapfit.validation.predicted import Predicted
from gapfit.validation.results import AppliedModel
from gapfit.validation.run import Request
from gapfit.workers import Workers


class Evaluation(Validation):
    """What `evaluate` returns: a fitted model's scores on another cohort.

    It has the tables, plots and report of a `Validation`, apart from those that need refits. Since
    nothing needs correcting, its tables have one `estimate`.

    Attributes:
        fitted: The model that was evaluated.
        predictions: Its predictions, for the rows with an outcome.
        rows: The rows with a known outcome.
        rows_covered: Those of them that got a prediction, and so were scored.
        events: The events among the covered rows, or None if the outcome has no events.
        notices: What was unusual about these patients, and what gapfit did about it.

    Example:
        >>> import gapfit as gf
        >>> data = gf.example("pbc")
        >>> fitted = gf.Model("dead_4y ~ age + log(bili)").fit(data[:250])
        >>> evaluation = gf.evaluate(fitted, data[250:])
        >>> list(evaluation.case_mix())
        ['development', 'here', 'shift']
    """

    source: AppliedModel
    fitted: Fitted

    def case_mix(self) -> pd.DataFrame:
        """How the predictors and their gaps differ from those of development.

        Returns:
            Each median, share of a level and share missing: in `development`, `here`, and its
            `shift` in standard deviations.
        """
        return external.case_mix(self.fitted, self.source.table)

    def recalibrate(self, slope: bool = True) -> Fitted:
        """Calibrate the model to this cohort. Each horizon gets a line of its own.

        Args:
            slope: Whether to change the slope as well as the intercept.

        Returns:
            A new `Fitted`. The evaluated one is unchanged.
        """
        tasks = [each._task for each in self._each]
        lines = [task.scorer.recalibration(task.paired(task.apparent), slope) for task in tasks]
        intercepts, slopes = zip(*lines, strict=True)
        if not all(each > 0 for each in slopes):
            raise DataError("The model does no better than chance here, so no slope can mend it.")
        said = [f"intercept {line[0]:.4g} and slope {line[1]:.4g}" for line in lines]
        if self._parts:
            said = [f"{line} by {time:g}" for line, time in zip(said, self.horizons, strict=True)]
        message = (
            f"Recalibrated on {self.rows_covered:,} rows, with {'; '.join(said)}. "
            "Scores on those rows now flatter it."
        )
        return self.fitted.recalibrated(intercepts, slopes, Notice("recalibrated", message))

    def page(self, groups: Columns = (), without: Columns = ()) -> Page:
        """What is printed, with any `groups` and `without` as for `to_dict`."""
        page = super().page(groups, without)
        return Page([*page.blocks, report.differences(self, self.fitted)], page.notices)

    def to_dict(self, groups: Columns = (), without: Columns = ()) -> dict[str, Any]:
        """The evaluation as plain data.

        Args:
            groups: Columns to add `by_group` for.
            without: Predictors to add `without` for.

        Returns:
            What `gapfit evaluate --json` prints.
        """
        return super().to_dict(groups, without) | {"case_mix": report.mix_records(self.case_mix())}

    def _named(self, table: pd.DataFrame) -> pd.DataFrame:
        """On another cohort nothing is apparent, and nothing needs correcting."""
        unused = ["optimism", "corrected", "mc_error", "n"]
        return table.drop(columns=unused, errors="ignore").rename(columns={"apparent": "estimate"})

    def _without(self, column: str) -> Predicted:
        table = self.source.table
        values = self.fitted._predictors.without(table.values, table.names.index(column))
        every_horizon = self.source.fitted.checked_predictions(values, Log())
        return replace(self._task.predicted, apparent=every_horizon)

    def _document(
        self, groups: Columns, without: Columns, threshold: float | None, min_cell: int
    ) -> Document:
        return report.document(self, self.fitted, as_names(groups), as_names(without), min_cell)


def evaluate(
    fitted: Fitted,
    data: Any,
    *,
    outcome: Hashable | None = None,
    event: Level | None = None,
    censored: Level | None = None,
    cluster: Hashable | None = None,
    curve: str | None = None,
    scores: ExtraScores = None,
    censoring: str = "marginal",
    seed: int = DEFAULT_SEED,
    jobs: int | None = None,
    progress: bool | None = None,
) -> Evaluation:
    """Score a fitted model on patients that it was not developed on.

    Args:
        fitted: From `Model.fit` or `load`.
        data: A pandas or polars frame, with the outcome.
        outcome: The outcome's column, or `"Surv(time, event)"`, if its names differ here. Entry
            may be delayed in one cohort and not in the other.
        event: The outcome's value that is the event, if that differs here.
        censored: The status that means censoring, if that differs here.
        cluster: A column whose rows are resampled together for the intervals, as for `validate`.
            By default the model's own, if this cohort has several of its clusters. False for none.
        curve: The calibration curve, as for `validate`.
        scores: More scores, as for `validate`.
        censoring: What the weights for censoring depend on, as for `validate`.
        seed: The same seed gives the same intervals.
        jobs: Cores to use, or -1 for all.
        progress: Whether to show a bar. By default, in terminals and notebooks.

    Returns:
        An `Evaluation`, whose `summary` has each score with its confidence limits.

    Example:
        >>> import gapfit as gf
        >>> data = gf.example("pbc")
        >>> fitted = gf.Model("dead_4y ~ age + log(bili)").fit(data[:250])
        >>> evaluation = gf.evaluate(fitted, data[250:])
        >>> list(evaluation.summary())
        ['estimate', 'lower', 'upper']
    """
    workers = Workers(jobs, progress)
    request = Request(
        seed, workers, cluster=cluster, curve=curve, scores=scores, censoring=censoring
    )
    return external.run_evaluation(fitted, data, outcome, event, censored, request, Evaluation)
