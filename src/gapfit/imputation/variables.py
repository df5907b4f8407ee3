"""How columns are laid out in the working tables that imputation methods read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

import numpy as np

from gapfit.arrays import Indices, Matrix, Vector
from gapfit.data.patterns import incomplete_columns
from gapfit.data.schema import Column


@dataclass(frozen=True)
class CodedVariable:
    """A column as the conditional models see it: standardised, or as indicators of its levels."""

    column: Column
    column_index: int  # among the table's columns
    slots: range  # among the working table's, where 0 is the intercept
    centre: float
    scale: float
    observed: Indices  # the rows that its model learns from
    left_out: Indices  # all the others
    values: Vector  # of the observed rows


def lay_out(
    columns: Sequence[Column], values: Matrix, training_values: Mapping[int, Vector]
) -> list[CodedVariable]:
    """`training_values` has, for any column, what to learn from in place of its known values."""
    if training_values:
        values = np.array([training_values.get(index, row) for index, row in enumerate(values)])
    gaps = np.isnan(values)
    every_row, no_rows = np.arange(values.shape[1]), np.empty(0, np.int64)
    variables, first = [], 1
    for index, (column, has_gaps) in enumerate(
        zip(columns, incomplete_columns(values), strict=True)
    ):
        observed, left_out, known = every_row, no_rows, values[index]
        if has_gaps:
            observed, left_out = (~gaps[index]).nonzero()[0], gaps[index].nonzero()[0]
            known = known[observed]
        centre = scale = 0.0
        if known.size and not column.levels:
            centre = float(known.sum()) / known.size
            scale = (float(np.square(known - centre).sum()) / known.size) ** 0.5
        if scale <= 1e-13 * abs(centre):
            scale = 1.0
        slots = range(first, first + (len(column.levels) - 1 if column.levels else 1))
        variables.append(
            CodedVariable(column, index, slots, centre, scale, observed, left_out, known)
        )
        first = slots.stop
    return variables


@lru_cache(maxsize=1024)  # every resample asks for the same ones
def with_intercept(spans: tuple[range, ...]) -> Indices:
    """The intercept's slot, then these."""
    return np.fromiter(chain([0], *spans), np.int64)
