"""Reading a column of visits, which holds their times or their labels."""

import numpy as np
import pandas as pd

from gapfit.arrays import Vector
from gapfit.data.schema import Column, to_numbers
from gapfit.data.values import distinct_values, locate
from gapfit.errors import DataError
from gapfit.trials.design import TrialDesign


def visit_times(design: TrialDesign, name: str, cells: pd.Series) -> Vector:
    """The time of the visit in each cell, or NaN for a blank."""
    codes, distinct = distinct_values(cells)
    if labelled := design.labelled_times:
        labels, known = Column(name, "ordered", tuple(labelled)), list(labelled.values())
        found = [labels.code_of(value) for value in distinct]
        times = np.array([*(np.inf if code is None else known[code] for code in found), np.nan])
        times = times[codes]
    elif any(isinstance(value, str) and value[:1].isalpha() for value in distinct):
        worded = [isinstance(value, str) and value[:1].isalpha() for value in distinct]
        raise DataError(
            f"{locate(name, cells, codes == worded.index(True))}, which is no time; correct it, "
            "or list the labels as the design's visits."
        )
    else:
        times = to_numbers(name, cells)
    if (odd := ~np.isnan(times) & ~np.isin(times, design.all_times)).any():
        raise DataError(
            f"{locate(name, cells, odd)}, which is no visit of the design; add it, "
            "or correct the row."
        )
    return times
