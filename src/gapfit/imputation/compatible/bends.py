"""The curves and products of other predictors that a number's own model needs."""

import itertools
from collections.abc import Sequence
from functools import reduce
from statistics import NormalDist
from typing import NamedTuple, TypeAlias

import numpy as np

from gapfit.arrays import Cube, Matrix, Vector
from gapfit.numerics.forward_selection import select_forward
from gapfit.numerics.residual_tables import interpolate

_SCORES = np.linspace(-2.5, 2.5, 11)
_LEVELS = np.array([NormalDist().cdf(score) for score in _SCORES])
_CLEAR = 11.0  # a chi-square on one degree of freedom, which chance gives once in 1,000
_MOST_BENDS = 6
_MOST_IN_PRODUCTS = 14
_MOST_IN_SPREAD = 3


class Factor(NamedTuple):
    """A number's normal score, through its knots, or an indicator, which has none."""

    place: int
    knots: Vector | None

    def of(self, x: Cube) -> Matrix:
        own = x[:, self.place]
        if self.knots is None:
            return own
        return interpolate(own.ravel(), self.knots, _SCORES).reshape(own.shape)


Bend: TypeAlias = tuple[Factor, ...]  # one factor, or the product of two


class Bends(NamedTuple):
    """Further predictors of a number's mean, and those of its spread."""

    of_mean: list[Bend]
    of_spread: list[Bend]

    @classmethod
    def find(
        cls, x: Matrix, scores: Vector, numbers: Sequence[int], levels: Sequence[int]
    ) -> "Bends":
        """By forward selection. `numbers` and `levels` are places in x, whose first is all ones."""
        if not (numbers or levels) or scores.size < 2 * len(x):
            return cls([], [])
        ranks = (_LEVELS * scores.size).astype(int)
        factors = [Factor(place, np.sort(x[place])[ranks]) for place in numbers]
        factors += [Factor(place, None) for place in levels]
        z = np.vstack([factor.of(x[None]) for factor in factors])
        strengths = np.abs(z @ (scores - scores.mean())) / (z.std(axis=1) + 1e-9)
        strongest = np.argsort(-strengths)[:_MOST_IN_PRODUCTS].tolist()
        pairs = [*((a, a) for a in range(len(numbers))), *itertools.combinations(strongest, 2)]
        options: list[Bend] = [(factor,) for factor in factors]
        options += [(factors[a], factors[b]) for a, b in pairs]
        table = np.vstack([z, *(z[a] * z[b] for a, b in pairs)])
        of_mean, residuals = select_forward(x, table, scores, _CLEAR, _MOST_BENDS)
        simple = table[: len(factors) + len(numbers)]
        of_spread, _ = select_forward(x[:1], simple, np.abs(residuals), _CLEAR, _MOST_IN_SPREAD)
        return cls([options[i] for i in of_mean], [options[i] for i in of_spread])


def with_bends(first: Cube, x: Cube, bends: Sequence[Bend]) -> Cube:
    """Those of x, after some first columns."""
    products = (reduce(np.multiply, (factor.of(x) for factor in bend))[:, None] for bend in bends)
    return np.concatenate([first, *products], axis=1) if bends else first
