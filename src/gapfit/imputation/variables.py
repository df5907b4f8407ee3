"""How columns are laid out in the working tables that imputation methods read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

import numpy as np

from gapfit.arrays import Indices, Matrix, Vector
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
    variables, first = [], 1
    for index, column in enumerate(columns):
        row = training_values.get(index, values[index])
        unusable = np.isnan(row)
        observed = (~unusable).nonzero()[0]
        known, centre, scale = row[observed], 0.0, 0.0
        if known.size and not column.levels:
            centre = float(known.sum()) / known.size
            scale = (float(np.square(known - centre).sum()) / known.size) ** 0.5
        if scale <= 1e-13 * abs(centre):
            scale = 1.0
        slots = range(first, first + (len(column.levels) - 1 if column.levels else 1))
        variables.append(
            CodedVariable(
                column, index, slots, centre, scale, observed, unusable.nonzero()[0], known
            )
        )
        first = slots.stop
    return variables


@lru_cache(maxsize=1024)  # every resample asks for the same ones
def with_intercept(spans: tuple[range, ...]) -> Indices:
    """The intercept's slot, then these."""
    return np.fromiter(chain([0], *spans), np.int64)
