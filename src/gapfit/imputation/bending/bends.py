"""Squares and products among predictors, as the stored model for new patients holds them."""

from typing import Self

import numpy as np

from gapfit.data.fields import Integers, Numbers, Rows
from gapfit.data.records import Record, require, require_shape, require_within


class Bends(Record, frozen=True):
    """Terms that are each the product of two factors, and add to the means of some scores.

    Attributes:
        factors: Two for each term in turn. They count along the intercept, the indicators, and then
            the scores of the continuous columns. A score is kept within its row of `scores`.
        floors: The least that each factor counts as. A score with a floor, times the intercept,
            is a line that turns there.
        slopes: A row for each continuous column, over the terms. A factor's own row is all zero.
        tilts: A row for each term, over the intercept and the indicators. The term, times the row's
            sum for the patient's levels, is added to the log density. It lets a level be common at
            both ends of a column.
    """

    factors: Integers
    floors: Numbers
    slopes: Rows
    tilts: Rows

    @classmethod
    def none(cls, continuous: int) -> Self:
        return cls(np.empty(0, np.int64), np.empty(0), np.empty((continuous, 0)), np.empty((0, 0)))

    def check_against(self, indicators: int, continuous: int) -> None:
        require(self.factors.size % 2 == 0, "a bend lacks a factor")
        require_shape(self.floors, self.factors.shape, "floors")
        require_within(self.factors, indicators + continuous, "a bend")
        require_shape(self.slopes, (continuous, self.factors.size // 2), "slopes")
        require_shape(self.tilts, (self.factors.size // 2, indicators), "tilts")
        scores = self.factors[self.factors >= indicators] - indicators
        require(not self.slopes[scores].any(), "a factor of a bend is itself bent")
