"""What is known of columns beyond the data: which are derived, conditional or bounded."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from numbers import Real
from typing import Any, Protocol

import numpy as np
import pandas as pd

from gapfit.arrays import Indices, Matrix, Vector
from gapfit.data.column_names import column_names, find_name
from gapfit.data.expressions import Expression, read_tree, substituted
from gapfit.data.limits import ends_of
from gapfit.data.schema import Column
from gapfit.data.table import Table, as_names
from gapfit.data.values import Level, level_key, loose
from gapfit.errors import DataError, SettingError, listed
from gapfit.imputation.applicability import find_conditions
from gapfit.imputation.options import OnlyIf
from gapfit.imputation.rules import Applies
from gapfit.notices import Log
from gapfit.sharing import MIN_CELL


class RuleSettings(Protocol):
    """The rules as a user gives them, to `impute` or to a model."""

    @property
    def derived(self) -> Mapping[Hashable, str]: ...

    @property
    def only_if(self) -> Mapping[Hashable, str | OnlyIf | None]: ...

    @property
    def bounds(self) -> Mapping[Hashable, tuple[float | None, float | None]]: ...


def settle_rules(settings: object, name: str) -> None:
    """Check one of the rules of a frozen dataclass, in which None stands for no rule."""
    if (given := getattr(settings, name)) is None:
        object.__setattr__(settings, name, {})
    elif not isinstance(given, Mapping):
        raise SettingError(f"{name} cannot be {given!r}; give a dict with a rule for each column.")


def derived_column(name: str, is_condition: bool) -> Column:
    return Column(name, "binary", (False, True)) if is_condition else Column(name, "continuous")


def columns_named(text: str, table: Table, settings: RuleSettings) -> list[str]:
    """Those of an expression, whether or not they were left out of the table."""
    names = dict.fromkeys(table.names + column_names(table.frame))
    spellings = set(map(loose, names))
    new = [str(name) for name in settings.derived if loose(str(name)) not in spellings]
    return read_tree(text, [*names, *new])[1]


def with_derived_columns(table: Table, settings: RuleSettings) -> Table:
    """Add, as empty, each derived column that the data lack or hold no value of."""
    for name, text in settings.derived.items():
        for source in columns_named(text, table, settings):
            if source in table.excluded or source == table.cluster:
                table.column_index(source)  # which says why it cannot be used
        if loose(str(name)) not in map(loose, table.names):
            spelling = {loose(other): other for other in column_names(table.frame)}
            found = spelling.get(loose(str(name)), str(name))
            column = derived_column(found, Expression(text, table.columns).is_condition)
            values = np.vstack([table.values, np.full(table.values.shape[1], np.nan)])
            table = replace(table, columns=(*table.columns, column), values=values)
    return table


@dataclass
class Dependencies:
    """By each column's index. They are read once, and then serve any rows."""

    derived: dict[int, Expression] = field(default_factory=dict)
    applies: dict[int, Applies] = field(default_factory=dict)
    bounds: dict[int, tuple[float, float]] = field(default_factory=dict)
    # Formulas again, down to the columns that are drawn, where they go through unrecorded ones.
    expanded: dict[int, Expression] = field(default_factory=dict)

    @classmethod
    def of(cls, table: Table, settings: RuleSettings, log: Log) -> "Dependencies":
        found = cls()
        for name, text in settings.derived.items():
            index = table.column_index(name)
            found.derived[index] = _derivation(table, index, text)
        for name, given in settings.only_if.items():
            find_name([*dict.fromkeys(table.names + column_names(table.frame))], name)
            if given:
                only_if = given if isinstance(given, OnlyIf) else OnlyIf(given)
                condition = Expression.condition(only_if.condition, table.columns)
                found.add_condition(
                    table, table.column_index(name), condition, only_if.otherwise, log
                )
        for name, ends in settings.bounds.items():
            index = table.column_index(name)
            found.bounds[index] = _bounds(table, index, ends, log)
        found.in_sequence(table.names)
        steps = {
            index: formula
            for index, formula in found.derived.items()
            if np.isnan(table.values[index]).all()
            and not (formula.is_condition or index in found.applies)
        }
        for index, formula in found.derived.items():
            if formula.column_indices & steps.keys():
                found.expanded[index] = substituted(formula, steps, table.columns)
        return found

    def in_sequence(self, names: Sequence[str]) -> list[int]:
        """The dependent columns, each after those that it follows from."""
        try:
            order = TopologicalSorter({p: self.sources(p) for p in self.dependent}).static_order()
            return [index for index in order if index in self.dependent]
        except CycleError as error:
            circle = listed(names[index] for index in dict.fromkeys(error.args[1]))
            raise SettingError(f"The rules for {circle} go in a circle; remove one.") from None

    def add_apparent_conditions(
        self,
        table: Table,
        settings: RuleSettings,
        targets: Collection[int],
        sources: Collection[int],
        clusters: Indices | None,
        log: Log,
    ) -> None:
        """Those that the gaps show, for columns that no rule already speaks for."""
        spoken_for = {loose(str(name)) for name in (*settings.only_if, *settings.derived)}
        targets = [index for index in targets if loose(table.names[index]) not in spoken_for]
        sources = [index for index in sources if index not in self.derived]
        earlier = {index: self.sources(index) for index in self.dependent}
        found = find_conditions(table, targets, sources, earlier, clusters, log)
        for index, condition in found.items():
            self.add_condition(table, index, condition, None, log)

    def add_condition(
        self, table: Table, index: int, condition: Expression, given: Level | None, log: Log
    ) -> None:
        column, values = table.columns[index], table.values[index]
        elsewhere = values[condition(table.values.__getitem__) == 0]
        fillers = elsewhere[~np.isnan(elsewhere)]
        otherwise = np.nan
        if given is not None:
            otherwise = column.encode(pd.Series([given]))[0]
        elif np.unique(fillers).size == 1 and fillers.size >= min(MIN_CELL, elsewhere.size):
            otherwise = fillers[0]  # any fewer are stray values
            message = "Where {} does not apply, gaps took the one value that the data use there."
            log.add("otherwise-inferred", message, [column.name])
        if (fillers != otherwise).any():
            message = "{} has values where it does not apply, which inform no model."
            log.add("value-not-applicable", message, [column.name])
        self.applies[index] = Applies(condition, otherwise)

    def fill_derived(self, index: int, values: Matrix) -> None:
        """Compute a derived column's gaps in place. A limit was observed, so it always holds."""
        computed = self.derived[index](values.__getitem__).clip(*ends_of(values[index]))
        np.copyto(values[index], computed, where=np.isnan(values[index]) & ~np.isnan(computed))

    def training_values(self, values: Matrix) -> dict[int, Vector]:
        """What each dependent column learns from. A derived one needs only a centre and a scale."""
        found = {}
        for index, rule in self.applies.items():
            truth, row = rule.condition(values.__getitem__), values[index]
            unusable = (truth == 0) | (np.isnan(truth) & rule.is_otherwise(row))
            found[index] = np.where(unusable, np.nan, row)
        for index, expression in self.derived.items():
            row = found.get(index, values[index])
            found[index] = np.where(np.isnan(row), expression(values.__getitem__), row)
        return found

    @property
    def dependent(self) -> set[int]:
        return {*self.derived, *self.applies}

    def sources(self, index: int) -> set[int]:
        """The columns that its rules name."""
        named = self.derived[index].column_indices if index in self.derived else set()
        return named | (
            self.applies[index].condition.column_indices if index in self.applies else set()
        )

    def downstream(self, index: int) -> set[int]:
        """The columns that follow from it, and so must not predict it."""
        direct = {other for other in self.dependent if index in self.sources(other)}
        return direct.union(*map(self.downstream, direct))

    def after_sources(self, order: Sequence[int]) -> list[int]:
        """The same order, except that no column comes before those it follows from."""
        done: dict[int, None] = {}
        while len(done) < len(order):
            waiting = (p for p in order if p not in done)
            done[next(p for p in waiting if self.sources(p) & set(order) <= done.keys())] = None
        return list(done)


def _bounds(table: Table, index: int, given: Any, log: Log) -> tuple[float, float]:
    name, ends = table.names[index], as_names(given)
    usable = len(ends) == 2 and all(end is None or isinstance(end, Real) for end in ends)
    low, high = given if usable else (np.nan, np.nan)
    low, high = -np.inf if low is None else low, np.inf if high is None else high
    if table.columns[index].levels or not low < high:
        raise SettingError(
            f"Cannot bound {name!r} by {given!r}; give a continuous column (low, high), "
            "with None for an open end."
        )
    if ((table.values[index] < low) | (table.values[index] > high)).any():
        message = "Observed values of {} lie outside its bounds, and were kept."
        log.add("outside-bounds", message, [name])
    return float(low), float(high)


def _derivation(table: Table, index: int, text: str) -> Expression:
    column, expression = table.columns[index], Expression(text, table.columns)
    truths = [level_key(level) for level in column.levels] in ([0, 1], ["no", "yes"])
    if column.levels and not (expression.is_condition and truths):
        raise DataError(
            f"{column.name!r} holds {listed(column.levels)}, so {expression.text!r} cannot give "
            "it; derive a number, or a condition for a column of 0/1, true/false or yes/no."
        )
    return expression
