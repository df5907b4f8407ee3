"""A prediction model's settings: a formula, a strategy for missing data, and a learner."""

from collections.abc import Hashable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from gapfit.arrays import Indices, Mask, Matrix, Vector
from gapfit.data.frames import column_names, find_name
from gapfit.data.inference import Declared
from gapfit.data.schema import Level
from gapfit.data.table import as_names, encode_columns
from gapfit.errors import DataError, FormulaError
from gapfit.models.cohort import Cohort, gather_cohort
from gapfit.models.fitted import Coverage, Fitted
from gapfit.models.formula import Formula
from gapfit.models.learners import Cases, Learner
from gapfit.models.learners.classifier import Classifier
from gapfit.models.learners.logistic import Logistic
from gapfit.models.predictors import (
    Predictors,
    choose_predictors,
    describe_predictors,
    infer_columns,
)
from gapfit.models.recipe import fit_in_full
from gapfit.models.strategies import as_strategy
from gapfit.models.strategies.protocol import Blueprint, Fit, Fitter, Strategy
from gapfit.models.terms import Factor
from gapfit.notices import Log
from gapfit.seeds import DEFAULT_SEED


@dataclass(frozen=True)
class Model:
    """The whole recipe for a risk model. It holds settings only, and `fit` leaves it unchanged.

    Args:
        formula: Such as `"died ~ age + log(bili) + rcs(albumin, 3)"`.
        missing: A strategy for missing data: a name such as `"pattern"`, or an object.
        learner: `Logistic(...)`, or any scikit-learn classifier or pipeline.
        event: The outcome's value that is the event, unless that is 1, true or yes.
        types: For any column, `"continuous"`, `"binary"`, `"unordered"`, `"ordered"`, or its
            levels from lowest to highest. Other columns' types are inferred.
    """

    formula: str
    _: KW_ONLY
    missing: str | Strategy = "multiple"
    learner: Any = field(default_factory=Logistic)
    event: Level | None = None
    types: Mapping[Hashable, Declared] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._parts()

    def _parts(self) -> tuple[Strategy, Learner]:
        strategy = as_strategy(self.missing)
        is_learner = isinstance(self.learner, Learner) and not isinstance(self.learner, type)
        return strategy, self.learner if is_learner else Classifier(self.learner)

    @property
    def title(self) -> str:
        return " ".join(self.formula.split())

    @property
    def label(self) -> str:
        strategy, learner = self._parts()
        return f"{learner.label}; {strategy.label}"

    def fit(self, data: Any, *, seed: int = DEFAULT_SEED) -> Fitted:
        """Fit to the rows of a pandas or polars frame whose outcome is known."""
        log = Log()
        development = self.develop(data, None, log)
        fit = fit_in_full(development, seed, log)
        return development.release(fit, log)

    def develop(self, data: Any, cluster: Hashable | None, log: Log) -> "_Development":
        strategy, learner = self._parts()
        formula = Formula(self.formula)
        cohort = gather_cohort(data, formula.outcome, self.event, cluster, log)
        frame, outcome, names = cohort.frame, cohort.outcome.name, column_names(cohort.frame)
        extra = [find_name(names, name) for name in as_names(strategy.extra_columns)]
        reserved = [cohort.cluster, *extra]
        predictors = choose_predictors(formula, frame, outcome, reserved, self.types, log)
        if not predictors.columns:
            raise FormulaError("The formula leaves no predictor; name at least one usable column.")
        used = {outcome, *(column.name for column in predictors.columns)}
        declared = {find_name(names, name): kind for name, kind in self.types.items()}
        factors = [Factor(name, name) for name in extra if name not in used]
        extra_columns = infer_columns(factors, frame, declared, log)
        values = predictors.encode(frame)
        describe_predictors(predictors.columns, values, log)
        covered = strategy.covers(values)
        if not covered.all():
            share = f"{np.count_nonzero(covered)} of {covered.size} rows"
            if not cohort.outcome.effective_events(cohort.y[covered]):
                raise DataError(
                    f"Only {share} are complete, and they do not hold both outcomes; "
                    "use missing='multiple', or fewer predictors."
                )
            log.add("rows-not-covered", f"The model covers {share}; the rest get no risk.")
        blueprint = Blueprint(
            predictors.columns, predictors.design, cohort.outcome, learner, extra_columns
        )
        return _Development(
            self,
            cohort,
            covered,
            learner.built_in and strategy.built_in,
            learner.built_in,
            predictors,
            values,
            encode_columns(extra_columns, frame),
            strategy.prepare(blueprint),
        )


@dataclass(frozen=True)
class _Development:
    model: Model
    cohort: Cohort
    covered: Mask
    built_in: bool
    is_regression: bool
    predictors: Predictors
    values: Matrix
    extra: Matrix
    fitter: Fitter

    def fit(self, rows: Indices, rng: np.random.Generator, log: Log) -> Fit:
        seed, extra = int(rng.integers(2**63)), self.extra.take(rows, axis=1)
        cases = Cases(self.cohort.y[rows], self.cohort.groups[rows], seed, extra)
        return self.fitter(self.values.take(rows, axis=1), cases, rng, log)

    def predict(self, fit: Fit, rows: Indices, log: Log) -> Vector:
        return fit.predict(self.values.take(rows, axis=1), log)

    def parameters(self, fit: Fit) -> int | None:
        return fit.parameters() if self.is_regression else None

    def release(self, fit: Fit, log: Log) -> Fitted:
        fit.finish(log)
        coverage = Coverage.of(self.predictors.columns, self.values[:, self.covered])
        return Fitted(
            self.model.title, self.model.label, log.notices(), self.predictors, coverage, fit
        )
