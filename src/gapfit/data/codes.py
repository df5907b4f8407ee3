"""Values such as -99 or 999 that stand for a gap: finding declared ones, and spotting others."""

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from gapfit.arrays import Indices, Mask, Vector
from gapfit.data.values import (
    Cells,
    Level,
    distinct_values,
    is_numeric,
    level_key,
)

_USUAL_CODE = re.compile(r"-[1-9]|-?(9{1,9}|9{1,8}[678]|7{2,7}|8{2,7})|-?9{2,6}\.9+")
_MISSING_WORDS = re.compile(
    r"\b(missing|unknown|unk|refus\w*|declined|pending|inapplicable|n/?a|nk|nd|dk|no (answer|data)"
    r"|(don.?t|do not) know|not (known|done|recorded|measured|taken|asked|applicable|available"
    r"|stated|reported|answered|ascertained|assessed|tested))\b|^-+$"
)
_NEIGHBOURS = 5  # distinct values on each side, which show how crowded a value may be
_HEAP = 5  # times as common as any of them


def as_code(value: float) -> Level:
    # Seven figures, since 99.9 may have passed through single precision.
    return int(value) if value % 1 == 0 else float(f"{value:.7g}")


def is_usual_code(value: float) -> bool:
    return bool(_USUAL_CODE.fullmatch(str(as_code(value))))


def reads_as_missing(text: str) -> bool:
    return bool(_MISSING_WORDS.search(text.casefold()))


def holds_code(series: Cells, codes: Iterable[Level]) -> Mask:
    """The cells that are one of the codes, however either is spelt."""
    keys = {level_key(code) for code in codes}
    numbers = [key for key in keys if not isinstance(key, str)]
    if is_numeric(series):
        return _equals_any(np.array(series, float), numbers)
    places, distinct = distinct_values(series)
    own = [None if isinstance(value, bool) else level_key(value) for value in distinct]
    parsed = np.array([key if isinstance(key, float) else np.nan for key in own])
    found = _equals_any(parsed, numbers) | np.array([key in keys for key in own], bool)
    return np.append(found, False)[places]


def _equals_any(values: Vector, codes: Iterable[float]) -> Mask:
    found = np.zeros(values.shape, bool)
    for code in codes:
        found |= np.abs(values - code) <= (1e-6 * abs(code) if code % 1 else 0)
    return found


def likely_codes(numbers: Vector) -> list[Level]:
    """The usual codes that stand apart from a column's other values, or are heaped among them."""
    distinct, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
    ends = np.zeros(distinct.size, bool)
    ends[:9] = ends[-4:] = True
    usual = np.zeros(distinct.size, bool)
    for place in np.flatnonzero(ends | (counts >= _HEAP) & (distinct % 10 >= 6)).tolist():
        usual[place] = is_usual_code(distinct[place])
    if (
        distinct.size and distinct[-1] == 9
    ):  # surveys put "refused" and "not known" at 7 or 8, and 9
        usual |= np.isin(distinct, (7, 8))
    if not usual.any():
        return []
    found = _above(distinct, counts, usual) | _below(distinct, counts, usual)
    least = 98.5 if distinct[-1] > 100 else 100  # percentages do heap at 99
    for place in np.flatnonzero(usual & (np.abs(distinct) > least)).tolist():
        found[place] |= _is_heaped(counts, usual, place)
    return [as_code(value) for value in distinct[found]]


def _above(distinct: Vector, counts: Indices, usual: Mask) -> Mask:
    """The run of usual codes at the top, from the first one that has a void below it."""
    found = np.zeros(distinct.size, bool)
    first = int(np.flatnonzero(~usual | (distinct < 0)).max(initial=0)) + 1
    for place in range(first, distinct.size):
        rest = distinct[:place][~usual[:place] | (distinct[:place] >= 0)]
        if rest.size and _is_apart(distinct[place], counts[place:].sum(), rest, counts[place - 1]):
            found[place:] = True
            break
    return found


def _is_apart(code: float, count: int, rest: Vector, count_below: int) -> bool:
    void, span = code - rest[-1], rest[-1] - rest[0]
    if rest.size == 1:  # two values are a category, whatever they are
        return bool(code > 98.5 and void > code / 2)
    if code > 100 and code % 1 == 0:  # a real value is most unlikely to be just this one
        return bool(void > span / 2 or (count > 1 and void > span / 10))
    # A count's tail thins out, and may well end in one 9 or 77. A code leaves a clean edge.
    widest_step = np.diff(rest[-_NEIGHBOURS:]).max()
    thinning = count <= count_below <= 3 and void < 2 * span
    return bool(void > max(span / 2, 2, 2 * widest_step) and not thinning)


def _below(distinct: Vector, counts: Indices, usual: Mask) -> Mask:
    """Negative codes, under values that are never negative or are far above them."""
    found = np.zeros(distinct.size, bool)
    run = int(np.flatnonzero(~usual | (distinct >= 0)).min(initial=distinct.size))
    for last in reversed(range(min(run, distinct.size - 1))):
        rest = distinct[last + 1 :]
        void, span = rest[0] - distinct[last], rest[-1] - rest[0]
        if rest[0] < 0:
            apart = void > max(span, 5)
        else:
            apart = void > max(span, 2) or not _runs_below_zero(distinct, counts, last)
        if apart:
            found[: last + 1] = True
            break
    return found


def _runs_below_zero(distinct: Vector, counts: Indices, last: int) -> bool:
    """Whether the negative values, up to the `last`, are the ordinary tail of a change or score."""
    lowest, nearest, rest = distinct[0], distinct[last], distinct[last + 1 :]
    if nearest < -1:
        return bool(lowest > -7)  # -2 to -6 are codes only beside -1 or -9
    as_far_either_way = lowest > -10 and rest[-1] <= 1 - 3 * lowest
    steps_down = last > 0 and (np.diff(counts[: last + 2]) >= 0).all()
    thin_tail = counts[last] <= counts[last + 1] < 10 and rest[0] <= 2
    return bool(rest[0] <= 2 and (as_far_either_way or steps_down or thin_tail))


def _is_heaped(counts: Indices, usual: Mask, place: int) -> bool:
    near = slice(max(place - _NEIGHBOURS, 0), place + _NEIGHBOURS + 1)
    others = counts[near][~usual[near]]
    return others.size >= _NEIGHBOURS and bool(counts[place] >= _HEAP * max(others.max(), 2))


def usual_range(low: float, high: float) -> tuple[float, float]:
    """Beyond this, a new patient's usual code is not believed, given development's range."""
    reach = max((high - low) / 2, 2)
    # Real values do reach 9 or 99, so those must be double the highest.
    return 0 if low >= 0 else low - 2 * reach, max(high + reach, min(2 * high, 100))


def na_option(codes: Mapping[str, Sequence[Level]], bare: Level | None = None) -> str:
    """The option that declares these codes, for the library and for the command line."""
    given: object = {name: list(own) for name, own in codes.items()}
    words = [f"{name}={code}" for name, own in codes.items() for code in own or [""]]
    if bare is not None:
        given, words = [bare, given], [str(bare), *words]
    return f"na={given} ({' '.join(f'--na {shlex.quote(word)}' for word in words)})"


def both_ways(names: Sequence[str], codes: Sequence[Level]) -> str:
    return (
        f"if that means missing, give gapfit.read {na_option(dict.fromkeys(names, codes))}, "
        f"and if it is real, {na_option(dict.fromkeys(names, ()))}."
    )
