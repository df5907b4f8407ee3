"""Available-case means and covariances."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gapfit.data.table import Table
from gapfit.errors import DataError
from gapfit.notices import Log, Notice
from gapfit.numerics.pairwise import pairwise_moments

_SMALLEST = 1e-8  # an eigenvalue of the scaled covariance below this counts as none


@dataclass(frozen=True, repr=False, eq=False)
class Pairwise:
    """What `gapfit.pairwise` returns: moments from all the rows that each can use.

    Attributes:
        means: Each from its column's observed rows.
        covariance: Each entry from the rows where both columns were observed.
        correlation: From the same rows.
        counts: How many rows each entry rests on.
        positive_definite: Whether a regression can rest on the covariance. If not, see `repaired`.
        notices: What was left out or found doubtful.

    Example:
        >>> import gapfit as gf
        >>> moments = gf.pairwise(gf.example("airquality"))
        >>> round(float(moments.means["Ozone"]), 1), int(moments.counts.loc["Ozone", "Wind"])
        (42.1, 116)
    """

    means: pd.Series
    covariance: pd.DataFrame
    correlation: pd.DataFrame
    counts: pd.DataFrame
    positive_definite: bool
    notices: tuple[Notice, ...]

    def repaired(self) -> pd.DataFrame:
        """A positive-definite covariance with the same variances, by raising its eigenvalues."""
        if self.positive_definite:
            return self.covariance.copy()
        scaled, scales = _scaled(self.covariance)
        if not np.isfinite(scaled).all():
            raise DataError("Some covariances are unknown, or a column is constant; use gapfit.em.")
        values, vectors = np.linalg.eigh(scaled)
        raised = (vectors * np.maximum(values, 100 * _SMALLEST)) @ vectors.T
        scales = scales / np.sqrt(np.diag(raised))
        return pd.DataFrame(raised * np.outer(scales, scales), *self.covariance.axes)

    def __repr__(self) -> str:
        rows = pd.Series(np.diag(self.counts), self.means.index, name="rows")
        table = pd.concat([self.means.rename("mean"), rows, self.covariance], axis=1)
        text = table.to_string(float_format="{:.5g}".format)
        heading = "Available-case means and covariances"
        return "\n".join([heading, text, *(f"- {notice}" for notice in self.notices)])


def _scaled(covariance: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    scales = np.sqrt(np.diag(covariance))
    with np.errstate(all="ignore"):
        return covariance.to_numpy() / np.outer(scales, scales), scales


def estimate_pairwise(table: Table, log: Log) -> Pairwise:
    numbers = {}
    for column, values in zip(table.columns, table.values, strict=True):
        if any(isinstance(level, str) for level in column.levels) or column.kind == "unordered":
            log.add("column-left-out", "Left out {}, which holds categories.", [column.name])
        else:
            numbers[column.name] = column.numbers(values)
    if not numbers:
        raise DataError("The data have no numeric column; code categories as numbers first.")
    names, values = list(numbers), np.array(list(numbers.values()))
    counts, covariance, correlation = (
        pd.DataFrame(m, names, names) for m in pairwise_moments(values)
    )
    scaled, definite = _scaled(covariance)[0], False
    if not np.isfinite(scaled).all():
        message = (
            "The covariance is incomplete: {} is constant, or shares too few rows with another."
        )
        log.add(
            "not-positive-definite", message, covariance.index[~np.isfinite(scaled).all(axis=0)]
        )
    else:
        eigenvalues, vectors = np.linalg.eigh(scaled)
        if not (definite := bool(eigenvalues[0] > _SMALLEST)):
            loadings = np.abs(vectors[:, 0])
            involved = covariance.index[loadings > 0.3 * loadings.max()]
            message = (
                f"The covariance is not positive definite (scaled, its least eigenvalue is "
                f"{eigenvalues[0]:.3g}), so no regression can rest on it. The estimates for "
                "{} clash or repeat each other. Use gapfit.em, or repaired()."
            )
            log.add("not-positive-definite", message, involved)
    means = pd.Series(np.nanmean(values, axis=1), names)
    return Pairwise(means, covariance, correlation, counts.astype(int), definite, log.notices())
