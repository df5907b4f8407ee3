"""Reading a trial's data into the `Layout` that its design gives them."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gapfit.arrays import Indices, Vector
from gapfit.data.column_names import column_names, find_column, find_name
from gapfit.data.expressions import Expression
from gapfit.data.frames import as_frame
from gapfit.data.inference import infer_column, unusable
from gapfit.data.limits import refuse_censored
from gapfit.data.schema import Column
from gapfit.data.values import Level, distinct_values, loose, parse_number, plain
from gapfit.errors import DataError, SettingError
from gapfit.notices import Log
from gapfit.trials.declared_outcome import DeclaredOutcome
from gapfit.trials.design import DeclaredStage, DeclaredVariable, TrialDesign
from gapfit.trials.layout import Group, Layout, Slot, Stage
from gapfit.trials.long_form import to_wide, wide_name
from gapfit.trials.recorded_times import read_times, require_mostly_in_follow_up
from gapfit.trials.visits import visit_times


def lay_out(data: Any, design: TrialDesign, log: Log) -> Layout:
    frame, asked = as_frame(data).copy(), [name for s in design.stages for name in s.asks]
    in_file = column_names(frame)
    if design.visit:
        frame = to_wide(frame.reset_index(drop=True), design, log)
    elif design.id and (again := find_column(frame, design.id).duplicated()).any():
        raise DataError(
            f"Row {again.argmax() + 1} repeats its {design.id!r}; for a row for each visit, name "
            "the column of visits in the design, as in visit = 'month'."
        )
    builder = _Builder(frame.reset_index(drop=True), design, log)
    reasons = list(dict.fromkeys(filter(None, [design.dropout_reason, design.event_reason])))
    series = {
        name: builder.add_variable(name) for name in design.variables if name not in asked + reasons
    }
    stages = [builder.add_stage(number, stage) for number, stage in enumerate(design.stages)]
    for name in reasons:
        if name not in asked:
            builder.add_variable(name, scheduled=False)
    values, death = np.array(builder.values), np.full(len(frame), np.inf)
    if design.death:
        known = read_times(design.death, builder.cells(design.death), builder.times, log)
        death = np.where(np.isnan(known), np.inf, known)
    due = np.array([builder.times[s.period] if s.period else np.nan for s in builder.slots])
    # Smooth variables go first, so that the other models carry the relations within a visit.
    order = sorted(
        series, key=lambda n: (not design.variables[n].smooth, np.isnan(values[series[n]]).mean())
    )
    series = {name: series[name] for name in order}
    layout = Layout(
        design,
        frame,
        builder.times,
        builder.slots,
        values,
        series,
        stages,
        death,
        blank_at_death=np.isnan(values) & (due[:, None] == death),
        applies={},
        undeclared=builder.unread(in_file),
        strata=tuple(builder.index_of(name) for name in design.strata),
        clusters=builder.clusters(stages),
        event_period=builder.event_period(),
        event_reason=builder.index_of(design.event_reason) if design.event_reason else None,
    )
    main = _outcome_variable(layout, design.outcome)
    further = {_outcome_variable(layout, each) for each in design.outcomes.values()} - {main}
    others = tuple(sorted(filter(None, further)))
    return _with_conditions(replace(layout, outcome_variable=main, further_variables=others))


def _outcome_variable(layout: Layout, outcome: DeclaredOutcome) -> str | None:
    """Of the variables that an outcome reads, the one that is measured last."""
    for name in filter(None, [outcome.average, *outcome.adjust]):
        layout.require_declared(name)
    if outcome.average is not None:
        return find_name(layout.repeated, outcome.average)
    named = layout.names_in(outcome.value) if outcome.value else []
    read = [
        index
        for index in layout.visit_slots
        if {layout.slots[index].column.name, layout.slots[index].variable} & set(named)
    ]
    read = sorted(filter(layout.period_of, read))
    return layout.slots[max(read, key=layout.period_of)].variable if read else None


class _Builder:
    def __init__(self, frame: pd.DataFrame, design: TrialDesign, log: Log) -> None:
        self.frame = frame
        self.design = design
        self.log = log
        self.slots, self.values = list[Slot](), list[Vector]()
        start = (
            min([0.0, *design.all_times]) if design.start is None else design.time_of(design.start)
        )
        self.times = np.unique([start, *design.all_times])
        if not np.isfinite(self.times).all() or self.times[0] < start or self.times.size < 2:
            raise SettingError(
                "The design needs a variable that is measured after the start, and none before it."
            )

    def add(self, slot: Slot, values: Vector | None = None) -> int:
        if slot.column.name in (other.column.name for other in self.slots):
            raise SettingError(
                f"The design uses the column {slot.column.name!r} twice; use it once."
            )
        self.values.append(
            slot.column.encode(self.cells(slot.column.name)) if values is None else values
        )
        self.slots.append(slot)
        return len(self.slots) - 1

    def spelling(self, name: str) -> str:
        return find_name(column_names(self.frame), name)

    def cells(self, name: str) -> pd.Series:
        return find_column(self.frame, name)

    def index_of(self, name: str) -> int:
        return [slot.column.name for slot in self.slots].index(self.spelling(name))

    def unread(self, in_file: list[str]) -> tuple[str, ...]:
        design, events = self.design, self.design.intercurrent
        named = [design.id, design.visit, design.death, design.cluster, events.time, events.visit]
        named += [*design.variables, *(slot.column.name for slot in self.slots)]
        read = {loose(name) for name in named if name}
        return tuple(name for name in in_file if loose(name) not in read)

    def clusters(self, stages: list[Stage]) -> Indices | None:
        if (name := self.design.cluster) is None:
            return None
        codes, labels = distinct_values(self.cells(name))
        if (codes < 0).any():
            raise DataError(f"Patient {codes.argmin() + 1} has no {name!r}; fill it in.")
        for stage in stages[:1]:
            arms = pd.Series(self.values[stage.treatment]).groupby(codes).nunique()
            if arms.max() > 1:
                raise DataError(
                    f"The cluster {labels[int(arms.argmax())]!r} of {name!r} has more than one "
                    "treatment; if patients were randomised within it, list it under strata."
                )
        return codes.astype(np.int64)

    def event_period(self) -> Vector | None:
        """A visit at the very time of an event comes before it, and so does baseline."""
        events = self.design.intercurrent
        if events.time:
            times = read_times(events.time, self.cells(events.time), self.times, self.log)
            require_mostly_in_follow_up(events.time, times, self.times)
            periods = np.searchsorted(self.times, times, "right")
        elif events.visit:
            times = visit_times(self.design, events.visit, self.cells(events.visit))
            periods = np.searchsorted(self.times, times)
        else:
            return None
        return np.where(np.isnan(times), np.nan, np.maximum(periods, 1))

    def add_variable(self, name: str, scheduled: bool = True) -> list[int]:
        variable = self.design.variables.get(name, DeclaredVariable())
        times = self.design.times_of(variable) or [self.times[0]]
        names = (
            [wide_name(self.design, name, time) for time in times] if variable.visits else [name]
        )
        ending = range(1, len(self.design.stages))
        ends = self.design.end_columns([name], ending) if scheduled else []
        cells = map(self.cells, names + ends)
        filled = [each for each in cells if (distinct_values(each)[0] >= 0).any()]
        if not filled:
            raise DataError(f"{name!r} has no value at all; remove it from the design.")
        together = pd.concat(filled)
        kind = variable.type
        if not kind and name in (*self.design.strata, self.design.intercurrent.reason):
            kind = "unordered"  # even if they are numbered
        if not kind and (reason := unusable(name, together, named=True)):
            raise DataError(
                f"{name!r} looks like {reason}; remove it from the design, or give its type."
            )
        together.attrs = self.frame.attrs
        parts = [name] if self.design.visit else [str(each.name) for each in filled]
        column = infer_column(name, together, kind, self.log, parts)
        if column.levels and (variable.smooth or variable.bounds):
            raise SettingError(
                f"{name!r} holds categories, so it cannot be smooth or bounded; "
                "give it type = 'continuous'."
            )
        known = column.encode(together)
        remedy = "recode it as a number, or give the variable levels"
        refuse_censored([name], known[None], "a trial's analysis", remedy)
        scaling = (0.0, 1.0) if column.levels else (np.nanmean(known), np.nanstd(known) or 1.0)
        periods = np.searchsorted(self.times, times).tolist() if scheduled else [None]
        indices = [
            self.add(Slot(replace(column, name=self.spelling(each)), name, period, *scaling))
            for each, period in zip(names + ends, periods + [None] * len(ends), strict=True)
        ]
        return indices[: len(names)]

    def add_stage(self, number: int, stage: DeclaredStage) -> Stage:
        offered = [stage.options or [], *(group.options for group in stage.groups.values())]
        levels = tuple(
            dict.fromkeys(_as_level(option) for options in offered for option in options)
        )
        column = Column(self.spelling(stage.treatment), "unordered", levels)
        treatment = self.add(Slot(column, column.name, None))
        asked = [self.add_variable(name, scheduled=False)[0] for name in stage.asks]
        names = [slot.column.name for slot in self.slots]
        ends = self.design.end_columns(self.design.variables, [number]) if number else []
        asked += [names.index(self.spelling(name)) for name in ends]
        if isinstance(stage.time, str):
            time = self.add(Slot(Column(self.spelling(stage.time), "continuous"), stage.time, None))
            return Stage(treatment, time, asked, None, stage.no_repeats)
        fixed = self.times[0] if stage.time is None else stage.time
        if not self.times[0] <= fixed < self.times[-1]:
            raise SettingError(
                f"Stage {number + 1} starts at {fixed:g}; give a time before the last visit."
            )
        evidence = [treatment] if stage.when else [treatment, *asked]
        entered = ~np.isnan([self.values[index] for index in evidence]).all(axis=0)
        unnamed = Column(f"start of stage {number + 1}", "continuous")
        time = self.add(Slot(unnamed, "", None), np.where(entered, fixed, np.nan))
        return Stage(treatment, time, asked, float(fixed), stage.no_repeats)


def _as_level(option: Level) -> Level:
    """TOML's keys are text, even where the treatments are numbers."""
    return plain(number) if (number := parse_number(option)) is not None else plain(option)


