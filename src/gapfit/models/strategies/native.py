"""Passing the gaps to a learner that takes them."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar, NoReturn

import numpy as np

from gapfit.arrays import Matrix
from gapfit.data.records import Sharing, not_portable
from gapfit.errors import SettingError
from gapfit.models.families.outcome import Cases, Outcome
from gapfit.models.strategies.protocol import Blueprint, Fit, Fitter, OneEquation, Strategy
from gapfit.models.strategies.uncensored import require_uncensored, require_uncensored_terms
from gapfit.notices import Log

_TAKES_GAPS = {
    "binary": "HistGradientBoostingClassifier (--learner boosting)",
    "continuous": "HistGradientBoostingRegressor (--learner boosting)",
    "time-to-event": "scikit-survival's RandomSurvivalForest (--learner forest)",
}


@dataclass(frozen=True)
class NativeMissing(Strategy):
    """Every term that uses a missing value is NaN, for a tree or a pipeline that imputes.

    Its name for `missing=` is `"native"`. No model file can hold such a learner.

    Example:
        >>> import gapfit as gf
        >>> from sklearn.tree import DecisionTreeClassifier
        >>> tree = DecisionTreeClassifier(max_depth=2)
        >>> model = gf.Model("dead_4y ~ age + chol", missing=gf.NativeMissing(), learner=tree)
        >>> fitted = model.fit(gf.example("pbc"))
        >>> 0 < fitted.predict({"age": 60, "chol": None}).item() < 1
        True
    """

    label: ClassVar[str] = "gaps left to the learner"
    methods_text: ClassVar[str] = "Missing predictors were passed to the learner as they were."

    def prepare(self, blueprint: Blueprint) -> Fitter:
        if not blueprint.learner.takes_gaps:
            remedy = "use another strategy"
            if example := _TAKES_GAPS.get(blueprint.outcome.kind):
                remedy += f", or a learner that can, such as {example}"
            raise SettingError(f"A built-in regression cannot take gaps; {remedy}.")
        return partial(_fit, blueprint)


def _fit(
    blueprint: Blueprint, values: Matrix, cases: Cases, rng: np.random.Generator, log: Log
) -> Fit:
    require_uncensored(blueprint.columns, values, "the learner")
    design = blueprint.design.with_knots(values, log)
    return _NativeFit(blueprint.learn_complete(design, values, cases, log))


class _NativeFit(OneEquation, frozen=True):
    def predict(self, values: Matrix, outcome: Outcome, log: Log) -> Matrix:
        require_uncensored_terms(self.design, values, "the learner")
        return super().predict(values, outcome, log)

    def shareable(self, sharing: Sharing) -> NoReturn:
        raise not_portable("a learner that takes the gaps itself")
