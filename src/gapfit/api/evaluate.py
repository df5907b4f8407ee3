"""`gapfit.evaluate`."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import pandas as pd

from gapfit.api.validate import Columns, Validation
from gapfit.data.values import Level
from gapfit.errors import DataError
from gapfit.models.fitted import Fitted
from gapfit.notices import Notice
from gapfit.report import evaluation as report
from gapfit.report.page import Page
from gapfit.scoring.scorer import ExtraScores
from gapfit.seeds import DEFAULT_SEED
from gapfit.validation import external
from gapfit.validation.run import Request, finish
from gapfit.workers import Workers

if TYPE_CHECKING:
    from gapfit.report.document import Document


class Evaluation(Validation):
    """A fitted model's scores on another cohort."""

    fitted: Fitted

    def case_mix(self) -> pd.DataFrame:
        """How the predictors and their gaps differ from development, in standard deviations."""
        return external.case_mix(self.fitted, self.development.table)

    def recalibrate(self, slope: bool = True) -> Fitted:
        """A new model, calibrated to this cohort by intercept and slope, or by intercept alone."""
        line = self.scorer.recalibration(
            self._assessment.subject.predictions(self.predictions.to_numpy()), slope
        )
        if not line[1] > 0:
            raise DataError("The model does no better than chance here, so no slope can mend it.")
        message = (
            f"Recalibrated on {self.rows_covered:,} rows, with intercept {line[0]:.4g} and slope "
            f"{line[1]:.4g}. Scores on those rows now flatter it."
        )
        return self.fitted.recalibrated(*line, Notice("recalibrated", message))

    def page(self, groups: Columns = (), without: Columns = ()) -> Page:
        page = super().page(groups, without)
        return Page([*page.blocks, report.differences(self, self.fitted)], page.notices)

    def to_dict(self, groups: Columns = (), without: Columns = ()) -> dict[str, Any]:
        """What `gapfit evaluate --json` prints."""
        return super().to_dict(groups, without) | {"case_mix": report.mix_records(self.case_mix())}

    def _document(
        self,
        groups: list[Hashable],
        without: list[Hashable],
        threshold: float | None,
        min_cell: int,
    ) -> "Document":
        return report.document(self, self.fitted, groups, without, min_cell)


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
        cluster: As for `validate`, like the rest. They bear on the scores and their intervals.
    """
    request = Request(seed, Workers(jobs, progress), cluster=cluster, curve=curve, scores=scores)
    start = external.deploy(fitted, data, outcome, event, request)
    return finish(start, external.PLAN, request, Evaluation)
