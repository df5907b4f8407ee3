"""exp and log as arithmetic. A call to the C library's would keep a loop off vector instructions.

Both are within two units in the last place.
"""

import math

import numpy as np

from gapfit.numerics.compiler import inline

_LOG2_HIGH, _LOG2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the low bits
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(13, -1, -1))
_ATANH_SERIES = tuple(2 / power for power in range(21, 0, -2))
LARGEST_EXPONENT = 600.0


@inline
def exp(x: float) -> float:
    """Arguments beyond 600 either way count as 600."""
    x = x if x < LARGEST_EXPONENT else LARGEST_EXPONENT
    x = x if x > -LARGEST_EXPONENT else -LARGEST_EXPONENT
    rounded = np.float64(x * (1 / _LOG2_HIGH) + _ROUNDER)
    doublings = rounded - _ROUNDER
    rest = x - doublings * _LOG2_HIGH - doublings * _LOG2_LOW
    total = 0.0
    for coefficient in _EXP_SERIES:
        total = total * rest + coefficient
    return total * np.int64((rounded.view(np.int64) + 1023) << 52).view(np.float64)


@inline
def log(x: float) -> float:
    """For positive, finite, normal numbers."""
    bits = np.float64(x).view(np.int64)
    doublings = (bits - _ROOT_HALF_BITS) >> 52
    near_one = np.int64(bits - (doublings << 52)).view(np.float64)
    ratio = (near_one - 1.0) / (near_one + 1.0)
    total = 0.0
    for coefficient in _ATANH_SERIES:
        total = total * (ratio * ratio) + coefficient
    return ratio * total + np.float64(np.int32(doublings)) * (_LOG2_HIGH + _LOG2_LOW)


@inline
def expit(x: float) -> float:
    return 1.0 / (1.0 + exp(-x))
