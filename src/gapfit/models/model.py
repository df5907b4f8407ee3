"""A prediction model's settings: a formula, a strategy for missing data, and a learner."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gapfit.arrays import Indices, Mask, Matrix
from gapfit.data.codebook import NOTHING, codebook_of
from gapfit.data.column_names import column_names, find_name
from gapfit.data.frames import as_frame
from gapfit.data.inference import Declared
from gapfit.data.schema import Column
from gapfit.data.table import Table, as_names
from gapfit.data.values import Level
from gapfit.errors import DataError
from gapfit.imputation.dependencies import settle_rules
from gapfit.imputation.options import OnlyIf
from gapfit.imputation.stored import StoredImputer
from gapfit.models import support
from gapfit.models.cohort import Cohort, gather_cohort
from gapfit.models.coverage import Coverage
from gapfit.models.families.lookup import choose_outcome
from gapfit.models.families.outcome import Cases, Outcome
from gapfit.models.fitted import Fitted
from gapfit.models.formula import Formula
from gapfit.models.imputation_text import refinements
from gapfit.models.in_parts import predict_in_parts
from gapfit.models.inputs import GivenRules, read_inputs
from gapfit.models.learners import Learner
from gapfit.models.learners.choice import as_learner, learner_for
from gapfit.models.learners.forests import sharing_trees
from gapfit.models.predictors import Predictors
from gapfit.models.recipe import fit_in_full
from gapfit.models.strategies import as_strategy
from gapfit.models.strategies.averaging import AveragingFit
from gapfit.models.strategies.chained import ChainedStrategy
from gapfit.models.strategies.multiple import unknowns_of
from gapfit.models.strategies.protocol import Blueprint, Fit, Fitter, Strategy
from gapfit.models.strategies.resample_imputations import for_resamples
from gapfit.models.strategies.ruled import joint_under
from gapfit.models.support import Support
from gapfit.notices import Log
from gapfit.seeds import DEFAULT_SEED
from gapfit.sharing import MIN_CELL, require_min_cell
from gapfit.workers import ONE_CORE, Workers

_CELLS_WORTH_THREADS = 30_000


@dataclass(frozen=True)
class Model:
    """The whole recipe for a model. It holds settings only, and `fit` leaves it unchanged.

    Args:
        formula: Such as `"died ~ age + log(bili) + rcs(albumin, 3)"`.
        missing: A strategy for missing data: a name such as `"pattern"`, or an object.
        learner: `Logistic`, `Cox`, `Linear`, `Poisson`, `Backward`, or any scikit-learn estimator
            or pipeline. By default, the plain regression for the outcome.
        horizon: For `Surv(time, event)` on the left, the time to predict the risk by.
        event: The outcome's value that is the event, unless that is 1, true or yes.
        types: For any column, `"continuous"`, `"binary"`, `"unordered"`, `"ordered"`, or its
            levels from lowest to highest. Other columns' types are inferred. The outcome may also
            be a `"count"`.
        cluster: A column of sites, schools or patients, which imputation and standard errors then
            allow for, and whose rows `validate` keeps together. New patients need none. By default,
            the one given to `fit` or `validate`; False for none.
        only_if: Columns that apply under a condition, such as `{"cigs": "smoker == 'yes'"}`, with
            any strategy. None says that a column applies to everyone, whatever its gaps suggest.

    Example:
        >>> import gapfit as gf
        >>> model = gf.Model("dead_4y ~ age + log(bili) + chol", missing="multiple")
        >>> fitted = model.fit(gf.example("pbc"))
        >>> fitted.coefficients.index.tolist()
        ['(Intercept)', 'age', 'log(bili)', 'chol']
    """

    formula: str
    _: KW_ONLY
    missing: str | Strategy = "multiple"
    learner: Any = None
    horizon: float | None = None
    event: Level | None = None
    types: Mapping[Hashable, Declared] = field(default_factory=dict)
    cluster: Hashable | None = None
    only_if: Mapping[Hashable, str | OnlyIf | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        settle_rules(self, "only_if")
        as_strategy(self.missing)
        as_learner(self.learner)

    def fit(
        self,
        data: Any,
        *,
        seed: int = DEFAULT_SEED,
        cluster: Hashable | None = None,
        min_cell: int = MIN_CELL,
        jobs: int | None = None,
    ) -> Fitted:
        """Fit to the rows of a pandas or polars frame whose outcome is known.

        Args:
            data: A frame with the formula's columns.
            seed: Fixes every random draw, so that the same data give the same model.
            cluster: As for `validate`. False says that every row is a different patient's.
            min_cell: The one that the model will be saved with, if that is above five.
            jobs: Cores to impute a large table on. By default, all. The model is the same.

        Returns:
            A `Fitted` model. For an honest estimate of how well it predicts, use `validate`.
        """
        require_min_cell(min_cell)
        log = Log()
        development = self.develop(data, cluster, log, max(min_cell, MIN_CELL))
        fit = fit_in_full(development.on_cores(jobs), seed, log)
        return development.release(fit, log)

    def outcome_in(self, frame: pd.DataFrame, formula: Formula | None = None) -> Outcome:
        """Its kind may be declared as a type, or follow from the learner or from its values."""
        response, names = (formula or Formula(self.formula)).outcome, column_names(frame)
        learner = as_learner(self.learner)
        name = find_name(names, response.columns[0])
        kind = self._types_among(names).get(name, learner and learner.kind)
        if kind in ("ordered", "unordered") or not isinstance(kind, str | None):
            kind = "binary"  # the only outcome with levels
        return choose_outcome(response, frame, self.event, self.horizon, kind).for_prediction()

    def _types_among(self, names: Sequence[str]) -> dict[str, Declared]:
        return {find_name(names, name): kind for name, kind in self.types.items()}

    def _rules(self, strategy: Strategy) -> GivenRules:
        if not isinstance(strategy, ChainedStrategy):
            return GivenRules({}, self.only_if, {})
        return GivenRules(strategy.derived, {**strategy.only_if, **self.only_if}, strategy.bounds)

    def develop(
        self, data: Any, cluster: Hashable | None, log: Log, min_cell: int = MIN_CELL
    ) -> "_ModelDevelopment":
        strategy, frame = as_strategy(self.missing), as_frame(data)
        formula = Formula(self.formula)
        chosen = self.outcome_in(frame, formula)
        learner = learner_for(chosen, as_learner(self.learner))
        cohort = gather_cohort(frame, chosen, cluster, log, self.cluster)
        fewest_rows = cohort.patients.fewest_rows(min_cell)
        extra, rules = as_names(strategy.extra_columns), self._rules(strategy)
        inputs = read_inputs(formula, cohort, extra, rules, self.types, fewest_rows, log)
        predictors = inputs.predictors
        for name in as_names(getattr(learner, "keep", ())):
            find_name([column.name for column in predictors.columns], name)
        values = predictors.coded(inputs.values)
        if isinstance(strategy, ChainedStrategy) and strategy.average == "risk":
            learner = sharing_trees(learner, strategy.m if np.isnan(values).any() else 1)
        covered = strategy.covers(values)
        if not covered.all():
            share = f"{np.count_nonzero(covered)} of {covered.size} rows"
            if not cohort.outcome.effective_events(cohort.y[covered]):
                raise DataError(
                    f"Only {share} are complete, and they hold too few outcomes to learn from; "
                    "use missing='multiple', or fewer predictors."
                )
            log.add("rows-not-covered", f"The model covers {share}; the rest get no risk.")
        blueprint = Blueprint(
            predictors.columns,
            predictors.design,
            cohort.outcome,
            learner,
            inputs.extra_columns,
            inputs.dependencies,
            predictors.rules,
        )
        lighter = for_resamples(strategy, learner, values)
        return _ModelDevelopment(
            " ".join(self.formula.split()) + (f", by {self.horizon:g}" if self.horizon else ""),
            strategy,
            learner,
            cohort,
            covered,
            predictors,
            inputs.values,
            values,
            predictors.for_prediction(inputs.values),
            inputs.extra_columns,
            inputs.extra,
            strategy.prepare(blueprint),
            (lighter or strategy).prepare(blueprint),
            lighter.m if lighter else None,
            min_cell,
        )


@dataclass(frozen=True)
class _ModelDevelopment:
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
        fitter = self.fitter if final else self.refitter
        return fitter(self.values.take(rows, axis=1), cases, rng, log)

    def predict(self, fit: Fit, rows: Indices, log: Log) -> Matrix:
        values = self.as_new.take(rows, axis=1)
        return predict_in_parts(fit, values, self.cohort.outcome, log, self.workers)

    def chosen(self, fit: Fit) -> frozenset[str] | None:
        return fit.chosen(self.cohort.outcome) if self.learner.selects else None

    def parameters(self, fit: Fit) -> int:
        return fit.parameters()

    def hiding(self, column: str) -> "_ModelDevelopment":
        hidden = self.predictors.without(self.given, self.table.names.index(column))
        return replace(self, as_new=self.predictors.for_prediction(hidden), hides_a_column=True)

    def on_cores(self, jobs: int | None) -> "_ModelDevelopment":
        return replace(self, workers=Workers(jobs, progress=False))

    def release(self, fit: Fit, log: Log) -> Fitted:
        fit.finish(log)
        columns, outcome = self.predictors.columns, self.cohort.outcome
        values, y = self.values[:, self.covered], self.cohort.y[self.covered]
        declared = (codebook_of(self.cohort.frame).get(name, NOTHING) for name in outcome.columns)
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
            tuple(self.supports(fit)),
            _outcome_declared=tuple(declared),
            _patients=self.cohort.patients,
            _min_cell=self.min_cell,
            _incomplete_rows=int(np.isnan(values).any(axis=0).sum()),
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
