"""Moments of each pair of columns, over the rows that have both."""

from typing import NamedTuple

import numpy as np

from gapfit.arrays import Matrix


class Moments(NamedTuple):
    counts: Matrix
    covariance: Matrix
    correlation: Matrix


def pairwise_moments(values: Matrix) -> Moments:
    """As R's cov and cor with use = "pairwise.complete.obs". Too few rows give NaN."""
    present = (~np.isnan(values)).astype(float)
    with np.errstate(all="ignore"):
        # Centring first keeps the sums below from cancelling.
        means = np.nansum(values, axis=1) / present.sum(axis=1)
        centred = np.nan_to_num(values - means[:, None])
        counts, sums = present @ present.T, centred @ present.T
        products = centred @ centred.T - sums * sums.T / counts
        raw_squares = centred**2 @ present.T
        squares = raw_squares - sums**2 / counts
        squares[squares <= 1e-12 * raw_squares] = np.nan  # constant on the shared rows
        covariance = np.where(counts > 1, products / (counts - 1), np.nan)
        return Moments(counts, covariance, np.clip(products / np.sqrt(squares * squares.T), -1, 1))
