"""A user's own method: `function(x_observed, y_observed, x_missing, rng)` returns the draws.

It takes columns in their own units and labels, so it reads the chains and not their working tables.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gapfit.arrays import Indices, Matrix
from gapfit.data.frames import as_series
from gapfit.errors import DataError, UserCodeError
from gapfit.imputation.chains import Chains
from gapfit.imputation.steps import ColumnModel, Draw, Step
from gapfit.user_code import call


def _frames(chains: Chains, step: Step, rows: Indices) -> list[pd.DataFrame]:
    """Each chain's predictors, in their own units and labels."""
    used = [v for v in chains.variables if v.slots and v.slots.start in step.predictors]
    tables = [(variable.column, chains.current(variable.column_index, rows)) for variable in used]
    return [
        pd.DataFrame({c.name: c.labels(values[chain]) for c, values in tables}, range(rows.size))
        for chain in range(chains.count)
    ]


@dataclass(frozen=True)
class Function(ColumnModel):
    function: Callable[..., Any]

    def fit(self, chains: Chains, step: Step) -> Draw:
        target = chains.variables[step.target]
        column, observed = target.column, _frames(chains, step, target.observed)
        what = f"Your method for {column.name!r}"

        def draw(chains: Chains, rows: Indices, uniforms: Matrix) -> Matrix:
            draws = np.empty(uniforms.shape)
            for chain, missing in enumerate(_frames(chains, step, rows)):
                y = pd.Series(column.labels(target.values), name=column.name, copy=True)
                rng = np.random.default_rng(int(uniforms[chain, 0] * 2**53))
                returned = call(what, self.function, observed[chain].copy(), y, missing, rng)
                try:
                    values = column.encode(as_series(returned, "Its result").reset_index(drop=True))
                except DataError as error:
                    raise UserCodeError(f"{what} returned something unusable. {error}") from None
                if values.size != rows.size or np.isnan(values).any():
                    raise UserCodeError(f"{what} must return {rows.size} values, with no gap.")
                draws[chain] = values
            return draws

        return draw
