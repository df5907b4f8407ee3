"""A study's first table: each column's usual values and its gaps, within groups of rows."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Mask, Matrix, Vector
from gapfit.data.schema import Column
from gapfit.sharing import rounded_quartiles, withheld


class Profile(NamedTuple):
    """One column in one group of rows. A count of None is withheld."""

    rows: int
    missing: int | None
    quartiles: tuple[float, ...] = ()  # of a continuous column with enough values
    counts: tuple[int | None, ...] = ()  # of a category's levels
    ordered: Vector | None = None  # a continuous column's values, until it is shared

    @classmethod
    def of(cls, column: Column, values: Vector) -> "Profile":
        known = values[~np.isnan(values)]
        profile = cls(values.size, values.size - known.size)
        if column.levels:
            counts = np.bincount(known.astype(np.int64), minlength=len(column.levels))
            return profile._replace(counts=tuple(counts.tolist()))
        ordered = np.sort(known)
        return profile._replace(quartiles=rounded_quartiles(ordered, 1), ordered=ordered)

    @classmethod
    def joined(cls, parts: Sequence["Profile"]) -> "Profile":
        *counts, missing = np.sum([part.cells for part in parts], axis=0).tolist()
        profile = cls(sum(part.rows for part in parts), missing)
        if not (values := [part.ordered for part in parts if part.ordered is not None]):
            return profile._replace(counts=tuple(counts))
        ordered = np.sort(np.concatenate(values))
        return profile._replace(quartiles=rounded_quartiles(ordered, 1), ordered=ordered)

    @property
    def cells(self) -> list[int]:
        """The counts of the levels, or of the known values, and then of the gaps."""
        missing = self.missing or 0
        return [*(count or 0 for count in self.counts or [self.rows - missing]), missing]

    def rounded(self, min_cell: int) -> "Profile":
        """With no patient's value in it."""
        if self.ordered is None:
            return self
        return self._replace(quartiles=rounded_quartiles(self.ordered, min_cell), ordered=None)

    def withholding(self, hidden: Mask) -> "Profile":
        """Without some of its `cells`."""
        counts = (None if hide else n for n, hide in zip(self.counts, hidden, strict=False))
        return self._replace(missing=None if hidden[-1] else self.missing, counts=tuple(counts))

    def shared(self, min_cell: int) -> "Profile":
        """As it may be shown where no other group's profile can be subtracted from it."""
        return self.rounded(min_cell).withholding(withheld(self.cells, min_cell, gaps_last=True))


def characteristics(
    columns: Sequence[Column], values: Matrix, groups: Mapping[str, Mask]
) -> Iterator[tuple[Column, dict[str, Profile]]]:
    for column, row in zip(columns, values, strict=True):
        yield column, {name: Profile.of(column, row[rows]) for name, rows in groups.items()}
