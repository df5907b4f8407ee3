"""Keeping copies of a row, and rows of a cluster, in one fold of an estimator's own tuning.

Otherwise the estimator is tested on patients that it was trained on, and tunes itself to overfit.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from gapfit.arrays import Indices
from gapfit.data.folds import deal_folds
from gapfit.errors import SettingError
from gapfit.models.families.outcome import Cases
from gapfit.user_code import nested_parts

_ROW = "gapfit_row"  # the name of the frame's index, by which a subset of its rows is recognised
_DEFAULT_FOLDS = 5  # scikit-learn's
_PASS_ON_EVERY_ROW = {
    "ColumnTransformer",
    "FeatureUnion",
    "Pipeline",
    "SelectFromModel",
    "TransformedTargetRegressor",
    "VotingClassifier",
    "VotingRegressor",
}


def keep_groups_together(estimator: Any, frame: pd.DataFrame, cases: Cases) -> None:
    """Replace every `cv` within an unfitted estimator, and mark the frame that it will fit."""
    for part, parents in list(nested_parts(estimator)):
        settings = part.get_params(deep=False) if hasattr(part, "get_params") else {}
        if "cv" not in settings or isinstance(cv := settings["cv"], str):
            continue
        name = type(part).__name__
        is_rule = cv is None or isinstance(cv, Integral) or hasattr(cv, "get_n_splits")
        if not is_rule or type(cv).__name__ == "PredefinedSplit":
            raise SettingError(
                f"{name} has fixed folds, which cannot follow resampled or clustered rows; "
                "give its cv as a number of folds or a splitter."
            )
        whole = all(type(parent).__name__ in _PASS_ON_EVERY_ROW for parent in parents)
        strata = cases.outcome.strata(cases.y)
        part.set_params(cv=_GroupedSplitter(name, cv, cases.groups, strata, cases.seed, whole))
        frame.index.name = _ROW


@dataclass(frozen=True, eq=False, repr=False)
class _GroupedSplitter:
    """A scikit-learn splitter that does to whole groups what the user's `cv` would do to rows."""

    owner: str
    cv: Any
    groups: Indices
    strata: Indices
    seed: int
    gets_every_row: bool

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return sum(1 for _ in self.split(X))

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Indices, Indices]]:
        rows = self._rows(X)
        strata = self.strata[rows]
        _, first, group = np.unique(self.groups[rows], return_index=True, return_inverse=True)
        if folds := self._plain_folds():
            seed = getattr(self.cv, "random_state", None)
            rng = np.random.default_rng(seed if isinstance(seed, int) else self.seed)
            fold = deal_folds(strata, group, min(folds, first.size), rng)
            for held_out in np.unique(fold):
                yield np.flatnonzero(fold != held_out), np.flatnonzero(fold == held_out)
        else:
            for train, test in self.cv.split(first[:, None], strata[first]):
                yield np.flatnonzero(np.isin(group, train)), np.flatnonzero(np.isin(group, test))

    def _plain_folds(self) -> int | None:
        if type(self.cv).__name__ in ("KFold", "StratifiedKFold"):
            return self.cv.n_splits
        return None if hasattr(self.cv, "split") else int(self.cv or _DEFAULT_FOLDS)

    def _rows(self, X: Any) -> Indices:
        if isinstance(X, pd.DataFrame) and X.index.name == _ROW:
            return X.index.to_numpy()
        if X is None or (self.gets_every_row and X.shape[0] == self.groups.size):
            return np.arange(self.groups.size)
        raise SettingError(
            f"{self.owner} cross-validates inside another estimator, where copies of a row or rows "
            "of a cluster cannot be kept in one fold; fix its settings, or tune them in the outer "
            "search."
        )
