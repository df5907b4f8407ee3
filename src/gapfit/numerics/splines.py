"""Restricted cubic splines, with the knots and scaling of Harrell's rms."""

from functools import cache

import numpy as np

from gapfit.arrays import Mask, Matrix, Vector
from gapfit.numerics.compiler import inline, kernel
from gapfit.numerics.linalg import copy

_TIED_SHARE = 0.05  # of all values, from which one value counts as heavily tied
_SMALL_SAMPLE = 100  # below which the outer knots are the fifth values from each end


def place_knots(values: Vector, count: int) -> Vector:
    """Knots where rms puts them. Ties can leave fewer, and none means a straight line.

    Where rms finds under three and gives up, they go at quantiles of the distinct values.
    """
    ordered = np.sort(values)
    if ordered.size < 3:
        return values[:0]
    edges = np.concatenate(([True], ordered[1:] > ordered[:-1], [True])).nonzero()[0]
    distinct = ordered[edges[:-1]]
    if distinct.size < 3:
        return values[:0]
    outer = 0.1 if count == 3 else 0.05 if count < 7 else 0.025
    if distinct.size <= count + 2:
        knots = distinct[1:-1]
    else:
        tied = (edges[1:] - edges[:-1]) / ordered.size >= _TIED_SHARE
        knots = _by_quantile(ordered, distinct, tied, count, outer)
    if knots.size >= 3:
        return knots
    return distinct if distinct.size <= count else _quantiles(distinct, _levels(count, outer))


def _by_quantile(ordered: Vector, distinct: Vector, tied: Mask, count: int, outer: float) -> Vector:
    """A heavily tied end gets a knot at the next value, and the rest go by the values beyond."""
    only_ends = not tied[1:-1].any()
    low = distinct[1:2] if tied[0] and only_ends else distinct[:0]
    high = distinct[-2:-1] if tied[-1] and only_ends else distinct[:0]
    inner = ordered
    if low.size:
        inner = inner[inner > low[0]]
    if high.size:
        inner = inner[inner < high[0]]
    between = _quantiles(inner, _levels(count - low.size - high.size, outer))
    knots = np.concatenate([low, between, high])
    if _distinct(knots).size < 3:
        knots = _quantiles(ordered, _levels(2 * count, outer))
    if 5 <= inner.size < _SMALL_SAMPLE:
        if not low.size:
            knots[0] = inner[4]
        if not high.size:
            knots[count - 1] = inner[-5]
    return _distinct(knots)


def _distinct(knots: Vector) -> Vector:
    """In order, without those that differ from the last only by rounding error."""
    knots = np.sort(knots)
    apart = knots[1:] - knots[:-1] > 1e-12 * (knots[-1] - knots[0])
    return knots[np.concatenate(([True], apart))]


@cache
def _levels(count: int, outer: float) -> Vector:
    if count < 3:
        return np.array([0.5, 1 - outer][:count])
    return np.linspace(outer, 1 - outer, count)


def _quantiles(ordered: Vector, levels: Vector) -> Vector:
    return np.interp(levels * (ordered.size - 1), np.arange(ordered.size), ordered)


def restricted_cubic(x: Vector, knots: Vector) -> Matrix:
    """x itself, then one curved column for each knot but the last two."""
    return _restricted_cubic(np.require(x, float, ["C", "W"]), knots) if knots.size else x[None]


@kernel
def _restricted_cubic(x: Vector, knots: Vector) -> Matrix:
    out = np.empty((max(knots.size - 1, 1), x.size))
    copy(x, out[0])
    for j in range(knots.size - 2):
        knot, before_last, last = knots[j], knots[-2], knots[-1]
        reach, scale = (last - knot) / (last - before_last), 1.0 / (last - knots[0]) ** 2
        for i in range(x.size):
            cubes = _cube(x[i] - knot) - reach * _cube(x[i] - before_last)
            out[j + 1, i] = (cubes + (reach - 1.0) * _cube(x[i] - last)) * scale
    return out


@inline
def _cube(beyond: float) -> float:
    return 0.0 if beyond < 0.0 else beyond * beyond * beyond
