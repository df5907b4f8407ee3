"""The state of several imputation chains that advance side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.data.schema import Column
from gapfit.numerics.chains import start_chains, store_draws


@dataclass(frozen=True)
class Variable:
    """A column as the conditional models see it: standardised, or as indicators of its levels."""

    column: Column
    place: int  # among the table's columns
    slots: range  # among the working table's, where 0 is the intercept
    centre: float
    scale: float
    observed: Indices  # the rows that its model learns from
    left_out: Indices  # all the others
    values: Vector  # of the observed rows


def lay_out(
    columns: Sequence[Column], values: Matrix, teaching: Mapping[int, Vector]
) -> list[Variable]:
    """`teaching` gives, for any column, what to learn from in place of its known values."""
    variables, first = [], 1
    for place, column in enumerate(columns):
        row = teaching.get(place, values[place])
        unusable = np.isnan(row)
        observed = (~unusable).nonzero()[0]
        known, centre, scale = row[observed], 0.0, 0.0
        if known.size and not column.levels:
            centre = float(known.sum()) / known.size
            scale = (float(np.square(known - centre).sum()) / known.size) ** 0.5
        if scale <= 1e-13 * abs(centre):
            scale = 1.0
        slots = range(first, first + (len(column.levels) - 1 if column.levels else 1))
        variables.append(
            Variable(column, place, slots, centre, scale, observed, unusable.nonzero()[0], known)
        )
        first = slots.stop
    return variables


def slots_of(variables: Sequence[Variable]) -> Indices:
    """The intercept's slot, then theirs."""
    return np.fromiter(chain([0], *(variable.slots for variable in variables)), np.int64)


class Chains:
    """A gap is zero in the working table until it is drawn, and stays so if it does not apply."""

    def __init__(self, variables: Sequence[Variable], values: Matrix, count: int) -> None:
        self.variables, self.values, self.count = variables, values, count
        self.missing = [np.isnan(column).nonzero()[0] for column in values]
        self.draws: dict[int, Matrix] = {}
        table = np.ones((variables[-1].slots.stop, values.shape[1]))
        for variable, column in zip(variables, values, strict=True):
            slots = variable.slots
            if variable.column.levels:
                table[slots.start : slots.stop] = variable.column.indicators(column)
            else:
                table[slots.start] = (column - variable.centre) / variable.scale
                table[slots.start, self.missing[variable.place]] = 0.0
        self.x, self.products = start_chains(table, count)

    @classmethod
    def of_tables(cls, x: Cube, with_products: bool) -> "Chains":
        """Tables that the caller built, for a method to fit and draw. They take no draws."""
        chains = cls.__new__(cls)
        chains.x, chains.count = x, len(x)
        if with_products:
            chains.products = np.array([table @ table.T for table in x])
        return chains

    def store(self, variable: Variable, draws: Matrix) -> None:
        """Put (chains, gaps) values into a variable's gaps."""
        self.draws[variable.place] = draws
        store_draws(
            self.x,
            self.products,
            self.missing[variable.place],
            draws,
            variable.slots.start,
            len(variable.column.levels),
            variable.centre,
            variable.scale,
        )

    def current(self, place: int, rows: Indices) -> Matrix:
        """A column's present values at some rows, shaped (chains, rows)."""
        values = np.tile(self.values[place, rows], (self.count, 1))
        if place in self.draws:
            gaps = np.isnan(values[0])
            values[:, gaps] = self.draws[place][:, np.searchsorted(self.missing[place], rows[gaps])]
        return values

    def completed(self) -> Cube:
        """The completed tables, shaped (columns, chains, rows)."""
        tables = np.repeat(self.values[:, None], self.count, axis=1)
        for place, draws in self.draws.items():
            tables[place][:, self.missing[place]] = draws
        return tables
