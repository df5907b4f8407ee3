"""Any strategy as a scikit-learn transformer or classifier."""

from collections.abc import Hashable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import (
    Tags,
    assert_all_finite,
    check_consistent_length,
    check_random_state,
    column_or_1d,
)
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from gapfit.data.frames import as_frame
from gapfit.data.inference import Declared
from gapfit.data.table import Table, encode_columns, write_cells
from gapfit.data.values import is_numeric
from gapfit.errors import DataError
from gapfit.models.model import Model
from gapfit.models.strategies import as_strategy
from gapfit.models.strategies.chained import ChainedStrategy
from gapfit.models.strategies.uncensored import require_uncensored
from gapfit.notices import Log
from gapfit.seeds import DEFAULT_SEED, generator

_OUTCOME = "(outcome)"


class _TakesGaps(BaseEstimator):  # type: ignore[misc]
    """Frames keep their names and categories. Anything else is read as an array of numbers."""

    missing: Any
    types: Mapping[Hashable, Declared] | None
    random_state: Any

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        if hasattr(X, "columns"):
            validate_data(self, X, reset=reset, skip_check_array=True)
            frame = as_frame(X)
        else:
            array = validate_data(self, X, reset=reset, dtype=float, ensure_all_finite="allow-nan")
            frame = pd.DataFrame(array)
        return frame.set_axis(self._names(), axis=1).reset_index(drop=True)

    def _names(self) -> list[str]:
        unnamed = [f"x{place}" for place in range(self.n_features_in_)]
        return list(getattr(self, "feature_names_in_", unnamed))

    def _types(self, frame: pd.DataFrame) -> dict[Hashable, Declared]:
        """A fold may show a number only twice, so only 0/1 columns are taken for binary."""
        types: dict[Hashable, Declared] = {
            name: "continuous"
            for name, series in frame.items()
            if is_numeric(series) and set(series.dropna().unique()) != {0, 1}
        }
        return types | dict(self.types or {})

    def _seed(self) -> int:
        if isinstance(self.random_state, int):
            return self.random_state
        return int(check_random_state(self.random_state).randint(2**31))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class Imputer(TransformerMixin, _TakesGaps):  # type: ignore[misc]
    """Fills each gap with one value, learnt from the training rows and never from the outcome.

    Args:
        missing: `"regression"`, `"mean"`, `"indicator"`, `"em"`, `"multiple"`, `"stacked"` or one
            of their objects. The last three give the mean of their draws, or the likeliest level.
        types: As for `Model`.
        random_state: The seed.

    `transform` returns an array of floats or, if some columns hold categories or text, a frame.

    Example:
        >>> import gapfit as gf
        >>> gf.Imputer("mean").fit([[1.0], [2.0], [6.0]]).transform([[None]]).tolist()
        [[3.0]]
    """

    def __init__(
        self,
        missing: Any = "regression",
        *,
        types: Mapping[Hashable, Declared] | None = None,
        random_state: Any = DEFAULT_SEED,
    ) -> None:
        self.missing = missing
        self.types = types
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        frame, log = self._frame(X, reset=True), Log()
        table = Table.of(frame, self._types(frame), log)
        rng = generator(self._seed())
        self.filler_ = as_strategy(self.missing).filler(table.columns, table.values, rng, log)
        self.columns_, self.notices_ = table.columns, log.notices()
        return self

    def transform(self, X: Any) -> np.ndarray | pd.DataFrame:
        """An array of floats or, if some columns hold categories or text, a frame."""
        check_is_fitted(self)
        frame = self._frame(X, reset=False)
        values = encode_columns(self.columns_, frame)
        if not isinstance(strategy := as_strategy(self.missing), ChainedStrategy):
            require_uncensored(self.columns_, values, strategy.label)
        filled, result = self.filler_.fill(values), frame.copy()
        for column, known, complete in zip(self.columns_, values, filled, strict=False):
            if not column.levels or column.has_numeric_levels:
                result[column.name] = column.numbers(complete)
            else:
                rows = np.flatnonzero(np.isnan(known))
                series = frame[[column.name]].astype(object)
                result[column.name] = write_cells(
                    series, [(column, rows, complete[rows])]
                ).infer_objects()
        for column, marks in zip(self.filler_.added, filled[len(values) :], strict=True):
            result[column.name] = marks
        if all(map(is_numeric, (series for _, series in result.items()))):
            return result.to_numpy(float, copy=True)
        return result.set_axis(getattr(X, "index", result.index))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        names = self._names() if input_features is None else list(input_features)
        if len(names) != self.n_features_in_:
            raise DataError(f"input_features should have length equal to {self.n_features_in_}.")
        if hasattr(self, "feature_names_in_") and names != self._names():
            raise DataError("input_features is not equal to feature_names_in_.")
        renamed = {
            f"{old}_missing": f"{new}_missing"
            for old, new in zip(self._names(), names, strict=True)
        }
        return np.array(names + [renamed.get(c.name, c.name) for c in self.filler_.added], object)


class RiskClassifier(ClassifierMixin, _TakesGaps):  # type: ignore[misc]
    """A `Model` as a classifier for two classes, whose rows may have gaps.

    Args:
        missing: Any strategy, by name or as an object.
        learner: As for `Model`. By default, logistic regression.
        terms: The right-hand side of the formula. An array's columns are `x0`, `x1` and so on.
        types: As for `Model`.
        random_state: The seed.

    `predict_proba` returns a column for each class, and `fitted_` is the `Fitted` model.

    Example:
        >>> import gapfit as gf
        >>> pbc = gf.example("pbc")
        >>> classifier = gf.RiskClassifier("mean").fit(pbc[["age", "copper"]], pbc["died"])
        >>> classifier.predict_proba(pbc[["age", "copper"]]).shape
        (418, 2)
    """

    def __init__(
        self,
        missing: Any = "multiple",
        *,
        learner: Any = None,
        terms: str = ".",
        types: Mapping[Hashable, Declared] | None = None,
        random_state: Any = DEFAULT_SEED,
    ) -> None:
        self.missing = missing
        self.learner = learner
        self.terms = terms
        self.types = types
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        if y is None:
            raise DataError("RiskClassifier requires y to be passed, but the target y is None.")
        frame, y = self._frame(X, reset=True), column_or_1d(y, warn=True)
        check_consistent_length(frame, y)
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
        if type_of_target(y) != "binary":
            raise DataError("Only binary classification is supported. Recode y as two classes.")
        self.classes_, events = np.unique(y, return_inverse=True)
        if self.classes_.size < 2:
            raise DataError("y holds only one class; rows with and without the event are needed.")
        formula = f"`{_OUTCOME}` ~ {self.terms}"
        model = Model(formula, missing=self.missing, learner=self.learner, types=self._types(frame))
        self.fitted_ = model.fit(frame.assign(**{_OUTCOME: events}), seed=self._seed())
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        risks = self.fitted_.predict(self._frame(X, reset=False)).to_numpy()
        return np.column_stack([1 - risks, risks])

    def predict(self, X: Any) -> np.ndarray:
        """The likelier class. As with its risk, an incomplete row has NaN under complete cases."""
        risks = self.predict_proba(X)[:, 1]
        return (
            pd.Series(self.classes_[(risks > 0.5).astype(int)])
            .mask(np.isnan(risks))
            .to_numpy(copy=True)
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
