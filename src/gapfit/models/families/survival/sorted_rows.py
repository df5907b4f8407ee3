"""Outcomes in the order that a Cox model wants: by any stratum, and from the longest time down."""

from typing import NamedTuple

import numpy as np

from gapfit.arrays import Indices, Mask, Matrix, Outcomes, Vector
from gapfit.models.families.likelihood import strata_in
from gapfit.numerics.risk_sets import AtRisk, at_rows, first_rows_by


class SortedRows(NamedTuple):
    order: Indices  # each one's place among the rows as they were given
    times: Vector
    events: Vector
    entries: Vector | None
    strata: Indices | None
    at_risk: AtRisk

    @classmethod
    def of(cls, y: Outcomes) -> "SortedRows":
        order, strata = (-y["time"]).argsort(), strata_in(y)
        if strata is not None:
            order = order[strata[order].argsort(kind="stable")]
        entries = y["entry"] if y["entry"].max() > -np.inf else None
        return cls._taking(order, order, y["time"], y["event"], entries, strata)

    @classmethod
    def _taking(
        cls,
        rows: Indices,
        order: Indices,
        times: Vector,
        events: Vector,
        entries: Vector | None,
        strata: Indices | None,
    ) -> "SortedRows":
        times = times[rows]
        entries = None if entries is None else entries[rows]
        strata = None if strata is None else strata[rows]
        return cls(order, times, events[rows], entries, strata, AtRisk.of(times, entries, strata))

    def among(self, kept: Mask) -> "SortedRows":
        """The mask is of the rows as they were given."""
        rows = kept[self.order].nonzero()[0]
        columns = self.times, self.events, self.entries, self.strata
        return self._taking(rows, self.order[rows], *columns)

    def unstratified(self) -> "SortedRows":
        rows = (-self.times).argsort(kind="stable")
        return self._taking(rows, self.order[rows], self.times, self.events, self.entries, None)

    def strata_as_given(self) -> Indices:
        strata = np.zeros(self.order.size, np.int64)
        strata[self.order] = 0 if self.strata is None else self.strata
        return strata

    def ties(self) -> tuple[Indices, Indices]:
        """The first and the last of the rows that share each one's time and stratum."""
        is_first = (np.diff(self.times, prepend=np.inf) != 0) | (self.at_risk.carries == 0)
        firsts, tie = is_first.nonzero()[0], is_first.cumsum() - 1
        return firsts[tie], np.append(firsts[1:], self.times.size)[tie] - 1

    def hazards_by(self, hazards: Matrix, when: Vector, within: Indices | None = None) -> Matrix:
        """From each table's cumulative hazard at each row, to that at other times and strata."""
        return at_rows(hazards, first_rows_by(self.times, self.strata, when, within))
