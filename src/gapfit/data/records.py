"""The parts of a fitted model are plain records, which both predict and make up its file.

A record's fields are its JSON, and its docstring is its description in the published schema.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np

from gapfit.data.schema import Column
from gapfit.errors import DataError, SettingError
from gapfit.notices import Log


class Sharing(NamedTuple):
    """What a file may show."""

    fewest_rows: int  # behind any count or value
    few_imputed: bool  # whether fewer than those had a gap
    allow_patient_rows: bool
    log: Log


class Context(NamedTuple):
    """What a record from a file must agree with."""

    columns: Sequence[Column]  # those that it will be given
    auxiliaries: Sequence[Column]  # those that stand for the outcome in imputation
    has_horizon: bool


class Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    @property
    def holds_patient_rows(self) -> bool:
        return False

    def shareable(self, sharing: Sharing) -> Self:
        """Itself as a file may hold it. By default, each record within it is asked."""
        parts = msgspec.structs.asdict(self).items()
        shared = {
            name: part.shareable(sharing) for name, part in parts if hasattr(part, "shareable")
        }
        return msgspec.structs.replace(self, **shared)

    def check(self, context: Context) -> None:
        """Raise DataError if it is unsafe to use, since compiled code trusts shapes.

        By default, each record within it is asked.
        """
        for part in msgspec.structs.astuple(self):
            if isinstance(part, Record):
                part.check(context)


def not_portable(what: str) -> SettingError:
    return SettingError(
        f"A model file holds numbers and no code, so {what} cannot go in one; use a built-in "
        "learner and methods, or pickle this object, which only the same software can open."
    )


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise DataError(otherwise)


def require_shape(array: np.ndarray, shape: tuple[int, ...], what: str) -> None:
    if len(array) == shape[0] == 0:
        array.resize(shape, refcheck=False)  # JSON cannot say how wide a matrix without rows is
    require(array.shape == shape and not np.isnan(array).any(), f"{what} has the wrong shape")


def require_within(indices: Any, count: int, what: str) -> None:
    require(all(index < count for index in indices), f"{what} refers to something absent")
