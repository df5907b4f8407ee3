"""Where a trial's gaps are, and whether its imputed values look like its observed ones."""

import numpy as np
import pandas as pd

from gapfit.arrays import Cube
from gapfit.data.schema import Column
from gapfit.missingness.characteristics import Profile, characteristics
from gapfit.sharing import rounded_quartiles
from gapfit.trials import paths
from gapfit.trials.layout import Layout


def missing_by_visit(layout: Layout) -> pd.DataFrame:
    """A row for each variable and visit. Where it is open whether a value applies, it counts."""
    gone_from = np.minimum(paths.dropout_period(layout), paths.last_seen(layout) + 1)
    rows = {}
    for name in filter(layout.series.__contains__, layout.design.variables):
        for index in layout.series[name]:
            period, gap = layout.period_of(index), np.isnan(layout.values[index])
            missing = gap & paths.may_apply(layout, index)
            gone = gone_from <= period
            kinds = ~gap, missing & gone, missing & ~gone, gap & ~missing
            rows[name, layout.times[period]] = [int(kind.sum()) for kind in kinds]
    labels = pd.MultiIndex.from_tuples(rows, names=["variable", "visit"])
    return pd.DataFrame(
        list(rows.values()), labels, ["observed", "dropout", "skipped", "not_applicable"]
    )


def dropouts_at_baseline(layout: Layout) -> list[tuple[Column, dict[str, Profile]]]:
    left = paths.dropped_out(layout)
    indices = [p for p, slot in enumerate(layout.slots) if slot.period == 0]
    indices += [stage.treatment for stage in layout.stages[:1]]
    columns = [layout.slots[index].column for index in indices]
    groups = {"Completers": ~left, "Dropouts": left}
    return list(characteristics(columns, layout.values[indices], groups))


def observed_against_imputed(
    layout: Layout, completed: Cube, indices: list[int], min_cell: int = 1
) -> pd.DataFrame:
    """For each visit of one variable, the mean and quartiles; levels count as their codes.

    Visits are left out where too few patients' values are of that kind.
    """
    rows = {}
    for index, values in zip(indices, completed.swapaxes(0, 1), strict=True):
        gaps = np.isnan(layout.values[index])
        for kind, own in (("observed", values[0, ~gaps]), ("imputed", values[:, gaps])):
            known = np.sort(own[~np.isnan(own)])
            count = known.size / (len(completed) if kind == "imputed" else 1)
            if known.size and (min_cell == 1 or count >= min_cell):
                quartiles = rounded_quartiles(known, min_cell) or (np.nan,) * 3
                key = kind, layout.time_of(index)
                rows[key] = count, known.mean(), quartiles[0], quartiles[2]
    labels = pd.MultiIndex.from_tuples(rows, names=["kind", "visit"])
    return pd.DataFrame(list(rows.values()), labels, ["patients", "mean", "q1", "q3"]).sort_index()
