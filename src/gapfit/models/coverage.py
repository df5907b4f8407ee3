"""The kinds of patient that development saw, and the checks on new ones that follow from it."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from msgspec.structs import replace

from gapfit.arrays import Mask, Matrix
from gapfit.data.fields import Columns, Count
from gapfit.data.limits import is_censored, is_plain_gap, limits_of
from gapfit.data.records import Context, Record, Sharing, require
from gapfit.data.schema import Column
from gapfit.errors import DataError
from gapfit.missingness.characteristics import Profile
from gapfit.notices import Log

_CLEARLY_PAST = 0.15  # of the development range, beyond its rounded ends


class Coverage(Record, frozen=True):
    """The patients at development, with a profile of each predictor.

    Attributes:
        any_lacked_all: Whether some patient had no predictor at all.
    """

    columns: Columns
    profiles: tuple[Profile, ...]
    events: Count | None
    any_lacked_all: bool

    @classmethod
    def of(
        cls, columns: Sequence[Column], values: Matrix, events: int | None, fewest_rows: int
    ) -> "Coverage":
        profiles = tuple(
            profile.rounded(fewest_rows) for profile in map(Profile.of, columns, values)
        )
        return cls(Columns(columns), profiles, events, bool(is_plain_gap(values).all(axis=0).any()))

    def shareable(self, sharing: Sharing) -> Self:
        return replace(self, profiles=tuple(p.shared(sharing.fewest_rows) for p in self.profiles))

    def check(self, context: Context) -> None:
        shapes = [
            len(p.counts) if {len(p.quartiles), len(p.signs)} <= {0, 3} else None
            for p in self.profiles
        ]
        expected = [len(column.levels) for column in self.columns]
        require(self.columns == context.columns and shapes == expected, "profiles are wrong")

    @property
    def rows(self) -> int:
        return self.profiles[0].rows

    def screen(self, values: Matrix, scored: Mask, rows: Sequence[int], log: Log) -> None:
        """Refuse a level that was never seen, and note other doubts about the scored rows."""
        gaps = is_plain_gap(values) & scored
        at_most, at_least = _known_ends(values)
        lacking = np.asarray(gaps.any(axis=1)).tolist()
        lows = np.fmin.reduce(at_most, axis=1, where=scored, initial=np.inf).tolist()
        highs = np.fmax.reduce(at_least, axis=1, where=scored, initial=-np.inf).tolist()
        for index, (column, profile) in enumerate(zip(self.columns, self.profiles, strict=True)):
            for code, count in enumerate(profile.counts):
                if count == 0 and (strange := scored & (values[index] == code)).any():
                    raise DataError(
                        f"Column {column.name!r} holds {column.levels[code]!r} in row "
                        f"{rows[strange.argmax()] + 1}, a level that the model was never fitted "
                        "on; refit with such rows."
                    )
            if lacking[index] and profile.missing == 0:
                message = "{} was never missing at development; validation did not cover that."
                log.add("pattern-not-covered", message, [column.name])
            if not column.levels and _far_outside(column, lows[index], highs[index]):
                message = "{} has values far outside the development range; check the units."
                log.add("out-of-range", message, [column.name])
            elif not column.levels and _clearly_past(column, lows[index], highs[index]):
                message = "{} has values past the development range, where the model is untested."
                log.add("past-range", message, [column.name])
        if all(lacking) and gaps.all(axis=0).any() and not self.any_lacked_all:
            message = "A patient lacks every predictor; validation did not cover that."
            log.add("pattern-not-covered", message)

    def flags(self, values: Matrix) -> dict[str, Mask]:
        """The rows that each of those doubts is about."""
        gaps, found = is_plain_gap(values), {}
        for column, profile, gap, low, high in zip(
            self.columns, self.profiles, gaps, *_known_ends(values), strict=True
        ):
            found[f"{column.name} was never missing at development"] = gap & (profile.missing == 0)
            if not column.levels:
                far, past = _far_outside(column, low, high), _clearly_past(column, low, high)
                found[f"check the units of {column.name}"] = far
                found[f"{column.name} is past the development range"] = past & ~far
        return found | {
            "no predictor is known": np.asarray(gaps.all(axis=0)) & (not self.any_lacked_all)
        }


def _known_ends(values: Matrix) -> tuple[Matrix, Matrix]:
    """The most and the least that each value can be. A limit gives only one of them."""
    censored = is_censored(values)
    if not censored.any():
        return values, values
    above, below = limits_of(values)
    return np.where(censored, below, values), np.where(censored, above, values)


def _clearly_past(column: Column, low: Any, high: Any) -> Any:
    margin = _CLEARLY_PAST * (column.high - column.low)
    return (high > column.high + margin) | (low < column.low - margin)


def _far_outside(column: Column, low: Any, high: Any) -> Any:
    span = column.high - column.low
    # For a measure that keeps well clear of zero, a third of its lowest value is already far.
    lowest = column.low / 3 if 0 < column.high < 50 * column.low else -np.inf
    return (high > column.high + span) | (low < max(lowest, column.low - span))
