"""The further tables that `gapfit trial` can add, and how its shifts and contrasts are written."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

from cyclopts import Parameter

import gapfit
from gapfit.cli.options import Repeated, pairs
from gapfit.errors import SettingError

if TYPE_CHECKING:
    import pandas as pd

    from gapfit.api.trial import TrialResult

Shifts = Annotated[str | None, Parameter(allow_leading_hyphen=True)]


class WrittenShift(NamedTuple):
    """Such as `0,2,4 at 6,12 if arm == 'drug'`. A grid may have two lists, as `0,2; 0`."""

    sizes: list[list[float]]
    visits: list[str] | None
    where: str | None

    @classmethod
    def read(cls, text: str) -> "WrittenShift":
        text, _, where = text.partition(" if ")
        text, _, visits = text.partition(" at ")
        sizes = [[float(size) for size in part.split(",") if size] for part in text.split(";")]
        return cls(sizes, [v.strip() for v in visits.split(",")] if visits else None, where or None)


def deltas(given: tuple[str, ...]) -> list["gapfit.Delta"]:
    def read(text: str) -> dict[str, Any]:
        ((by,),), visits, where = WrittenShift.read(text)
        return {"by": by, "visits": visits, "where": where}

    return [gapfit.Delta(name, **shift) for name, shift in pairs(given, "--delta", "y=5", read)]


def contrasts(given: tuple[str, ...]) -> list[tuple[str, str]]:
    parts = [text.partition(" vs ") for text in given]
    for text, (_, word, _) in zip(given, parts, strict=True):
        if not word:
            raise SettingError(f"--contrast cannot be {text!r}; write it like 'drug vs placebo'.")
    return [(first.strip(), second.strip()) for first, _, second in parts]


def _shifts(option: str, text: str | None, most_lists: int) -> WrittenShift | None:
    if not text:
        return None
    refusal = SettingError(f"{option} cannot be {text!r}; write it like 2,4,6.")
    try:
        shift = WrittenShift.read(text)
    except ValueError:
        raise refusal from None
    if len(shift.sizes) > most_lists:
        raise refusal
    return shift


@Parameter(name="*", group="Further tables")
@dataclass(frozen=True, kw_only=True)
class FurtherTables:
    by_visit: bool = False
    """Add the contrasts at every visit."""
    by_group: Repeated = ()
    """Add the contrasts within the subgroups of a column or a condition. Repeatable."""
    time_to: Repeated = ()
    """Add the curve of an event, such as dropout. Repeat it for the first of several."""
    time_to_by: Literal["arm", "regime"] = "arm"
    """Whose curves they are."""
    tipping: Shifts = None
    """Shifts to try on the first contrast they move, such as "2,4 at 12 if arm == 'drug'"."""
    tipping_grid: Shifts = None
    """Shifts to try in both of its arms, such as "-2,0,2", or in each, such as "0,2,4; -2,0"."""
    tipping_variable: str | None = None
    """The variable to shift (by default, the outcome's)."""
    outcome: str | None = None
    """The name of a further outcome, for these tables to be about."""
    scale: Literal["difference", "risk-ratio", "odds-ratio"] = "difference"
    """Their scale, if that outcome is binary."""

    def read_shifts(self) -> dict[str, WrittenShift | None]:
        return {
            "tipping_point": _shifts("--tipping", self.tipping, 1),
            "tipping_grid": _shifts("--tipping-grid", self.tipping_grid, 2),
        }

    def of(self, result: "TrialResult") -> list[tuple[str, "pd.DataFrame"]]:
        """Each table that was asked for, under the name of the method that makes it."""
        about: dict[str, Any] = {"outcome": self.outcome, "scale": self.scale}
        tables = [("by_visit", result.by_visit(**about))] if self.by_visit else []
        tables += [("by_group", result.by_group(column, **about)) for column in self.by_group]
        if self.time_to:
            tables.append(("time_to", result.time_to(self.time_to, by=self.time_to_by)))
        for name, shift in self.read_shifts().items():
            if shift:
                whom = {"variable": self.tipping_variable, "visits": shift.visits}
                table = getattr(result, name)(*shift.sizes, where=shift.where, **whom, **about)
                tables.append((name, table))
        return tables
