"""Who is at risk when, for rows sorted by any stratum and then from the longest time down.

Summing down such rows gives a total over those at risk. The sum starts again in each stratum, and
a row that entered late is taken out again once the times are no later than its entry.
"""

import itertools
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Indices, Matrix, Vector

_NOBODY = np.empty(0, np.int64)


class AtRisk(NamedTuple):
    carries: Vector  # 1 where a sum carries on from the row before, and 0 where a stratum starts
    late: Indices  # the rows that leave before their stratum ends
    exits: Indices  # for each of those, the first row at whose time it is not at risk

    @classmethod
    def of(
        cls, times: Vector, entries: Vector | None = None, strata: Indices | None = None
    ) -> "AtRisk":
        """A row is at risk after its entry, up to and at its time."""
        carries = np.ones(times.size)
        if strata is not None:
            carries[1:] = strata[1:] == strata[:-1]
        if entries is None:
            return cls(carries, _NOBODY, _NOBODY)
        exits = first_rows_by(times, strata, entries, strata)
        late = np.flatnonzero(exits < times.size)
        return cls(carries, late, exits[late])

    @property
    def strata(self) -> list[slice]:
        """The rows of each."""
        starts = (self.carries[1:] == 0).nonzero()[0] + 1
        return [slice(*ends) for ends in itertools.pairwise([0, *starts, self.carries.size])]

    def totals(self, values: Matrix) -> Matrix:
        """Over those at risk. Where times are tied, the last of the rows has the total."""
        if self.late.size:
            size = self.carries.size
            values = values - [np.bincount(self.exits, row[self.late], size) for row in values]
        totals = np.empty(values.shape)
        for rows in self.strata:
            values[:, rows].cumsum(axis=1, out=totals[:, rows])
        return totals

    def accumulated(self, steps: Matrix) -> Matrix:
        """Up to each row's time in its stratum, for steps that stand at the last of tied rows."""
        sums = np.empty(steps.shape)
        for rows in self.strata:
            sums[:, rows] = steps[:, rows][:, ::-1].cumsum(axis=1)[:, ::-1]
        return sums

    def since_entry(self, accumulated: Matrix) -> Matrix:
        """The part of each row's sum that it was at risk for."""
        if not self.late.size:
            return accumulated
        own = accumulated.copy()
        own[:, self.late] -= accumulated[:, self.exits]
        return own


def first_rows_by(
    times: Vector, strata: Indices | None, when: Vector, within: Indices | None
) -> Indices:
    """For each time and stratum, the first row that ended by then, or else the number of rows."""
    if strata is None or within is None:
        return (-times).searchsorted(-when)
    rows = _sort_keys(strata, times).searchsorted(_sort_keys(within, when))
    return np.where(strata.take(rows, mode="clip") == within, rows, times.size)


def _sort_keys(strata: Indices, times: Vector) -> np.ndarray:
    """NumPy orders complex numbers by their real parts, and then by their imaginary ones."""
    keys = np.empty(np.broadcast_shapes(strata.shape, times.shape), complex)
    keys.real, keys.imag = strata, -times
    return keys


def at_rows(accumulated: Matrix, rows: Indices) -> Matrix:
    """Each table's sum at the rows that `first_rows_by` gave."""
    return accumulated.take(rows, axis=1, mode="clip") * (rows < accumulated.shape[1])
