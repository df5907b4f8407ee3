"""Spotting values such as -99 or 999 that probably stand for a gap."""

import re

import numpy as np

from gapfit.arrays import Vector
from gapfit.data.schema import Column, Level, level_key, plain

_NUMBER = re.compile(r"-[1-9]|-?(9{1,6}|9{1,5}[678]|7{2,6}|8{2,6})|9{2,5}\.9+")
_WORDS = {"?", "-", "--", "missing", "na", "nk", "not done", "not known", "not recorded", "unknown"}


def likely_codes(column: Column, values: Vector) -> list[Level]:
    if column.levels and not column.has_numeric_levels:
        return [level for level in column.levels if level_key(level) in _WORDS]
    distinct = np.unique(column.numbers(values[~np.isnan(values)]))
    ends = np.unique(np.concatenate([distinct[:3], distinct[-3:]]))
    suspects = [value for value in ends if _NUMBER.fullmatch(str(plain(value)))]
    rest = np.setdiff1d(distinct, suspects)
    if not rest.size:
        return []
    # A code stands well apart from the real values, or is the only kind that is negative.
    reach = max(0.5 * np.ptp(rest), 2)
    return [
        plain(value)
        for value in suspects
        if value > rest[-1] + reach or value < rest[0] - reach or value < 0 <= rest[0] < rest[-1]
    ]
