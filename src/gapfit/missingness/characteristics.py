"""A study's first table: each column's usual values and its gaps, within groups of rows."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Mask, Matrix, Vector
from gapfit.data.schema import Column


class Profile(NamedTuple):
    """One column in one group of rows."""

    rows: int
    missing: int
    quartiles: tuple[float, ...] = ()  # of a continuous column with any value
    counts: tuple[int, ...] = ()  # of a category's levels

    @classmethod
    def of(cls, column: Column, values: Vector) -> "Profile":
        known = values[~np.isnan(values)]
        profile = cls(values.size, values.size - known.size)
        if column.levels:
            counts = np.bincount(known.astype(np.int64), minlength=len(column.levels))
            return profile._replace(counts=tuple(counts.tolist()))
        quartiles = np.quantile(known, [0.25, 0.5, 0.75]).tolist() if known.size else ()
        return profile._replace(quartiles=tuple(quartiles))


def characteristics(
    columns: Sequence[Column], values: Matrix, groups: Mapping[str, Mask]
) -> Iterator[tuple[Column, dict[str, Profile]]]:
    for column, row in zip(columns, values, strict=True):
        yield column, {name: Profile.of(column, row[rows]) for name, rows in groups.items()}
