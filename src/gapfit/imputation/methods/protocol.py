"""What an imputation method is. It fits a model to plain arrays, and the model then draws."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix
from gapfit.imputation.variables import CodedVariable

# Every slope has a normal prior with a standard deviation of 2.5, per standard deviation of a
# continuous predictor or per level of a category. It is too weak to matter where data speak, and
# keeps draws sane under collinearity, perfect prediction and more predictors than rows.
PRIOR_PRECISION = 1 / 2.5**2


class Training(NamedTuple):
    """What a method learns from."""

    x: Cube  # working tables, shaped (chains, slots, rows)
    target: CodedVariable
    predictors: Indices  # slots, starting with the intercept
    products: Cube | None = None  # each table's cross-products, if they are kept up to date


class Conditional(Protocol):
    """One column's model in each chain, with its parameters already drawn."""

    def draw(self, x: Cube, rows: Indices, uniforms: Matrix) -> Matrix:
        """Values for some rows of x, shaped (chains, rows). All chance comes from the uniforms."""


class ArrayMethod(Protocol):
    def fit(self, data: Training, previous: Any, rng: np.random.Generator, /) -> Conditional:
        """`previous` is this method's last model on the same predictors, to start from, or None."""


@dataclass(frozen=True)
class Constant:
    """Stands in for the method, and the model, of a column that has nothing to learn from."""

    value: float

    def fit(self, *_: object) -> "Constant":
        return self

    def draw(self, x: Cube, rows: Indices, uniforms: Matrix) -> Matrix:
        return np.full(uniforms.shape, self.value)


def features(table: Matrix, predictors: Indices, rows: Indices) -> Matrix:
    """One chain's predictors as scikit-learn takes them: (rows, columns), never with none."""
    slots = predictors[1:] if predictors.size > 1 else predictors
    return table[np.ix_(slots, rows)].T
