"""Choosing the few terms that clearly improve a linear regression."""

import numpy as np

from gapfit.arrays import Matrix, Vector

_RIDGE = 0.1  # so that a term which repeats others gains nothing


def select_forward(
    x: Matrix, options: Matrix, y: Vector, least: float, most: int
) -> tuple[list[int], Vector]:
    """The rows of `options` to add to x, best first, and the residuals of y that are then left.

    Each has a chi-square over `least`.
    """
    table = np.vstack([options, y])
    across = x @ table.T
    solved = np.linalg.solve(x @ x.T + _RIDGE * np.eye(len(x)), across)
    table = table - solved.T @ x
    chosen: list[int] = []
    while len(chosen) < min(most, len(options)):
        squares, products = np.einsum("ij,ij->i", table, table), table @ table[-1]
        gains = products[:-1] ** 2 / (squares[:-1] + _RIDGE)
        best = int(gains.argmax())
        if (y.size - len(x)) * gains[best] <= least * squares[-1]:
            break
        chosen.append(best)
        table = table - np.outer(table @ table[best] / squares[best], table[best])
    return chosen, table[-1]
