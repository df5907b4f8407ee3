"""Shifts of the values that stand in for those lost to dropout, read against a trial's layout."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Matrix
from gapfit.data.column_names import find_name
from gapfit.data.expressions import Expression
from gapfit.errors import SettingError, listed
from gapfit.imputation.delta import Shift
from gapfit.imputation.options import Delta
from gapfit.trials.layout import Layout


class VisitShift(NamedTuple):
    variable: str
    slots: tuple[int, ...]  # those of the chosen visits
    by: float
    where: Expression | None


def read_shifts(layout: Layout, deltas: Sequence[Delta]) -> list[VisitShift]:
    shifts = []
    for delta in deltas:
        name = find_name(list(layout.series), delta.column)
        later = [index for index in layout.series[name] if layout.period_of(index)]
        if not later or layout.slots[later[0]].column.kind == "unordered":
            raise SettingError(
                f"Cannot shift {name!r}; shift a number or an ordered level that is measured "
                "after baseline."
            )
        if delta.visits is not None:
            later = [_slot_at(layout, later, visit) for visit in delta.visits]
        shifts.append(VisitShift(name, tuple(later), *Shift.of(delta, layout.columns)))
    return shifts


def _slot_at(layout: Layout, indices: list[int], visit: float | str) -> int:
    times = {layout.time_of(index): index for index in indices}
    if visit not in times:
        name = layout.slots[indices[0]].variable
        raise SettingError(f"{name!r} has no visit {visit!r} to shift; use {listed(times)}.")
    return times[visit]


def amounts(layout: Layout, shifts: Sequence[VisitShift], table: Matrix) -> Matrix:
    """What each value of a table (slots, patients) would move by, were it lost to dropout."""
    total = np.zeros(table.shape)
    for shift in shifts:
        for index in set(shift.slots):
            if shift.where is None:
                total[index] += shift.by
            else:
                chosen = layout.evaluate(shift.where, table.__getitem__, layout.period_of(index))
                total[index] += shift.by * (chosen == 1)
    return total
