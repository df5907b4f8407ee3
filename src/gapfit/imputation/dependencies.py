"""Columns that follow from others: derived ones, and those that apply only under a condition."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from graphlib import CycleError, TopologicalSorter

import numpy as np
import pandas as pd

from gapfit.arrays import Matrix, Vector
from gapfit.data.column_names import column_names
from gapfit.data.expressions import Expression
from gapfit.data.schema import Column
from gapfit.data.table import Table
from gapfit.data.values import level_key, loose
from gapfit.errors import DataError, SettingError, listed
from gapfit.imputation.options import OnlyIf, Options
from gapfit.imputation.rules import Agrees, Applies, Rejection, Solves
from gapfit.imputation.steps import Rule
from gapfit.notices import Log


def with_derived_columns(table: Table, options: Options) -> Table:
    """Add, as empty, each derived column that the data lack or hold no value of."""
    for name, text in options.derived.items():
        if loose(str(name)) not in map(loose, table.names):
            spelling = {loose(other): other for other in column_names(table.frame)}
            found = spelling.get(loose(str(name)), str(name))
            column = Column(found, "continuous")
            if Expression(text, table.columns).is_condition:
                column = Column(found, "binary", (False, True))
            values = np.vstack([table.values, np.full(table.values.shape[1], np.nan)])
            table = replace(table, columns=(*table.columns, column), values=values)
    return table


@dataclass
class Dependencies:
    derived: dict[int, Expression] = field(default_factory=dict)
    applies: dict[int, Applies] = field(default_factory=dict)
    training_values: dict[int, Vector] = field(default_factory=dict)

    @classmethod
    def of(cls, table: Table, options: Options, log: Log) -> "Dependencies":
        found = cls()
        for name, text in options.derived.items():
            index = table.column_index(name)
            found.derived[index] = _derivation(table, index, text)
            # These give it a centre and a scale.
            found.training_values[index] = found.derived[index](table.values.__getitem__)
        for name, given in options.only_if.items():
            found._add_condition(table, table.column_index(name), given, log)
        try:
            TopologicalSorter({p: found.sources(p) for p in found.dependent}).prepare()
        except CycleError as error:
            names = listed(table.names[index] for index in dict.fromkeys(error.args[1]))
            raise SettingError(f"The rules for {names} go in a circle; remove one.") from None
        return found

    def _add_condition(self, table: Table, index: int, given: str | OnlyIf, log: Log) -> None:
        only_if = given if isinstance(given, OnlyIf) else OnlyIf(given)
        column, values = table.columns[index], table.values[index]
        condition = Expression.condition(only_if.condition, table.columns)
        truth = condition(table.values.__getitem__)
        fillers = np.unique(values[(truth == 0) & ~np.isnan(values)])
        otherwise = np.nan
        if only_if.otherwise is not None:
            otherwise = column.encode(pd.Series([only_if.otherwise]))[0]
        elif fillers.size == 1:
            otherwise = fillers[0]
            message = "Where {} does not apply, gaps took the one value that the data use there."
            log.add("otherwise-inferred", message, [column.name])
        if (fillers != otherwise).any():
            message = "{} has values where it does not apply; they were kept, and inform no model."
            log.add("value-not-applicable", message, [column.name])
        self.applies[index] = Applies(condition, otherwise)
        unusable = (truth == 0) | (np.isnan(truth) & (values == otherwise))
        self.training_values.setdefault(index, np.where(unusable, np.nan, values))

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

    def constraints(self, table: Table, index: int, known: Vector, order: list[int]) -> list[Rule]:
        """The rules that observed values of dependent columns lay on this one's draws."""
        column = table.columns[index]
        rules: list[Rule] = []
        for derived, expression in self.derived.items():
            if index in expression.column_indices and not np.isnan(table.values[derived]).all():
                if expression.is_condition:
                    agrees = Agrees(index, expression, derived, np.asarray)
                    rules.append(Rejection(agrees.chance, column, known))
                elif not column.levels:
                    later = [
                        p for p in order[order.index(index) + 1 :] if p in expression.column_indices
                    ]
                    rules.append(Solves(index, expression, derived, later))
        for witness, rule in self.applies.items():
            if index in rule.condition.column_indices:
                agrees = Agrees(index, rule.condition, witness, partial(_proves, rule.otherwise))
                rules.append(Rejection(agrees.chance, column, known))
        return rules


def _proves(otherwise: float, values: Matrix) -> Matrix:
    return np.where(np.isnan(values) | (values == otherwise), np.nan, 1.0)


def _derivation(table: Table, index: int, text: str) -> Expression:
    column, expression = table.columns[index], Expression(text, table.columns)
    truths = [level_key(level) for level in column.levels] in ([0, 1], ["no", "yes"])
    if column.levels and not (expression.is_condition and truths):
        raise DataError(
            f"{column.name!r} holds {listed(column.levels)}, so {expression.text!r} cannot give "
            "it; derive a number, or a condition for a column of 0/1, true/false or yes/no."
        )
    return expression
