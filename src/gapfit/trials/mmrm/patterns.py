"""The sufficient statistics of patients who were seen at the same visits."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from gapfit.arrays import Cube, Indices, Mask, Matrix, Vector

_NUMBERS_PER_BATCH = 500_000
_TIE = 1e-8  # of the information that the data hold on a coefficient


@dataclass(frozen=True)
class Patterns:
    """`counts` and `products` have a first axis for samples, such as those of a jackknife."""

    seen: Mask  # (patterns, visits)
    groups: Indices  # which covariance matrix each pattern has
    counts: Matrix  # (samples, patterns)
    products: Cube  # of the terms and then the visits: (samples, patterns, columns, columns)
    penalty: Matrix  # on the coefficients, which are ordered by visit and then by term
    centres: Vector  # each visit's mean, which was subtracted
    variances: Vector  # of each visit's residuals, by least squares
    rows: Matrix  # (patients, columns), with 0 for a gap
    pattern_of: Indices

    @classmethod
    def of(cls, x: Matrix, y: Matrix, groups: Indices, cells: int) -> "Patterns":
        """The first `cells` columns of `x` are indicators that sum to 1. `y` has NaN for a gap."""
        seen = ~np.isnan(y)
        first, pattern_of = distinct_rows(np.column_stack([groups, seen]))
        centres = np.nanmean(y, axis=0)
        centred = np.where(seen, y - centres, 0)
        rows = np.hstack([x, centred])
        products = np.array([rows[own].T @ rows[own] for own in members(pattern_of)])
        variances = np.array(
            [
                _residual_variance(x[at], each[at])
                for each, at in zip(centred.T, seen.T, strict=True)
            ]
        )
        weight = _TIE * len(y) / variances.max()
        return cls(
            seen=seen[first],
            groups=groups[first],
            counts=np.bincount(pattern_of)[None].astype(float),
            products=products[None],
            penalty=weight * _ties(y.shape[1], np.arange(x.shape[1]) >= cells),
            centres=centres,
            variances=variances,
            rows=rows,
            pattern_of=pattern_of,
        )

    @property
    def visits(self) -> int:
        return self.seen.shape[1]

    @property
    def terms(self) -> int:
        return self.rows.shape[1] - self.visits

    @property
    def group_count(self) -> int:
        return int(self.groups.max()) + 1

    def samples(self, chosen: Indices) -> "Patterns":
        return replace(self, counts=self.counts[chosen], products=self.products[chosen])

    def leaving_out(self, units: Indices) -> Iterator["Patterns"]:
        """A sample without each patient or cluster in turn, in batches."""
        count = int(units.max()) + 1
        size = max(1, _NUMBERS_PER_BATCH // max(self.products.size, self.penalty.size))
        for start in range(0, count, size):
            samples = min(size, count - start)
            out = np.flatnonzero((units >= start) & (units < start + samples))
            places = units[out] - start, self.pattern_of[out]
            counts = self.counts.repeat(samples, axis=0)
            products = self.products.repeat(samples, axis=0)
            np.subtract.at(counts, places, 1)
            np.subtract.at(products, places, self.rows[out, :, None] * self.rows[out, None, :])
            yield replace(self, counts=counts, products=products)


def distinct_rows(keys: Indices) -> tuple[Indices, Indices]:
    """The first row of each kind, and each row's kind."""
    _, first, kinds = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    return first, kinds.ravel()


def members(kinds: Indices) -> list[Indices]:
    return np.split(np.argsort(kinds, kind="stable"), np.cumsum(np.bincount(kinds))[:-1])


def _residual_variance(x: Matrix, y: Vector) -> float:
    return float(np.mean((y - x @ np.linalg.lstsq(x, y)[0]) ** 2))


def _ties(visits: int, adjusting: Mask) -> Matrix:
    """A faint penalty on the changes of adjusting coefficients from visit to visit.

    It matters only where the data are silent, as when all of a small stratum have left, or are left
    out by the jackknife. That stratum then keeps the effect that it had at the visits beside.
    """
    changes = np.diff(np.eye(visits), axis=0)
    return np.kron(changes.T @ changes + 0.01 * np.eye(visits), np.diag(adjusting.astype(float)))
