"""Any scikit-learn classifier, regressor or pipeline, refitted to each imputation."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Protocol

import numpy as np
import pandas as pd

from gapfit.arrays import Cube, Matrix
from gapfit.errors import SettingError
from gapfit.forks import can_fork, in_forks
from gapfit.models.design import Design
from gapfit.models.families.lookup import family_of
from gapfit.models.families.outcome import Cases, Outcome
from gapfit.models.learners import Predictor
from gapfit.models.learners.causes import with_competing_causes
from gapfit.models.learners.inner_folds import keep_groups_together
from gapfit.notices import Log
from gapfit.user_code import call_noting_warnings, checked_predictions, is_forkable, seeded_clone

_ENCODERS = {"OneHotEncoder", "OrdinalEncoder", "TargetEncoder"}


class Member(Protocol):
    """An estimator's fit to one imputation."""

    def predict(self, matrix: Matrix, outcome: Outcome, log: Log) -> Cube: ...


@dataclass(frozen=True)
class Estimator:
    estimator: Any
    _: KW_ONLY
    labels: bool | None = None
    kind: ClassVar[str]
    runs_in_threads: ClassVar[bool] = False
    is_regression: ClassVar[bool] = False
    takes_gaps: ClassVar[bool] = True
    selects: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if isinstance(self.estimator, type) or not hasattr(self.estimator, "get_params"):
            raise SettingError(
                f"{self.estimator!r} is no learner; pass gapfit.Logistic() or an instance of a "
                "scikit-learn estimator, or wrap your own functions in gapfit.CustomModel."
            )
        if self.kind == "binary" and not hasattr(self.estimator, "predict_proba"):
            raise SettingError(
                f"{self.label} has no predict_proba, so it gives no risks; "
                "use a classifier that has, or wrap it in CalibratedClassifierCV."
            )

    @property
    def label(self) -> str:
        return type(self.estimator).__name__

    @property
    def methods_text(self) -> str:
        return f"scikit-learn's {' '.join(repr(self.estimator).split())} (Pedregosa 2011)"

    @property
    def is_forkable(self) -> bool:
        return is_forkable(self.estimator)

    @property
    def _passes_labels(self) -> bool:
        if self.labels is not None:
            return self.labels
        settings = self.estimator.get_params()
        return any(type(value).__name__ in _ENCODERS for value in settings.values())

    def _require_suitable(self, design: Design, outcome: Outcome) -> None:
        if design.offsets:
            raise SettingError(f"{self.label} takes no offset; use a built-in regression.")

    def _varies(self, cases: Cases) -> bool:
        return bool(cases.y.min() < cases.y.max())

    def _fit(self, estimator: Any, frame: pd.DataFrame, y: Any, cases: Cases, log: Log) -> None:
        if np.unique(cases.groups).size < cases.groups.size:
            keep_groups_together(estimator, frame, cases)
        call_noting_warnings(self.label, log, estimator.fit, frame, y)

    def _fitted(
        self, estimator: Any, x: Matrix, design: Design, cases: Cases, log: Log
    ) -> "Member":
        labels, risks = self._passes_labels, cases.outcome.has_events
        y = cases.y.astype(int if risks else float)
        self._fit(estimator, as_table(x, design, labels), y, cases, log)
        return FittedEstimator(self.label, estimator, design, labels, risks)

    def learn(self, batches: Iterable[Cube], design: Design, cases: Cases, log: Log) -> Predictor:
        self._require_suitable(design, cases.outcome)
        if not design.names or not self._varies(cases):
            log.add("rate-only", "With no predictor or one class only, the mean outcome was used.")
            flat = np.zeros((len(design.names), 1, cases.y.size))
            usual = with_competing_causes(family_of(self.kind).regression(), cases.outcome)
            return usual.learn([flat], design, cases, Log())

        def fit(job: tuple[Any, Matrix]) -> tuple[Member, Log]:
            notices = Log()
            return self._fitted(*job, design, cases, notices), notices

        rng, members = np.random.default_rng(cases.seed), []
        cores = cases.cores if cases.cores > 1 and self.is_forkable and can_fork() else 1
        for batch in batches:
            jobs = [(seeded_clone(self.estimator, rng), x) for x in batch.transpose(1, 0, 2)]
            for member, notices in in_forks(fit, jobs, cores):
                members.append(member)
                log.extend(notices)
        return Ensemble(tuple(members))


class Classifier(Estimator):
    """A scikit-learn classifier. It is given a frame with a named column for each term.

    Args:
        estimator: Anything with `fit`, `predict_proba` and `get_params`. It is never changed.
        labels: Pass a category as one column of labels, rather than as indicators. By default
            this is done for a pipeline that holds one of scikit-learn's encoders.

    Example:
        >>> import gapfit as gf
        >>> from sklearn.tree import DecisionTreeClassifier
        >>> learner = gf.Classifier(DecisionTreeClassifier(max_depth=1))
        >>> fitted = gf.Model("died ~ bili", learner=learner).fit(gf.example("pbc"))
        >>> fitted.predict(gf.example("pbc")).nunique()
        2
    """

    kind: ClassVar[str] = "binary"


class Regressor(Estimator):
    """A scikit-learn regressor, with the settings of `Classifier`.

    Example:
        >>> import gapfit as gf
        >>> from sklearn.tree import DecisionTreeRegressor
        >>> learner = gf.Regressor(DecisionTreeRegressor(max_depth=1))
        >>> fitted = gf.Model("Temp ~ Wind", learner=learner).fit(gf.example("airquality"))
        >>> fitted.predict(gf.example("airquality")).nunique()
        2
    """

    kind: ClassVar[str] = "continuous"


@dataclass(frozen=True)
class FittedEstimator:
    label: str
    estimator: Any
    design: Design
    labels: bool
    risks: bool

    def predict(self, matrix: Matrix, outcome: Outcome, log: Log) -> Cube:
        frame = as_table(matrix, self.design, self.labels)
        method = self.estimator.predict_proba if self.risks else self.estimator.predict
        found = np.asarray(call_noting_warnings(self.label, log, method, frame))
        found = found[..., -1] if self.risks else found
        return checked_predictions(self.label, found, matrix.shape[1], outcome.bounds)[None, None]


@dataclass(frozen=True)
class Ensemble:
    """An estimator's fits, one to each imputation."""

    members: tuple[Member, ...]

    def coefficients_for(self, outcome: Outcome) -> None:
        return None

    def pooled(self, names: Sequence[str]) -> None:
        return None

    def predict(self, matrix: Matrix, outcome: Outcome, log: Log) -> Cube:
        return np.concatenate([member.predict(matrix, outcome, log) for member in self.members])


def as_table(matrix: Matrix, design: Design, labels: bool) -> pd.DataFrame:
    frame = pd.DataFrame(matrix.T, columns=design.names, copy=True)
    if not labels:
        return frame
    blocks = []
    for (basis, *others), span in zip(design.terms, design.spans, strict=True):
        block = frame.iloc[:, span]
        if basis.first_level is not None and span and not others:
            codes = block.to_numpy() @ np.arange(1, len(basis.column.levels))
            block = pd.DataFrame({basis.column.name: basis.column.labels(codes)})
        blocks.append(block)
    return pd.concat(blocks, axis=1)
