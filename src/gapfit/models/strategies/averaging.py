"""Predicting for an incomplete patient by averaging over draws of what is missing."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, Protocol, TypeAlias, runtime_checkable

import numpy as np

from gapfit.arrays import Cube, Indices, Mask, Matrix, Vector
from gapfit.data.patterns import complete_rows
from gapfit.data.records import Context, Record, require
from gapfit.data.schema import Column
from gapfit.imputation.stored import StoredImputer
from gapfit.models.families.binary.outcome import logit
from gapfit.models.families.outcome import Outcome
from gapfit.models.learners.estimator import Ensemble, Member
from gapfit.models.rules import ModelRules
from gapfit.models.strategies.indicators import Indicators
from gapfit.models.strategies.protocol import OneEquation
from gapfit.models.strategies.ruled import RuledImputer
from gapfit.models.support import Support
from gapfit.notices import Log

_CELLS_PER_CHUNK = 1 << 20
Average: TypeAlias = Literal["risk", "logit", "vote"]

# Each way of averaging is a scale to average on, and the way back from it.
AVERAGES: dict[str, tuple[Callable[[Matrix], Matrix], Callable[[Vector], Vector]]] = {
    "risk": (np.asarray, np.asarray),
    "logit": (logit, lambda logits: 1 / (1 + np.exp(-logits))),
    "vote": (lambda risks: (risks > 0.5).astype(float), np.asarray),
}


@runtime_checkable
class Completer(Protocol):
    """Completes new patients, knowing nothing of their outcomes."""

    @property
    def draws(self) -> int: ...

    @property
    def fewest_rows_at_once(self) -> int:
        """How many rows a call must be given to repay its fixed cost."""

    @property
    def holds_patient_rows(self) -> bool: ...

    def complete(self, values: Matrix) -> Cube:
        """Equally likely completions, shaped (columns, rows, draws)."""


class AveragingFit(OneEquation, tag="averaged", frozen=True):
    """The prediction is averaged over completions of the patient.

    Attributes:
        average: The mean is of the predictions, of their logits, or of whether each is over a half.
        rules: What the completions must obey.
        indicators: Terms for gaps, which the imputer has as further columns.
    """

    imputer: Completer
    average: Average
    rules: ModelRules | None = None
    indicators: Indicators | None = None

    @property
    def holds_patient_rows(self) -> bool:
        return self.imputer.holds_patient_rows

    def predict(self, values: Matrix, outcome: Outcome, log: Log) -> Matrix:
        imputer = self.imputer
        if self.rules and isinstance(imputer, StoredImputer):
            imputer = RuledImputer(imputer, self.rules)
        if self.indicators:
            values = self.indicators.appended_to(values)
        risks, complete = np.empty((outcome.outputs, values.shape[1])), complete_rows(values)
        width = max(len(values), len(self.equation.design.names))
        for rows in _chunks(complete, _CELLS_PER_CHUNK // width):
            risks[:, rows] = self._averaged(values.take(rows, axis=1)[:, :, None], outcome, log)
        for rows in chunks_to_complete(~complete, imputer, width):
            completed = imputer.complete(values.take(rows, axis=1))
            risks[:, rows] = self._averaged(completed, outcome, log)
        return risks

    def supports(self, columns: Sequence[Column], values: Matrix) -> Iterator[Support]:
        if self.indicators:
            columns, values = (
                [*columns, *self.indicators.added],
                self.indicators.appended_to(values),
            )
        return super().supports(columns, values)

    def check(self, context: Context) -> None:
        require(not self.rules or isinstance(self.imputer, StoredImputer), "rules are misplaced")
        for part in filter(None, (self.rules, self.indicators)):
            part.check(context)
        added = self.indicators.added if self.indicators else ()
        widened = context._replace(columns=[*context.columns, *added]) if added else context
        self.equation.check(widened)
        assert isinstance(self.imputer, Record)  # as any that a file holds is
        self.imputer.check(widened)

    def _averaged(self, completed: Cube, outcome: Outcome, log: Log) -> Matrix:
        """Draws are dealt among the learner's fits in turn, until every draw and fit has had one.

        The mean varies little with which fit meets which draw, so all pairs would gain nothing.
        """
        columns, rows, draws = completed.shape
        to_scale, from_scale = AVERAGES[self.average]
        predictor = self.equation.predictor
        members: Sequence[Member] = [predictor]
        if isinstance(predictor, Ensemble):
            members = predictor.members
        # Members are added one by one, so that rounding is the same for a batch of any size.
        total = np.zeros((outcome.outputs, rows))
        for turn, member in enumerate(members):
            dealt = completed[:, :, turn % draws :: len(members)].reshape(columns, -1)
            matrix = self.design.build(np.ascontiguousarray(dealt))
            predicted = to_scale(member.predict(matrix, outcome, log))
            total += predicted.reshape(outcome.outputs, rows, -1).sum(axis=2)
        return from_scale(total / max(draws, len(members)))


def indicators_of(fit: object) -> Indicators | None:
    return fit.indicators if isinstance(fit, AveragingFit) else None


@dataclass(frozen=True)
class OnceMeasured:
    """What a patient's gaps may turn out to hold, given the rules and that they are gaps."""

    joint: StoredImputer
    rules: ModelRules | None
    indicators: Indicators | None
    fewest_rows_at_once: ClassVar[int] = 1
    holds_patient_rows: ClassVar[bool] = False

    @property
    def draws(self) -> int:
        return self.joint.draws

    def complete(self, values: Matrix) -> Cube:
        imputer = RuledImputer(self.joint, self.rules) if self.rules else self.joint
        known = self.indicators.appended_to(values) if self.indicators else values
        return imputer.complete(known)[: len(values)]


def chunks_to_complete(wanted: Mask, imputer: Completer, width: int) -> Iterator[Indices]:
    """The wanted rows, few enough at a time that all their draws of `width` columns stay small."""
    at_once = _CELLS_PER_CHUNK // (width * imputer.draws)
    return _chunks(wanted, max(at_once, imputer.fewest_rows_at_once))


def _chunks(wanted: Mask, size: int) -> Iterator[Indices]:
    rows = wanted.nonzero()[0]
    return (rows[start : start + size] for start in range(0, rows.size, size))
