"""Several categories as a chain of multinomial models, each given those before it."""

from typing import NamedTuple

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.numerics.logistic import fit_logistic
from gapfit.numerics.wide_multinomial import (
    WideModel,
    against_first_class,
    is_wide,
    start_from_shares,
)

_NEVER = -500.0  # the logit of a level that did not occur
_WIDE_TOLERANCE = 1e-4


class ObservedLevels(NamedTuple):
    labels: Vector  # the codes that occur; the first is the reference
    events: Matrix
    trials: Vector

    @classmethod
    def of(cls, codes: Vector, weights: float | Vector = 1.0) -> "ObservedLevels":
        labels = np.bincount(codes.astype(np.int64)).nonzero()[0].astype(float)
        return cls(labels, weights * (codes == labels[1:, None]), np.full(codes.size, weights))

    def fit(
        self, x: Cube, ridge: float, tolerance: float, start: Matrix | None = None
    ) -> tuple[Matrix, Cube]:
        """Each table's coefficients, and the Cholesky factors of their precision."""
        tables, size, rows = x.shape
        if start is None:  # the levels' shares save a step or two
            start, counts = np.zeros((tables, len(self.events) * size)), self.events.sum(axis=1)
            start[:, ::size] = np.log((counts + 0.5) / (self.trials.sum() - counts.sum() + 0.5))
        beta = start.copy()
        offsets = np.zeros((tables, rows))
        return beta, fit_logistic(x, offsets, self.events, self.trials, ridge, tolerance, beta)[0]


def split_columns(widths: Indices) -> tuple[Indices, Indices]:
    """The categorical columns in the chain's order, and the continuous ones, which have no width.

    The widest model comes first, where it has the fewest predictors.
    """
    categorical = np.argsort(-widths, kind="stable")[: np.count_nonzero(widths)]
    return categorical, (widths == 0).nonzero()[0]


def chain_indicators(codes: Matrix, levels: Indices) -> Matrix:
    """An intercept, then an indicator for each level but the first of each category."""
    blocks = [row == np.arange(1, count)[:, None] for row, count in zip(codes, levels, strict=True)]
    return np.concatenate([np.ones((1, codes.shape[1])), *blocks])


def fit_chain(
    codes: Matrix,
    levels: Indices,
    indicators: Matrix,
    weights: float | Vector,
    ridge: float,
    tolerance: float,
    start: Matrix | None = None,
    may_be_rough: bool = False,
) -> Matrix:
    """A row of logits for each level of each category, over the indicators before it.

    If it `may_be_rough`, a model that is too wide for a Hessian does without.
    """
    logits = np.zeros((levels.sum(), len(indicators)))
    logits[:, 0] = _NEVER
    known, first = 1, 0
    for row, count in zip(codes, levels.tolist(), strict=True):
        response = ObservedLevels.of(row, weights)
        rows = first + response.labels.astype(np.int64)
        previous = None if start is None else start[rows[1:], :known].reshape(1, -1)
        if may_be_rough and (known == 1 or is_wide(rows.size, known, row.size)):
            beta = _fit_without_hessian(row, response, indicators[:known], ridge)
        else:
            beta, _ = response.fit(indicators[None, :known], ridge, tolerance, previous)
        logits[rows[0], 0] = 0.0
        logits[rows[1:], :known] = beta.reshape(-1, known)
        known, first = known + count - 1, first + count
    return logits


def _fit_without_hessian(
    codes: Vector, response: ObservedLevels, x: Matrix, ridge: float
) -> Matrix:
    classes = np.searchsorted(response.labels, codes)
    beta = start_from_shares(np.bincount(classes, response.trials).astype(float), len(x))
    if len(x) > 1:
        beta = WideModel(x, classes, response.trials, ridge).maximise(beta, 0.0, _WIDE_TOLERANCE)
    return against_first_class(beta)


def chain_log_chances(codes: Matrix, levels: Indices, indicators: Matrix, logits: Matrix) -> Vector:
    """The log-probability of each row's combination of levels."""
    total, first, rows = np.zeros(codes.shape[1]), 0, np.arange(codes.shape[1])
    for row, count in zip(codes, levels.tolist(), strict=True):
        own = logits[first : first + count] @ indicators
        own -= own.max(axis=0)
        total += own[row.astype(np.int64), rows] - np.log(np.exp(own).sum(axis=0))
        first += count
    return total
