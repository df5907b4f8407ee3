"""Imputing a column that varies within clusters, by any method.

1. Draw each cluster's effect on the column, from a linear model with a random intercept and the
   clusters' means of the predictors (Grund, Lüdtke and Robitzsch 2018). A cluster that lacks the
   column draws from the distribution between clusters.
2. Give the effect to the column's own model, as one more predictor.

A drawn effect has the variance of a true one, and the same covariance with the observed values. So
the imputed values are as alike within a cluster as the observed ones, even for a category or a
skewed number, which the linear model does not describe.
"""

from dataclasses import dataclass

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix
from gapfit.data.limits import is_censored
from gapfit.imputation.chains import Chains
from gapfit.imputation.clusters.absent_category import WeighedLevels
from gapfit.imputation.clusters.means import VarianceComponents, cluster_means
from gapfit.imputation.clusters.random_intercepts import (
    ClusterData,
    RandomIntercepts,
    draw_random_intercepts,
)
from gapfit.imputation.steps import ColumnModel, Draw, Step
from gapfit.imputation.variables import CodedVariable
from gapfit.numerics.chains import select

_MOST_EFFECTS = 8  # for one column; a multinomial model gains their number times its levels
_CANDIDATES = 12  # for the effects of a cluster that lacks a category


@dataclass(frozen=True)
class Multilevel(ColumnModel):
    inner: ColumnModel
    contrasts: Matrix  # (effects, the column's slots): what each cluster has an effect on

    def fit(self, chains: Chains, step: Step) -> Draw:
        assert chains.clusters is not None
        slots, rows = self._sources(chains, step)
        count = int(chains.clusters.max()) + 1
        predictors = chains.x[:, slots[1:]]
        means, sizes = cluster_means(predictors, chains.clusters, count)
        components = VarianceComponents.of(predictors, means, sizes)
        context = components.shrunken(means, sizes)

        models, effects = [], []
        for number, table in enumerate(self._tables(chains, step.target, slots, rows)):
            means, sizes = cluster_means(table, chains.clusters[rows], count)
            data = ClusterData(sizes, means, context)
            key = "intercepts", step.target, number
            previous = chains.fits.get(key) if step.iteration > 1 else None
            within = table @ table.swapaxes(1, 2) - (means * sizes) @ means.swapaxes(1, 2)
            model = chains.fits[key] = draw_random_intercepts(data, within, previous, step.rng)
            models.append(model)
            effects.append(model.effects(data, step.rng))
        known = np.stack(effects, axis=1)
        spare = chains.spare[: len(models)]
        chains.store_spare(known.take(chains.clusters, axis=2))
        seed = int(step.rng.integers(2**63))

        def with_new_clusters(followers: Chains) -> Cube:
            """A new cluster's rows tell of its own effect, and of nothing else."""
            assert followers.clusters is not None
            clusters, rng = followers.clusters, np.random.default_rng(seed)
            total = max(count, int(clusters.max()) + 1)
            means, sizes = cluster_means(followers.x[:, slots[1:]], clusters, total)
            context = components.shrunken(means, np.maximum(sizes, 1))
            observed = np.flatnonzero(~np.isnan(followers.values[step.target]))
            found = np.empty((followers.count, len(models), total))
            for number, table in enumerate(self._tables(followers, step.target, slots, observed)):
                means, sizes = cluster_means(table, clusters[observed], total)
                found[:, number] = models[number].effects(ClusterData(sizes, means, context), rng)
            found[:, :, :count] = known
            return found

        inner = self.inner.fit(chains, step._replace(predictors=np.append(step.predictors, spare)))
        if isinstance(inner, WeighedLevels):
            _choose_absent_effects(chains, step, inner, models, context, known)

        def draw(state: Chains, rows: Indices, uniforms: Matrix) -> Matrix:
            assert state.clusters is not None
            effects = known if state is chains else with_new_clusters(state)
            # Every column uses the same spare slots, and a model may draw long after its fit.
            state.x[:, spare[:, None], rows] = effects.take(state.clusters[rows], axis=2)
            return inner(state, rows, uniforms)

        return draw

    def _sources(self, chains: Chains, step: Step) -> tuple[Indices, Indices]:
        """The slots and the rows that the inner model learns from."""
        slots, observed = step.predictors, chains.variables[step.target].observed
        if not step.iteration or step.target not in chains.draws:
            return slots, observed
        gaps = chains.missing[step.target]
        informative = ~np.isnan(chains.draws[step.target]).any(axis=0)
        if self.inner.learns_from_imputed:
            slots = slots[~np.isin(slots, self.inner.outcome_slots)]
        else:
            informative &= is_censored(chains.values[step.target, gaps])
        return slots, np.append(observed, gaps[informative])

    def _tables(self, chains: Chains, target: int, slots: Indices, rows: Indices) -> list[Cube]:
        """For each effect, the predictors and then the response."""
        predictors = select(chains.x, slots, rows)
        own = select(chains.x, np.array(chains.variables[target].slots), rows)
        return [np.concatenate([predictors, row[None] @ own], axis=1) for row in self.contrasts]


def lacking_clusters(variable: CodedVariable, clusters: Indices) -> Indices:
    return np.setdiff1d(clusters, clusters[variable.observed])


def _choose_absent_effects(
    chains: Chains,
    step: Step,
    levels: WeighedLevels,
    models: list[RandomIntercepts],
    context: Cube,
    effects: Cube,
) -> None:
    """In place. The present effects compete with draws from the distribution between clusters."""
    assert chains.clusters is not None
    absent = lacking_clusters(chains.variables[step.target], chains.clusters)
    rows = np.flatnonzero(np.isin(chains.clusters, absent))
    places = np.searchsorted(absent, chains.clusters[rows])
    present, context = effects[:, :, absent], context[:, :, absent]
    candidates = [present] + [
        np.stack([model.unseen_effects(context, step.rng) for model in models], axis=1)
        for _ in range(_CANDIDATES - 1)
    ]
    changes = [(candidate - present).take(places, axis=2) for candidate in candidates]
    means, sizes = cluster_means(levels.log_chances(chains, rows, changes), places, absent.size)
    chosen = (means * sizes + step.rng.gumbel(size=means.shape)).argmax(axis=0)
    effects[:, :, absent] = np.choose(chosen[:, None], candidates)


def contrasts_of(variable: CodedVariable, clusters: Indices) -> Matrix:
    """Combinations of a column's slots, with a variance of 1, that clusters may shift.

    Ordered levels move up or down together. Unordered ones are combined so that they are
    uncorrelated both within and between clusters, and their effects can be drawn one by one.
    """
    column = variable.column
    if not column.levels:
        return np.ones((1, 1))
    if column.kind != "unordered":
        return np.arange(1, len(column.levels))[None] / variable.values.std()
    indicators = column.indicators(variable.values).astype(float)
    indicators -= indicators.mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(indicators @ indicators.T / variable.values.size)
    occurs = variances > 1e-10
    whitening = (axes[:, occurs] / np.sqrt(variances[occurs])).T
    means, sizes = cluster_means(
        (whitening @ indicators)[None], clusters[variable.observed], 1 + int(clusters.max())
    )
    _, least_clustered_first = np.linalg.eigh((means[0] * sizes) @ means[0].T)
    return least_clustered_first.T[-_MOST_EFFECTS:] @ whitening
