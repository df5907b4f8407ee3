"""The text of a trial's cells, in the wide form that its completed tables have."""

import pandas as pd

from gapfit.data.column_names import find_column
from gapfit.data.values import distinct_values
from gapfit.trials.layout import Layout
from gapfit.trials.long_form import wide_name
from gapfit.trials.visits import visit_times


def wide_text(text: pd.DataFrame, values: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """`values` is what `text` was read as, and what was laid out."""
    design = layout.design
    if design.id is None or design.visit is None:
        return text
    observed = text[list(values)].where(values.notna().to_numpy())
    patient = distinct_values(find_column(values, design.id))[0]
    times = visit_times(design, design.visit, find_column(values, design.visit))
    columns = {}
    for name, variable in design.variables.items():
        for time in design.times_of(variable) if variable.visits else ():
            rows = times == time
            cells = find_column(observed, name)[rows].set_axis(patient[rows])
            columns[wide_name(design, name, time)] = cells.reindex(range(layout.patients))
    first = observed.groupby(patient).first()
    columns |= {name: find_column(first, name) for name in layout.frame if name not in columns}
    return pd.DataFrame(columns)
