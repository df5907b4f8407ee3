"""A category that whole clusters lack, under the regression's own likelihood.

Such a cluster's outcomes tell how common each level is there: under an interaction, for instance,
by their slope. A model of the observed rows cannot hear that. So a level is drawn from a model
without the outcome, fitted to the present values, times the outcome's likelihood. The cluster's
effects are chosen by that product, summed over the levels.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.imputation.chains import Chains
from gapfit.imputation.methods.protocol import PRIOR_PRECISION
from gapfit.imputation.steps import ColumnModel, Draw, Step
from gapfit.numerics.category_chain import ObservedLevels
from gapfit.numerics.chains import perturb, select
from gapfit.numerics.newton import ENOUGH_FOR_A_DRAW

_IMPOSSIBLE = -1e9


@dataclass(frozen=True)
class AbsentCategory(ColumnModel):
    plain: ColumnModel  # for the first pass
    regression: Any  # as `compatible/regression.py` describes it
    outcome_slots: Sequence[int] = ()
    learns_from_imputed = True

    def fit(self, chains: Chains, step: Step) -> Draw:
        if not step.iteration:
            return self.plain.fit(chains, step)
        slots = step.predictors[~np.isin(step.predictors, self.outcome_slots)]
        rows = np.arange(chains.values.shape[1])
        tables, drawn = select(chains.x, slots, rows), []
        for x, codes in zip(tables, chains.current(step.target, rows), strict=True):
            response = ObservedLevels.of(codes)
            beta, factors = response.fit(x[None], PRIOR_PRECISION, ENOUGH_FOR_A_DRAW)
            drawn.append(perturb(beta, factors, step.rng.standard_normal(beta.shape)))
        later = np.reshape(drawn, (chains.count, -1, slots.size))
        coefficients = np.pad(later, ((0, 0), (1, 0), (0, 0)))
        regression = self.regression.drawn(chains, step)
        return WeighedLevels(regression, step.target, response.labels, slots, coefficients)


@dataclass(frozen=True)
class WeighedLevels:
    regression: Any
    target: int
    labels: Vector
    slots: Indices  # ending with the clusters' effects
    coefficients: Cube  # (chains, levels, slots)

    def __call__(self, state: Chains, rows: Indices, uniforms: Matrix) -> Matrix:
        logs = self._logits(state, rows) + self._log_likelihoods(state, rows)
        totals = np.exp(logs - logs.max(axis=1, keepdims=True)).cumsum(axis=1)
        return np.asarray(self.labels[(totals < uniforms[:, None] * totals[:, -1:]).sum(axis=1)])

    def log_chances(self, state: Chains, rows: Indices, changes: Sequence[Cube]) -> Cube:
        """Of the rows' outcomes under each change to their effects: (changes, chains, rows)."""
        logits, logs = self._logits(state, rows), self._log_likelihoods(state, rows)
        likelihoods, found = np.exp(logs - logs.max(axis=1, keepdims=True)), []
        for change in changes:
            moved = logits + self.coefficients[:, :, -change.shape[1] :] @ change
            odds = np.exp(moved - moved.max(axis=1, keepdims=True))
            found.append((odds * likelihoods).sum(axis=1) / odds.sum(axis=1))
        return np.asarray(np.log(np.maximum(found, 1e-300)))

    def _logits(self, state: Chains, rows: Indices) -> Cube:
        return self.coefficients @ select(state.x, self.slots, rows)

    def _log_likelihoods(self, state: Chains, rows: Indices) -> Cube:
        """Shaped (chains, levels, rows)."""
        cells = np.arange(state.count * rows.size)
        tried = np.repeat(self.labels[:, None], cells.size, axis=1)
        logs = self.regression.log_chance(state, self.target, rows)(cells, tried)
        by_level = np.fmax(logs, _IMPOSSIBLE).reshape(-1, state.count, rows.size)
        return np.asarray(by_level.swapaxes(0, 1))
