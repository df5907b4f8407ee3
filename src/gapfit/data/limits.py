"""A value known only to lie beyond a detection limit, such as `<5`.

It is encoded as a gap that carries its limit in the spare bits of its NaN, as Stata's and SAS's
tagged gaps carry a letter. So it goes wherever its row goes, and whatever ignores the limit sees
a gap. Copying keeps the bits; arithmetic, sorting and JSON may not.
"""

import numpy as np

from gapfit.arrays import Mask, Matrix

_QUIET_NAN = np.uint64(0x7FF8 << 48)
_BELOW, _ABOVE = np.uint64(1), np.uint64(2)
_SIDE = np.uint64(3)
_DROPPED_BITS = np.uint64(15)  # of a limit, which keeps eleven digits
_DIGITS = 10


def beyond_limit(limit: float, is_below: bool) -> float:
    """The gap that stands for a value below a limit, or above it."""
    bits = np.float64(limit).view(np.uint64) >> _DROPPED_BITS << np.uint64(2)
    return float((_QUIET_NAN | bits | (_BELOW if is_below else _ABOVE)).view(np.float64))


def is_censored(values: Matrix) -> Mask:
    return np.asarray(np.isnan(values) & (values.view(np.uint64) & _SIDE != 0))


def limits_of(values: Matrix) -> tuple[Matrix, Matrix]:
    """What each value lies above, and what below. Both are infinite unless it is censored."""
    low, high = np.full(values.shape, -np.inf), np.full(values.shape, np.inf)
    censored = is_censored(values)
    tags, tag_of_cell = np.unique(values.view(np.uint64)[censored], return_inverse=True)
    rough = (tags >> np.uint64(2) << _DROPPED_BITS).view(np.float64)
    limits = np.array([float(f"{limit:.{_DIGITS}g}") for limit in rough])[tag_of_cell]
    is_below = (tags & _SIDE == _BELOW)[tag_of_cell]
    low[censored] = np.where(is_below, -np.inf, limits)
    high[censored] = np.where(is_below, limits, np.inf)
    return low, high
