"""A value known only to lie beyond a detection limit, such as `<5`.

It is encoded as a gap that carries its limit in the spare bits of its NaN, as Stata's and SAS's
tagged gaps carry a letter. So it goes wherever its row goes, and whatever ignores the limit sees
a gap. Copying keeps the bits; arithmetic, sorting and JSON may not.
"""

from collections.abc import Iterable

import numpy as np

from gapfit.arrays import Mask, Matrix, Vector
from gapfit.errors import DataError

_QUIET_NAN = np.uint64(0x7FF8 << 48)
_BELOW, _ABOVE, _OR_EQUAL = np.uint64(1), np.uint64(2), np.uint64(4)
_SIDE = _BELOW | _ABOVE
_FLAG_BITS = np.uint64(3)
_DROPPED_BITS = np.uint64(16)  # of a limit, which keeps over ten digits
_DIGITS = 10

_IMPUTE_FIRST = "use the completed frames of gapfit.impute, which keep it within its limit"


def beyond_limit(limit: float, is_below: bool, or_equal: bool = False) -> float:
    """The gap that stands for a value below a limit, or above it."""
    bits = np.float64(limit).view(np.uint64) >> _DROPPED_BITS << _FLAG_BITS
    bits |= _BELOW if is_below else _ABOVE
    if or_equal:
        bits |= _OR_EQUAL
    return float((_QUIET_NAN | bits).view(np.float64))


def is_censored(values: Matrix) -> Mask:
    return np.asarray(np.isnan(values) & (values.view(np.uint64) & _SIDE != 0))


def is_plain_gap(values: Matrix) -> Mask:
    return np.asarray(np.isnan(values) & (values.view(np.uint64) & _SIDE == 0))


def without_limits(values: Matrix) -> Matrix:
    """With every gap a plain one. Arithmetic copies a tag, and R's NA looks like one."""
    return np.where(np.isnan(values), np.nan, values)


def limits_of(values: Matrix) -> tuple[Matrix, Matrix]:
    """What each value lies strictly above, and below. Both are infinite unless it is censored."""
    low, high = np.full(values.shape, -np.inf), np.full(values.shape, np.inf)
    censored = is_censored(values)
    tags, tag_of_cell = np.unique(values.view(np.uint64)[censored], return_inverse=True)
    is_below = tags & _SIDE == _BELOW
    limits = _limits_in(tags)
    just_past = np.nextafter(limits, np.where(is_below, np.inf, -np.inf))
    limits = np.where(tags & _OR_EQUAL != 0, just_past, limits)
    low[censored] = np.where(is_below, -np.inf, limits)[tag_of_cell]
    high[censored] = np.where(is_below, limits, np.inf)[tag_of_cell]
    return low, high


def ends_of(
    values: Matrix, bounds: tuple[float, float] = (-np.inf, np.inf)
) -> tuple[Matrix | float, Matrix | float]:
    """The least and the greatest that each gap may be. Bounds yield to a limit that they defy."""
    if not is_censored(values).any():
        return bounds
    low, high = limits_of(values)
    np.nextafter(low, np.inf, where=np.isfinite(low), out=low)
    np.nextafter(high, -np.inf, where=np.isfinite(high), out=high)
    narrow_low, narrow_high = np.maximum(low, bounds[0]), np.minimum(high, bounds[1])
    narrows = narrow_low <= narrow_high
    return np.where(narrows, narrow_low, low), np.where(narrows, narrow_high, high)


def _limits_in(tags: np.ndarray) -> Vector:
    rough = (tags >> _FLAG_BITS << _DROPPED_BITS).view(np.float64)
    return np.array([float(f"{limit:.{_DIGITS}g}") for limit in rough])


def at_limits(values: Matrix) -> Matrix:
    """With each censored value's limit, as it was written, in its place."""
    found, censored = values.copy(), is_censored(values)
    if censored.any():
        tags, tag_of_cell = np.unique(values.view(np.uint64)[censored], return_inverse=True)
        found[censored] = _limits_in(tags)[tag_of_cell]
    return found


def spelled(censored: float) -> str:
    """Such as `<5` or `>=1000`."""
    tag = np.array([censored]).view(np.uint64)
    sign = "<" if tag[0] & _BELOW else ">"
    if tag[0] & _OR_EQUAL:
        sign += "="
    return f"{sign}{_limits_in(tag)[0]:.{_DIGITS}g}"


def is_whole(values: Vector) -> bool:
    """Whether a column holds only whole numbers. `<1` is a fraction unless the column has zeros."""
    known = at_limits(values)
    known = known[~np.isnan(known)]
    if (known != np.floor(known)).any():
        return False
    return bool((known <= 0).any() or (limits_of(values)[1] > 1).all())


def refuse_censored(
    names: Iterable[str], values: Matrix, user: str, remedy: str = _IMPUTE_FIRST
) -> None:
    """For whatever would take a censored value for a plain gap. `values` is (columns, rows)."""
    censored = is_censored(values)
    if censored.any():
        index = int(censored.any(axis=1).argmax())
        example = spelled(values[index, censored[index].argmax()])
        raise DataError(
            f"Column {list(names)[index]!r} holds {example!r}, a censored value, which would be "
            f"taken for a gap by {user}; {remedy}."
        )
