"""Each randomised cluster's effect on one visit's values, as more predictors for its model.

It is drawn from a linear model with a random intercept, as in `imputation/clusters/multilevel.py`.
"""

import numpy as np

from gapfit.arrays import Cube, Indices, Mask, Matrix
from gapfit.imputation.clusters.means import cluster_means
from gapfit.imputation.clusters.random_intercepts import ClusterData, draw_random_intercepts
from gapfit.trials.layout import Layout


def draw_cluster_effects(
    layout: Layout,
    x: Cube,
    contextual: Mask,
    responses: Matrix,
    patients: Indices,
    rng: np.random.Generator,
) -> Cube:
    """Shaped (imputations, responses, clusters). `x` starts with the intercept.

    The clusters' means of the `contextual` columns have slopes of their own.
    """
    assert layout.clusters is not None
    clusters, count = layout.clusters[patients], int(layout.clusters.max()) + 1
    context, sizes = cluster_means(x[:, contextual], clusters, count)
    # Centred within arms, so that no part of the treatment's effect passes for a cluster's.
    arms = layout.arms[patients]
    for own in (np.unique(clusters[arms == arm]) for arm in np.unique(arms)):
        context[:, :, own] -= context[:, :, own].mean(axis=2, keepdims=True)
    effects = []
    for response in responses:
        table = np.concatenate([x, np.broadcast_to(response, x[:, :1].shape)], axis=1)
        means, _ = cluster_means(table, clusters, count)
        within = table @ table.swapaxes(1, 2) - (means * sizes) @ means.swapaxes(1, 2)
        data = ClusterData(sizes, means, context)
        effects.append(draw_random_intercepts(data, within, None, rng).effects(data, rng))
    return np.stack(effects, axis=1)
