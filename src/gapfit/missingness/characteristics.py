"""A study's first table: each column's usual values and its gaps, within groups of rows."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from gapfit.arrays import Mask, Matrix, Vector
from gapfit.data.fields import Count
from gapfit.data.limits import at_limits, is_plain_gap, limits_of
from gapfit.data.records import Record
from gapfit.data.schema import Column
from gapfit.sharing import rounded_quartiles, withheld

Sign = Literal["=", "<=", ">=", "?"]


class Profile(Record, frozen=True):
    """One column in one group of rows. A null count is withheld, and is never 0.

    Attributes:
        quartiles: Those of a continuous column with enough values.
        counts: Those of a category's levels.
        signs: With censored values, whether each quartile is exact, at most its number, at least
            it, or unknown.
    """

    rows: Annotated[int, Meta(ge=1)]
    missing: Count | None
    quartiles: tuple[float, ...] = ()
    counts: tuple[Count | None, ...] = ()
    signs: tuple[Sign, ...] = ()

    @staticmethod
    def of(column: Column, values: Vector) -> "Profile":
        known = values[~is_plain_gap(values)]
        if not column.levels:
            return _ExactProfile.of_known(values.size, known)
        counts = np.bincount(known.astype(np.int64), minlength=len(column.levels))
        return Profile(values.size, values.size - known.size, counts=tuple(counts.tolist()))

    @staticmethod
    def joined(parts: Sequence["Profile"]) -> "Profile":
        rows = sum(part.rows for part in parts)
        if known := [part.known for part in parts if isinstance(part, _ExactProfile)]:
            return _ExactProfile.of_known(rows, np.concatenate(known))
        *counts, missing = np.sum([part.cells for part in parts], axis=0).tolist()
        return Profile(rows, missing, counts=tuple(counts))

    @property
    def cells(self) -> list[int]:
        """The counts of the levels, or of the known values, and then of the gaps."""
        missing = self.missing or 0
        return [*(count or 0 for count in self.counts or [self.rows - missing]), missing]

    def rounded(self, min_cell: int) -> "Profile":
        """With no patient's value in it."""
        return self

    def withholding(self, hidden: Mask) -> "Profile":
        """Without some of its `cells`."""
        counts = (None if hide else n for n, hide in zip(self.counts, hidden, strict=False))
        return replace(self, missing=None if hidden[-1] else self.missing, counts=tuple(counts))

    def shared(self, min_cell: int) -> "Profile":
        """As it may be shown where no other group's profile can be subtracted from it."""
        return self.rounded(min_cell).withholding(withheld(self.cells, min_cell, gaps_last=True))


class _ExactProfile(Profile, kw_only=True, frozen=True):
    """A continuous column with its patients' values, until it is shared."""

    known: Vector  # exactly, or to lie beyond a limit

    @classmethod
    def of_known(cls, rows: int, known: Vector) -> Profile:
        quartiles = rounded_quartiles(np.sort(at_limits(known)), 1)
        return cls(rows, rows - known.size, quartiles, signs=_signs(known), known=known)

    def rounded(self, min_cell: int) -> Profile:
        quartiles = rounded_quartiles(np.sort(at_limits(self.known)), min_cell)
        return Profile(self.rows, self.missing, quartiles, signs=self.signs if quartiles else ())


def _signs(known: Vector) -> tuple[Sign, ...]:
    """A quartile is found with each censored value at its limit. Can moving those change it?"""
    if not np.isnan(known).any():
        return ()
    placed = at_limits(known)
    above, below = limits_of(known)
    far = np.abs(placed).max() * 2 + 1
    lowered = np.where(np.isfinite(below), -far, placed)
    raised = np.where(np.isfinite(above), far, placed)
    stated, least, most = np.quantile([placed, lowered, raised], [0.25, 0.5, 0.75], axis=1).T
    signs: dict[tuple[bool, bool], Sign] = {
        (False, False): "=",
        (True, False): "<=",
        (False, True): ">=",
        (True, True): "?",
    }
    moves = zip((least < stated).tolist(), (most > stated).tolist(), strict=True)
    return tuple(signs[each] for each in moves)


def characteristics(
    columns: Sequence[Column], values: Matrix, groups: Mapping[str, Mask]
) -> Iterator[tuple[Column, dict[str, Profile]]]:
    for column, row in zip(columns, values, strict=True):
        yield column, {name: Profile.of(column, row[rows]) for name, rows in groups.items()}
