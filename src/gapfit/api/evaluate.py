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

    fitted: Fitted

    def case_mix(self) -> pd.DataFrame:
        """How the predictors and their gaps differ from those of development.

        Returns:
            Each median, share of a level and share missing: in `development`, `here`, and its
            `shift` in standard deviations.
        """
        return external.case_mix(self.fitted, self.source.table)

    def recalibrate(self, slope: bool = True) -> Fitted:
        """Calibrate the model to this cohort.

        Args:
            slope: Whether to change the slope as well as the intercept.

        Returns:
            A new `Fitted`. The evaluated one is unchanged.
        """
        line = self.scorer.recalibration(self._task.paired(self._task.apparent), slope)
        if not line[1] > 0:
            raise DataError("The model does no better than chance here, so no slope can mend it.")
        message = (
            f"Recalibrated on {self.rows_covered:,} rows, with intercept {line[0]:.4g} and slope "
            f"{line[1]:.4g}. Scores on those rows now flatter it."
        )
        return self.fitted.recalibrated(*line, Notice("recalibrated", message))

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
        return replace(
            self._task.predicted, apparent=self.fitted.checked_predictions(values, Log())
        )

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
    cluster: Hashable | None = None,
    curve: str | None = None,
    scores: ExtraScores = None,
    seed: int = DEFAULT_SEED,
    jobs: int | None = None,
    progress: bool | None = None,
) -> Evaluation:
    """Score a fitted model on patients that it was not developed on.

    Args:
        fitted: From `Model.fit` or `load`.
        data: A pandas or polars frame, with the outcome.
        outcome: The outcome's column, or `"Surv(time, event)"`, if its names differ here.
        event: The outcome's value that is the event, if that differs here.
        cluster: A column whose rows are resampled together for the intervals, as for `validate`.
            By default the model's own, if this cohort has several of its clusters. False for none.
        curve: The calibration curve, as for `validate`.
        scores: More scores, as for `validate`.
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
    request = Request(seed, Workers(jobs, progress), cluster=cluster, curve=curve, scores=scores)
    return external.run_evaluation(fitted, data, outcome, event, request, Evaluation)
