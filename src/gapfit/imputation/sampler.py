"""Multiple imputation by chained equations (van Buuren and Groothuis-Oudshoorn 2011).

1. A first pass fills each incomplete column from those that are complete or already filled. Unlike
   a random start, this keeps columns that are missing together tied to the rest from the outset.
2. Each iteration then refits every incomplete column's model on its predictors, draws the model's
   parameters from their posterior, and redraws the column's gaps.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.data.schema import Column
from gapfit.imputation.chains import Chains, Variable, lay_out, slots_of
from gapfit.imputation.methods import Conditional, Method
from gapfit.imputation.rules import Rule, Ruled
from gapfit.notices import Log

_CELLS_PER_BATCH = 1 << 19  # chains advance together while their tables fit in the cache


@dataclass(frozen=True)
class Constant:
    """Stands in for the model of a column that has nothing to learn from."""

    value: float

    def fit(self, *_: object) -> "Constant":
        return self

    def draw(self, chains: Chains, rows: Indices, uniforms: Matrix) -> Matrix:
        return np.full(uniforms.shape, self.value)


class _AnyObserved(NamedTuple):
    """Starts a follower's gap at a value that was observed."""

    variable: Variable

    def draw(self, chains: Chains, rows: Indices, uniforms: Matrix) -> Matrix:
        known = np.sort(self.variable.values)
        if not known.size:
            return np.full(uniforms.shape, self.variable.column.low)
        return known[(uniforms * known.size).astype(np.int64)]


class Sampler:
    def __init__(
        self,
        columns: Sequence[Column],
        methods: Sequence[Method],
        values: Matrix,
        log: Log,
        predictors: Mapping[int, Sequence[int]] | None = None,
        teaching: Mapping[int, Vector] | None = None,
        rules: Mapping[int, Sequence[Rule]] | None = None,
    ) -> None:
        """A column is predicted from all the others, unless `predictors` lists its own."""
        self.values, self.predictors = values, predictors or {}
        self.variables = lay_out(columns, values, teaching or {})
        gaps = np.isnan(values).sum(axis=1)
        self.incomplete = [variable for variable in self.variables if gaps[variable.place]]
        self.methods = list(methods)
        for variable in self.variables:
            known = variable.values
            if not known.size:
                message = "No value of {} was observed, so it had no effect."
                log.add("column-empty", message, [variable.column.name])
                self.methods[variable.place] = Constant(variable.column.low)
            elif variable.column.levels and known.min() == known.max():
                self.methods[variable.place] = Constant(float(known[0]))
            for rule in (rules or {}).get(variable.place, ()):
                self.methods[variable.place] = Ruled(rule, self.methods[variable.place])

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
    ) -> Iterator[tuple[int, Variable, Conditional]]:
        """Advance the chains, yielding each iteration's models. Each column has its stream."""
        models: dict[int, Conditional] = {}
        slots: dict[int, Indices] = {}
        unfilled = {variable.place for variable in self.incomplete}
        for iteration in range(iterations + 1):
            for variable in visits:
                place, rng = variable.place, streams[variable.place]
                if iteration <= 1:
                    slots[place] = self._slots(place, unfilled)
                    unfilled.discard(place)
                previous = models[place] if iteration > 1 else None
                model = self.methods[place].fit(chains, variable, slots[place], previous, rng)
                redraw(chains, variable, model, rng)
                models[place] = model
                yield iteration, variable, model

    def lead(
        self,
        chains: Chains,
        visits: Sequence[Variable],
        iterations: int,
        streams: Sequence[np.random.Generator],
    ) -> Iterator[tuple[int, Variable, Conditional]]:
        """As `run`, for rows that follow the chains' models and inform none. They need a start."""
        yield from ((0, variable, _AnyObserved(variable)) for variable in visits)
        yield from self.run(chains, visits, iterations, streams)

    def _slots(self, place: int, unfilled: set[int]) -> Indices:
        places = self.predictors.get(place, range(len(self.variables)))
        return slots_of([self.variables[p] for p in places if p != place and p not in unfilled])


def redraw(
    chains: Chains, variable: Variable, model: Conditional, rng: np.random.Generator
) -> None:
    if (gaps := chains.missing[variable.place]).size:
        chains.store(variable, model.draw(chains, gaps, rng.random((chains.count, gaps.size))))
