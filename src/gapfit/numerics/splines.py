"""Restricted cubic splines, with the knots and scaling of Harrell's rms."""

import numpy as np

from gapfit.arrays import Matrix, Vector


def place_knots(values: Vector, count: int) -> Vector:
    """Knots at quantiles. Heavily tied values get fewer, and under three mean a straight line."""
    if values.size < 3:
        return values[:0]
    outer = 0.1 if count == 3 else 0.05 if count < 7 else 0.025
    levels = np.linspace(outer, 1 - outer, count)
    ordered = np.sort(values)
    knots = _quantiles(ordered, levels)
    if 10 < values.size < 100:
        knots[0], knots[-1] = ordered[4], ordered[-5]
    knots = np.unique(knots)
    if knots.size < count:
        distinct = np.unique(ordered)
        knots = distinct if distinct.size <= count else _quantiles(distinct, levels)
    return knots if knots.size >= 3 else knots[:0]


def _quantiles(ordered: Vector, levels: Vector) -> Vector:
    return np.interp(levels * (ordered.size - 1), np.arange(ordered.size), ordered)


def restricted_cubic(x: Vector, knots: Vector) -> Matrix:
    """x itself, then one curved column for each knot but the last two."""
    if not knots.size:
        return x[None]
    beyond = np.maximum(x - knots[:, None], 0.0)
    cubes = beyond * beyond * beyond
    reach = ((knots[-1] - knots[:-2]) / (knots[-1] - knots[-2]))[:, None]
    curved = cubes[:-2] - reach * cubes[-2] + (reach - 1.0) * cubes[-1]
    return np.vstack([x, curved / (knots[-1] - knots[0]) ** 2])
