"""A column's own normal scores, and the way back that keeps its skew and its support."""

from functools import cached_property

import numpy as np

from gapfit.arrays import Matrix, Vector

REACH = 8.0  # of the scores that have a value
_SPANS = 1024
_GRID = np.linspace(-REACH, REACH, _SPANS + 1)
_FEW_VALUES = 20  # a column with no more has no others
_FLOOR = 3  # rows that share the lowest or highest value, and so mark the end of its scale
_MOST_DECIMALS = 4


class NormalScale:
    """Between values that several rows share there are none, and elsewhere there is a line.

    The scale goes on past the observed range, except at a floor or a ceiling, and never changes
    its sign there.
    """

    def __init__(self, known: Vector) -> None:
        from scipy.special import ndtri

        self.distinct, self.counts = np.unique(known, return_counts=True)
        self.scores = ndtri((self.counts.cumsum() - self.counts / 2) / known.size)
        self.low, self.high = self.distinct[0], self.distinct[-1]

    def scores_of(self, values: Matrix) -> Matrix:
        return np.interp(values, *self._extended)

    @cached_property
    def steps_per_unit(self) -> float:
        """How finely its values were recorded, or 0 if they were not rounded."""
        steps = 10.0 ** np.arange(_MOST_DECIMALS + 1)
        scaled = steps[:, None] * self.distinct[:: 1 + self.distinct.size // 50]
        for candidate in steps[(np.abs(scaled - scaled.round()) < 1e-7).all(axis=1)]:
            if ((self.distinct * candidate).round() / candidate == self.distinct).all():
                return float(candidate)
        return 0.0

    @cached_property
    def lines(self) -> Matrix:
        """The start and the rise of the values, over each equal span of scores."""
        values, scores = self._extended
        ends = np.interp(_GRID, scores, values)
        middles = (_GRID[1:] + _GRID[:-1]) / 2
        position = np.interp(middles, self.scores, np.arange(self.scores.size))
        is_shared = (self.counts > 1) | (self.distinct.size <= _FEW_VALUES)
        is_step = is_shared[position.astype(int)] | is_shared[np.ceil(position).astype(int)]
        is_step &= (middles > self.scores[0]) & (middles < self.scores[-1])
        nearest = self.distinct[position.round().astype(int)]
        starts, rises = np.where(is_step, nearest, ends[:-1]), np.diff(ends) * ~is_step
        return np.stack([starts, rises], axis=1)

    @cached_property
    def _extended(self) -> tuple[Vector, Vector]:
        """The values and their scores, with one more at each end."""
        inward = np.interp([self.scores[0] + 1, self.scores[-1] - 1], self.scores, self.distinct)
        room = REACH - np.abs(self.scores[[0, -1]])
        ends = np.array([self.low, self.high])
        beyond = ends + 2 * room * (ends - inward)  # tails get longer as they go
        nearest_zero = np.sign(ends) * np.maximum(np.abs(ends) / 100, self._least_step)
        crosses_zero = (ends * beyond <= 0) & (ends * (ends - inward) <= 0)
        is_end = (self.counts[[0, -1]] >= _FLOOR) | (self.distinct.size <= _FEW_VALUES)
        lowest, highest = np.where(is_end, ends, np.where(crosses_zero, nearest_zero, beyond))
        values = np.concatenate([[lowest], self.distinct, [highest]])
        scores = np.concatenate([[-REACH], self.scores, [REACH]])
        first, stop = int(lowest == self.low), values.size - int(highest == self.high)
        return values[first:stop], scores[first:stop]

    @property
    def _least_step(self) -> float:
        return self.steps_per_unit and 1 / self.steps_per_unit
