"""Choosing the few terms that clearly improve a linear regression."""

import math

import numpy as np

from gapfit.arrays import Matrix, Vector

_RIDGE = 0.1  # so that a term which repeats others gains nothing
_AS_GOOD = 1 - 1e-9  # of equal options the first is taken, however they are rounded


def select_forward(
    x: Matrix, options: Matrix, y: Vector, least: float, most: int
) -> tuple[list[int], Vector]:
    """The rows of `options` to add to x, best first, and the residuals of y that are then left.

    Each has a chi-square over `least`.
    """
    # The table of options is large, so it is only read. Their residuals are never formed.
    inverse = np.linalg.inv(x @ x.T + _RIDGE * np.eye(len(x)))
    across = options @ x.T
    slopes = across @ inverse
    squares = np.einsum("ij,ij->i", options, options)
    squares -= np.einsum("ij,ij->i", slopes, across + _RIDGE * slopes)

    def with_options(values: Vector) -> Vector:
        """The product of each option's residuals with some values."""
        return options @ values - slopes @ (x @ values)

    residuals = y - inverse @ (x @ y) @ x
    chosen: list[int] = []
    directions: list[Vector] = []
    while len(chosen) < min(most, len(options)):
        gains = with_options(residuals) ** 2 / (np.maximum(squares, 0.0) + _RIDGE)
        best = int((gains >= _AS_GOOD * gains.max()).argmax())
        if (y.size - len(x)) * gains[best] <= least * (residuals @ residuals):
            break
        direction = options[best] - slopes[best] @ x
        for earlier in directions:
            direction -= (earlier @ direction) * earlier
        direction /= math.sqrt(direction @ direction)
        chosen.append(best)
        directions.append(direction)
        squares -= with_options(direction) ** 2
        residuals -= (direction @ residuals) * direction
    return chosen, residuals
