"""Predicting for an incomplete patient by averaging over draws of what is missing."""

from collections.abc import Callable, Iterator
from typing import Literal, Protocol, TypeAlias, runtime_checkable

import numpy as np

from gapfit.arrays import Cube, Indices, Mask, Matrix, Vector
from gapfit.data.patterns import complete_rows
from gapfit.models.families.binary.outcome import logit
from gapfit.models.families.outcome import Outcome
from gapfit.models.strategies.protocol import OneEquation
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
    """

    imputer: Completer
    average: Average

    @property
    def holds_patient_rows(self) -> bool:
        return self.imputer.holds_patient_rows

    def predict(self, values: Matrix, outcome: Outcome, log: Log) -> Matrix:
        risks, complete = np.empty((outcome.outputs, values.shape[1])), complete_rows(values)
        width = max(len(values), len(self.equation.design.names))
        for rows in _chunks(complete, _CELLS_PER_CHUNK // width):
            risks[:, rows] = self._averaged(values.take(rows, axis=1)[:, :, None], outcome, log)
        for rows in chunks_to_complete(~complete, self.imputer, width):
            completed = self.imputer.complete(values.take(rows, axis=1))
            risks[:, rows] = self._averaged(completed, outcome, log)
        return risks

    def _averaged(self, completed: Cube, outcome: Outcome, log: Log) -> Matrix:
        columns, rows, draws = completed.shape
        to_scale, from_scale = AVERAGES[self.average]
        members = self.equation.predict(completed.reshape(columns, -1), outcome, log)
        first, *others = to_scale(members)
        # Members are added one by one, so that rounding is the same for a batch of any size.
        total = sum(others, first).reshape(-1, rows, draws).sum(axis=2)
        return from_scale(total / (draws * (1 + len(others))))


def chunks_to_complete(wanted: Mask, imputer: Completer, width: int) -> Iterator[Indices]:
    """The wanted rows, few enough at a time that all their draws of `width` columns stay small."""
    at_once = _CELLS_PER_CHUNK // (width * imputer.draws)
    return _chunks(wanted, max(at_once, imputer.fewest_rows_at_once))


def _chunks(wanted: Mask, size: int) -> Iterator[Indices]:
    rows = wanted.nonzero()[0]
    return (rows[start : start + size] for start in range(0, rows.size, size))
