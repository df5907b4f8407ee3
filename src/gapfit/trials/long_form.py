"""From a row for each visit to a row for each patient."""

import numpy as np
import pandas as pd

from gapfit.data.column_names import find_column
from gapfit.data.values import distinct_values, plain
from gapfit.errors import DataError
from gapfit.notices import Log
from gapfit.trials.design import TrialDesign
from gapfit.trials.visits import visit_times


def wide_name(design: TrialDesign, name: str, time: float) -> str:
    return design.columns.replace("{visit}", design.label_of(time)).replace("{name}", name)


def _once(design: TrialDesign) -> list[str]:
    """The columns with one value for a patient, which any of their rows may hold."""
    names = [name for name, variable in design.variables.items() if not variable.visits]
    names += [n for s in design.stages for n in (s.treatment, s.time) if isinstance(n, str)]
    names += [name for stage in design.stages for name in stage.asks]
    names += filter(None, [design.death, design.dropout_reason, design.cluster])
    events = design.intercurrent
    names += filter(None, [events.time, events.visit, events.reason])
    return names + design.end_columns(design.variables, range(1, len(design.stages)))


def to_wide(frame: pd.DataFrame, design: TrialDesign, log: Log) -> pd.DataFrame:
    assert design.id is not None
    assert design.visit is not None
    ids, visits = find_column(frame, design.id), find_column(frame, design.visit)
    patient, names = distinct_values(ids)
    times = visit_times(design, design.visit, visits)
    if (lacking := (patient < 0) | np.isnan(times)).any():
        raise DataError(
            f"Row {lacking.argmax() + 1} lacks its {design.id!r} or {design.visit!r}; fill it in."
        )
    if (again := pd.MultiIndex.from_arrays([patient, times]).duplicated()).any():
        row = again.argmax()
        raise DataError(
            f"Row {row + 1} repeats visit {design.label_of(times[row])} of "
            f"{names[patient[row]]!r}; keep one."
        )

    def spread(series: pd.Series, rows: np.ndarray) -> pd.Series:
        return series[rows].set_axis(patient[rows]).reindex(range(len(names)))

    columns = {}
    for name in dict.fromkeys([design.id, *_once(design)]):
        codes = distinct_values(series := find_column(frame, name))[0]
        first = (codes >= 0) & ~pd.MultiIndex.from_arrays([patient, codes]).duplicated()
        if (clash := pd.Index(patient[first]).duplicated()).any():
            who = plain(names[patient[first][clash.argmax()]])
            raise DataError(
                f"{name!r} differs between the rows of {who!r}; correct it, or give it visits."
            )
        columns[name] = spread(series, first)
    for name, variable in design.variables.items():
        if variable.visits:
            series, own = find_column(frame, name), design.times_of(variable)
            columns |= {wide_name(design, name, t): spread(series, times == t) for t in own}
            if (series.notna() & ~np.isin(times, own)).any():
                log.add("off-schedule", "Values of {} outside its visits were not used.", [name])
    wide = pd.DataFrame(columns)
    wide.attrs = frame.attrs
    return wide
