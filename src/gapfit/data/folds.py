"""Dealing rows into shuffled, stratified folds."""

import numpy as np

from gapfit.arrays import Indices


def deal_folds(strata: Indices, groups: Indices, folds: int, rng: np.random.Generator) -> Indices:
    """Each row's fold. Rows of one group stay together, and like groups are spread evenly."""
    group_of_row = np.unique(groups, return_inverse=True)[1]
    count = int(group_of_row.max()) + 1
    contents = [np.bincount(group_of_row[strata == s], minlength=count) for s in np.unique(strata)]
    # The last stratum, which holds the events, is dealt first.
    order = np.lexsort([rng.random(count), *(-rows for rows in contents)])
    rounds = rng.permuted(np.tile(np.arange(folds), (-(-count // folds), 1)), axis=1)
    fold_of_group = np.empty(count, np.int64)
    fold_of_group[order] = rounds.ravel()[:count]
    return fold_of_group[group_of_row]
