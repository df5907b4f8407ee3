"""A user's own method: `function(x_observed, y_observed, x_missing, rng)` returns the draws."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gapfit.arrays import Indices, Matrix
from gapfit.data.frames import as_series
from gapfit.errors import DataError, UserCodeError
from gapfit.imputation.chains import Chains, Variable
from gapfit.user_code import call


def _frames(chains: Chains, predictors: Indices, rows: Indices) -> list[pd.DataFrame]:
    """Each chain's predictors, in their own units and labels."""
    used = [v for v in chains.variables if v.slots and v.slots.start in predictors]
    tables = [(variable.column, chains.current(variable.place, rows)) for variable in used]
    return [
        pd.DataFrame({c.name: c.labels(values[chain]) for c, values in tables}, range(rows.size))
        for chain in range(chains.count)
    ]


class _Call(NamedTuple):
    function: Callable[..., Any]
    target: Variable
    predictors: Indices
    observed: list[pd.DataFrame]

    def draw(self, chains: Chains, rows: Indices, uniforms: Matrix) -> Matrix:
        column, draws = self.target.column, np.empty(uniforms.shape)
        what = f"Your method for {column.name!r}"
        for chain, missing in enumerate(_frames(chains, self.predictors, rows)):
            y = pd.Series(column.labels(self.target.values), name=column.name, copy=True)
            rng = np.random.default_rng(int(uniforms[chain, 0] * 2**53))
            returned = call(what, self.function, self.observed[chain].copy(), y, missing, rng)
            try:
                values = column.encode(as_series(returned, "Its result").reset_index(drop=True))
            except DataError as error:
                raise UserCodeError(f"{what} returned something unusable. {error}") from None
            if values.size != rows.size or np.isnan(values).any():
                raise UserCodeError(f"{what} must return {rows.size} values, with no gap.")
            draws[chain] = values
        return draws


@dataclass(frozen=True)
class Function:
    function: Callable[..., Any]

    def fit(
        self,
        chains: Chains,
        target: Variable,
        predictors: Indices,
        previous: object,
        rng: np.random.Generator,
    ) -> _Call:
        observed = _frames(chains, predictors, target.observed)
        return _Call(self.function, target, predictors, observed)
