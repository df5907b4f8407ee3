"""What a method of analysis offers, from which every table of results is made.

A method is a class that is built as `Class(layout, regimes, settings, log)`, and does its costly
work then. It is asked for regime means once for each outcome, visit, set of subgroups and shift.
It raises a `SettingError`, with a remedy, for a question that it cannot answer.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from gapfit.arrays import Matrix, Vector
from gapfit.trials.division import Subgroups
from gapfit.trials.endpoints import Endpoint
from gapfit.trials.regimes import Regime
from gapfit.trials.shifts import VisitShift


@dataclass(frozen=True)
class Question:
    endpoint: Endpoint
    subgroups: Subgroups | None = None
    shifts: Sequence[VisitShift] = ()  # on top of those in the settings
    regimes: Sequence[Regime] = ()  # with later stages, others than the method was built with


class Combinations(NamedTuple):
    """Linear combinations of means. Those that cannot be estimated are NaN."""

    estimate: Vector
    covariance: Matrix
    df: Vector
    monte_carlo: Vector | None = None  # each estimate's error, if random numbers went into it


class Means(Protocol):
    """A mean for each regime. With subgroups, the first one's regimes, then the second's."""

    @property
    def patients(self) -> Vector:
        """How many patients each mean rests on."""

    def combine(self, weights: Matrix) -> Combinations:
        """A combination for each row of weights, which are shaped (combinations, means)."""


class Method(Protocol):
    @property
    def label(self) -> str:
        """A few words for the printed result, such as "MMRM, unstructured, Kenward-Roger"."""

    @property
    def paragraph(self) -> str:
        """What ran, for a report's methods. It cites as "(Rubin 1987)"."""

    def means(self, question: Question) -> Means: ...
