"""What compatible imputation needs from the regression, whose formula and family it never sees."""

from collections.abc import Collection
from typing import Protocol

from gapfit.arrays import Indices, Matrix, Vector
from gapfit.imputation.chains import Chains
from gapfit.imputation.compatible.weighing import LogChance
from gapfit.imputation.steps import Step


class DrawnRegression(Protocol):
    """With drawn parameters for each chain. A state may be the chains or their followers."""

    def prediction(self, state: Chains) -> Matrix:
        """On the straightened scale, shaped (chains, rows), and NaN for a row without one."""

    def log_chance(self, state: Chains, target: int, rows: Indices) -> LogChance:
        """That of the rows' outcomes, were a column to have other values there."""


class Regression(Protocol):
    @property
    def predictors(self) -> Collection[int]:
        """The columns that its terms use."""

    @property
    def outcome_columns(self) -> Collection[int]:
        """The columns that stand for its outcome."""

    def straightened(self, values: Vector) -> Vector:
        """Those of the outcome's numeric column, on a scale where the terms about add up."""

    def drawn(self, chains: Chains, step: Step) -> DrawnRegression:
        """Fitted to the chains' present values, once in each iteration."""
