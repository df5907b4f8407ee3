"""The one rule for what is shared: nothing in a model file or a report rests on fewer than
`min_cell` patients, directly or by subtraction. `docs/sharing.md` states it with its limits.

Model files and reports decide nothing for themselves. They pass their counts, values and notices
through the functions here. A `min_cell` of 1 withholds nothing. They count rows, so where a
patient has several they are given `Patients.fewest_rows` in its place.
"""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gapfit.arrays import Indices, Mask, Vector
from gapfit.errors import SettingError, require_count
from gapfit.notices import Notice

MIN_CELL = 5
_STEPS_IN_RANGE = 10  # at most


def require_min_cell(min_cell: int) -> None:
    require_count("min_cell", min_cell)


@dataclass(frozen=True)
class Patients:
    """How a table's rows are divided among its patients. By default, each has one."""

    repeats: tuple[int, ...] = ()  # each patient's rows beyond the first, from the most down

    @classmethod
    def of(cls, numbers: Indices) -> "Patients":
        """From each row's patient, counted from 0."""
        rows = np.bincount(numbers)
        return cls(tuple(np.sort(rows[rows > 1] - 1)[::-1].tolist()))

    def fewest_rows(self, min_cell: int) -> int:
        """So many rows that, whichever they are, they come from `min_cell` patients or more."""
        require_min_cell(min_cell)
        return min_cell + sum(self.repeats[: min_cell - 1])


ONE_ROW_EACH = Patients()


def require_enough(rows: int, min_cell: int, patients: Patients = ONE_ROW_EACH) -> None:
    """For a report, all of which rests on these rows."""
    if rows < patients.fewest_rows(min_cell):
        raise SettingError(
            f"A report on fewer than {min_cell} patients could give them away; for one that stays "
            "with the data, pass min_cell=1 (--min-cell 1)."
        )


# Counts


def few(counts: Any, min_cell: int) -> Any:
    """Whether a count, or each of an array, is too small to share. Nobody is not too few."""
    return (counts > 0) & (counts < min_cell)


def splits_off_few(part: float, whole: float, min_cell: int) -> bool:
    """Whether a part, or what it leaves of the whole, is too small to share."""
    return bool(few(part, min_cell) or few(whole - part, min_cell))


def count_text(count: int, min_cell: int) -> str:
    return f"fewer than {min_cell}" if few(count, min_cell) else f"{count:,}"


def withheld(counts: Any, min_cell: int, *, gaps_last: bool = False) -> Mask:
    """Which cells of a table to withhold, when the totals of its rows and columns may be known.

    These are the small cells, and the next smallest until the withheld cells of every line are
    several and add up to enough. A row whose own total must be withheld goes whole. With
    `gaps_last`, the last row counts missing values; other tables show those, so they hide little.
    """
    counts = np.asarray(counts)
    hidden: Mask = few(counts, min_cell)
    # An empty cell adds nothing to a sum, so it is chosen last.
    costs = np.where(counts > 0, counts, np.inf)
    if gaps_last:
        costs[-1] += counts.sum()
    if counts.ndim == 1:
        _complement(counts, costs, hidden, min_cell)
        return hidden
    hidden[withheld(counts.sum(axis=1), min_cell, gaps_last=gaps_last)] = True
    lines = [
        *zip(counts, costs, hidden, strict=True),
        *zip(counts.T, costs.T, hidden.T, strict=True),
    ]
    while any(_complement(line, cost, marks, min_cell) for line, cost, marks in lines):
        pass
    return hidden


def _complement(counts: Indices, costs: Vector, hidden: Mask, min_cell: int) -> bool:
    """Withhold more of one line, in place. Returns whether any more was needed."""
    changed = False
    while not hidden.all() and (hidden.sum() == 1 or few(counts[hidden].sum(), min_cell)):
        shown = np.flatnonzero(~hidden)
        hidden[shown[costs[shown].argmin()]] = True
        changed = True
    return changed


