"""A random intercept for each cluster, in the regression that imputation is compatible with.

Without it, a site's high outcomes would be put down to its missing predictors.
"""

import numpy as np

from gapfit.arrays import Indices, Matrix
from gapfit.models.compatibility.drawn import View


def draw_intercepts(
    view: View, clusters: Indices, previous: Matrix | None, rng: np.random.Generator
) -> Matrix:
    """From the normal approximation to their posterior. The view's linear predictors take them.

    Their variance comes by moments, from one Newton step for each (DerSimonian and Laird 1986).
    """
    chains, count = len(view.linear), int(clusters.max()) + 1
    previous = np.zeros((chains, count)) if previous is None else previous
    formula, constants, unit = view.evidence
    nudge = unit / 2
    cells = (clusters + count * np.arange(chains)[:, None]).ravel()
    below, at, above = (
        np.bincount(cells, np.nan_to_num(formula(view.linear + step, *constants)).ravel())
        for step in (-nudge, 0.0, nudge)
    )
    information = np.maximum(2 * at - below - above, 0.0).reshape(chains, count) / nudge**2
    pulls = (above - below).reshape(chains, count) / (2 * nudge) + information * previous

    total = information.sum(axis=1, keepdims=True) + 1e-300
    centred = pulls - information * pulls.sum(axis=1, keepdims=True) / total
    excess = (centred**2 - information * (1 - information / total)).sum(axis=1, keepdims=True)
    variances = np.maximum(excess, 0.0) / ((information**2).sum(axis=1, keepdims=True) + 1e-300)
    left = variances / (1 + variances * information)
    drawn = left * pulls + np.sqrt(left) * rng.standard_normal(pulls.shape)
    view.linear += (drawn - previous).take(clusters, axis=1)
    return drawn
