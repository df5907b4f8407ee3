"""Shifts of the values that stand in for those lost to dropout, read against a trial's layout."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Indices, Mask, Matrix
from gapfit.data.column_names import find_name
from gapfit.data.expressions import Expression
from gapfit.errors import SettingError, listed
from gapfit.imputation.delta import Shift
from gapfit.imputation.options import Delta
from gapfit.trials import paths
from gapfit.trials.endpoints import Endpoint
from gapfit.trials.estimand import Estimand
from gapfit.trials.layout import Layout


class VisitShift(NamedTuple):
    variable: str
    slots: tuple[int, ...]  # those of the chosen visits
    by: float
    where: Expression | None


def read_shifts(layout: Layout, deltas: Sequence[Delta]) -> list[VisitShift]:
    shifts = []
    for delta in deltas:
        layout.require_declared(str(delta.column))
        if delta.where is not None:
            layout.names_in(delta.where)
        name = find_name(list(layout.series), delta.column)
        later = [index for index in layout.series[name] if layout.period_of(index)]
        if not later or layout.slots[later[0]].column.kind == "unordered":
            raise SettingError(
                f"Cannot shift {name!r}; shift a number or an ordered level that is measured "
                "after baseline."
            )
        if delta.visits is not None:
            if isinstance(delta.visits, str | float | int) or not len(delta.visits):
                raise SettingError(f"visits cannot be {delta.visits!r}; give a list of them.")
            later = sorted({_slot_at(layout, later, visit) for visit in delta.visits})
        shifts.append(VisitShift(name, tuple(later), *Shift.of(delta, layout.columns)))
    return shifts


def _slot_at(layout: Layout, indices: list[int], visit: float | str) -> int:
    labels = {layout.design.label_of(layout.time_of(index)): index for index in indices}
    label = visit if isinstance(visit, str) else layout.design.label_of(visit)
    if label not in labels:
        name = layout.slots[indices[0]].variable
        raise SettingError(f"{name!r} has no visit {visit!r} to shift; use {listed(labels, 20)}.")
    return labels[label]


def shifted_from(estimand: Estimand) -> Indices:
    """The first period that shifts move, shaped (slots, patients).

    A further outcome's variable is also lost from where its own record ends.
    """
    layout = estimand.layout
    first = np.minimum(estimand.first, paths.dropout_period(layout))
    own = {
        name: np.minimum(first, paths.dropout_period(layout.judged_on(name)))
        for name in layout.further_variables
    }
    return np.array([own.get(slot.variable, first) for slot in layout.slots])


def shiftable(estimand: Estimand) -> Mask:
    """The values (slots, patients) that are filled in after dropout or an intercurrent event."""
    layout = estimand.layout
    periods = np.array([slot.period or 0 for slot in layout.slots])[:, None]
    return np.asarray((periods >= shifted_from(estimand)) & np.isnan(estimand.analysed_values()))


def may_move(estimand: Estimand, shift: VisitShift, endpoint: Endpoint) -> Mask:
    """The patients whose outcome a shift can move, directly or through the protocol's conditions.

    A shift's own condition may yet hold if it rests on a gap, but a blank reason is no reason.
    """
    layout, values, movable = estimand.layout, estimand.analysed_values(), shiftable(estimand)
    read = {*endpoint.slots, *layout.deciding}
    at_stage_end = {layout.slots[i].variable for i in read if layout.slots[i].period is None}
    found = np.zeros(layout.patients, bool)
    for index in shift.slots if shift.variable in at_stage_end else read.intersection(shift.slots):
        chosen = movable[index] & paths.may_apply(layout, index)
        if shift.where:
            truth = layout.evaluate(shift.where, values.__getitem__, layout.period_of(index))
            imputed = [i for i in layout.sources(shift.where) if i != layout.event_reason]
            chosen &= (truth == 1) | (np.isnan(truth) & np.isnan(values[imputed]).any(axis=0))
        found |= chosen
    return found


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
