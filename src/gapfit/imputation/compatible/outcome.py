"""Drawing a numeric outcome's own gaps, so that they follow the regression.

Each gap takes a donor by matching on the regression's scale. The donor's value is then moved by the
difference between their predictions, so that rows past every donor are not flattened (local
residual draws; Schenker and Taylor 1996).
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.imputation.chains import Chains
from gapfit.imputation.compatible.regression import DrawnRegression, Regression
from gapfit.imputation.compatible.scale import NormalScale
from gapfit.imputation.methods.linear import regress
from gapfit.imputation.methods.pmm import PredictiveMeanMatching
from gapfit.imputation.methods.protocol import Training
from gapfit.imputation.sampler import ByMethod
from gapfit.imputation.steps import ColumnModel, Draw, Step
from gapfit.imputation.variables import CodedVariable
from gapfit.numerics.chains import linear_predictors
from gapfit.numerics.matching import match_by_rank, rank_donors


def standard_prediction(regression: DrawnRegression, state: Chains, chains: Chains) -> Cube:
    """A state's predictions, on the scale of the chains', shaped (chains, 1, rows)."""
    own = regression.prediction(chains)
    standard = (regression.prediction(state) - np.nanmean(own)) / (np.nanstd(own) or 1.0)
    return np.nan_to_num(standard)[:, None]


@dataclass(frozen=True)
class NumericOutcome(ColumnModel):
    regression: Regression
    method: PredictiveMeanMatching
    variable: CodedVariable
    slots: Indices  # what it is matched on, beside the regression's prediction

    @cached_property
    def _scale(self) -> NormalScale:
        """Counts, times, and whatever else is analysed by its log, have no ceiling."""
        known = self.variable.values
        return NormalScale(known, not np.array_equal(known, self.regression.straightened(known)))

    @cached_property
    def _ladder(self) -> tuple[Vector, Vector]:
        """The values that it may take on the regression's scale, rising, and as they are."""
        values = np.union1d(self._scale.distinct, self._scale.lines[:, 0])
        straight = self.regression.straightened(values)
        order = np.argsort(straight)
        order = order[np.isfinite(straight[order])]
        return straight[order], values[order]

    def fit(self, chains: Chains, step: Step) -> Draw:
        if not step.iteration:
            return ByMethod(self.method).fit(chains, step)
        regression, observed = self.regression.drawn(chains, step), self.variable.observed
        slots = np.concatenate([[0], self.slots, np.intersect1d(step.predictors, chains.spare)])

        def table(state: Chains) -> Cube:
            prediction = standard_prediction(regression, state, chains)
            return np.concatenate([state.x.take(slots, axis=1), prediction, prediction], axis=1)

        x, places = table(chains), np.arange(slots.size + 1)
        straight = self.regression.straightened(self.variable.values)
        spread = straight.std() or 1.0
        x[:, -1, observed] = (straight - straight.mean()) / spread
        target = replace(self.variable, slots=range(places.size, places.size + 1))
        estimate, drawn, _ = regress(Training(x, target, places), step.rng)
        residuals = straight - spread * linear_predictors(x, places, estimate, observed)
        ranked = rank_donors(x, places, estimate, observed, np.arange(observed.size, dtype=float))

        def draw(state: Chains, rows: Indices, uniforms: Matrix) -> Matrix:
            theirs = table(state)
            donors = match_by_rank(
                theirs, places, drawn, rows, uniforms, *ranked, self.method.donors
            )
            moved = np.take_along_axis(residuals, donors.astype(np.int64), axis=1)
            moved += spread * linear_predictors(theirs, places, drawn, rows)
            return self._scale.nearest(np.interp(moved, *self._ladder))

        return draw
