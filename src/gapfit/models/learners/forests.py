"""One forest's trees, shared out among the imputations.

The mean of m forests is itself a forest, so it needs only enough trees in all. A tree predicts a
mean of at least `min_samples_leaf` outcomes, so T trees add about 1 / (T * min_samples_leaf) of the
outcome's variance to the squared error. No such argument holds for boosting.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, ClassVar

from gapfit.arrays import Cube
from gapfit.models.design import Design
from gapfit.models.families.outcome import Cases
from gapfit.models.learners import Learner, Predictor
from gapfit.models.learners.estimator import Classifier, Regressor
from gapfit.notices import Log

_FEWEST_TREES = 1000  # since large leaves still differ by where they are cut
_FEWEST_OUTCOMES = 10_000  # in the leaves that one patient falls in


def sharing_trees(learner: Learner, m: int) -> Learner:
    """For m imputations whose predictions are averaged. Most learners are returned as they are."""
    if not isinstance(learner, Classifier | Regressor):
        return learner
    forest = _final_step(learner.estimator)
    if not _is_forest(forest) or forest.oob_score or not _has_valid_sizes(forest):
        return learner
    outcomes_each = math.ceil(forest.min_samples_leaf)  # a share of the rows is at least one
    enough = max(forest.n_estimators, _FEWEST_TREES, math.ceil(_FEWEST_OUTCOMES / outcomes_each))
    each = math.ceil(enough / m)
    return _SharedForest(learner, each * m) if each < forest.n_estimators else learner


def _final_step(estimator: Any) -> Any:
    from sklearn.pipeline import Pipeline

    return _final_step(estimator[-1]) if isinstance(estimator, Pipeline) else estimator


def _is_forest(estimator: Any) -> bool:
    """A subclass need not average its trees."""
    from sklearn import ensemble

    return type(estimator) in (
        ensemble.RandomForestClassifier,
        ensemble.RandomForestRegressor,
        ensemble.ExtraTreesClassifier,
        ensemble.ExtraTreesRegressor,
    )


def _has_valid_sizes(forest: Any) -> bool:
    """Others are left for scikit-learn to refuse, in its own words."""
    trees, leaf = forest.n_estimators, forest.min_samples_leaf
    return isinstance(trees, Integral) and isinstance(leaf, Real) and 0 < float(leaf) < math.inf


@dataclass(frozen=True)
class _SharedForest:
    whole: Classifier | Regressor
    trees: int  # in all
    runs_in_threads: ClassVar[bool] = False
    is_regression: ClassVar[bool] = False
    takes_gaps: ClassVar[bool] = True
    selects: ClassVar[bool] = False

    @property
    def kind(self) -> str:
        return self.whole.kind

    @property
    def label(self) -> str:
        return f"{self.whole.label} ({self.trees:,} trees in all)"

    @property
    def methods_text(self) -> str:
        return f"{self.whole.methods_text}, with {self.trees:,} trees shared among the imputations"

    @property
    def is_forkable(self) -> bool:
        return self.whole.is_forkable

    def learn(self, batches: Iterable[Cube], design: Design, cases: Cases, log: Log) -> Predictor:
        from sklearn.base import clone

        batches = list(batches)  # a resample may have no gap, and so only one table
        tables, estimator = sum(batch.shape[1] for batch in batches), clone(self.whole.estimator)
        _final_step(estimator).set_params(n_estimators=math.ceil(self.trees / tables))
        return replace(self.whole, estimator=estimator).learn(batches, design, cases, log)
