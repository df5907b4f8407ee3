"""Cleveland's locally weighted regression, without robustness steps, on grouped data."""

import math

import numpy as np

from gapfit.arrays import Vector
from gapfit.numerics.compiler import helper, kernel

_SPAN = 2 / 3
_SKIP = 0.01  # points closer than this share of the range are interpolated, as in R


@helper
def _local_line(x: Vector, events: Vector, trials: Vector, at: int, neighbours: int) -> float:
    left = right = at
    covered, radius = trials[at], 0.0
    while covered < neighbours:
        if right + 1 == x.size or (left > 0 and x[at] - x[left - 1] <= x[right + 1] - x[at]):
            left -= 1
            covered, radius = covered + trials[left], x[at] - x[left]
        else:
            right += 1
            covered, radius = covered + trials[right], x[right] - x[at]
    total = sum_x = sum_xx = sum_y = sum_xy = 0.0
    for i in range(left, right + 1):
        distance = x[i] - x[at]
        relative = abs(distance) / radius if radius > 0.0 else 0.0
        weight = (1.0 - relative * relative * relative) ** 3
        total += weight * trials[i]
        sum_x += weight * trials[i] * distance
        sum_xx += weight * trials[i] * distance * distance
        sum_y += weight * events[i]
        sum_xy += weight * events[i] * distance
    mean_x, mean_y = sum_x / total, sum_y / total
    variance = sum_xx / total - mean_x * mean_x
    if not math.sqrt(variance) > 0.001 * (x[-1] - x[0]):
        return mean_y
    return mean_y - mean_x * (sum_xy / total - mean_x * mean_y) / variance


@kernel
def lowess(x: Vector, events: Vector, trials: Vector) -> Vector:
    """The smoothed event rate at each distinct, rising x."""
    patients = 0.0
    for count in trials:
        patients += count
    neighbours = int(_SPAN * patients + 1e-7)
    fitted = np.empty(x.size)
    last = at = 0
    while at < x.size:
        fitted[at] = _local_line(x, events, trials, at, neighbours)
        for i in range(last + 1, at):
            share = (x[i] - x[last]) / (x[at] - x[last])
            fitted[i] = fitted[last] + share * (fitted[at] - fitted[last])
        last, at = at, at + 1
        while at + 1 < x.size and x[at + 1] <= x[last] + _SKIP * (x[-1] - x[0]):
            at += 1
    return fitted
