"""A measured number."""

from typing import ClassVar

from gapfit.arrays import Matrix, Vector
from gapfit.models.families.outcome import Outcome
from gapfit.numerics.logistic import sum_of_terms


class ContinuousOutcome(Outcome, frozen=True, tag="continuous"):
    """The prediction is the equation."""

    name: str  # type: ignore[misc]

    kind: ClassVar[str] = "continuous"
    equation: ClassVar[str] = "prediction is that sum"
    imputes_plainly: ClassVar[bool] = True
    pins_predictors: ClassVar[bool] = True

    def link(self, matrix: Matrix, coefficients: Vector) -> Vector:
        return sum_of_terms(matrix, coefficients)

    def linear(self, predictions: Vector) -> Vector:
        return predictions
