"""Predicting from a submodel for each pattern of missing values."""

import itertools
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from gapfit.arrays import Indices, Matrix
from gapfit.data.patterns import split_by_pattern
from gapfit.data.schema import Column
from gapfit.models.design import Design
from gapfit.models.families.outcome import Outcome
from gapfit.models.strategies.protocol import Equation
from gapfit.models.support import Support
from gapfit.notices import Log

Pattern: TypeAlias = tuple[bool, ...]  # which predictors are missing
MOST_STORED = 4096  # every pattern of twelve predictors


class Submodel(NamedTuple):
    equation: Equation
    unseen_levels: tuple[tuple[int, int], ...]  # a column's place, and a code that it never had
    log: Log


class Submodels:
    """`own` patterns were fitted on their own rows. The rest borrow rows from other patterns."""

    def __init__(
        self,
        columns: Sequence[Column],
        design: Design,
        developed: Sequence[Pattern],
        own: Container[Pattern],
        submodels: dict[tuple[Pattern, bool], Submodel],
    ) -> None:
        self.columns, self.design, self.developed, self.own = columns, design, developed, own
        self.submodels = submodels

    def submodel(self, pattern: Pattern, own: bool) -> Submodel | None:
        return self.submodels.get((pattern, own))

    def common(self, min_cell: int) -> list[Pattern]:
        """The patterns that enough patients had at development for that to be shared."""
        return list(self.developed)

    def supports(self) -> Iterator[Support]:
        return iter(())

    def worth_storing(self, min_cell: int, log: Log) -> list[Pattern]:
        return list(dict.fromkeys(pattern for pattern, _ in self.submodels))

    def predict(self, values: Matrix, outcome: Outcome, log: Log) -> Matrix:
        risks = np.full((outcome.outputs, values.shape[1]), np.nan)
        for pattern, rows in split_by_pattern(np.isnan(values)).items():
            submodel = self._apply(pattern, pattern in self.own, values, rows, risks, outcome, log)
            # A level that the submodel never saw would be taken for the reference.
            if submodel and submodel.unseen_levels:
                unseen = [values[place, rows] == code for place, code in submodel.unseen_levels]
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
            log.extend(submodel.log)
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
            log.extend(submodel.log)

    def coefficients(self, outcome: Outcome, min_cell: int = 1) -> pd.DataFrame:
        """A row for each pattern that so many patients had at development."""
        names, table = [column.name for column in self.columns], {}
        for pattern, submodel in self._in_use(min_cell).items():
            lacks = ", ".join(itertools.compress(names, pattern))
            table[f"without {lacks}" if lacks else "complete"] = submodel.equation.coefficients(
                outcome
            )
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
