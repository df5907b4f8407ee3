"""Regime means in one completed data set: weighted, adjusted for baseline, with a sandwich."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Indices, Mask, Matrix, Vector
from gapfit.trials.history import encode
from gapfit.trials.layout import Layout
from gapfit.trials.leverage import Leverage, orthonormal, unit_totals
from gapfit.trials.regimes import Regime, cross_classify, weigh


class RegimeMeans(NamedTuple):
    means: Vector
    covariance: Matrix
    randomisation_noise: Matrix  # the part of it that comes from randomisations that were imputed
    patients: Vector  # whose paths agree with each regime
    effective: Vector  # Kish's effective number of them
    heaviest: Vector  # the largest share of the weight that one patient has


class Estimator:
    """All that does not depend on the outcome, so that it serves every visit and shift.

    Covariates have one slope within regimes. With one stage, that is the analysis of covariance.
    """

    def __init__(
        self,
        layout: Layout,
        regimes: Sequence[Regime],
        adjust: Sequence[int],
        table: Matrix,
        usable: Mask,
    ) -> None:
        self.layout = layout
        self.table = table
        self.stages = len(regimes[0].stages)
        weights, recorded, self.cells = weigh(layout, regimes, table.__getitem__, usable)
        self.used = ~np.isnan(weights[0])
        weights = np.nan_to_num(weights)
        totals = weights.sum(axis=1, keepdims=True)
        totals[totals == 0] = np.inf
        self.shares = weights / totals
        self.imputed_shares = (self.shares - recorded / totals) * self.used
        self.patients = np.count_nonzero(weights, axis=1).astype(float)
        self.x = self._covariates(adjust)
        # For the slopes, a regime's weights average 1, so that arms count by their sizes.
        self.slope_weights = self.shares * self.patients[:, None]
        self.centres = self.x @ self.shares.T  # (covariates, regimes)
        deviations = self._deviations(self.slope_weights)
        values, axes = np.linalg.eigh(deviations @ self.x.T)
        kept = values > 1e-9 * layout.patients
        self.inverse = (axes[:, kept] / values[kept]) @ axes[:, kept].T
        self.slopes = self.inverse @ deviations
        self.linear = self.shares - self.centres.T @ self.slopes  # the means are this times y

    def _covariates(self, adjust: Sequence[int]) -> Matrix:
        """Centred. Those to whom a covariate does not apply have an indicator of their own."""
        blocks = [np.empty((0, self.layout.patients))]
        for index in adjust:
            blocks.append(encode(self.layout.slots[index], self.table[index][None])[0])
            if (blank := np.isnan(self.table[index]) & self.used).any():
                blocks.append(blank[None])
        x = np.vstack(blocks) * self.used
        return (x - x.sum(axis=1, keepdims=True) / max(self.used.sum(), 1)) * self.used

    def _deviations(self, weights: Matrix) -> Matrix:
        """Each patient's covariates less a regime's centre, weighted and summed over regimes."""
        return self.x * weights.sum(axis=0) - self.centres @ weights

    def means(self, y: Vector) -> Vector:
        return np.where(self.patients > 0, self.linear @ np.where(self.used, y, 0), np.nan)

    @cached_property
    def units(self) -> Vector:
        """How many patients, or randomised clusters, follow each regime."""
        return np.count_nonzero(unit_totals(self.shares, self.layout.clusters), axis=1) * 1.0

    @cached_property
    def bases(self) -> tuple[Matrix, Matrix]:
        """Of the first treatments, and of what the covariates add to them."""
        arms = self.layout.arms
        indicators = (arms[:, None] == np.unique(arms[self.used])) & self.used[:, None]
        of_arms = indicators / np.sqrt(indicators.sum(axis=0))
        return of_arms, orthonormal(self.x.T - of_arms @ (of_arms.T @ self.x.T))

    @cached_property
    def _leverage(self) -> Leverage:
        """Later randomisations of patients keep the sandwich that such trials are published with,
        and observed shares have their own correction. Only the covariates' leverage is left then.
        """
        clusters = self.layout.clusters
        if clusters is None and (self.stages > 1 or self.cells):
            return Leverage(self.bases[1], None)
        return Leverage(np.hstack(self.bases), clusters)

    def influence(self, y: Vector) -> Matrix:
        """Each patient's on each mean, corrected for leverage."""
        y = np.where(self.used, y, 0)
        explained = (self.slopes @ y) @ self.x
        residuals = y - explained - (self.linear @ y)[:, None]
        total = self.shares.sum(axis=0)
        own = (self.shares * residuals).sum(axis=0) / np.where(total > 0, total, 1)
        residuals += self._leverage.corrected(own) - own
        scores = self._deviations(self.slope_weights * residuals)
        influence = self.shares * residuals - (self.centres.T @ self.inverse) @ scores
        for strata, arms in reversed(self.cells if self.layout.clusters is None else []):
            # Estimated shares remove the noise of how many were randomised to each arm.
            sizes = np.bincount(arms)[arms]
            unbiased = np.sqrt(sizes / np.maximum(sizes - 1, 1)) if arms is self.cells[-1][1] else 1
            within = (influence - _group_means(influence, arms)) * unbiased
            influence = within + _group_means(influence, strata)
        # The means stand at the covariates' own, which are estimates too.
        return influence + explained / max(self.used.sum(), 1)

    @cached_property
    def _imputed_paths(self) -> Indices:
        given = [np.nan_to_num(self.table[s.treatment], nan=-1) for s in self.layout.stages]
        return cross_classify([self.imputed_shares.any(axis=0), *given])

    def imputed_influence(self, y: Vector) -> Matrix:
        """The share of each patient's influence that imputed randomisations added or took away."""
        if not self.imputed_shares.any():
            return self.imputed_shares
        y = np.where(self.used, y, 0)
        adjusted = (y - (self.slopes @ y) @ self.x)[None]
        return self.imputed_shares * (adjusted - _group_means(adjusted, self._imputed_paths))


def estimate(subgroups: Sequence[Estimator], y: Vector) -> RegimeMeans:
    """Each subgroup's means in turn. One patient or cluster gives no error, and so no mean."""
    influence = np.vstack([each.influence(y) for each in subgroups])
    influence = unit_totals(influence, subgroups[0].layout.clusters)
    imputed = np.vstack([each.imputed_influence(y) for each in subgroups])
    means = np.concatenate([np.where(each.units > 1, each.means(y), np.nan) for each in subgroups])
    shares = np.vstack([each.shares for each in subgroups])
    squares = np.where(np.isnan(means), np.nan, np.square(shares).sum(axis=1))
    return RegimeMeans(
        means=means,
        covariance=influence @ influence.T,
        randomisation_noise=imputed @ imputed.T,
        patients=np.concatenate([each.patients for each in subgroups]),
        effective=1 / squares,
        heaviest=np.where(np.isnan(means), np.nan, shares.max(axis=1)),
    )


def _group_means(values: Matrix, groups: Indices) -> Matrix:
    sums = np.array([np.bincount(groups, row) for row in values])
    return (sums / np.bincount(groups))[:, groups]
