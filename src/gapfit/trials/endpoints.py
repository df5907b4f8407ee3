"""An outcome that the design declares, as a number for each patient."""

from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from gapfit.arrays import Mask, Matrix, Vector
from gapfit.data.column_names import find_name
from gapfit.data.expressions import Expression
from gapfit.data.schema import Column
from gapfit.data.trees import ColumnReference, Operation, Tree, Value
from gapfit.errors import DataError, SettingError, listed
from gapfit.trials.declared_outcome import DeclaredOutcome
from gapfit.trials.event_times import event_names, event_time, stage_times
from gapfit.trials.layout import Layout
from gapfit.trials.linear_form import LinearForm, linear_form


@dataclass(frozen=True)
class Endpoint:
    """What is averaged: an expression of slots and times of events, or a variable over time."""

    label: str
    variable: str | None  # the one that it mostly rests on
    expression: Expression | None
    adjust: list[int]  # baseline slots, with those of any randomisation strata
    declared: DeclaredOutcome
    slots: list[int]  # those that it reads, other than times
    events: dict[int, str]  # the times that it reads, by their index in the expression
    binary: bool

    @classmethod
    def of(cls, layout: Layout, outcome: DeclaredOutcome | None = None) -> "Endpoint":
        """By default, the design's main outcome."""
        outcome = outcome or layout.design.outcome
        names = [slot.column.name for slot in layout.slots]
        adjust = [names.index(find_name(names, name)) for name in outcome.adjust]
        if any(layout.slots[index].period != 0 for index in adjust):
            raise SettingError(
                "The outcome can be adjusted only for what was measured at baseline."
            )
        if outcome.if_dead is not None and not layout.design.death:
            raise SettingError("if_dead needs the times of death; name their column as death.")
        adjust = list(dict.fromkeys([*adjust, *layout.strata]))
        if outcome.average is None:
            return cls._reading(layout, outcome, _expression(layout, outcome), adjust)
        name = find_name(layout.repeated, outcome.average)
        column = layout.slots[layout.series[name][0]].column
        if len(layout.series[name]) < 2 or (column.levels and not column.has_numeric_levels):
            raise SettingError(
                f"An average over time needs numbers at two or more visits, which {name!r} lacks."
            )
        label = f"{name}, averaged over time"
        return cls(label, name, None, adjust, outcome, layout.series[name], {}, False)

    @classmethod
    def _reading(
        cls, layout: Layout, outcome: DeclaredOutcome, expression: Expression, adjust: list[int]
    ) -> "Endpoint":
        columns, names = _columns(layout), event_names(layout)
        events = {i: columns[i].name for i in expression.indices if columns[i].name in names}
        indices = [i if i in events else _slot_of(layout, i) for i in expression.indices]
        expression = Expression(expression.text, columns, (expression.tree, indices))
        slots = sorted(set(indices) - set(events))
        last = layout.slots[max(slots, key=layout.period_of)].variable if slots else None
        variable = last if last in layout.series else None
        binary = expression.is_condition
        if isinstance(expression.tree, ColumnReference) and variable:
            known = layout.values[layout.series[variable]]
            numbers = layout.slots[slots[0]].column.numbers(known[~np.isnan(known)])
            binary = bool(np.isin(numbers, (0, 1)).all())
        binary &= outcome.if_dead in (None, 0, 1)
        return cls(expression.text, variable, expression, adjust, outcome, slots, events, binary)

    def unadjusted(self) -> "Endpoint":
        return replace(self, adjust=[])

    def stages_before(self, layout: Layout) -> int:
        """How many randomisations can affect it. None from a stage on affects that stage's time."""
        numbers = [stage_times(layout).get(name) for name in self.events.values()]
        if self.slots or None in numbers or self.declared.if_dead is not None:
            return len(layout.stages)
        return max(filter(None, numbers))

    def last_period(self, layout: Layout) -> int:
        """That of its last visit, or the trial's last if it reads none."""
        return max(map(layout.period_of, self.slots), default=0) or layout.times.size - 1

    def dead(self, layout: Layout) -> Mask:
        """Those who died before its last visit, or at that visit with it unrecorded."""
        earlier = layout.death < layout.times[self.last_period(layout)]
        return np.asarray(earlier | layout.blank_at_death[self.slots].any(axis=0))

    def values(self, layout: Layout, table: Matrix, completed: bool = True) -> Vector:
        """From a table (slots, patients). NaN where it is undefined, or rests on a gap."""
        if self.expression is None:
            return self._average(layout, table)
        times = {i: event_time(layout, name, table, completed) for i, name in self.events.items()}
        values = self.expression(lambda index: times[index] if index in times else table[index])
        if self.declared.if_dead is None:
            return values
        return np.where(self.dead(layout), self.declared.if_dead, values)

    def _average(self, layout: Layout, table: Matrix) -> Vector:
        """The area under the line through the known values, over the time that they span."""
        area, span = np.zeros((2, layout.patients))
        then, value = np.full((2, layout.patients), np.nan)
        for index in self.slots:
            new = layout.slots[index].column.numbers(table[index])
            if self.declared.if_dead is not None:
                dead = (layout.death < layout.time_of(index)) | layout.blank_at_death[index]
                new = np.where(dead, self.declared.if_dead, new)
            now = np.where(np.isnan(new), np.nan, layout.time_of(index))
            area += np.nan_to_num((now - then) * (new + value) / 2)
            span += np.nan_to_num(now - then)
            then, value = np.where(np.isnan(new), [then, value], [now, new])
        return np.where(span > 0, area / np.where(span > 0, span, 1), value)

    def defined_values(self, layout: Layout, table: Matrix) -> Vector:
        """From a completed table, in which only the dead may lack the outcome."""
        values = self.values(layout, table)
        if (lacking := np.isnan(values) & ~self.dead(layout)).any():
            raise DataError(
                f"The outcome {self.label!r} is undefined for {lacking.sum():,} living patients: "
                f"{self._cause(layout, table, int(lacking.argmax()))}."
            )
        return values

    def _cause(self, layout: Layout, table: Matrix, row: int) -> str:
        names = {index: layout.slots[index].column.name for index in self.slots}
        if blank := [name for index, name in names.items() if np.isnan(table[index, row])]:
            return (
                f"{listed(blank)} does not apply to them; join the outcome to the condition under "
                "which it does, with 'and', or leave them out of the data"
            )
        for name in self.events.values():
            if np.isinf(event_time(layout, name, table, True)[row]):
                return f"they have no {name!r}; give time_to = {name!r}, with by or up_to"
        shown = ", ".join(
            f"{name} is {layout.slots[index].column.numbers(table[index])[row]:g}"
            for index, name in names.items()
        )
        if np.isnan(layout.values[self.slots, row]).any():
            return f"for one, {shown}, as imputed or shifted; give the variable bounds"
        return f"for one, {shown}; correct the data, or choose an outcome that allows it"

    def observed(self, layout: Layout, recorded: Matrix) -> Mask:
        """The patients whose outcome is known without imputing its last visit."""
        known = ~np.isnan(self.values(layout, recorded, completed=False))
        if self.expression is None:
            known &= ~np.isnan(recorded[self.slots[-1]]) | self.dead(layout)
        return known

    def linear(self, layout: Layout) -> LinearForm | None:
        """For a patient who lived, a coefficient for the numbers in each slot, if it is linear."""
        if self.events or self.declared.if_dead is not None:
            return None
        if self.expression:
            return linear_form(self.expression.tree, list(self.expression.indices))
        widths = np.diff([layout.time_of(index) for index in self.slots])
        shares = (np.append(widths, 0) + np.append(0, widths)) / (2 * widths.sum())
        return LinearForm(0.0, dict(zip(self.slots, shares.tolist(), strict=True)))

    def at_each_visit(self, layout: Layout) -> dict[float, "Endpoint"]:
        """The same outcome at each follow-up visit. One of several visits gives its variable."""
        if self.declared.time_to:
            horizon = "by" if self.declared.up_to is None else "up_to"
            return {
                time: Endpoint.of(layout, structs.replace(self.declared, **{horizon: time}))
                for time in layout.times[1:].tolist()
            }
        if self.events or self.variable is None:
            raise SettingError(
                f"{self.label!r} cannot be moved to other visits; write it of visits alone, with "
                "if_dead for the dead, or with time_to."
            )
        columns, last = _columns(layout), self.last_period(layout)
        moving = [index for index in self.slots if layout.slots[index].period != 0]
        expression = self.expression
        if expression is None or any(layout.slots[index].period != last for index in moving):
            moving = [layout.series[self.variable][-1]]
            expression = Expression(self.variable, columns, (ColumnReference(0), moving))
        slot_at = {(s.variable, s.period): index for index, s in enumerate(layout.slots)}
        found = {}
        for period, time in enumerate(layout.times[1:].tolist(), 1):
            keys = {index: (layout.slots[index].variable, period) for index in moving}
            if all(key in slot_at for key in keys.values()):
                indices = [slot_at[keys[i]] if i in keys else i for i in expression.indices]
                moved = Expression(expression.text, columns, (expression.tree, indices))
                endpoint = self._reading(layout, self.declared, moved, self.adjust)
                found[time] = replace(endpoint, label=_without_visit(layout, moved.text, moving))
        return found


