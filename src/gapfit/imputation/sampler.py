"""Multiple imputation by chained equations (van Buuren and Groothuis-Oudshoorn 2011).

1. A first pass fills each incomplete column from those that are complete or already filled. Unlike
   a random start, this keeps columns that are missing together tied to the rest from the outset.
2. Each iteration then refits every incomplete column's model on all the others, draws its
   parameters from their posterior, and redraws its gaps.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix
from gapfit.data.schema import Column
from gapfit.imputation.chains import Chains, Variable, lay_out
from gapfit.imputation.methods import Conditional, Method
from gapfit.notices import Log

_CELLS_PER_BATCH = 1 << 19  # chains advance together while their tables fit in the cache


@dataclass(frozen=True)
class _Constant:
    """Stands in for the model of a column that has nothing to learn from."""

    value: float

    def fit(self, *_: object) -> "_Constant":
        return self

    def draw(self, chains: Chains, rows: Indices, uniforms: Matrix) -> Matrix:
        return np.full(uniforms.shape, self.value)


class Sampler:
    def __init__(
        self, columns: Sequence[Column], methods: Sequence[Method], values: Matrix, log: Log
    ) -> None:
        self.values = values
        self.variables = lay_out(columns, values)
        self.incomplete = [variable for variable in self.variables if variable.missing.size]
        self.methods = list(methods)
        for variable in self.variables:
            known = variable.values
            if not known.size:
                message = "No value of {} was observed, so it had no effect."
                log.add("column-empty", message, [variable.column.name])
                self.methods[variable.place] = _Constant(variable.column.low)
            elif variable.column.levels and known.min() == known.max():
                self.methods[variable.place] = _Constant(float(known[0]))

    def batch_sizes(self, m: int) -> list[int]:
        cells = self.variables[-1].slots.stop * self.values.shape[1]
        size = max(1, _CELLS_PER_BATCH // cells)
        return [min(size, m - done) for done in range(0, m, size)]

    def complete(self, m: int, iterations: int, rng: np.random.Generator) -> Iterator[Cube]:
        """m completed tables, in batches shaped (columns, tables, rows)."""
        for count in self.batch_sizes(m):
            chains = Chains(self.variables, self.values, count)
            for _ in self.run(chains, self.incomplete, iterations, [rng] * len(self.variables)):
                pass
            yield chains.completed()

    def run(
        self,
        chains: Chains,
        visits: Sequence[Variable],
        iterations: int,
        streams: Sequence[np.random.Generator],
    ) -> Iterator[tuple[Variable, Conditional]]:
        """Advance the chains, yielding each model as it is drawn. Each column has its stream."""
        models: dict[int, Conditional] = {}
        unfilled = {variable.place for variable in self.incomplete}
        for iteration in range(iterations + 1):
            if iteration == 1:
                everything_else = [self._predictors({variable.place}) for variable in visits]
            for turn, variable in enumerate(visits):
                place, rng = variable.place, streams[variable.place]
                if iteration == 0:
                    predictors, previous = self._predictors(unfilled | {place}), None
                    unfilled.discard(place)
                else:
                    predictors = everything_else[turn]
                    previous = models[place] if iteration > 1 else None
                model = self.methods[place].fit(chains, variable, predictors, previous, rng)
                if variable.missing.size:
                    uniforms = rng.random((chains.count, variable.missing.size))
                    chains.store(variable, model.draw(chains, variable.missing, uniforms))
                models[place] = model
                yield variable, model

    def _predictors(self, left_out: set[int]) -> Indices:
        slots = (variable.slots for variable in self.variables if variable.place not in left_out)
        return np.fromiter(chain([0], *slots), np.int64)
