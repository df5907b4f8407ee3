"""The frozen result of a validation or an evaluation, and what more can be read from it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from gapfit.arrays import Indices, Mask
from gapfit.data.column_names import find_name
from gapfit.data.table import Table, as_names
from gapfit.errors import SettingError
from gapfit.models.cohort import Cohort
from gapfit.models.recipe import Development, FittedModel
from gapfit.notices import Log, Notice
from gapfit.scoring.sample_size import SampleSize
from gapfit.scoring.scorer import Scorer
from gapfit.sharing import MIN_CELL
from gapfit.validation import curves, subgroups
from gapfit.validation.assessment import Assessment
from gapfit.validation.intervals import Draws, Interval
from gapfit.validation.performance import ScoringTask
from gapfit.validation.predicted import Predicted, Resampling
from gapfit.validation.refits import refit
from gapfit.validation.stability import Stability, bootstrap_refits, measure_stability


class AppliedModel(NamedTuple):
    """A fitted model on another cohort, with what a development would say of itself."""

    title: str
    label: str
    methods_text: str
    cohort: Cohort
    table: Table
    covered: Mask


@dataclass(frozen=True, repr=False, eq=False)
class ValidationResult:
    source: Development | AppliedModel  # of the predictions
    fitted: FittedModel  # the model that the scores describe
    title: str
    label: str
    scorer: Scorer
    method: str
    resamples: int
    folds: int | None
    failed: int
    interval: str
    seed: int
    cluster: str | None
    rows: int
    rows_covered: int
    events: int | None
    notices: tuple[Notice, ...]
    _assessment: Assessment
    interval_kind: Interval
    resampling: Resampling
    reason: str | None = None
    _fit: Any = None

    @classmethod
    def _of(
        cls,
        source: Development | AppliedModel,
        assessment: Assessment,
        interval: Interval,
        log: Log,
        **rest: Any,
    ) -> Self:
        resampling, cohort = assessment.task.predicted.resampling, source.cohort
        return cls(
            source=source,
            title=source.title,
            label=source.label,
            scorer=assessment.task.scorer,
            method=resampling.method.name,
            resamples=resampling.splits.count,
            folds=resampling.splits.folds,
            failed=len(assessment.tally.failed),
            interval=interval.name,
            seed=int(resampling.seed),
            cluster=cohort.cluster,
            rows=cohort.y.size,
            rows_covered=int(source.covered.sum()),
            events=cohort.outcome.events(cohort.y[source.covered]),
            notices=log.notices(assessment.tally.logs),
            _assessment=assessment,
            interval_kind=interval,
            resampling=resampling,
            **rest,
        )

    @property
    def cohort(self) -> Cohort:
        """The rows with an outcome."""
        return self.source.cohort

    @property
    def development(self) -> Development | None:
        """The recipe joined with its data, which an evaluation lacks."""
        return None if isinstance(self.source, AppliedModel) else self.source

    @property
    def _task(self) -> ScoringTask:
        return self._assessment.task

    @cached_property
    def _draws(self) -> Draws:
        return self.interval_kind.draw(self._assessment, self.development)

    @cached_property
    def _bootstrap_refits(self) -> Predicted:
        return bootstrap_refits(self.development, self._task.predicted)

    def _named(self, table: pd.DataFrame) -> pd.DataFrame:
        """With the headings that suit this kind of result."""
        return table

    @property
    def predictions(self) -> pd.Series:
        """From `fitted`, for the rows with an outcome."""
        return pd.Series(self._task.apparent, self.cohort.labels, copy=True)

    @property
    def resample_m(self) -> int | None:
        """The imputations in each resample, if those were fewer than the final model's."""
        return self.development.resample_m if self.development and self.resamples else None

    @property
    def clusters(self) -> int | None:
        """How many the scored rows fall in, if a column of clusters was named."""
        groups = self.cohort.groups[self.source.covered]
        return None if self.cluster is None else np.unique(groups).size

    @property
    def selects(self) -> bool:
        """Whether the model chooses among its terms, so that it has a `selection`."""
        return self.development is not None and self.development.chosen(self._fit) is not None

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """The scores, with their confidence limits.

        Args:
            level: Of the confidence intervals.

        Returns:
            A row for each score: `apparent`, `optimism`, `corrected`, `lower`, `upper`, `mc_error`,
            which is the noise of resampling, and `n`, the resamples behind it. An evaluation has
            `estimate`, `lower` and `upper`.
        """
        apparent, correction = self._assessment.apparent.scores, self._assessment.correction
        lower, upper = self._draws.scores.limits(level)
        columns = {
            "apparent": apparent,
            "optimism": apparent - correction.corrected.scores,
            "corrected": correction.corrected.scores,
            "lower": lower,
            "upper": upper,
            "mc_error": correction.mc_error,
            "n": correction.fits,
        }
        return self._named(pd.DataFrame(columns, pd.Index(self.scorer.names, name="score")))

    def per_resample(self) -> pd.DataFrame:
        """Every score that was computed.

        Returns:
            A column for each score, indexed by the sample scored and the resample's number. Samples
            are `training`, `original`, `out-of-bag`, `held-out` and `pooled`, as the method needs
            them. A `pooled` row is numbered by its repeat.
        """
        names = list(self.scorer.names)
        tables = {
            sample: pd.DataFrame(found.scores, columns=names, copy=True).dropna(how="all")
            for sample, found in sorted(self._assessment.samples.items())
        }
        return pd.concat(tables or {"": pd.DataFrame(columns=names)}, names=["sample", "resample"])

    def calibration(self, level: float = 0.95) -> pd.DataFrame:
        """The calibration curve: what is observed at each predicted value.

        Args:
            level: Of the confidence band, which holds at each point.

        Returns:
            `apparent`, `corrected`, `lower` and `upper`, indexed by the predicted value. An
            evaluation has `estimate` in place of the first two.
        """
        interval = self.interval_kind.for_curves
        draws = self._draws if interval is self.interval_kind else interval.draw(self._assessment)
        return self._named(curves.calibration(self._assessment, draws.gaps, level))

    def roc(self, level: float = 0.95) -> pd.DataFrame:
        """The ROC curve of a model of risk.

        Args:
            level: Of the confidence band, which holds at each point.

        Returns:
            Sensitivity at each false-positive rate, with the columns of `calibration`.
        """
        return self._named(curves.roc(self._task, self.interval_kind, level))

    def decision_curve(self, thresholds: Any = None, level: float = 0.95) -> pd.DataFrame:
        """The net benefit of treating the patients whose risk reaches a threshold.

        Args:
            thresholds: Risks between 0 and 1. By default, round ones that span the patients' own.
            level: Of the confidence band, which holds at each point.

        Returns:
            A row for each threshold: the columns of `calibration`, `treat_all` and `treat_none`.
        """
        return self._named(curves.decision_curve(self._task, self.interval_kind, thresholds, level))

    def stability(self, threshold: float | None = None) -> Stability:
        """How much each patient's prediction would differ had another sample been drawn.

        Args:
            threshold: The risk at which patients are classified. By default, the mean risk.

        Returns:
            A `Stability`. After cross-validation, bootstrap models are first fitted for it.
        """
        labels = self.cohort.labels
        return measure_stability(self._assessment, self._bootstrap_refits, labels, threshold)

    def by_pattern(self, level: float = 0.95) -> pd.DataFrame:
        """Corrected scores for the patients with each of the commonest patterns of gaps.

        Args:
            level: Of the confidence intervals.

        Returns:
            A row for each pattern, with the columns of `by_group`.
        """
        return self._by("pattern", subgroups.patterns(self.source.table), level, MIN_CELL)

    def by_group(self, column: Hashable, level: float = 0.95) -> pd.DataFrame:
        """Corrected scores within each level of a column, or each quarter of a continuous one.

        Args:
            column: Any column of the data, whether or not the model uses it.
            level: Of the confidence intervals.

        Returns:
            A row for each group: `rows`, `events`, each score with its limits (as `C`, `C_lower`
            and `C_upper`), and `small`, which marks those whose scores are mostly noise. Only a
            binary outcome or a time to event has `events`.
        """
        fewest_rows = self.cohort.patients.fewest_rows(MIN_CELL)
        return self._by(*subgroups.levels(self.cohort.frame, column, fewest_rows), level, MIN_CELL)

    def _by(self, name: str, groups: dict[str, Indices], level: float, fewest: int) -> pd.DataFrame:
        kind = self.interval_kind.for_curves
        return subgroups.assess_groups(self._task, kind, groups, level, fewest).rename_axis(name)

    def without(
        self, columns: Hashable | Sequence[Hashable] = (), level: float = 0.95
    ) -> pd.DataFrame:
        """Corrected scores if a predictor were never available in use.

        The model is developed as before. Each predictor costs one more run of the resamples.

        Args:
            columns: The predictors to hide, one at a time. By default, all.
            level: Of the confidence intervals.

        Returns:
            A row for each predictor: each score with its limits (as `C`, `C_lower` and `C_upper`),
            and its paired change (as `C_change`, `C_change_lower` and `C_change_upper`).
        """
        names = [find_name(self.source.table.names, each) for each in as_names(columns)]
        lacking = ((name, self._without(name)) for name in names or self.source.table.names)
        return subgroups.assess_without(self._task, self.interval_kind.for_curves, lacking, level)

    def _without(self, column: str) -> Predicted:
        assert self.development is not None  # an evaluation has its own way
        blind = self.development.hiding(column)
        apparent = blind.predict(self._fit, np.arange(self.rows), Log())
        return refit(blind, apparent, self.resampling)

    def selection(self) -> pd.DataFrame:
        """How steadily the lasso or backward elimination chooses its terms.

        Returns:
            A row for each term: whether the model `kept` it, and the `share` of bootstrap samples
            that did.
        """
        if not self.development or (final := self.development.chosen(self._fit)) is None:
            raise SettingError("This model selects no terms; use the lasso or gapfit.Backward.")
        refits = self._bootstrap_refits.chosen
        rows = {
            term: (term in final, sum(term in kept for kept in refits) / (len(refits) or np.nan))
            for term in self.development.terms
        }
        return pd.DataFrame.from_dict(rows, "index", columns=["kept", "share"]).rename_axis("term")

    def sample_size(self, parameters: int | None = None) -> SampleSize:
        """The rows that a model this strong needs, beside those that it had.

        Args:
            parameters: The candidate coefficients, if gapfit cannot count them.

        Returns:
            A `SampleSize`, from the corrected scores.
        """
        if not parameters:
            parameters = self.development.parameters(self._fit) if self.development else None
        if parameters is None:
            raise SettingError("Your own model's size is unknown; give its count of parameters.")
        estimates = dict(zip(self.scorer.names, self._assessment.estimate.scores, strict=True))
        size = self.scorer.sample_size(parameters, self.cohort.y[self.source.covered], estimates)
        if size is None:
            kind = self.cohort.outcome.kind
            raise SettingError(
                f"A {kind} outcome has no criteria for sample size; see stability()."
            )
        return replace(size, clusters=self.clusters)
