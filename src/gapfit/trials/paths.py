"""A patient's path through the stages: what the protocol allows, and with what chance.

Values come from a lookup, as (patients) or (imputations, patients). NaN leaves a question open.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from gapfit.arrays import Indices, Mask, Matrix
from gapfit.data.column_names import find_column
from gapfit.trials.layout import Layout, Lookup, Stage


def known_entry(layout: Layout, stage: Stage) -> Mask:
    """The patients whose record shows that they entered a stage."""
    evidence = [stage.time, stage.treatment]
    if stage.fixed is None:
        evidence += stage.asked
        for later in layout.stages[layout.stages.index(stage) + 1 :]:
            if not later.when:
                evidence += [later.time, later.treatment]
    return np.asarray(~np.isnan(layout.values[evidence]).all(axis=0))


def last_seen(layout: Layout) -> Indices:
    """The last period with any record of the patient. For dropout, see `dropout_period`."""
    last = np.zeros(layout.patients, np.int64)
    for index in layout.visit_slots:
        last = np.maximum(last, layout.period_of(index) * ~np.isnan(layout.values[index]))
    for stage in layout.stages[1:]:
        times = layout.values[stage.time]
        entered = np.minimum(layout.entry_period(stage, times), layout.times.size)
        last = np.where(np.isnan(times), last, np.maximum(last, entered - 1))
    return last


def last_alive(layout: Layout) -> Indices:
    """The last period that may have a record. At the very time of death, none need be made."""
    return np.searchsorted(layout.times, layout.death, "right") - 1


def dropout_period(layout: Layout) -> Indices:
    """The first period after dropout, or for those who stayed, the number of periods.

    Dropout is judged on the outcome's variable, whatever else was recorded later. Assumptions and
    shifts for dropouts hold from this period on.
    """
    never = layout.times.size
    after_last_record = last_seen(layout) + 1
    last_due = np.searchsorted(layout.times, layout.death) - 1
    if layout.outcome_variable is None:
        return np.where(after_last_record <= last_due, after_last_record, never)
    missed_from = np.full(layout.patients, never)
    seen_later = np.zeros(layout.patients, bool)
    for index in reversed(layout.outcome_slots):
        seen_later |= ~np.isnan(layout.values[index])
        missed_from[~seen_later & may_apply(layout, index)] = max(layout.period_of(index), 1)
    left = (missed_from < never) & (missed_from <= last_due)
    return np.where(left, np.minimum(missed_from, after_last_record), never)


def dropped_out(layout: Layout) -> Mask:
    return dropout_period(layout) < layout.times.size


def may_apply(layout: Layout, index: int) -> Mask:
    """The patients whose record does not rule out a value at a visit."""
    return np.asarray(
        applies(layout, index, layout.values.__getitem__, layout.period_of(index)) != 0
    )


def applies(layout: Layout, index: int, lookup: Lookup, period: int | Indices) -> Matrix:
    """1 where a variable has a value in a period, 0 where it has none, and NaN if that is open."""
    alive = period <= last_alive(layout) + (layout.slots[index].period is None)
    alive = alive & ~layout.blank_at_death[index]
    if (condition := layout.applies.get(layout.slots[index].variable)) is None:
        return alive + np.zeros(lookup(index).shape)
    return np.where(alive, layout.evaluate(condition, lookup, period), 0.0)


def eligible(layout: Layout, stage: Stage, lookup: Lookup) -> Matrix:
    """For a stage at a fixed time: 1 for those who must enter it, 0 for those who cannot."""
    assert stage.fixed is not None
    alive = (layout.death > stage.fixed) + np.zeros(lookup(stage.time).shape)
    if stage.when is None:
        return alive
    period = int(layout.entry_period(stage, stage.fixed)) - 1
    return np.where(alive, layout.evaluate(stage.when, lookup, period), 0.0)


def membership(layout: Layout, stage: Stage, lookup: Lookup) -> Matrix:
    """The number of the first group whose condition holds: -1 for none, and NaN if it is open."""
    times = lookup(stage.time) if stage.fixed is None else stage.fixed
    period, found = layout.entry_period(stage, times) - 1, np.full(lookup(stage.time).shape, -1.0)
    for number, group in reversed(list(enumerate(stage.groups))):
        truth = 1 if group.when is None else layout.evaluate(group.when, lookup, period)
        found = np.where(truth == 1, number, np.where((truth != 0) & (found < 0), np.nan, found))
    return found


def chances(layout: Layout, stage: Stage, lookup: Lookup) -> Matrix:
    """The protocol's chance of each treatment, on a last axis. NaN where the group is open."""
    group, column = membership(layout, stage, lookup), layout.slots[stage.treatment].column
    none = np.zeros(len(column.levels))
    table = np.array([*(each.chances for each in stage.groups), none * np.nan, none])
    offered = table[np.nan_to_num(group, nan=-2).astype(np.int64)]
    for earlier in layout.stages[: layout.stages.index(stage)] if stage.no_repeats else ():
        for code, level in enumerate(layout.slots[earlier.treatment].column.levels):
            if (same := column.code_of(level)) is not None:
                offered[..., same] *= lookup(earlier.treatment) != code
    return offered / np.maximum(offered.sum(axis=-1, keepdims=True), 1e-300)


