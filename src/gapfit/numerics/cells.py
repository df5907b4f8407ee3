"""Grouping rows by their combination of levels."""

import numpy as np

from gapfit.arrays import Indices, Matrix


def number_cells(codes: Matrix) -> Indices:
    """For (categories, rows) with no gap, the rank of each row's combination among all rows'.

    `np.unique` along an axis gives the same, but sorts records, which is tens of times slower.
    """
    cells = np.zeros(codes.shape[1], np.int64)
    for row in codes.astype(np.int64):
        cells = np.unique(cells * (row.max(initial=0) + 1) + row, return_inverse=True)[1]
    return cells
