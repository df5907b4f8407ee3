"""A prediction model's settings: a formula, a strategy for missing data, and a learner."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from gapfit.data.column_names import column_names, find_name
from gapfit.data.frames import as_frame
from gapfit.data.inference import Declared
from gapfit.data.table import as_names
from gapfit.data.values import Level
from gapfit.errors import DataError
from gapfit.imputation.dependencies import settle_rules
from gapfit.imputation.options import OnlyIf
from gapfit.models.cohort import gather_cohort
from gapfit.models.development import ModelDevelopment
from gapfit.models.families.lookup import choose_outcome
from gapfit.models.families.outcome import Outcome
from gapfit.models.fitted import Fitted
from gapfit.models.formula import Formula
from gapfit.models.inputs import GivenRules, read_inputs
from gapfit.models.learners.causes import with_competing_causes
from gapfit.models.learners.choice import as_learner, learner_for
from gapfit.models.learners.forests import sharing_trees
from gapfit.models.recipe import fit_in_full
from gapfit.models.strategies import as_strategy
from gapfit.models.strategies.chained import ChainedStrategy
from gapfit.models.strategies.protocol import Blueprint, Strategy
from gapfit.models.strategies.resample_imputations import for_resamples
from gapfit.models.wording import titled
from gapfit.notices import Log
from gapfit.seeds import DEFAULT_SEED
from gapfit.sharing import MIN_CELL, require_min_cell


@dataclass(frozen=True)
class Model:
    """The whole recipe for a model. It holds settings only, and `fit` leaves it unchanged.

    Args:
        formula: Such as `"died ~ age + log(bili) + rcs(albumin, 3)"`.
        missing: A strategy for missing data: a name such as `"pattern"`, or an object.
        learner: `Logistic`, `Cox`, `Linear`, `Poisson`, `Backward`, or any scikit-learn estimator
            or pipeline. By default, the plain regression for the outcome.
        horizon: For `Surv(time, event)` on the left, the time to predict the risk by, or a list.
        event: The outcome's value that is the event, unless that is 1, true or yes. A status with
            three or more values needs it, and its other events then compete with this one.
        censored: The status that means censoring, unless that is 0 or `"censored"`.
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
    horizon: float | Sequence[float] | None = None
    event: Level | None = None
    censored: Level | None = None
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
        outcome = choose_outcome(
            response, frame, self.event, self.horizon, kind, censored=self.censored
        )
        return outcome.for_prediction()

    def _types_among(self, names: Sequence[str]) -> dict[str, Declared]:
        return {find_name(names, name): kind for name, kind in self.types.items()}

    def _rules(self, strategy: Strategy) -> GivenRules:
        if not isinstance(strategy, ChainedStrategy):
            return GivenRules({}, self.only_if, {})
        return GivenRules(strategy.derived, {**strategy.only_if, **self.only_if}, strategy.bounds)

    def develop(
        self, data: Any, cluster: Hashable | None, log: Log, min_cell: int = MIN_CELL
    ) -> ModelDevelopment:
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
        learner = with_competing_causes(learner, cohort.outcome)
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
        return ModelDevelopment(
            titled(" ".join(self.formula.split()), chosen),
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
