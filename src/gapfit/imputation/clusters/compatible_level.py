"""A column that is constant within clusters, under the regression's own likelihood.

Candidates are drawn without the outcome. One of them, or the present value, is then chosen by the
likelihood of all the cluster's outcomes. The cluster's intercept is integrated out of that.
"""

from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from gapfit.arrays import Indices, Matrix
from gapfit.imputation.chains import Chains
from gapfit.imputation.clusters.cluster_level import ClusterLevel
from gapfit.imputation.limits.censored import CensoredNormal
from gapfit.imputation.methods.protocol import ArrayMethod
from gapfit.imputation.steps import ColumnModel, Draw, Step
from gapfit.imputation.variables import with_intercept

_CANDIDATES = 24


@runtime_checkable
class UnderRegression(Protocol):
    """A column's model that is compatible with a regression."""

    @property
    def regression(self) -> Any:
        """As `compatible/regression.py` describes it. That package builds on this one."""


@dataclass(frozen=True)
class CompatibleClusterLevel(ColumnModel):
    method: ArrayMethod | CensoredNormal
    regression: Any

    def _without_likelihood(self, is_proposal: bool) -> ColumnModel:
        if isinstance(self.method, CensoredNormal):
            return self.method
        return ClusterLevel(self.method, is_proposal)

    def fit(self, chains: Chains, step: Step) -> Draw:
        if not step.iteration:
            return self._without_likelihood(is_proposal=False).fit(chains, step)
        others = sorted({*self.regression.predictors} - {step.target})
        slots = with_intercept(tuple(chains.variables[other].slots for other in others))
        slots = np.intersect1d(slots, step.predictors)
        proposal = self._without_likelihood(is_proposal=True)
        propose = proposal.fit(chains, step._replace(predictors=slots))
        regression = self.regression.drawn(chains, step)

        def draw(state: Chains, rows: Indices, uniforms: Matrix) -> Matrix:
            assert state.clusters is not None
            rng = np.random.default_rng(int(uniforms[0, 0] * 2**53))
            repeated = np.tile(rows, _CANDIDATES)
            drawn = propose(state, repeated, rng.random((state.count, repeated.size)))
            candidates = drawn.reshape(state.count, _CANDIDATES, rows.size).swapaxes(0, 1)
            present = state.current(step.target, rows)
            candidates[0] = np.where(np.isnan(present), candidates[0], present)

            clusters = state.clusters[rows]
            logs = regression.log_chance_by_cluster(state, step.target, clusters, candidates)
            logs = np.where(np.isnan(logs), -np.inf, logs)
            chosen = (logs + rng.gumbel(size=logs.shape)).argmax(axis=0)
            return np.take_along_axis(candidates, chosen[None], axis=0)[0]

        return draw
