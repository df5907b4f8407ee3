"""Choosing the few terms that clearly improve a linear regression."""

import math

import numpy as np

from gapfit.arrays import Matrix, Vector

_RIDGE = 0.1  # so that a term which repeats others gains nothing


def select_forward(
    x: Matrix, options: Matrix, y: Vector, least: float, most: int
) -> tuple[list[int], Vector]:
    """The rows of `options` to add to x, best first, and the residuals of y that are then left.

    Each has a chi-square over `least`.
    """
    table = np.concatenate([options, y[None]])
    table -= (table @ x.T) @ np.linalg.inv(x @ x.T + _RIDGE * np.eye(len(x))) @ x
    options, residuals = table[:-1], table[-1]
    # What the chosen terms explain of the options is taken from their squares, not their rows.
    squares = np.einsum("ij,ij->i", options, options)
    chosen: list[int] = []
    directions: list[Vector] = []
    while len(chosen) < min(most, len(options)):
        gains = (options @ residuals) ** 2 / (np.maximum(squares, 0.0) + _RIDGE)
        best = int(gains.argmax())
        if (y.size - len(x)) * gains[best] <= least * (residuals @ residuals):
            break
        direction = options[best]
        for earlier in directions:
            direction = direction - (earlier @ direction) * earlier
        direction = direction / math.sqrt(direction @ direction)
        chosen.append(best)
        directions.append(direction)
        squares -= (options @ direction) ** 2
        residuals = residuals - (direction @ residuals) * direction
    return chosen, residuals
