"""Version 1 of the design file. Conditions in it are parsed as data, and never run."""

import os
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field

from gapfit.data.schema import Kind
from gapfit.errors import SettingError

VERSION = 1
Level = bool | int | float | str
Options = Annotated[list[Level], Meta(min_length=1)] | dict[str, Annotated[float, Meta(gt=0)]]


class _Table(Struct, forbid_unknown_fields=True, kw_only=True):
    pass


class DeclaredVariable(_Table):
    """Measured once at baseline, once `at` a later time, or at `visits`."""

    at: float | None = None
    visits: Literal["all"] | Annotated[list[float], Meta(min_length=1)] | None = None
    type: Kind | list[Level] | None = None
    bounds: tuple[float, float] | None = None
    method: str | None = None
    smooth: Literal["intercept", "slope"] | None = None
    end_of_stage: bool = False
    applies: str | None = None


class DeclaredGroup(_Table):
    """Patients who are randomised alike."""

    when: str
    options: Options


class DeclaredStage(_Table):
    treatment: str
    options: Options | None = None
    groups: dict[str, DeclaredGroup] = field(default_factory=dict)
    time: float | str | None = None  # fixed, or the column of each patient's own
    when: str | None = None
    asks: list[str] = field(default_factory=list)
    no_repeats: bool = False


class DeclaredOutcome(_Table):
    value: str | None = None
    average: str | None = None
    adjust: list[str] = field(default_factory=list)


class TrialDesign(_Table):
    outcome: DeclaredOutcome
    variables: Annotated[dict[str, DeclaredVariable], Meta(min_length=1)]
    version: int = VERSION
    title: str = "A trial with dropout"
    id: str | None = None
    visit: str | None = None  # in long form, the column that holds it
    visits: list[float] = field(default_factory=list)
    start: float | None = None
    columns: str = "{name}_{visit}"
    death: str | None = None
    dropout_reason: str | None = None
    stages: list[DeclaredStage] = field(default_factory=list)
    regimes: dict[str, list[Level | dict[str, Level]]] = field(default_factory=dict)
    weights: Literal["protocol", "observed"] = "protocol"
    transitions: Literal["hazard", "at-dropout"] = "hazard"
    lags: Annotated[int, Meta(ge=1, le=50)] = 3

    def __post_init__(self) -> None:
        _require(
            (self.outcome.value is None) != (self.outcome.average is None),
            "give the outcome either a value or an average",
        )
        _require(
            "{name}" in self.columns and "{visit}" in self.columns,
            "columns needs {name} and {visit}",
        )
        _require(self.id or not self.visit, "long data need id, the column that names the patient")
        for name, variable in self.variables.items():
            _require(
                variable.at is None or not variable.visits, f"give {name!r} either at or visits"
            )
            _require(self.visits or variable.visits != "all", f"{name!r} needs a list of visits")
            repeated = variable.visits or not (variable.smooth or variable.end_of_stage)
            _require(repeated, f"{name!r} needs visits to be smooth or to have end_of_stage")
            _require(
                not variable.bounds or variable.bounds[0] < variable.bounds[1],
                f"the bounds of {name!r} must rise",
            )
        for number, stage in enumerate(self.stages):
            name = f"stage {number + 1}"
            _require(
                bool(stage.options) != bool(stage.groups), f"give {name} either options or groups"
            )
            later = stage.time is not None
            _require(
                later if number else not (later or stage.when or stage.asks),
                "every stage but the first, and only those, needs a time and may have when or asks",
            )
            _require(
                not (stage.when and isinstance(stage.time, str)),
                f"{name} has each patient's own time, so it takes no when",
            )

    def times_of(self, variable: DeclaredVariable) -> list[float]:
        if variable.visits:
            return sorted(set(self.visits if variable.visits == "all" else variable.visits))
        return [] if variable.at is None else [variable.at]

    @property
    def all_times(self) -> list[float]:
        return [time for variable in self.variables.values() for time in self.times_of(variable)]

    def end_columns(self, names: Iterable[str], stages: Iterable[int]) -> list[str]:
        """The columns that hold these variables at the ends of these stages, counted from 1."""
        measured = [name for name in names if self.variables[name].end_of_stage]
        return [f"{name}_end{stage}" for stage in stages for name in measured]


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


def as_design(given: Any) -> TrialDesign:
    """From a TOML file's path, or from a mapping with the same keys."""
    name = "The design"
    try:
        if isinstance(given, str | os.PathLike):
            name = f"The design {os.fspath(given)!r}"
            given = tomllib.loads(Path(given).read_text(encoding="utf-8-sig"))
        version = given.get("version", VERSION) if isinstance(given, Mapping) else VERSION
        if isinstance(version, int) and version > VERSION:
            raise SettingError(f"{name} has format version {version}; upgrade gapfit to read it.")
        return msgspec.convert(given, TrialDesign)
    except OSError as error:
        raise SettingError(f"{name} cannot be opened ({error.strerror}); check the path.") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise SettingError(f"{name} is not TOML in UTF-8 ({error}); correct it.") from None
    except msgspec.ValidationError as error:
        raise SettingError(
            f"{name} is not valid: {error}; see the manual's page on trials."
        ) from None
