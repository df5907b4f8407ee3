"""The frozen result of a validation or an evaluation, and what more can be read from it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gapfit.arrays import Indices, Mask, Vector
from gapfit.data.column_names import find_name
from gapfit.data.table import Table, as_names
from gapfit.errors import SettingError
from gapfit.models.cohort import Cohort
from gapfit.models.families.survival.weights import models_censoring
from gapfit.models.fitted import Fitted
from gapfit.models.recipe import Development, FittedModel
from gapfit.models.wording import labelled
from gapfit.notices import Log, Notice
from gapfit.scoring.sample_size import SampleSize
from gapfit.scoring.scorer import Scorer
from gapfit.sharing import MIN_CELL
from gapfit.validation import curves, subgroups
from gapfit.validation.assessment import Assessment
from gapfit.validation.horizons import AtHorizons, by_horizon
from gapfit.validation.intervals import Draws, Interval
from gapfit.validation.performance import ScoringTask
from gapfit.validation.predicted import Predicted, Resampling
from gapfit.validation.refits import refit
from gapfit.validation.risk_groups import CURVES, POINTS, RiskGroups
from gapfit.validation.stability import BootstrapRefits, Stability, measure_stability


class AppliedModel(NamedTuple):
    """A fitted model on another cohort, with what a development would say of itself."""

    fitted: Fitted
    methods_text: str
    cohort: Cohort
    table: Table
    covered: Mask

    @property
    def title(self) -> str:
        return self.fitted.formula

    @property
    def label(self) -> str:
        return self.fitted.label


@dataclass(frozen=True, repr=False, eq=False)
class ValidationResult(AtHorizons):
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
    _assessment: Assessment  # of the first horizon
    _refits: BootstrapRefits
    interval_kind: Interval
    resampling: Resampling
    reason: str | None = None
    _fit: Any = None

    @cached_property
    def cohort(self) -> Cohort:
        """The rows with an outcome."""
        whole = self.source.cohort
        return whole if self._parts else replace(whole, outcome=self._task.predicted.outcome)

    @property
    def horizons(self) -> tuple[float, ...]:
        """The times that risks are scored at. Only a time to event has any."""
        return self.cohort.outcome.horizons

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

    def _named(self, table: pd.DataFrame) -> pd.DataFrame:
        """With the headings that suit this kind of result."""
        return table

    @property
    def predictions(self) -> Any:
        """From `fitted`, for the rows with an outcome. Several horizons are a frame's columns."""
        if self._parts:
            by_output = self._task.predicted.apparent.copy()
            return labelled(by_output, self.cohort.labels, self.cohort.outcome)
        return pd.Series(self._task.apparent, self.cohort.labels, copy=True)

    @property
    def censoring(self) -> str | None:
        """What the weights for censoring depend on, if the outcome is a time to event."""
        if not self.horizons:
            return None
        return "predictors" if models_censoring(self._task.predicted.y) else "marginal"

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

    @by_horizon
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

    @by_horizon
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

    @by_horizon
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

    @by_horizon
    def calibration_groups(self, groups: int = POINTS, level: float = 0.95) -> pd.DataFrame:
        """For a time to event, the observed risk at the horizon in groups of like predictions.

        The predictions are those of `fitted`, with no correction for overfitting.

        Args:
            groups: How many, of equal size where tied predictions allow.
            level: Of the confidence intervals.

        Returns:
            A row for each group, from the lowest risks up: `rows`, `events` by the horizon, the
            mean `predicted` risk, and the `observed` one with its `lower` and `upper` limits.
        """
        return RiskGroups.of(self._task, groups).at_horizon(level)

    def risk_groups(
        self, groups: int = CURVES, times: Any = None, level: float = 0.95
    ) -> pd.DataFrame:
        """For a time to event, observed and predicted risks over time in groups.

        Patients are grouped by their predicted risk at the latest horizon.

        Args:
            groups: As for `calibration_groups`.
            times: By default, a few round ones up to that horizon.
            level: Of the confidence intervals.

        Returns:
            A row for each group and time: the number `at_risk`, and the columns of
            `calibration_groups` from `events` on. Your own functions and a recalibrated model have
            a `predicted` risk only at their own horizons.
        """
        found = RiskGroups.of(self._last._task, groups)
        if times is None:
            return found.over_time(self._risks_by(found.round_times()), level)
        return found.over_time(self._risks_by(np.unique(found.outcome.at(times).horizons)), level)

    def _risks_by(self, times: Vector) -> dict[float, Vector]:
        """Everyone's, at each time. They are NaN at a time that the model does not serve."""
        found = {time: np.full(self.rows, np.nan if time else 0.0) for time in times.tolist()}
        model, later = self.fitted, times[times > 0].tolist()
        if isinstance(model, Fitted) and not model.recalibration:
            values, outcome = self.source.table.values, model.outcome.at(later)
            by_time = model.checked_predictions(values, Log(), outcome=outcome)
            found.update(zip(later, by_time, strict=True))
        scored = {each.horizons[0]: each._task.apparent for each in self._each}
        return {time: scored.get(time, risks) for time, risks in found.items()}

    @by_horizon
    def roc(self, level: float = 0.95) -> pd.DataFrame:
        """The ROC curve of a model of risk.

        Args:
            level: Of the confidence band, which holds at each point.

        Returns:
            Sensitivity at each false-positive rate, with the columns of `calibration`.
        """
        return self._named(curves.roc(self._task, self.interval_kind, level))

    @by_horizon
    def decision_curve(self, thresholds: Any = None, level: float = 0.95) -> pd.DataFrame:
        """The net benefit of treating the patients whose risk reaches a threshold.

        Args:
            thresholds: Risks between 0 and 1. By default, round ones that span the patients' own.
            level: Of the confidence band, which holds at each point.

        Returns:
            A row for each threshold: the columns of `calibration`, `treat_all` and `treat_none`.
        """
        return self._named(curves.decision_curve(self._task, self.interval_kind, thresholds, level))

    def stability(self, threshold: float | None = None) -> Any:
        """How much each patient's prediction would differ had another sample been drawn.

        Args:
            threshold: The risk at which patients are classified. By default, the mean risk.

        Returns:
            A `Stability`, or for several horizons a dict of them. After cross-validation,
            bootstrap models are first fitted for it.
        """
        return self._keyed(each._stability(threshold) for each in self._each)

    def _stability(self, threshold: float | None) -> Stability:
        refits = self._refits.predicted.scored_as(self._task.predicted)
        return measure_stability(self._assessment, refits, self.cohort.labels, threshold)

    @by_horizon
    def by_pattern(self, level: float = 0.95) -> pd.DataFrame:
        """Corrected scores for the patients with each of the commonest patterns of gaps.

        Args:
            level: Of the confidence intervals.

        Returns:
            A row for each pattern, with the columns of `by_group`.
        """
        return self._by("pattern", subgroups.patterns(self.source.table), level, MIN_CELL)

    @by_horizon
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
        tasks, kind = [each._task for each in self._each], self.interval_kind.for_curves
        return self._stacked(subgroups.assess_without(tasks, kind, lacking, level))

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
        refits = self._refits.predicted.chosen
        rows = {
            term: (term in final, sum(term in kept for kept in refits) / (len(refits) or np.nan))
            for term in self.development.terms
        }
        return pd.DataFrame.from_dict(rows, "index", columns=["kept", "share"]).rename_axis("term")

    def sample_size(self, parameters: int | None = None) -> Any:
        """The rows that a model this strong needs, beside those that it had.

        Args:
            parameters: The candidate coefficients, if gapfit cannot count them.

        Returns:
            A `SampleSize` from the corrected scores, or for several horizons a dict of them.
        """
        return self._keyed(each._sample_size(parameters) for each in self._each)

    def _sample_size(self, parameters: int | None) -> SampleSize:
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
