"""Restricted cubic splines, with the knots and scaling of Harrell's rms."""

from functools import cache
from itertools import pairwise

import numpy as np

from gapfit.arrays import Indices, Mask, Matrix, Vector
from gapfit.numerics.compiler import inline, kernel
from gapfit.numerics.linalg import copy

_TIED_SHARE = 0.05  # of all values, from which one value counts as heavily tied
_SMALL_SAMPLE = 100  # below which the outer knots are the fifth values from each end


def runs_of(ordered: Vector) -> Indices:
    """Where each run of equal values starts, and then where the last one ends."""
    is_edge = np.empty(ordered.size + 1, bool)
    is_edge[0] = is_edge[-1] = True
    np.greater(ordered[1:], ordered[:-1], out=is_edge[1:-1])
    return is_edge.nonzero()[0]


def place_knots(values: Vector, count: int) -> Vector:
    """Knots where rms puts them. Ties can leave fewer, and none means a straight line.

    Where rms finds under three and gives up, they go at quantiles of the distinct values.
    """
    ordered = np.sort(values)
    edges = runs_of(ordered)
    distinct = ordered[edges[:-1]]
    if distinct.size < 3:
        return values[:0]
    outer = 0.1 if count == 3 else 0.05 if count < 7 else 0.025
    if distinct.size <= count + 2:
        knots = distinct[1:-1]
    else:
        tied = (edges[1:] - edges[:-1]) / ordered.size >= _TIED_SHARE
        knots = np.array(_by_quantile(ordered, distinct, tied, count, outer))
    if knots.size >= 3:
        return knots
    return distinct if distinct.size <= count else np.array(_quantiles(distinct, count, outer))


def _by_quantile(
    ordered: Vector, distinct: Vector, tied: Mask, count: int, outer: float
) -> list[float]:
    """A heavily tied end gets a knot at the next value, and the rest go by the values beyond."""
    only_ends = not np.count_nonzero(tied[1:-1])
    low = [distinct.item(1)] if tied[0] and only_ends else []
    high = [distinct.item(-2)] if tied[-1] and only_ends else []
    inner = ordered
    if low:
        inner = inner[inner > low[0]]
    if high:
        inner = inner[inner < high[0]]
    knots = [*low, *_quantiles(inner, count - len(low) - len(high), outer), *high]
    if len(_distinct(knots)) < 3:
        knots = _quantiles(ordered, 2 * count, outer)
    if 5 <= inner.size < _SMALL_SAMPLE:
        if not low:
            knots[0] = inner.item(4)
        if not high:
            knots[count - 1] = inner.item(-5)
    return _distinct(knots)


def _distinct(knots: list[float]) -> list[float]:
    """In order, without those that differ from the last only by rounding error."""
    knots = sorted(knots)
    error = 1e-12 * (knots[-1] - knots[0])
    return [knots[0], *(knot for last, knot in pairwise(knots) if knot - last > error)]


@cache
def _levels(count: int, outer: float) -> list[float]:
    return (
        [0.5, 1 - outer][:count] if count < 3 else [*np.linspace(outer, 1 - outer, count).tolist()]
    )


def _quantiles(ordered: Vector, count: int, outer: float) -> list[float]:
    found, last = [], ordered.size - 1
    for level in _levels(count, outer):
        place = int(level * last)
        below, above = ordered.item(place), ordered.item(min(place + 1, last))
        found.append(below + (level * last - place) * (above - below))
    return found


def restricted_cubic(x: Vector, knots: Vector) -> Matrix:
    """x itself, then one curved column for each knot but the last two."""
    return _restricted_cubic(np.array(x, float), knots) if knots.size else x[None]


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
