"""Rows of totals or means at the foot of a table, which are no patients."""

import re
from collections.abc import Mapping
from functools import cache

import numpy as np
import pyarrow.compute as pc

from gapfit.arrays import Vector
from gapfit.data.cells import Text, as_numbers, height, is_gap, is_number

_SUMMARY = re.compile(
    r"(?i)((grand|column|overall) )?(totals?|sums?|means?|averages?|avg|median)\b.{0,12}"
)
# These are also names and levels, so they count only beside one of the others.
_STATISTIC = re.compile(
    r"(?i)(n|count|sd|se|sem|st\.? ?dev\w*|std|min(imum)?|max(imum)?|iqr|range)\W*"
)
_MOST_ROWS = 8
_FEWEST_ABOVE = 8  # under this, a row may be the sum of the others by chance
_MISSES = 3  # columns that may disagree, before a row is taken for a patient


def count_summary_rows(cells: Mapping[str, Text], marks: Mapping[str, str | None]) -> int:
    """How many rows at the foot say that they summarise the others, or evidently do."""
    foot = _Foot(cells, marks)
    labelled = 0
    while labelled < min(_MOST_ROWS, foot.rows - 2) and foot.label(foot.rows - labelled - 1):
        labelled += 1
    for count in dict.fromkeys([labelled, 3, 2, 1]):
        above = foot.rows - count
        rows = range(above, foot.rows)
        if count == labelled and any(foot.says_summary(row, above) for row in rows):
            return count
        if count and above >= _FEWEST_ABOVE and all(foot.adds_up(row, above) for row in rows):
            return count
    return 0


class _Foot:
    def __init__(self, cells: Mapping[str, Text], marks: Mapping[str, str | None]) -> None:
        self.cells, self.rows = cells, height(cells)
        self.numbers = cache(lambda name: as_numbers(cells[name], marks[name]))

    def filled(self, row: int) -> list[tuple[str, str]]:
        texts = ((name, column[row].as_py()) for name, column in self.cells.items())
        return [(name, text) for name, text in texts if not is_gap(text)]

    def label(self, row: int) -> tuple[str, str] | None:
        """The column and text of a row's first cell, if that names a statistic."""
        for name, text in self.filled(row)[: 2 if "" in self.cells else 1]:
            if _SUMMARY.fullmatch(text) or _STATISTIC.fullmatch(text):
                return name, text
        return None

    def says_summary(self, row: int, above: int) -> bool:
        """In a column of categories, `average` may be just another level."""
        name, text = self.label(row) or ("", "")
        if not _SUMMARY.fullmatch(text):
            return False
        words = [w for w in pc.unique(self.cells[name][:above]).to_pylist() if not is_gap(w)]
        if text in words:
            return False
        is_exact = len(text.rstrip(":").split()) == 1 or text.lower().startswith("grand")
        unlike = all(map(is_number, words)) or (is_exact and 2 * len(words) > above)
        return unlike or self.adds_up(row, above, least=1)

    def adds_up(self, row: int, above: int, least: int = 2) -> bool:
        """Whether most of its numbers are the sums or means of the columns, beyond chance."""
        evidence, matches, misses = 0, 0, 0
        for name, text in self.filled(row):
            if not name or not is_number(text):
                continue
            numbers = self.numbers(name)
            found = _evidence(numbers[row], numbers[:above][~np.isnan(numbers[:above])], text)
            evidence += found or 0
            matches += found is not None
            misses += found is None
            if misses > matches + _MISSES - 1:
                return False
        return evidence >= least + 2 * misses


def _evidence(value: float, others: Vector, text: str) -> int | None:
    """How strongly a value looks like the others' sum, mean or SD, or None if it is none."""
    if not others.size:
        return None
    digits = len(re.split("[.,]", text)[-1]) if value % 1 else 0
    rounding = 0.5 * 10.0**-digits + 1e-9 * abs(value)
    if abs(value - others.sum()) <= rounding:
        precise = digits > 0 or abs(value) > 10
        return 2 if precise and abs(value) > 3 * np.abs(others).max() else 0
    statistics = others.mean(), others.std(ddof=min(1, others.size - 1))
    if any(abs(value - statistic) <= rounding for statistic in statistics):
        return int(rounding < others.std() / 100 and value not in others)
    return None
