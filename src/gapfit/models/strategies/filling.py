"""What the strategies share that put one value in each gap. None of them sees the outcome."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import partial
from typing import ClassVar

import numpy as np

from gapfit.arrays import Matrix, Vector
from gapfit.data.fields import Columns
from gapfit.data.limits import is_censored
from gapfit.data.patterns import complete_rows
from gapfit.data.records import Context, Record, require
from gapfit.data.schema import Column
from gapfit.models.design import Design
from gapfit.models.families.outcome import Cases, Outcome
from gapfit.models.strategies.averaging import Completer, chunks_to_complete
from gapfit.models.strategies.protocol import Blueprint, Filler, Fit, Fitter, OneEquation, Strategy
from gapfit.models.strategies.uncensored import require_uncensored_terms
from gapfit.models.support import Support
from gapfit.models.terms import Factor
from gapfit.notices import Log


class FillingStrategy(Strategy):
    @abstractmethod
    def filler(
        self, columns: Sequence[Column], values: Matrix, rng: np.random.Generator, log: Log
    ) -> Filler: ...

    def _filler_to_share(
        self,
        columns: Sequence[Column],
        values: Matrix,
        rng: np.random.Generator,
        log: Log,
        fewest_rows: int,
    ) -> Filler:
        """For a model, in which any quantile must rest on so many rows."""
        return self.filler(columns, values, rng, log)

    def prepare(self, blueprint: Blueprint) -> Fitter:
        return partial(self._fit, blueprint)

    def _fit(
        self, blueprint: Blueprint, values: Matrix, cases: Cases, rng: np.random.Generator, log: Log
    ) -> Fit:
        filler = self._filler_to_share(blueprint.columns, values, rng, log, cases.fewest_rows)
        design = blueprint.design.with_knots(values, log)
        if filler.added:
            terms = [(Factor(column.name, column.name),) for column in filler.added]
            added = Design.of(terms, [*blueprint.columns, *filler.added])
            design = Design(design.terms + added.terms)
        equation = blueprint.learn_complete(design, filler.fill(values), cases, log)
        return FilledFit(equation, filler)


class FilledFit(OneEquation, tag="filled", frozen=True):
    """Each gap takes one value, and the equation is applied to the result."""

    filler: Filler

    def predict(self, values: Matrix, outcome: Outcome, log: Log) -> Matrix:
        require_uncensored_terms(self.design, values, "single imputation")
        return super().predict(self.filler.fill(values), outcome, log)

    def supports(self, columns: Sequence[Column], values: Matrix) -> Iterator[Support]:
        yield from self.filler.supports(columns, values)
        if self.filler.added:
            values = np.vstack([values, self.filler.fill(values)[len(values) :]])
        yield from super().supports([*columns, *self.filler.added], values)

    def check(self, context: Context) -> None:
        self.filler.check(context)
        self.equation.check(context._replace(columns=[*context.columns, *self.filler.added]))


def typical(column: Column, values: Matrix) -> Vector:
    """The mean of each row of values, or for a category the commonest level."""
    if not column.levels:
        return values.mean(axis=1)
    counts = [(values == code).sum(axis=1) for code in range(len(column.levels))]
    return np.argmax(counts, axis=0).astype(float)


class Expected(Record, tag="expected", frozen=True):
    """Each gap takes the commonest level of its draws, or their mean kept from `low` to `high`."""

    columns: Columns
    imputer: Completer
    added: ClassVar[tuple[Column, ...]] = ()

    def fill(self, values: Matrix) -> Matrix:
        filled = values.copy()
        for rows in chunks_to_complete(~complete_rows(values), self.imputer, len(values)):
            completed = self.imputer.complete(values.take(rows, axis=1))
            for index, column in enumerate(self.columns):
                gaps = np.isnan(values[index, rows])
                found = typical(column, completed[index, gaps])
                if not column.levels:
                    censored = is_censored(values[index, rows[gaps]])
                    found = np.where(censored, found, np.clip(found, column.low, column.high))
                filled[index, rows[gaps]] = found
        return filled

    def supports(self, columns: Sequence[Column], values: Matrix) -> Iterator[Support]:
        return iter(())

    def check(self, context: Context) -> None:
        require(self.columns == context.columns, "the columns to fill are wrong")
        super().check(context)
