"""Predicting from a submodel for each pattern of missing values."""

import itertools
from collections.abc import Container, Iterator, Sequence
from functools import cached_property
from typing import Annotated, TypeAlias

import numpy as np
import pandas as pd
from msgspec import Meta

from gapfit.arrays import Indices, Matrix
from gapfit.data.fields import Columns, Index
from gapfit.data.patterns import split_by_pattern
from gapfit.data.records import Context, Record, require, require_within
from gapfit.data.schema import Column
from gapfit.models.design import Design
from gapfit.models.families.outcome import Outcome
from gapfit.models.strategies.protocol import Equation, Note, Terms, design_supports
from gapfit.models.strategies.uncensored import require_uncensored
from gapfit.models.support import Support
from gapfit.notices import Log

Pattern: TypeAlias = tuple[bool, ...]  # which predictors are missing


class Submodel(Record, frozen=True):
    """For a patient who lacks just the `missing` columns.

    Attributes:
        own: Whether it was fitted on that pattern's rows alone. Such a one is used first, except
            for a patient with one of its `unseen_levels`.
        unseen_levels: Each is a column, and the index of a level.
    """

    missing: tuple[Index, ...]
    own: bool
    equation: Equation
    unseen_levels: tuple[tuple[Index, Index], ...] = ()
    notices: tuple[Note, ...] = ()

    def add_notices(self, log: Log) -> None:
        for note in self.notices:
            log.add(note.code, note.message, note.subjects)

    def check(self, context: Context) -> None:
        indices = [*self.missing, *(index for index, _ in self.unseen_levels)]
        require_within(indices, len(context.columns), "a submodel")
        require(
            not set(self.equation.design.column_indices) & set(self.missing),
            "a submodel uses a gap",
        )
        super().check(context)


class Submodels:
    """`own` patterns were fitted on their own rows. The rest borrow rows from other patterns."""

    __slots__ = ()
    columns: Columns
    terms: Terms
    own: Container[Pattern]

    def submodel(self, pattern: Pattern, own: bool) -> Submodel | None:
        raise NotImplementedError

    def common(self, min_cell: int) -> list[Pattern]:
        """The patterns that enough patients had at development for that to be shared."""
        raise NotImplementedError

    @property
    def design(self) -> Design:
        return self.terms.design

    def supports(self, columns: Sequence[Column], values: Matrix) -> Iterator[Support]:
        return design_supports(self.design, columns, values)

    def predict(self, values: Matrix, outcome: Outcome, log: Log) -> Matrix:
        require_uncensored(self.columns, values, "a submodel")
        risks = np.full((outcome.outputs, values.shape[1]), np.nan)
        for pattern, rows in split_by_pattern(np.isnan(values)).items():
            submodel = self._apply(pattern, pattern in self.own, values, rows, risks, outcome, log)
            # A level that the submodel never saw would be taken for the reference.
            if submodel and submodel.unseen_levels:
                unseen = [values[index, rows] == code for index, code in submodel.unseen_levels]
                if (strangers := rows[np.any(unseen, axis=0)]).size:
                    message = (
                        "A level absent from a pattern's own rows was scored from all usable rows."
                    )
                    log.add("pattern-level", message)
                    self._apply(pattern, False, values, strangers, risks, outcome, log)
        return risks

    def _apply(
        self,
        pattern: Pattern,
        own: bool,
        values: Matrix,
        rows: Indices,
        risks: Matrix,
        outcome: Outcome,
        log: Log,
    ) -> Submodel | None:
        if submodel := self.submodel(pattern, own):
            risks[:, rows] = submodel.equation.predict(values.take(rows, axis=1), outcome, log)[0]
            submodel.add_notices(log)
        else:
            risks[:, rows] = np.nan
            message = "The file has no submodel for some patterns; 'multiple' serves them all."
            log.add("pattern-not-stored", message)
        return submodel

    def _in_use(self, min_cell: int = 1) -> dict[Pattern, Submodel]:
        found = {each: self.submodel(each, each in self.own) for each in self.common(min_cell)}
        return {pattern: submodel for pattern, submodel in found.items() if submodel}

    def finish(self, log: Log) -> None:
        for submodel in self._in_use().values():
            submodel.add_notices(log)

    def coefficients(self, outcome: Outcome, min_cell: int = 1) -> pd.DataFrame:
        """A row for each pattern that so many patients had at development."""
        names, table = [column.name for column in self.columns], {}
        for pattern, submodel in self._in_use(min_cell).items():
            lacks = ", ".join(itertools.compress(names, pattern))
            label = f"without {lacks}" if lacks else "complete"
            table[label] = submodel.equation.coefficients(outcome)
        order = dict.fromkeys(name for row in table.values() for name in row.index)
        return pd.DataFrame(table, list(order)).T

    def pooled(self) -> None:
        return None

    def chosen(self, outcome: Outcome) -> frozenset[str]:
        return frozenset().union(
            *(each.equation.chosen(outcome) for each in self._in_use().values())
        )

    def parameters(self) -> int:
        return sum(1 + len(each.equation.design.estimated) for each in self._in_use().values()) - 1


class StoredSubmodels(Submodels, Record, tag="patterns", dict=True, frozen=True):
    """A submodel for each pattern of gaps. A pattern without one gets no prediction.

    Attributes:
        terms: Those of the whole model.
        developed: How many of the first patterns were common at development.
    """

    columns: Columns
    terms: Terms
    developed: Annotated[int, Meta(ge=1)]
    submodels: Annotated[tuple[Submodel, ...], Meta(min_length=1)]

    @cached_property
    def _by_pattern(self) -> dict[tuple[Pattern, bool], Submodel]:
        indices = range(len(self.columns))
        return {(tuple(i in s.missing for i in indices), s.own): s for s in self.submodels}

    @cached_property
    def own(self) -> set[Pattern]:  # type: ignore[override]
        return {pattern for pattern, is_own in self._by_pattern if is_own}

    def submodel(self, pattern: Pattern, own: bool) -> Submodel | None:
        return self._by_pattern.get((pattern, own))

    def common(self, min_cell: int) -> list[Pattern]:
        return list(dict.fromkeys(pattern for pattern, _ in self._by_pattern))[: self.developed]

    def check(self, context: Context) -> None:
        require(self.columns == context.columns, "the patterns are of other columns")
        require_within(self.design.column_indices, len(self.columns), "a term")
        for submodel in self.submodels:
            submodel.check(context)
