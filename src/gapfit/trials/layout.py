"""A trial's data laid out by its design: a slot for each wide column, in the order of time.

Period j runs from the visit before to visit j. A transition comes first in its period, with what it
asks and then the new treatment. The visit's measurements follow.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gapfit.arrays import Indices, Mask, Matrix, Vector
from gapfit.data.column_names import column_names
from gapfit.data.expressions import Expression, read_tree
from gapfit.data.schema import Column
from gapfit.data.values import loose
from gapfit.errors import SettingError
from gapfit.trials.design import DeclaredVariable, TrialDesign
from gapfit.trials.division import Subgroups

Lookup = Callable[[int], Matrix]


class Slot(NamedTuple):
    column: Column
    variable: str
    period: int | None  # None for what belongs to a stage
    centre: float = 0.0
    scale: float = 1.0


class Group(NamedTuple):
    name: str
    when: Expression | None
    chances: Vector  # of each treatment of the stage, before any is ruled out as a repeat


@dataclass(frozen=True)
class Stage:
    treatment: int  # the index of its slot, like those below
    time: int
    asked: list[int]  # reasons and pathways, then the end-of-stage visit
    fixed: float | None  # the time, unless each patient has their own
    no_repeats: bool
    when: Expression | None = None
    groups: tuple[Group, ...] = ()


@dataclass(frozen=True)
class Layout:
    design: TrialDesign
    frame: pd.DataFrame  # wide
    times: Vector
    slots: list[Slot]
    values: Matrix
    series: dict[str, list[int]]  # each variable's slots at visits, in the order of imputation
    stages: list[Stage]
    death: Vector  # infinite for those not known to have died
    blank_at_death: Mask  # (slots, patients): not recorded, at a visit at the very time of death
    applies: dict[str, Expression]
    undeclared: tuple[str, ...] = ()  # the file's columns that the design does not name
    outcome_variable: str | None = None  # what the main outcome mostly rests on
    further_variables: tuple[str, ...] = ()  # what the further outcomes do, if not that
    strata: tuple[int, ...] = ()  # the slots of the randomisation's strata, all categories
    clusters: Indices | None = None  # each patient's randomised cluster, counted from 0
    event_period: Vector | None = None  # the first that an intercurrent event affects, if recorded
    event_reason: int | None = None  # a slot
    subgroups: Subgroups | None = None  # those that the imputation gives effects of their own

    @property
    def patients(self) -> int:
        return self.values.shape[1]

    @property
    def repeated(self) -> list[str]:
        return [name for name in self.series if self.design.variables[name].visits]

    @property
    def visit_slots(self) -> list[int]:
        return [index for indices in self.series.values() for index in indices]

    @property
    def outcome_slots(self) -> list[int]:
        """What dropout is judged on: every variable, if the outcome rests on none of them."""
        return self.series[self.outcome_variable] if self.outcome_variable else self.visit_slots

    @property
    def arms(self) -> Indices:
        """The code of each patient's first treatment. A cohort is one arm."""
        if not self.stages:
            return np.zeros(self.patients, np.int64)
        return np.nan_to_num(self.values[self.stages[0].treatment]).astype(np.int64)

    @property
    def arm_names(self) -> list[str]:
        if not self.stages:
            return ["everyone"]
        return [str(level) for level in self.slots[self.stages[0].treatment].column.levels]

    @property
    def columns(self) -> list[Column]:
        """What an expression may name. A repeated variable stands for its latest value."""
        latest = (replace(self.slots[self.series[n][0]].column, name=n) for n in self.repeated)
        return [*(slot.column for slot in self.slots), *latest]

    def declared(self, index: int) -> DeclaredVariable:
        """What the design says of a slot's variable."""
        return self.design.variables.get(self.slots[index].variable, DeclaredVariable())

    def period_of(self, index: int) -> int:
        return self.slots[index].period or 0

    def time_of(self, index: int) -> float:
        return self.times[self.period_of(index)]

    def sources(self, expression: Expression) -> set[int]:
        """Every slot that an expression may read."""
        count, found = len(self.slots), set[int]()
        for index in expression.column_indices:
            found.update([index] if index < count else self.series[self.repeated[index - count]])
        return found

    @property
    def deciding(self) -> set[int]:
        """The slots that the protocol's conditions read."""
        conditions = [c for s in self.stages for c in (s.when, *(g.when for g in s.groups)) if c]
        return set().union(*map(self.sources, [*conditions, *self.applies.values()]))

    def judged_on(self, variable: str) -> "Layout":
        """With dropout judged on another variable than the main outcome's."""
        return replace(self, outcome_variable=variable)

    def evaluate(self, expression: Expression, lookup: Lookup, period: int | Indices) -> Matrix:
        def value(index: int) -> Matrix:
            if index < len(self.slots):
                return lookup(index)
            latest = np.full(lookup(0).shape, np.nan)
            for each in self.series[self.repeated[index - len(self.slots)]]:
                latest = np.where(self.period_of(each) <= period, lookup(each), latest)
            return latest

        return expression(value)

    def entry_period(self, stage: Stage, times: Any) -> Indices:
        """A fixed transition follows the visit at its time. Never entering is past the last."""
        if stage.fixed is None:
            return np.maximum(np.searchsorted(self.times, times), 1)
        return np.searchsorted(self.times, times, "right")

    def require_declared(self, name: str) -> None:
        """Refuse a name that an option gives, if only the file has it."""
        declared = {loose(column.name) for column in self.columns}
        if loose(name) in set(map(loose, self.undeclared)) - declared:
            raise SettingError(
                f"{name!r} is in the data but not in the design; add it to the design's variables."
            )

    def names_in(self, text: str) -> list[str]:
        """The columns that an expression names. Those that only the file has are refused."""
        known = [*(column.name for column in self.columns), *column_names(self.frame)]
        names = read_tree(text, list(dict.fromkeys([*known, *self.undeclared])))[1]
        for name in names:
            self.require_declared(name)
        return names

    def taking(self, rows: Indices, clusters: Indices | None = None) -> "Layout":
        """A sample that holds a cluster twice gives new `clusters`, to tell the copies apart."""
        if clusters is None and self.clusters is not None:
            clusters = np.unique(self.clusters[rows], return_inverse=True)[1]
        return replace(
            self,
            frame=self.frame.iloc[rows],
            values=self.values.take(rows, axis=1),
            death=self.death[rows],
            blank_at_death=self.blank_at_death[:, rows],
            clusters=clusters,
            event_period=None if self.event_period is None else self.event_period[rows],
        )