def _with_conditions(layout: Layout) -> Layout:
    columns, stages = layout.columns, []

    def condition(text: str, period: int, earlier: set[int]) -> Expression:
        layout.names_in(text)
        expression = Expression.condition(text, columns)
        for index in expression.column_indices:
            if index >= len(layout.slots) or index in earlier:
                continue
            if (known_at := layout.slots[index].period) is None or known_at > period:
                raise SettingError(
                    f"{text!r} uses {columns[index].name!r}, which comes later; "
                    "use what is known by then."
                )
        return expression

    earlier = set[int]()
    for stage, given in zip(layout.stages, layout.design.stages, strict=True):
        period = 0 if stage.fixed is None else int(layout.entry_period(stage, stage.fixed)) - 1
        when = condition(given.when, period, earlier) if given.when else None
        earlier |= {stage.time, *stage.asked}
        column, groups = layout.slots[stage.treatment].column, []
        for name, group in given.groups.items() or [("", None)]:
            options = group.options if group else given.options or []
            chances = np.zeros(len(column.levels))
            odds: Any = options if isinstance(options, dict) else dict.fromkeys(options, 1.0)
            for option, share in odds.items():
                chances[column.levels.index(_as_level(option))] = share
            member = condition(group.when, period, earlier) if group else None
            groups.append(Group(name, member, chances))
        stages.append(replace(stage, when=when, groups=tuple(groups)))
        earlier.add(stage.treatment)
    applies = {
        name: condition(
            text, layout.period_of(layout.series[name][0]) if name in layout.series else 0, earlier
        )
        for name, variable in layout.design.variables.items()
        if (text := variable.applies)
    }
    return replace(layout, stages=stages, applies=applies)