def _without_visit(layout: Layout, text: str, slots: list[int]) -> str:
    for index in slots:
        text = text.replace(layout.slots[index].column.name, layout.slots[index].variable)
    return text


def _columns(layout: Layout) -> list[Column]:
    """What any expression may name, and then the times of events that are in no slot."""
    columns = layout.columns
    others = [name for name in event_names(layout) if name not in {c.name for c in columns}]
    return [*columns, *(Column(name, "continuous") for name in others)]


def _slot_of(layout: Layout, column: int) -> int:
    """A repeated variable's bare name stands for its last visit."""
    count = len(layout.slots)
    return column if column < count else layout.series[layout.repeated[column - count]][-1]


def _expression(layout: Layout, outcome: DeclaredOutcome) -> Expression:
    columns = _columns(layout)
    if outcome.value is not None:
        return Expression(outcome.value, columns)
    wanted = [outcome.time_to] if isinstance(outcome.time_to, str) else outcome.time_to or []
    if unknown := [name for name in wanted if name not in event_names(layout)]:
        raise SettingError(
            f"The design has no event {unknown[0]!r}; use {listed(event_names(layout))}."
        )
    horizon = outcome.by if outcome.up_to is None else outcome.up_to
    start, end = layout.times[[0, -1]].tolist()
    if horizon is None or not start < horizon <= end:
        raise SettingError(f"Follow-up runs from {start:g} to {end:g}; give a time within it.")
    times = tuple(map(ColumnReference, range(len(wanted))))
    tree: Tree
    if outcome.up_to is None:
        text = f"{' or '.join(wanted)} by {horizon:g}"
        first = Operation("pmin", times) if times[1:] else times[0]
        tree = Operation("<=", (first, Value(float(horizon))))
    else:
        text = f"time without {' or '.join(wanted)}, up to {horizon:g}"
        tree = Operation("-", (Operation("pmin", (*times, Value(float(horizon)))), Value(start)))
    names = [column.name for column in columns]
    return Expression(text, columns, (tree, [names.index(name) for name in wanted]))