def chance_of(layout: Layout, stage: Stage, lookup: Lookup, treatments: Matrix) -> Matrix:
    """Of the given treatments, or where there is none, 1 if any could be given."""
    offered = chances(layout, stage, lookup)
    codes = np.broadcast_to(np.nan_to_num(treatments), offered.shape[:-1]).astype(np.int64)
    own = np.take_along_axis(offered, codes[..., None], axis=-1)[..., 0]
    return np.where(np.isnan(treatments), offered.sum(axis=-1), own)


def faults(layout: Layout, lookup: Lookup) -> Iterator[tuple[Mask, str]]:
    """Each way in which a path can be impossible, with the patients that it is true of."""
    names = [slot.column.name for slot in layout.slots]
    for number, stage in enumerate(layout.stages):
        time, treatment, label = lookup(stage.time), lookup(stage.treatment), f"stage {number + 1}"
        entered = ~np.isnan(time) | ~np.isnan(treatment)
        if not number:
            yield np.isnan(treatment), f"has no {names[stage.treatment]}, so was never randomised"
        else:
            outside = (time < layout.times[0]) | (time > layout.times[-1])
            yield outside, f"entered {label} outside the trial's follow-up"
            early = time < lookup(layout.stages[number - 1].time)
            yield early, f"entered {label} before stage {number}"
            yield time > layout.death, f"entered {label} after death"
            if stage.when:
                barred = eligible(layout, stage, lookup) == 0
                yield entered & barred, f"entered {label}, which needs {stage.when.text}"
        grouped = membership(layout, stage, lookup) != -1
        yield entered & ~grouped, f"is in no group of {label}"
        refused = entered & grouped & (chance_of(layout, stage, lookup, treatment) == 0)
        yield refused, f"has a {names[stage.treatment]} that {label} could not give them"
    for index in layout.visit_slots:
        period, known = layout.period_of(index), ~np.isnan(lookup(index))
        yield known & (period > last_alive(layout)), f"has {names[index]} after death"
        if condition := layout.applies.get(layout.slots[index].variable):
            truth = layout.evaluate(condition, lookup, period)
            yield known & (truth == 0), f"has {names[index]}, which needs {condition.text}"


def impossible_paths(layout: Layout) -> pd.DataFrame:
    frame, identifier = layout.frame, layout.design.id
    ids = frame.index if identifier is None else find_column(frame, identifier)
    found = faults(layout, layout.values.__getitem__)
    rows = sorted((row, text) for wrong, text in found for row in np.flatnonzero(wrong).tolist())
    patients = np.asarray(ids, object)[[row for row, _ in rows]]
    return pd.DataFrame({"patient": patients, "problem": [text for _, text in rows]})


def chance_of_record(layout: Layout, lookup: Lookup, index: int) -> Matrix:
    """How likely what was recorded is, given the present draws of a slot that conditions read."""
    chance = np.ones(lookup(index).shape)
    for stage in layout.stages:
        entered = known_entry(layout, stage)
        given = np.nan_to_num(
            chance_of(layout, stage, lookup, layout.values[stage.treatment]), nan=1
        )
        allowed = eligible(layout, stage, lookup) != 0 if stage.when else 1
        chance *= np.where(entered, given * allowed, 1)
    for name, condition in layout.applies.items():
        for other in layout.series.get(name, ()) if index in layout.sources(condition) else ():
            truth = layout.evaluate(condition, lookup, layout.period_of(other))
            chance *= np.isnan(layout.values[other]) | (truth != 0)
    return chance
