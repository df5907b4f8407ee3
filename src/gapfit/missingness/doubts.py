"""Cells that would stop a model, and that a description lists instead."""

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from gapfit.arrays import Vector
from gapfit.data.codes import likely_codes, reads_as_missing
from gapfit.data.column_names import column_names, find_name
from gapfit.data.inference import Declared, text_among_numbers, unusable
from gapfit.data.schema import Column
from gapfit.data.values import Level, distinct_values
from gapfit.errors import listed
from gapfit.notices import Log


def codes_in(column: Column, values: Vector) -> list[Level]:
    if column.declared.values_are_real:
        return []
    if column.levels and not column.has_numeric_levels:
        return [level for level in column.levels if reads_as_missing(str(level))]
    return likely_codes(column.numbers(values))


def without_odd_cells(
    data: pd.DataFrame, types: Mapping[Hashable, Declared], log: Log
) -> tuple[pd.DataFrame, dict[str, list[Level]]]:
    """The data with gaps for any text among numbers, and that text by its column."""
    frame, names, found = data.copy(deep=False), column_names(data), {}
    is_continuous = {find_name(names, name): kind == "continuous" for name, kind in types.items()}
    for place, (name, (_, series)) in enumerate(zip(names, data.items(), strict=True)):
        if not is_continuous.get(name, True):
            continue
        odd = text_among_numbers(series, is_continuous=name in is_continuous)
        if odd and not unusable(name, series, named=False):
            codes, distinct = distinct_values(series)
            is_odd = np.array([*(value in odd for value in distinct), False])[codes]
            count = np.count_nonzero(is_odd)
            frame.isetitem(place, series.astype(object).mask(is_odd))
            found[name] = odd
            message = (
                f"Among the numbers of {name!r}, {count:,} cells hold text: {listed(odd)}. "
                "They count as missing here; to model it, correct them or declare them with na=."
            )
            log.add("text-among-numbers", message)
    return frame, found
