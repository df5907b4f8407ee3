"""A division of a trial's patients by what was known at baseline."""

from collections.abc import Callable
from typing import Any, NamedTuple

from gapfit.arrays import Vector
from gapfit.data.values import Level


class Subgroups(NamedTuple):
    name: str
    levels: tuple[Level, ...]
    codes: Callable[[Any], Vector]  # from the values of each slot; NaN where it is unknown
    is_column: bool  # rather than a condition
