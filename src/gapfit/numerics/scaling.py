"""To standardised columns, and back."""

import numpy as np

from gapfit.arrays import Cube, Matrix, Vector


def standardize_known(values: Matrix) -> tuple[Matrix, Vector, Vector]:
    """The standardised columns, their means and their scales. A constant has a scale of 0."""
    counts = np.maximum((~np.isnan(values)).sum(axis=1), 1)
    means = np.nansum(values, axis=1) / counts
    centred = values - means[:, None]
    scales = np.sqrt(np.nansum(centred**2, axis=1) / counts)
    scales[scales <= 1e-13 * np.abs(means)] = 0.0
    return centred / np.where(scales > 0, scales, np.inf)[:, None], means, scales


def in_original_units(
    beta: Matrix, roots: Cube, means: Matrix, factors: Matrix
) -> tuple[Matrix, Cube]:
    """Estimates and covariances, from fits to standardised terms and their precisions' factors.

    A term that could not be estimated gets 0, with no variance.
    """
    tables, size = beta.shape
    back = np.tile(np.eye(size), (tables, 1, 1))
    back[:, 1:] *= factors[:, :, None]
    back[:, 0, 1:] = -means * factors
    estimated = roots.diagonal(axis1=1, axis2=2) > 0
    lower = np.where(estimated[:, :, None], np.tril(roots), np.eye(size))
    half = (np.linalg.inv(lower) * estimated[:, :, None]) @ back.transpose(0, 2, 1)
    return np.einsum("tab,tb->ta", back, beta), half.transpose(0, 2, 1) @ half
