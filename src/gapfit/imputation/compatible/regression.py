"""What compatible imputation needs from the regression, whose formula and family it never sees."""

from collections.abc import Collection
from typing import Protocol

from gapfit.arrays import Indices, Matrix
from gapfit.imputation.chains import Chains
from gapfit.imputation.compatible.weighing import LogChance
from gapfit.imputation.steps import Step


class DrawnRegression(Protocol):
    """With drawn parameters for each chain. A state may be the chains or their followers."""

    def linear(self, state: Chains) -> Matrix:
        """The present linear predictors, shaped (chains, rows), and NaN for a row without one."""

    def log_chance(self, state: Chains, target: int, rows: Indices) -> LogChance:
        """That of the rows' outcomes, were a column to have other values there."""


class Regression(Protocol):
    @property
    def predictors(self) -> Collection[int]:
        """The columns that its terms use."""

    @property
    def outcome_columns(self) -> Collection[int]:
        """The columns that stand for its outcome."""

    def drawn(self, chains: Chains, step: Step) -> DrawnRegression:
        """Fitted to the chains' present values, once in each iteration."""
