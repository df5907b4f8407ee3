"""Grouping rows by which of their values are missing."""

import numpy as np

from gapfit.arrays import Indices, Mask, Matrix


def complete_rows(values: Matrix) -> Mask:
    return np.asarray(~np.isnan(values).any(axis=0))


def incomplete_columns(values: Matrix) -> Mask:
    return np.asarray(np.isnan(values).any(axis=1))


def split_by_pattern(gaps: Mask) -> dict[tuple[bool, ...], Indices]:
    """The rows of each pattern in a (columns, rows) mask. The complete pattern comes first."""
    if not gaps.shape[1]:
        return {}
    if not gaps.shape[0]:
        return {(): np.arange(gaps.shape[1])}
    packed = np.packbits(gaps, axis=0)
    order = np.lexsort(packed[::-1])
    packed = packed[:, order]
    changes = (packed[:, 1:] != packed[:, :-1]).any(axis=0).nonzero()[0] + 1
    starts = [0, *changes.tolist()]
    patterns = gaps[:, order[starts]].T.tolist()
    return {
        tuple(pattern): order[start:stop]
        for pattern, start, stop in zip(patterns, starts, [*starts[1:], None], strict=True)
    }
