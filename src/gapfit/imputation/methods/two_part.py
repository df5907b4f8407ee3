"""A two-part model for a column that is often zero (Olsen and Schafer 2001).

A logistic model draws whether the value is zero, and matching among the others draws its size.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix
from gapfit.imputation.methods.multinomial import Classes, Multinomial
from gapfit.imputation.methods.pmm import PredictiveMeanMatching
from gapfit.imputation.methods.protocol import Conditional, Training


class _Parts(NamedTuple):
    nonzero: Classes
    size: Conditional | None

    def draw(self, x: Cube, rows: Indices, uniforms: Matrix) -> Matrix:
        if self.size is None:
            return np.zeros(uniforms.shape)
        # Late digits of a uniform are as good as a second one.
        sizes = self.size.draw(x, rows, uniforms * 2**20 % 1)
        return np.where(self.nonzero.draw(x, rows, uniforms) > 0, sizes, 0.0)


@dataclass(frozen=True)
class TwoPart:
    donors: int
    nearest: bool = False  # as in matching
    exact: bool = False  # as in the logistic model

    def fit(self, data: Training, previous: _Parts | None, rng: np.random.Generator) -> _Parts:
        target = data.target
        is_nonzero = target.values != 0
        whether = replace(target, values=is_nonzero.astype(float))
        start = previous.nonzero if previous else None
        nonzero = Multinomial(self.exact).fit(data._replace(target=whether), start, rng)
        if not is_nonzero.any():
            return _Parts(nonzero, None)
        amounts = replace(
            target,
            observed=target.observed[is_nonzero],
            left_out=np.concatenate([target.left_out, target.observed[~is_nonzero]]),
            values=target.values[is_nonzero],
        )
        matching = PredictiveMeanMatching(self.donors, self.nearest)
        return _Parts(nonzero, matching.fit(data._replace(target=amounts), None, rng))
