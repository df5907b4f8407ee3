"""The frozen result of a validation, and what more can be read from its refits."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gapfit.errors import SettingError
from gapfit.models.recipe import Development, FittedModel
from gapfit.notices import Notice
from gapfit.scoring.sample_size import SampleSize
from gapfit.scoring.scorer import Scorer
from gapfit.sharing import MIN_CELL
from gapfit.validation import curves, subgroups
from gapfit.validation.assessment import Assessment
from gapfit.validation.intervals import draw_intervals
from gapfit.validation.limits import IntervalDraws
from gapfit.validation.refits import Refits
from gapfit.validation.stability import Stability, bootstrap_refits, measure_stability


@dataclass(frozen=True, repr=False, eq=False)
class Findings:
    title: str
    label: str
    fitted: FittedModel  # to the full data: the model that the scores describe
    method: str
    reason: str | None  # why the method was chosen, if the caller named none
    resamples: int
    folds: int | None
    failed: int
    interval: str
    seed: int
    cluster: str | None
    rows: int  # with a known outcome
    rows_covered: int  # those of them that get a risk, and so are scored
    events: int | None  # among the covered rows
    notices: tuple[Notice, ...]
    development: Development
    _fit: Any
    _assessment: Assessment
    _two_stage: IntervalDraws | None

    @cached_property
    def _draws(self) -> IntervalDraws:
        """The intervals that need no refit are worked out when first read."""
        return self._two_stage or draw_intervals(self._assessment, self.interval)

    @cached_property
    def _bootstrap_refits(self) -> Refits:
        return bootstrap_refits(self._assessment.subject.refits)

    def _named(self, table: pd.DataFrame) -> pd.DataFrame:
        """On another cohort nothing is apparent, and nothing needs correcting."""
        if self.method != "external":
            return table
        unused = ["optimism", "corrected", "mc_error", "n"]
        return table.drop(columns=unused, errors="ignore").rename(columns={"apparent": "estimate"})

    @property
    def scorer(self) -> Scorer:
        return self._assessment.subject.scorer

    @property
    def predictions(self) -> pd.Series:
        """From the fit to the full data, for the rows with an outcome."""
        apparent = self._assessment.subject.refits.experiment.apparent
        return pd.Series(apparent, self.development.cohort.labels, copy=True)

    @property
    def method_label(self) -> str:
        return self._assessment.subject.refits.experiment.method.label

    @property
    def clusters(self) -> int | None:
        """How many the scored rows fall in, if a column of clusters was named."""
        if self.cluster is None:
            return None
        experiment = self._assessment.subject.refits.experiment
        return np.unique(self.development.cohort.groups[~np.isnan(experiment.apparent)]).size

    @property
    def own_splits(self) -> bool:
        """Whether the caller gave the folds or the bootstrap samples."""
        splits = self._assessment.subject.refits.experiment.splits
        return bool(splits and splits.given)

    @property
    def selects(self) -> bool:
        return self.development.chosen(self._fit) is not None

    @property
    def interval_draws(self) -> int:
        return len(self._draws.draws)

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """A row per score. `n` counts the resamples behind it, and `mc_error` is their noise."""
        count, correction = len(self.scorer.names), self._assessment.correction
        lower, upper = self._draws.first(count).limits(level)
        columns = {
            "apparent": self._assessment.apparent,
            "optimism": self._assessment.apparent - correction.corrected,
            "corrected": correction.corrected,
            "lower": lower,
            "upper": upper,
            "mc_error": correction.mc_error,
            "n": correction.fits,
        }
        index = pd.Index(self.scorer.names, name="score")
        return self._named(
            pd.DataFrame({n: values[:count] for n, values in columns.items()}, index)
        )

    def per_resample(self) -> pd.DataFrame:
        """Every score that was computed, indexed by the sample scored and the resample's number.

        Samples are `training`, `original`, `out-of-bag`, `held-out` and `pooled`, as the method
        needs them. A `pooled` row is numbered by its repeat.
        """
        names = list(self.scorer.names)
        tables = {
            sample: pd.DataFrame(values[:, : len(names)], columns=names).dropna(how="all")
            for sample, values in sorted(self._assessment.samples.items())
        }
        return pd.concat(tables or {"": pd.DataFrame(columns=names)}, names=["sample", "resample"])

    def calibration(self, level: float = 0.95) -> pd.DataFrame:
        """What is observed at each predicted value: apparent, and corrected with its limits."""
        return self._named(curves.calibration(self._assessment, self._draws, level))

    def roc(self, level: float = 0.95) -> pd.DataFrame:
        """Sensitivity at each false-positive rate."""
        return self._named(curves.roc(self._assessment, self.interval, level))

    def decision_curve(self, thresholds: Any = None, level: float = 0.95) -> pd.DataFrame:
        """The net benefit of treating at each threshold of risk, and of treating all or none."""
        return self._named(
            curves.decision_curve(self._assessment, self.interval, thresholds, level)
        )

    def stability(self, threshold: float | None = None) -> Stability:
        """How much each patient's prediction would differ had another sample been drawn."""
        return measure_stability(self._assessment, self._bootstrap_refits, threshold)

    def by_pattern(self, level: float = 0.95) -> pd.DataFrame:
        """Corrected scores for the patients with each of the commonest patterns of gaps."""
        groups = subgroups.patterns(self.development.table)
        return subgroups.assess_groups(self._assessment, self.interval, groups, "pattern", level)

    def by_group(self, column: Hashable, level: float = 0.95) -> pd.DataFrame:
        """Corrected scores within each level of any column, or each quarter of a continuous one."""
        cohort = self.development.cohort
        name, groups = subgroups.levels(cohort.frame, column, cohort.patients.fewest_rows(MIN_CELL))
        return subgroups.assess_groups(self._assessment, self.interval, groups, name, level)

    def without(
        self, columns: Hashable | Sequence[Hashable] = (), level: float = 0.95
    ) -> pd.DataFrame:
        """Corrected scores if a predictor were never available in use: by default, each in turn.

        The model is developed as before. Each predictor costs one more run of the resamples.
        """
        parts = self._assessment, self.interval, self.development, self._fit
        return subgroups.assess_without(*parts, columns, level)

    def selection(self) -> pd.DataFrame:
        """Whether the model kept each term, and the share of bootstrap samples that did."""
        if (final := self.development.chosen(self._fit)) is None:
            raise SettingError("This model selects no terms; use the lasso or gapfit.Backward.")
        refits = [kept for kept in self._bootstrap_refits.chosen if kept is not None]
        rows = {
            term: (term in final, sum(term in kept for kept in refits) / (len(refits) or np.nan))
            for term in self.development.terms
        }
        return pd.DataFrame.from_dict(rows, "index", columns=["kept", "share"]).rename_axis("term")

    def sample_size(self, parameters: int | None = None) -> SampleSize:
        """The rows that a model this strong needs, beside those that it had."""
        parameters = parameters or self.development.parameters(self._fit)
        if parameters is None:
            raise SettingError("Your own model's size is unknown; give its count of parameters.")
        estimates = dict(zip(self.scorer.names, self._assessment.estimate, strict=False))
        y = self.development.cohort.y[self.development.covered]
        if (size := self.scorer.sample_size(parameters, y, estimates)) is None:
            kind = self.development.cohort.outcome.kind
            raise SettingError(
                f"A {kind} outcome has no criteria for sample size; see stability()."
            )
        return replace(size, clusters=self.clusters)
