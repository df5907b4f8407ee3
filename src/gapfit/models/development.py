"""A model's settings joined with its data, so that it can be fitted to any of the rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gapfit.arrays import Indices, Mask, Matrix
from gapfit.data.codebook import NOTHING, codebook_of
from gapfit.data.schema import Column
from gapfit.data.table import Table
from gapfit.imputation.stored import StoredImputer
from gapfit.models import support
from gapfit.models.cohort import Cohort
from gapfit.models.coverage import Coverage
from gapfit.models.event_support import of_events
from gapfit.models.families.outcome import Cases
from gapfit.models.fitted import Fitted
from gapfit.models.imputation_text import refinements
from gapfit.models.in_parts import predict_in_parts
from gapfit.models.learners import Learner
from gapfit.models.predictors import Predictors
from gapfit.models.rehearsal import rehearse_on_first_run
from gapfit.models.saving import Provenance
from gapfit.models.strategies.averaging import AveragingFit
from gapfit.models.strategies.chained import ChainedStrategy
from gapfit.models.strategies.multiple import unknowns_of
from gapfit.models.strategies.protocol import Fit, Fitter, Strategy
from gapfit.models.strategies.ruled import joint_under
from gapfit.models.support import Support
from gapfit.notices import Log
from gapfit.workers import ONE_CORE, Workers

_CELLS_WORTH_THREADS = 30_000


@dataclass(frozen=True)
class ModelDevelopment:
    title: str
    strategy: Strategy
    learner: Learner
    cohort: Cohort
    covered: Mask
    predictors: Predictors
    given: Matrix  # the predictors, as they were encoded
    values: Matrix  # as a strategy learns from them
    as_new: Matrix  # as it predicts from them
    extra_columns: tuple[Column, ...]
    extra: Matrix
    fitter: Fitter
    refitter: Fitter  # for resamples
    resample_m: int | None
    min_cell: int  # the patients behind each range, quantile or knot that a fit keeps
    hides_a_column: bool = False
    workers: Workers = ONE_CORE

    @property
    def fewest_rows(self) -> int:
        return self.cohort.patients.fewest_rows(self.min_cell)

    @cached_property
    def has_gaps(self) -> bool:
        return bool(np.isnan(self.values).any())

    @property
    def label(self) -> str:
        if isinstance(self.strategy, ChainedStrategy) and not self.has_gaps:
            return f"{self.learner.label}; nothing to impute at development"
        return f"{self.learner.label}; {self.strategy.label}"

    @property
    def methods_text(self) -> str:
        gaps = self.strategy.methods_text.replace(
            "and the outcome", self.cohort.outcome.in_imputation
        )
        if not self.has_gaps:
            gaps = "No predictor had a missing value."
        elif isinstance(self.strategy, ChainedStrategy):
            design = self.predictors.design
            said = refinements(self.strategy, design, self.learner, self.cohort, self.values)
            gaps = gaps.replace(" For an incomplete", " ".join(["", *said, "For an incomplete"]))
        rules = self.predictors.rules.in_words if self.predictors.rules else []
        fitting = f"The model {self.title} was fitted by {self.learner.methods_text}."
        return " ".join([fitting, *rules, gaps])

    @property
    def table(self) -> Table:
        return Table(self.cohort.frame, self.predictors.columns, self.given)

    @property
    def terms(self) -> Sequence[str]:
        return self.predictors.design.labels

    @property
    def runs_in_threads(self) -> bool:
        return self.learner.runs_in_threads and self.strategy.runs_in_threads

    @property
    def is_forkable(self) -> bool:
        return self.strategy.runs_in_threads and getattr(self.learner, "is_forkable", False)

    @property
    def is_regression(self) -> bool:
        return self.learner.is_regression

    def fit(self, rows: Indices, rng: np.random.Generator, log: Log, final: bool = False) -> Fit:
        seed, extra = int(rng.integers(2**63)), self.extra.take(rows, axis=1)
        y, groups = self.cohort.y[rows], self.cohort.groups[rows]
        meets_gaps = final or self.has_gaps or self.hides_a_column
        outcome = self.cohort.outcome
        cases = Cases(y, groups, seed, outcome, extra, self.fewest_rows, final, meets_gaps)
        if (clusters := self.cohort.model_clusters_of(rows)) is not None:
            cases = cases._replace(clusters=clusters)
        if self.values.size > _CELLS_WORTH_THREADS or not self.is_regression:
            cases = cases._replace(cores=self.workers.cores(self.values.size))
        if final:
            rehearse_on_first_run(outcome, y, self.workers)
        fitter = self.fitter if final else self.refitter
        return fitter(self.values.take(rows, axis=1), cases, rng, log)

    def predict(self, fit: Fit, rows: Indices, log: Log) -> Matrix:
        values = self.as_new.take(rows, axis=1)
        return predict_in_parts(fit, values, self.cohort.outcome, log, self.workers)

    def chosen(self, fit: Fit) -> frozenset[str] | None:
        return fit.chosen(self.cohort.outcome) if self.learner.selects else None

    def parameters(self, fit: Fit) -> int:
        return fit.parameters()

    def hiding(self, column: str) -> "ModelDevelopment":
        hidden = self.predictors.without(self.given, self.table.names.index(column))
        return replace(self, as_new=self.predictors.for_prediction(hidden), hides_a_column=True)

    def on_cores(self, jobs: int | None) -> "ModelDevelopment":
        return replace(self, workers=Workers(jobs, progress=False))

    def release(self, fit: Fit, log: Log) -> Fitted:
        fit.finish(log)
        columns, outcome = self.predictors.columns, self.cohort.outcome
        values, y = self.values[:, self.covered], self.cohort.y[self.covered]
        declared = (codebook_of(self.cohort.frame).get(name, NOTHING) for name in outcome.columns)
        incomplete = int(np.isnan(values).any(axis=0).sum())
        return Fitted(
            self.title,
            self.label,
            log.notices(),
            outcome.as_shared(y, self.fewest_rows),
            self.predictors,
            Coverage.of(
                columns, self.applicable[:, self.covered], outcome.events(y), self.fewest_rows
            ),
            fit,
            self._unknowns(fit),
            Provenance(tuple(self.supports(fit)), self.min_cell, self.cohort.patients, incomplete),
            _outcome_declared=tuple(declared),
            _cluster=self.cohort.model_cluster,
        )

    @property
    def applicable(self) -> Matrix:
        """The values, with gaps where a column does not apply."""
        rules = self.predictors.rules
        return rules.blanked(self.values) if rules else self.values

    def _unknowns(self, fit: Fit) -> StoredImputer:
        columns, rules = self.predictors.columns, self.predictors.rules
        if rules is None or (isinstance(fit, AveragingFit) and fit.rules):
            return unknowns_of(fit, columns, self.values, self.fewest_rows)
        return joint_under(rules, self.values, self.fewest_rows)

    def supports(self, fit: Fit) -> Iterator[Support]:
        """The patients behind each part of the fit that a model file or a report would show."""
        columns, outcome, y = self.predictors.columns, self.cohort.outcome, self.cohort.y
        values = self.values[:, self.covered]
        yield Support(values.shape[1], "were modelled", "use more patients")
        yield from of_events(outcome, y[self.covered], self.predictors.design, values)
        if outcome.has_events:
            for name, rows in outcome.groups(y[self.covered]).items():
                if name != "Censored":  # no estimate is of them alone
                    yield Support(
                        int(rows.sum()), f"are in the group {name!r}", "use more patients"
                    )
        else:
            informative = outcome.effective_events(y[self.covered])
            yield Support(informative, f"are the only {outcome.counted}", "use more patients")
        yield from fit.supports(columns, values)
        # The joint model of the predictors is of every row, and of no placeholder.
        if self.predictors.rules or not self.covered.all():
            yield from support.of_columns(columns, self.applicable)
        if self.strategy.keeps_extra_columns:
            yield from support.of_columns(self.extra_columns, self.extra)
