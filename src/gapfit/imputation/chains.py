"""The state of several imputation chains that advance side by side."""

from collections.abc import Sequence
from dataclasses import dataclass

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
    missing: Indices
    observed: Indices
    values: Vector  # of the observed rows


def lay_out(columns: Sequence[Column], values: Matrix) -> list[Variable]:
    gaps = np.isnan(values)
    counts = np.maximum(values.shape[1] - gaps.sum(axis=1), 1)
    centres = np.where(gaps, 0.0, values).sum(axis=1) / counts
    deviations = np.where(gaps, 0.0, values - centres[:, None])
    scales = np.sqrt(np.einsum("ij,ij->i", deviations, deviations) / counts)
    scales[scales <= 1e-13 * np.abs(centres)] = 1.0
    variables, first = [], 1
    for place, column in enumerate(columns):
        slots = range(first, first + (len(column.levels) - 1 if column.levels else 1))
        missing, observed = gaps[place].nonzero()[0], (~gaps[place]).nonzero()[0]
        centre, scale = float(centres[place]), float(scales[place])
        variables.append(
            Variable(
                column, place, slots, centre, scale, missing, observed, values[place][observed]
            )
        )
        first = slots.stop
    return variables


class Chains:
    def __init__(self, variables: Sequence[Variable], values: Matrix, count: int) -> None:
        """Gaps start at zero, and must be drawn before their column predicts another."""
        self.values, self.count = values, count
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

    def completed(self) -> Cube:
        """The completed tables, shaped (columns, chains, rows)."""
        tables = np.repeat(self.values[:, None], self.count, axis=1)
        for place, draws in self.draws.items():
            tables[place][:, self.missing[place]] = draws
        return tables
