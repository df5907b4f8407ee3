"""Any scikit-learn classifier, regressor or pipeline, refitted to each imputation."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from gapfit.arrays import Cube, Matrix
from gapfit.errors import SettingError
from gapfit.forks import can_fork, in_forks
from gapfit.models.design import Design
from gapfit.models.families.lookup import family_of
from gapfit.models.families.outcome import Cases, Outcome
from gapfit.models.learners import Predictor
from gapfit.models.learners.inner_folds import keep_groups_together
from gapfit.notices import Log
from gapfit.user_code import call_noting_warnings, checked_predictions, is_forkable, seeded_clone

_ENCODERS = {"OneHotEncoder", "OrdinalEncoder", "TargetEncoder"}


@dataclass(frozen=True)
class _Estimator:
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

    def learn(self, batches: Iterable[Cube], design: Design, cases: Cases, log: Log) -> Predictor:
        if design.offsets:
            raise SettingError(f"{self.label} takes no offset; use a built-in regression.")
        risks = cases.outcome.has_events
        if not design.names or cases.y.min() == cases.y.max():
            log.add("rate-only", "With no predictor or one class only, the mean outcome was used.")
            flat = np.zeros((len(design.names), 1, cases.y.size))
            return family_of(self.kind).regression().learn([flat], design, cases, Log())
        settings = self.estimator.get_params()
        encodes = any(type(value).__name__ in _ENCODERS for value in settings.values())
        labels = encodes if self.labels is None else self.labels
        has_groups = np.unique(cases.groups).size < cases.groups.size
        y = cases.y.astype(int if risks else float)

        def fit(job: tuple[Any, Matrix]) -> tuple[Any, Log]:
            member, frame, notices = job[0], _frame(job[1], design, labels), Log()
            if has_groups:
                keep_groups_together(member, frame, cases)
            call_noting_warnings(self.label, notices, member.fit, frame, y.copy())
            return member, notices

        rng, members = np.random.default_rng(cases.seed), []
        cores = cases.cores if cases.cores > 1 and self.is_forkable and can_fork() else 1
        for batch in batches:
            jobs = [(seeded_clone(self.estimator, rng), x) for x in batch.transpose(1, 0, 2)]
            for member, notices in in_forks(fit, jobs, cores):
                members.append(FittedEstimator(self.label, member, design, labels, risks))
                log.extend(notices)
        return Ensemble(tuple(members))


class Classifier(_Estimator):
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


class Regressor(_Estimator):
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
        frame = _frame(matrix, self.design, self.labels)
        method = self.estimator.predict_proba if self.risks else self.estimator.predict
        found = np.asarray(call_noting_warnings(self.label, log, method, frame))
        found = found[..., -1] if self.risks else found
        return checked_predictions(self.label, found, matrix.shape[1], outcome.bounds)[None, None]


@dataclass(frozen=True)
class Ensemble:
    """An estimator's fits, one to each imputation."""

    members: tuple[FittedEstimator, ...]

    def coefficients_for(self, outcome: Outcome) -> None:
        return None

    def pooled(self, names: Sequence[str]) -> None:
        return None

    def predict(self, matrix: Matrix, outcome: Outcome, log: Log) -> Cube:
        return np.concatenate([member.predict(matrix, outcome, log) for member in self.members])


def _frame(matrix: Matrix, design: Design, labels: bool) -> pd.DataFrame:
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
