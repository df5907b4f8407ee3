"""The model of a column that has values beyond a detection limit."""

from gapfit.arrays import Vector
from gapfit.imputation.steps import ColumnModel
from gapfit.imputation.variables import CodedVariable


def censored_model(variable: CodedVariable, values: Vector) -> ColumnModel | None:
    """None unless some of the column's values are censored."""
    return None
