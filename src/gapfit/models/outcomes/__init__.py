"""Outcome types, a file each."""

from typing import Protocol

from gapfit.arrays import Indices, Matrix, Vector
from gapfit.data.schema import Column


class Outcome(Protocol):
    """What the rest of the pipeline needs to know about one kind of outcome."""

    @property
    def name(self) -> str: ...

    @property
    def auxiliaries(self) -> tuple[Column, ...]:
        """The columns that stand for the outcome when development data are imputed."""

    def auxiliary_values(self, y: Vector) -> Matrix: ...

    def strata(self, y: Vector) -> Indices:
        """What folds are balanced on."""

    def effective_events(self, y: Vector) -> int:
        """The count that limits how much can be learnt. At 0, nothing can."""
