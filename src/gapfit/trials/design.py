"""The design file. Conditions in it are parsed as data, and never run.

Version 2 only adds keys to version 1, so one record reads both.
"""

import os
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, field

from gapfit.data.schema import Kind
from gapfit.errors import SettingError
from gapfit.trials.declared import Declared, Level, require
from gapfit.trials.declared_events import DeclaredEvents
from gapfit.trials.declared_imputation import DeclaredImputation
from gapfit.trials.declared_outcome import DeclaredOutcome

VERSION = 2
Visit = float | str  # its time, or its label
Options = Annotated[list[Level], Meta(min_length=1)] | dict[str, Annotated[float, Meta(gt=0)]]


class DeclaredVariable(Declared):
    """Measured once at baseline, once `at` a later time, or at `visits`."""

    at: Visit | None = None
    visits: Literal["all"] | Annotated[list[Visit], Meta(min_length=1)] | None = None
    type: Kind | list[Level] | None = None
    bounds: tuple[float, float] | None = None
    method: str | None = None
    smooth: Literal["intercept", "slope"] | None = None
    end_of_stage: bool = False
    applies: str | None = None


class DeclaredGroup(Declared):
    """Patients who are randomised alike."""

    when: str
    options: Options


class DeclaredStage(Declared):
    treatment: str
    options: Options | None = None
    groups: dict[str, DeclaredGroup] = field(default_factory=dict)
    time: float | str | None = None  # fixed, or the column of each patient's own
    when: str | None = None
    asks: list[str] = field(default_factory=list)
    no_repeats: bool = False


class TrialDesign(Declared):
    outcome: DeclaredOutcome
    variables: Annotated[dict[str, DeclaredVariable], Meta(min_length=1)]
    version: int = VERSION
    title: str = "A trial with dropout"
    id: str | None = None
    visit: str | None = None  # in long form, the column that holds it
    visits: list[Visit] | dict[str, float] = field(default_factory=list)
    start: Visit | None = None
    columns: str = "{name}_{visit}"
    death: str | None = None
    dropout_reason: str | None = None
    stages: list[DeclaredStage] = field(default_factory=list)
    regimes: dict[str, list[Level | dict[str, Level]]] = field(default_factory=dict)
    weights: Literal["protocol", "observed"] = "protocol"
    transitions: Literal["hazard", "at-dropout"] = "hazard"
    lags: Annotated[int, Meta(ge=1, le=50)] = 3
    outcomes: dict[str, DeclaredOutcome] = field(default_factory=dict)  # further ones, by name
    strata: list[str] = field(default_factory=list)  # of the randomisation
    cluster: str | None = None  # the column of randomised clusters
    imputation: DeclaredImputation = field(default_factory=DeclaredImputation)
    intercurrent: DeclaredEvents = field(default_factory=DeclaredEvents)

    def __post_init__(self) -> None:
        self._check_visits()
        self._declare_strata()
        require(
            self.event_reason or not self.intercurrent.reasons,
            "intercurrent.reasons needs intercurrent.reason, the column that holds them",
        )
        require(
            "{name}" in self.columns and "{visit}" in self.columns,
            "columns needs {name} and {visit}",
        )
        require(self.id or not self.visit, "long data need id, the column that names the patient")
        for name, variable in self.variables.items():
            require(
                variable.at is None or not variable.visits, f"give {name!r} either at or visits"
            )
            require(self.visits or variable.visits != "all", f"{name!r} needs a list of visits")
            repeated = variable.visits or not (variable.smooth or variable.end_of_stage)
            require(repeated, f"{name!r} needs visits to be smooth or to have end_of_stage")
            require(
                not variable.bounds or variable.bounds[0] < variable.bounds[1],
                f"the bounds of {name!r} must rise",
            )
        for number, stage in enumerate(self.stages):
            name = f"stage {number + 1}"
            require(
                bool(stage.options) != bool(stage.groups), f"give {name} either options or groups"
            )
            later = stage.time is not None
            require(
                later if number else not (later or stage.when or stage.asks),
                "every stage but the first, and only those, needs a time and may have when or asks",
            )
            require(
                not (stage.when and isinstance(stage.time, str)),
                f"{name} has each patient's own time, so it takes no when",
            )

    def _check_visits(self) -> None:
        labels = [visit for visit in self.visits if isinstance(visit, str)]
        require(len(labels) in (0, len(self.visits)), "give visits either all times or all labels")
        require(
            len(set(self.labelled_times.values())) == len(labels),
            "give each labelled visit its own label and its own time",
        )
        named = [self.start, *(variable.at for variable in self.variables.values())]
        for variable in self.variables.values():
            named += variable.visits if isinstance(variable.visits, list) else []
        for visit in named:
            require(not isinstance(visit, str) or visit in labels, f"visits lacks {visit!r}")

    def _declare_strata(self) -> None:
        for name in self.strata:
            variable = self.variables.setdefault(name, DeclaredVariable())
            require(
                variable.at is None and not variable.visits and variable.type != "continuous",
                f"the stratum {name!r} must be a category that is known at baseline",
            )

    @property
    def event_reason(self) -> str | None:
        """The column with the reason for each patient's intercurrent event."""
        return self.intercurrent.reason or self.dropout_reason

    @property
    def labelled_times(self) -> dict[str, float]:
        """Labels in a list count 1, 2, 3 after baseline, which is the label `start` if any."""
        if isinstance(self.visits, dict):
            return self.visits
        labels = [visit for visit in self.visits if isinstance(visit, str)]
        baseline = labels.index(self.start) if self.start in labels else -1
        return {label: float(place - baseline) for place, label in enumerate(labels)}

    def time_of(self, visit: Visit) -> float:
        return self.labelled_times[visit] if isinstance(visit, str) else visit

    def label_of(self, time: float) -> str:
        labels = {each: label for label, each in self.labelled_times.items()}
        return labels.get(time, f"{time:g}")

    def times_of(self, variable: DeclaredVariable) -> list[float]:
        if variable.visits:
            visits = self.visits if variable.visits == "all" else variable.visits
            return sorted(set(map(self.time_of, visits)))
        return [] if variable.at is None else [self.time_of(variable.at)]

    @property
    def all_times(self) -> list[float]:
        return [time for variable in self.variables.values() for time in self.times_of(variable)]

    def end_columns(self, names: Iterable[str], stages: Iterable[int]) -> list[str]:
        """The columns that hold these variables at the ends of these stages, counted from 1."""
        measured = [name for name in names if self.variables[name].end_of_stage]
        return [f"{name}_end{stage}" for stage in stages for name in measured]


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
