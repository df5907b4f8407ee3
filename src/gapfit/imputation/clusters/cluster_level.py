"""Imputing a column that is constant within each cluster, such as a hospital's size.

Its model has a row for each cluster, and the clusters' means as its predictors (Yucel 2008).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gapfit.arrays import Cube, Indices, Mask, Matrix, Vector
from gapfit.imputation.chains import Chains
from gapfit.imputation.clusters.means import VarianceComponents, cluster_means
from gapfit.imputation.methods.pmm import PredictiveMeanMatching
from gapfit.imputation.methods.protocol import ArrayMethod, Training
from gapfit.imputation.rules import PossibleValues
from gapfit.imputation.steps import ColumnModel, Draw, Rule, Step
from gapfit.imputation.variables import CodedVariable

_COINCIDENCE = math.log(0.001)
# Of each predictor between clusters. With only 1, the methods' prior on slopes would outweigh
# what a few sites say, and weaken every association.
_SPREAD = 2.0
_CLUSTERS_PER_DONOR = 10  # five donors among a few sites are hardly a match


def is_cluster_level(variable: CodedVariable, clusters: Indices) -> bool:
    """Whether the known values agree within every cluster, which chance would hardly bring about.

    A rare finding may agree only because few patients have it.
    """
    values, clusters = variable.values, clusters[variable.observed]
    by_cluster = _by_cluster(values, clusters, int(clusters.max()) + 1)
    if (by_cluster[clusters] != values).any():
        return False
    present = ~np.isnan(by_cluster)
    _, level, counts = np.unique(by_cluster[present], return_inverse=True, return_counts=True)
    repeats = np.bincount(clusters)[present] - 1
    return bool(repeats @ np.log(counts[level] / level.size) < _COINCIDENCE)


def _by_cluster(values: Vector, clusters: Indices, count: int) -> Vector:
    """A known value from each cluster, or NaN."""
    found, known = np.full(count, np.nan), ~np.isnan(values)
    found[clusters[known]] = values[known]
    return found


@dataclass(frozen=True)
class ClusterLevel(ColumnModel):
    method: ArrayMethod
    is_proposal: bool = False  # of candidates for a likelihood to choose among, so they must vary

    def fit(self, chains: Chains, step: Step) -> Draw:
        assert chains.clusters is not None
        variable, count = chains.variables[step.target], int(chains.clusters.max()) + 1
        x = chains.x[:, step.predictors[1:]]
        components = VarianceComponents.of(x, *cluster_means(x, chains.clusters, count))
        scale = np.sqrt(components.between) / _SPREAD

        def predictors(state: Chains) -> Cube:
            assert state.clusters is not None
            means, sizes = cluster_means(
                state.x[:, step.predictors[1:]],
                state.clusters,
                max(count, int(state.clusters.max()) + 1),
            )
            scaled = components.shrunken(means, np.maximum(sizes, 1)) / scale
            return np.concatenate([np.ones((state.count, 1, sizes.size)), scaled], axis=1)

        values = _by_cluster(variable.values, chains.clusters[variable.observed], count)
        known, size = ~np.isnan(values), step.predictors.size
        target = replace(
            variable,
            slots=range(size, size + 1),
            observed=np.flatnonzero(known),
            left_out=np.flatnonzero(~known),
            values=values[known],
        )
        response = np.where(known, (values - variable.centre) / variable.scale, 0.0)
        table = np.concatenate([predictors(chains), np.tile(response, (chains.count, 1, 1))], 1)
        method = self.method
        if isinstance(method, PredictiveMeanMatching) and self.is_proposal:
            method = PredictiveMeanMatching(max(target.observed.size // 3, 10))
        elif isinstance(method, PredictiveMeanMatching):
            enough = math.ceil(target.observed.size / _CLUSTERS_PER_DONOR)
            method = PredictiveMeanMatching(min(method.donors, max(enough, 2)))
        model = method.fit(Training(table, target, np.arange(size)), None, step.rng)

        def draw(state: Chains, rows: Indices, uniforms: Matrix) -> Matrix:
            assert state.clusters is not None
            return model.draw(predictors(state), state.clusters[rows], uniforms)

        return draw


@dataclass(frozen=True)
class OnePerCluster:
    """A cluster's rows share its known value, or else one draw.

    Rows that follow the chains share the value of the chains' own rows.
    """

    target: int

    def draw(self, model: Draw, chains: Chains, rows: Indices, uniforms: Matrix) -> Matrix:
        assert chains.clusters is not None
        clusters, firsts, place = np.unique(
            chains.clusters[rows], return_index=True, return_inverse=True
        )
        draws = model(chains, rows[firsts], uniforms.take(firsts, axis=1))
        if (leaders := chains.leaders) is not None:
            assert leaders.clusters is not None
            applies = ~np.isnan(leaders.current(self.target, np.arange(leaders.clusters.size)))
            usable = np.flatnonzero(applies.all(axis=0))
            _, mine, theirs = np.intersect1d(
                clusters, leaders.clusters[usable], return_indices=True
            )
            draws[:, mine] = leaders.current(self.target, usable[theirs])
        count = int(chains.clusters.max()) + 1
        known = _by_cluster(chains.values[self.target], chains.clusters, count)[clusters]
        return np.where(np.isnan(known), draws, known).take(place, axis=1)


def takes_known_value(rules: Sequence[Rule], chains: Chains, target: int) -> Mask:
    """For each gap, whether it is filled with the value that another row of its cluster has."""
    gaps = chains.missing[target]
    if chains.clusters is None or OnePerCluster(target) not in rules:
        return np.zeros(gaps.size, bool)
    states = [chains, chains.leaders] if chains.leaders else [chains]
    known = [s.clusters[~np.isnan(s.values[target])] for s in states if s.clusters is not None]
    return np.isin(chains.clusters[gaps], np.concatenate(known))


def with_one_per_cluster(rules: Sequence[Rule], target: int) -> list[Rule]:
    """After bounds and rounding, and before the rules that depend on a row's other columns."""
    after = [place + 1 for place, rule in enumerate(rules) if isinstance(rule, PossibleValues)]
    place = max(after, default=0)
    return [*rules[:place], OnePerCluster(target), *rules[place:]]
