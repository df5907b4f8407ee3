"""The state of several imputation chains that advance side by side."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix
from gapfit.data.expressions import Expression
from gapfit.imputation.variables import CodedVariable
from gapfit.numerics.chains import start_chains, store_draws


class Chains:
    """A gap is zero in the working table until it is drawn, and stays so if it does not apply."""

    def __init__(
        self,
        variables: Sequence[CodedVariable],
        values: Matrix,
        count: int,
        clusters: Indices | None = None,
        spare_slots: int = 0,
        leaders: "Chains | None" = None,
    ) -> None:
        """`leaders` are the chains whose models these rows take, if they inform none."""
        self.clusters = clusters  # each row's, counted from 0; any that the leaders lack come last
        self.leaders = leaders
        self.variables = variables
        self.values = values
        self.count = count
        self.fits: dict[Hashable, Any] = {}  # what each column's model will resume from
        self.missing = [np.isnan(column).nonzero()[0] for column in values]
        self.draws: dict[int, Matrix] = {}
        used = variables[-1].slots.stop
        self.spare = np.arange(used, used + spare_slots)  # slots for the clusters' effects
        table = np.ones((used + spare_slots, values.shape[1]))
        for variable, column in zip(variables, values, strict=True):
            slots = variable.slots
            if variable.column.levels:
                table[slots.start : slots.stop] = variable.column.indicators(column)
            else:
                table[slots.start] = (column - variable.centre) / variable.scale
                table[slots.start, self.missing[variable.column_index]] = 0.0
        self.x, self.products = start_chains(table, count)

    def store(self, target: int, rows: Indices, draws: Matrix) -> None:
        """Put (chains, rows) values into a column. The rows are all of its gaps."""
        self.draws[target] = draws
        variable = self.variables[target]
        first, levels = variable.slots.start, len(variable.column.levels)
        store_draws(
            self.x, self.products, rows, draws, first, levels, variable.centre, variable.scale
        )

    def store_spare(self, predictors: Cube) -> None:
        """Put (chains, predictors, rows) values into the first spare slots."""
        slots = self.spare[: predictors.shape[1]]
        self.x[:, slots] = predictors
        products = predictors @ self.x.swapaxes(1, 2)
        self.products[:, slots] = products
        self.products[:, :, slots] = products.swapaxes(1, 2)

    def evaluate(self, expression: Expression, rows: Indices) -> Matrix:
        return expression(lambda index: self.current(index, rows))

    def current(self, index: int, rows: Indices) -> Matrix:
        """A column's present values at some rows, shaped (chains, rows)."""
        values = np.tile(self.values[index, rows], (self.count, 1))
        if index in self.draws:
            gaps = np.isnan(values[0])
            values[:, gaps] = self.draws[index][:, np.searchsorted(self.missing[index], rows[gaps])]
        return values

    def completed(self) -> Cube:
        """The completed tables, shaped (columns, chains, rows)."""
        tables = np.repeat(self.values[:, None], self.count, axis=1)
        for index, draws in self.draws.items():
            tables[index][:, self.missing[index]] = draws
        return tables
