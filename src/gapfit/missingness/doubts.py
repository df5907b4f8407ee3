"""Cells that would stop a model, and that a description lists instead."""

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from gapfit.arrays import Vector
from gapfit.data.codes import likely_codes, reads_as_missing
from gapfit.data.column_names import column_names, find_name
from gapfit.data.inference import Declared, text_among_numbers, unusable
from gapfit.data.schema import Column
from gapfit.data.values import Level, distinct_values, numbers_among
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
    as_levels = {find_name(names, name) for name, kind in types.items() if kind != "continuous"}
    for place, (name, (_, series)) in enumerate(zip(names, data.items(), strict=True)):
        odd = [] if name in as_levels else text_among_numbers(series)
        if odd and not unusable(name, series, named=False):
            numbers = numbers_among(series)
            numbers[np.isinf(numbers)] = np.nan
            count = np.count_nonzero(np.isnan(numbers) & (distinct_values(series)[0] >= 0))
            frame.isetitem(place, numbers)
            found[name] = odd
            message = (
                f"Among the numbers of {name!r}, {count:,} cells hold text: {listed(odd)}. "
                "They count as missing here; to model it, correct them or declare them with na=."
            )
            log.add("text-among-numbers", message)
    return frame, found
