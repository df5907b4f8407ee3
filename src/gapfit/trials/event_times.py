"""The times that an outcome may refer to. They are infinite for those who never have the event."""

import numpy as np

from gapfit.arrays import Matrix, Vector
from gapfit.data.column_names import find_column
from gapfit.data.schema import to_numbers
from gapfit.trials import paths
from gapfit.trials.layout import Layout

DROPOUT = "dropout"


def stage_times(layout: Layout) -> dict[str, int]:
    """The columns of patients' own times of entering a stage, each with its stage's number."""
    return {
        layout.slots[stage.time].column.name: number
        for number, stage in enumerate(layout.stages)
        if stage.fixed is None
    }


def event_names(layout: Layout) -> list[str]:
    """With the one that is most like discontinuation first."""
    events = layout.design.intercurrent
    names = [*stage_times(layout), events.time, events.visit, DROPOUT, layout.design.death]
    return list(dict.fromkeys(filter(None, names)))


def event_time(layout: Layout, name: str, table: Matrix, completed: bool) -> Vector:
    """Unless the table is `completed`, a dropout's time of entering a stage may be open: NaN."""
    if (number := stage_times(layout).get(name)) is not None:
        stage = layout.stages[number]
        never = np.isnan(table[stage.time])
        if not completed:
            never &= ~paths.known_entry(layout, stage) & ~paths.dropped_out(layout)
        return np.where(never, np.inf, table[stage.time])
    if name == layout.design.death:
        return layout.death
    ends = np.append(layout.times, np.inf)
    left = ends[paths.dropout_period(layout)]
    if name == layout.design.intercurrent.time:
        recorded = to_numbers(name, find_column(layout.frame, name))
    elif name == layout.design.intercurrent.visit:
        assert layout.event_period is not None
        periods = layout.event_period
        recorded = np.where(np.isnan(periods), np.nan, ends[np.nan_to_num(periods).astype(int)])
    else:
        return left
    # To count a patient who was lost as still on treatment would flatter it.
    return np.where(np.isnan(recorded), left, recorded)
