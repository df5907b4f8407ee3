"""The curves and products of other predictors that a number's own model needs."""

import itertools
import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.numerics.bent_columns import KNOTS, LOWEST_SCORE, SCORE_STEP, select_with_bends
from gapfit.numerics.forward_selection import select_forward

_LEVELS = np.array([NormalDist().cdf(LOWEST_SCORE + SCORE_STEP * knot) for knot in range(KNOTS)])
_CLEAR = 11.0  # a chi-square on one degree of freedom, which chance gives once in 1,000
_MOST_BENDS = 6
_MOST_IN_PRODUCTS = 14
_MOST_IN_SPREAD = 3


class Products(NamedTuple):
    """Of two factors each. A factor is a number's normal score, an indicator or the intercept."""

    slots: Indices  # (products, 2)
    knots: Cube  # (products, 2, knots), and NaN but for a number

    def after(self, first: Indices, x: Cube, rows: Indices, spare: int = 0) -> Cube:
        """Some first slots of the working tables, then these, then room for more columns."""
        return select_with_bends(x, first, rows, self.slots, self.knots, spare)


class Bends(NamedTuple):
    """Further predictors of a number's mean, and those of its spread."""

    of_mean: Products
    of_spread: Products

    @classmethod
    def find(
        cls,
        x: Matrix,
        predictors: Indices,
        rows: Indices,
        scores: Vector,
        numbers: Sequence[int],
        levels: Sequence[int],
    ) -> "Bends":
        """By forward selection in one working table. `numbers` and `levels` are its slots."""
        slots = np.array([*numbers, *levels, 0])
        count, knots = slots.size - 1, np.full((slots.size, KNOTS), np.nan)

        def products(pairs: Indices) -> Products:
            return Products(slots[pairs], knots[pairs])

        singles = np.full((count, 2), count)
        singles[:, 0] = np.arange(count)
        if not count or rows.size < 2 * predictors.size:
            return cls(products(singles[:0]), products(singles[:0]))
        ordered = np.sort(x[slots[: len(numbers)]].take(rows, axis=1))
        knots[: len(numbers)] = ordered.take((_LEVELS * rows.size).astype(int), axis=1)
        table = products(singles).after(predictors, x[None], rows)[0]
        straight, z = table[: predictors.size], table[predictors.size :]
        strengths = np.abs(z @ (scores - scores.mean())) / (z.std(axis=1) + 1e-9)
        strongest = (-strengths).argsort()[:_MOST_IN_PRODUCTS].tolist()
        squares = ((a, a) for a in range(len(numbers)))
        pairs = np.array([*squares, *itertools.combinations(strongest, 2)], np.int64).reshape(-1, 2)
        options = np.concatenate([singles, pairs])
        table = _with_products(z, len(numbers), strongest)
        of_mean, residuals = select_forward(straight, table, scores, _CLEAR, _MOST_BENDS)
        simple, sizes = table[: count + len(numbers)], np.abs(residuals)
        of_spread, _ = select_forward(straight[:1], simple, sizes, _CLEAR, _MOST_IN_SPREAD)
        return cls(products(options[of_mean]), products(options[of_spread]))


def _with_products(z: Matrix, squared: int, paired: list[int]) -> Matrix:
    """The rows of z, the squares of its first ones, and each pair's product, with no copies."""
    start, factors = len(z) + squared, z[paired]
    table = np.empty((start + math.comb(len(paired), 2), z.shape[1]))
    table[: len(z)] = z
    np.square(z[:squared], out=table[len(z) : start])
    for place in range(len(factors) - 1):
        later = factors[place + 1 :]
        np.multiply(factors[place], later, out=table[start : start + len(later)])
        start += len(later)
    return table
