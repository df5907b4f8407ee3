"""What a score is, and what validation needs from the scores of one outcome type."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple, Protocol

import numpy as np

from gapfit.arrays import Indices, Mask, Matrix, Vector
from gapfit.notices import Log


@dataclass(frozen=True)
class Score:
    """A score of your own.

    Args:
        function: `function(y, risk)` gets two arrays, with y as 0 and 1, and returns a number.
        pooled: In cross-validation, score each repeat's out-of-fold risks together. Otherwise
            score each fold and average, as is done for C.
    """

    function: Callable[[Vector, Vector], float]
    _: KW_ONLY
    pooled: bool = True


class Curve(NamedTuple):
    """A calibration curve, at each distinct risk."""

    risks: Vector
    gaps: Vector  # observed less predicted
    patients: Vector

    def at(self, risks: Vector) -> Vector:
        """The gap elsewhere. Beyond the curve's ends it is held, never extrapolated."""
        return np.interp(risks, self.risks, self.gaps)


class Scored(NamedTuple):
    values: Vector
    curve: Curve | None


class Predictions(NamedTuple):
    """Outcomes and risks, sorted once and then scored under any weighting of the rows."""

    y: Vector
    risks: Vector  # NaN for a row that the model does not cover
    order: Indices

    @classmethod
    def of(cls, y: Vector, risks: Vector) -> "Predictions":
        return cls(y, risks, np.argsort(risks))


class Scorer(Protocol):
    @property
    def names(self) -> tuple[str, ...]: ...

    @property
    def pooled(self) -> Mask:
        """The scores that cross-validation takes from pooled out-of-fold risks."""

    @property
    def distances(self) -> slice:
        """The scores that measure the calibration curve."""

    @property
    def loss(self) -> int:
        """The score that says how overfitted the curve is."""

    def score(self, predictions: Predictions, counts: Vector, log: Log) -> Scored:
        """All scores, with each row counted so many times."""

    def score_fold(self, predictions: Predictions) -> Vector:
        """Those scores that have a meaning on few rows, and NaN for the rest."""

    def score_uninformed(self, predictions: Predictions, rng: np.random.Generator) -> Vector:
        """The scores if the same risks had nothing to do with the outcomes."""

    def measure(self, risks: Vector, gaps: Matrix, patients: Vector) -> Matrix:
        """The distances for each row of gaps."""
