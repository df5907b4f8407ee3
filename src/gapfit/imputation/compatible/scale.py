"""A column's own normal scores, and the way back that keeps its skew and its support."""

import math
from functools import cached_property
from statistics import NormalDist

import numpy as np

from gapfit.arrays import Matrix, Vector
from gapfit.numerics.residual_tables import interpolate

REACH = 8.0  # of the scores that have a value
_SPANS = 1024
_GRID = np.linspace(-REACH, REACH, _SPANS + 1)
_LOGITS = np.linspace(-20, 20, 161)
_SCORES_OF_LOGITS = np.array([NormalDist().inv_cdf(1 / (1 + math.exp(-x))) for x in _LOGITS])
_SPANS_PER_KNOT = 8
_FEW_VALUES = 20  # a column with no more has no others
_FLOOR = 3  # rows that share the lowest or highest value, and so mark the end of its scale
_FINEST = 10  # of the rounding, as a part of the smallest step between values
_DIGITS = 8  # of that step
_MOST_GROWTH = 2.5
_SHARE_OF_ROOM = 0.75  # before a natural limit, that one step may take


class NormalScale:
    """Between values that several rows share there are none, and elsewhere there is a line.

    The scale goes on past the observed range, since gaps that depend on the outcome hide the most
    extreme values. It stops at a floor or a ceiling, and never changes its sign there.
    """

    def __init__(self, known: Vector, is_open: bool = False) -> None:
        """An open scale has no ceiling, however few its values."""
        self.distinct, self.counts = np.unique(known, return_counts=True)
        self._is_open = is_open
        self._is_listed = self.distinct.size <= _FEW_VALUES and not is_open
        below = self.counts.cumsum() - self.counts / 2
        self.scores = np.interp(np.log(below / (known.size - below)), _LOGITS, _SCORES_OF_LOGITS)

    def scores_of(self, values: Matrix) -> Matrix:
        return interpolate(values.ravel(), *self._knots).reshape(values.shape)

    def nearest(self, values: Matrix) -> Matrix:
        """Those that the column can hold."""
        if self._is_listed:
            return self.distinct[
                np.searchsorted((self.distinct[1:] + self.distinct[:-1]) / 2, values)
            ]
        step, per = self.resolution
        return np.rint(values * (per / step)) * step / per if step else values

    @cached_property
    def _knots(self) -> tuple[Vector, Vector]:
        """Enough of the values and their scores to draw the line through them."""
        values, scores = self._extended
        kept = np.searchsorted(scores, _GRID[::_SPANS_PER_KNOT]).clip(max=scores.size - 1)
        kept = np.union1d(kept, np.maximum(kept - 1, 0))
        return values[kept], scores[kept]

    @cached_property
    def resolution(self) -> tuple[float, float]:
        """The step that its values were rounded to, as a fraction, or 0 if they were not.

        Decimals are divided out rather than multiplied in, so that 0.3 is the 0.3 that was typed.
        """
        smallest = np.diff(self.distinct).min(initial=np.abs(self.distinct).max())
        steps = smallest / np.arange(1, _FINEST + 1)
        multiples = self.distinct[:: 1 + self.distinct.size // 20] / steps[:, None]
        fits = (np.abs(multiples - multiples.round()) < 1e-5) & (np.abs(multiples) < 1e6)
        if not smallest or not (found := steps[fits.all(axis=1)]).size:
            return 0.0, 1.0
        largest = np.abs(self.distinct).max()
        step = largest / round(largest / found[0])
        decimals = 10.0 ** max(_DIGITS - math.floor(math.log10(step)), 0)
        return float(round(step * decimals)), decimals

    @cached_property
    def lines(self) -> Matrix:
        """The start and the rise of the values, over each equal span of scores."""
        values, scores = self._extended
        ends = np.interp(_GRID, scores, values)
        middles = (_GRID[1:] + _GRID[:-1]) / 2
        position = np.interp(middles, self.scores, np.arange(self.scores.size))
        is_shared = (self.counts > 1) | self._is_listed
        is_step = is_shared[position.astype(int)] | is_shared[np.ceil(position).astype(int)]
        is_step &= (middles > self.scores[0]) & (middles < self.scores[-1])
        nearest = self.distinct[position.round().astype(int)]
        starts, rises = np.where(is_step, nearest, ends[:-1]), np.diff(ends) * ~is_step
        return np.stack([starts, rises], axis=1)

    @cached_property
    def _extended(self) -> tuple[Vector, Vector]:
        """The values and their scores, with each tail carried on."""
        lower, lower_scores = self._tail(0, -1.0)
        upper, upper_scores = self._tail(-1, 1.0)
        values = np.concatenate([lower[::-1], self.distinct, upper])
        return values, np.concatenate([lower_scores[::-1], self.scores, upper_scores])

    def _tail(self, end: int, outward: float) -> tuple[list[float], list[float]]:
        """The next unit of score adds a step that grows as the last two did.

        Later ones grow fast. Hardly any chance lies there, and only a clear outcome leads to it.
        """
        value, score = float(self.distinct[end]), float(self.scores[end])
        is_end = self.counts[end] >= _FLOOR and not (self._is_open and outward > 0)
        if is_end or self._is_listed or not value:
            return [], []
        near, far = np.interp([score - outward, score - 2 * outward], self.scores, self.distinct)
        growth = min(max(float(abs(value - near) / (abs(near - far) or 1e-300)), 0.5), _MOST_GROWTH)
        step, limit = float(abs(value - near)), self._natural_limit(value, outward)
        values: list[float] = []
        scores: list[float] = []
        while abs(score) < REACH and outward * (limit - value) > 0:
            step *= _MOST_GROWTH if values else growth
            score += outward
            value += outward * min(step, outward * (limit - value) * _SHARE_OF_ROOM)
            values.append(value)
            scores.append(score)
        return values, scores

    def _natural_limit(self, value: float, outward: float) -> float:
        """Just short of zero, or the 1, 10 or 100 that shares, scores and percentages end at."""
        if value * outward < 0:
            return math.copysign(self.resolution[0] / self.resolution[1], value)
        is_share = outward > 0 and not self._is_open and self.distinct[0] >= 0
        ceilings = (top for top in (1.0, 10.0, 100.0) if is_share and 0.9 * top < value <= top)
        return next(ceilings, outward * math.inf)