def rounded_counts(counts: Any, min_cell: int) -> Any:
    """To the nearest multiple, for counts that overlap in too many ways to withhold them."""
    return (counts + min_cell // 2) // min_cell * min_cell


def merged_groups(sizes: Mapping[str, int], min_cell: int) -> dict[str, list[str]]:
    """Join each small group to the next smallest. Gives each new name with the names in it."""
    groups = [[name] for name in sizes]

    def size(group: list[str]) -> int:
        return sum(sizes[name] for name in group)

    while len(filled := sorted(filter(size, groups), key=size)) > 1 and size(filled[0]) < min_cell:
        groups.remove(filled[0])
        filled[1].extend(filled[0])
    return {" or ".join(sorted(group, key=list(sizes).index)): group for group in groups}


def run_starts(counts: Indices, min_cell: int) -> Indices:
    """Where runs of neighbouring bins start, so that no run holds too few."""
    starts, held, left = [0], 0, int(counts.sum())
    for index, count in enumerate(counts[:-1].tolist(), 1):
        held += count
        left -= count
        if not (few(held, min_cell) or few(left, min_cell)):
            starts.append(index)
            held = 0
    return np.array(starts)


def spread_counts(counts: Indices, min_cell: int) -> Vector:
    """A histogram in which the small bins share their patients evenly with their neighbours."""
    starts = run_starts(counts, min_cell)
    widths = np.diff(starts, append=counts.size)
    return np.repeat(np.add.reduceat(counts, starts) / widths, widths)


# Values


def round_step(least: float) -> float:
    """The smallest of 1, 2 or 5 times a power of ten that is at least so large."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(multiple * power for multiple in (1, 2, 5, 10, 20) if multiple * power >= least)


def round_above(value: float, step: float) -> float:
    """The next multiple of the step, which is never the value itself."""
    return _tidy((math.floor(value / step + 1e-9) + 1) * step)


def round_below(value: float, step: float) -> float:
    return 0.0 - round_above(-value, step)


def _tidy(value: float) -> float:
    return float(f"{value:.15g}")


def outer_range(ordered: Vector, min_cell: int = MIN_CELL) -> tuple[float, float]:
    """Round numbers that enclose sorted values. An end that enough patients share is kept."""
    low, high = float(ordered[0]), float(ordered[-1])
    if low == high:
        return low, high
    step = round_step((high - low) / _STEPS_IN_RANGE)
    return _lower_end(ordered, step, min_cell), 0.0 - _lower_end(-ordered[::-1], step, min_cell)


def _lower_end(ordered: Vector, step: float, min_cell: int) -> float:
    low = float(ordered[0])
    if low == 0 or ordered[:min_cell].tolist() == [low] * min_cell:
        return low
    below = round_below(low, step)
    # A positive measure stays positive, since its logarithm may be needed.
    return round_step(low / 3) if below <= 0 < low else below


def inner_range(ordered: Vector, min_cell: int = MIN_CELL) -> tuple[float, float]:
    """The values of the lowest and the highest group of patients."""
    common = common_values(ordered, min_cell)
    return capped_mean(ordered[:min_cell], common, min_cell), capped_mean(
        ordered[-min_cell:], common, min_cell
    )


def group_starts(size: int, min_cell: int = MIN_CELL) -> Indices:
    """Where the groups start when so many patients in order are cut as finely as is allowed."""
    count = max(size // min_cell, 1)
    return np.arange(count) * size // count


def common_values(values: Vector, min_cell: int) -> Vector:
    """Those that enough patients share, and that a reader may therefore know."""
    distinct, counts = np.unique(values, return_counts=True)
    return distinct[counts >= min_cell]


def capped_mean(ordered: Vector, common: Vector, min_cell: int) -> float:
    """The mean of one group's sorted values, which a lone outlier does not show through.

    If subtracting the `common` values would leave only a few others, those others do not count.
    """
    known = ordered[np.isin(ordered, common)]
    if known.size and few(ordered.size - known.size, min_cell):
        return float(known.mean())
    outer = ordered.size // 4
    return float(np.clip(ordered, ordered[outer], ordered[-1 - outer]).mean())


def rounded_quartiles(ordered: Vector, min_cell: int) -> tuple[float, ...]:
    """The true quartiles, rounded too coarsely to tell the patients around each one apart.

    There are none unless every quarter holds enough patients.
    """
    if not ordered.size or (min_cell > 1 and ordered.size < 4 * min_cell):
        return ()
    found, reach = [], min_cell // 2
    levels = 0.25, 0.5, 0.75
    for level, quartile in zip(levels, np.quantile(ordered, levels).tolist(), strict=True):
        nearest = round(level * (ordered.size - 1))
        if width := float(ordered[nearest + reach] - ordered[nearest - reach]):
            step = round_step(width / 2)
            quartile = _tidy(round(quartile / step) * step)
        found.append(quartile)
    return tuple(sorted(found))


# Notices

_QUOTING_DATA = {
    "level-rare": "Some levels are very rare; check their spelling, or merge them.",
    "likely-code": "Some values may be codes for a gap; the printed result names them.",
    "resample-failed": "Some resamples were left out after an error.",
    "text-among-numbers": "Text among a column's numbers was counted as missing.",
    "user-warning": "The analyst's own code gave a warning.",
}
_COUNT = r"(?<![\w.,=])(\d+(?:,\d{3})*)"
_PART_OF_WHOLE = re.compile(rf"{_COUNT} of (?:the )?{_COUNT}")
_PATIENTS = re.compile(rf"(?<!than ){_COUNT}(?= (?:\w+ )?(?:row|patient|event|cell|value)s?\b)")
_ROW_NUMBER = re.compile(r"\brows? \d+(?:(?:, | and )\d+)*")


def shared_notices(
    notices: Iterable[Notice], min_cell: int, rare_levels: Sequence[str] = ()
) -> tuple[Notice, ...]:
    """Without small counts, row numbers, quoted cells, or rare levels, given as `column=level`."""
    if min_cell == 1:
        return tuple(notices)
    shared = []
    for notice in notices:
        if notice.code in _QUOTING_DATA:
            shared.append(replace(notice, message=_QUOTING_DATA[notice.code], subjects=()))
        elif any(level in subject for level in rare_levels for subject in notice.subjects):
            message = f"A notice about a rare level ({notice.code}) is withheld."
            shared.append(replace(notice, message=message, subjects=()))
        elif not (rare_levels and notice.code == "types"):  # which lists every level
            shared.append(replace(notice, message=shared_text(notice.message, min_cell)))
    return tuple(dict.fromkeys(shared))


def shared_text(text: str, min_cell: int) -> str:
    """One of our own sentences, without its small counts and row numbers."""

    def count(digits: str) -> int:
        return int(digits.replace(",", ""))

    def part_of_whole(found: re.Match[str]) -> str:
        part, whole = map(count, found.groups())
        if few(part, min_cell):
            return f"fewer than {min_cell}"
        return "nearly all" if few(whole - part, min_cell) else found[0]

    def patients(found: re.Match[str]) -> str:
        return f"fewer than {min_cell}" if few(count(found[0]), min_cell) else found[0]

    if min_cell == 1:
        return text
    text = _PATIENTS.sub(patients, _PART_OF_WHOLE.sub(part_of_whole, text))
    return _ROW_NUMBER.sub("a row", text)
