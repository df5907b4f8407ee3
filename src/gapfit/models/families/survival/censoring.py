"""A Cox model of who is censored before a horizon, for weights that depend on the predictors.

Its coefficients are fitted once, to the whole cohort: they belong to the scoring, and not to the
model that is scored. Each row then carries its hazard ratio into any sample.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.recfunctions import append_fields

from gapfit.arrays import Matrix, Outcomes, Vector
from gapfit.data.table import Table
from gapfit.errors import DataError
from gapfit.models.families.survival.regression import fit_finite
from gapfit.models.families.survival.weights import CENSORING, censoring_as_event, follow_up
from gapfit.notices import Log
from gapfit.numerics.logistic import standardize

_CLEAR = 3.29  # standard errors, for a p-value of 0.001
_MATERIAL = 0.05  # of the observed risk
_NO_CHANCE = 0.01
MOST_WITHOUT_A_CHANCE = 0.05  # of the patients


class _Fit(NamedTuple):
    log_ratios: Vector  # of each row's hazard of censoring
    chances: Vector  # of being uncensored at the horizon
    statistic: float  # the square root of Wald's, for all the terms


def censoring_terms(tables: Iterable[Table]) -> Matrix:
    """Each predictor once. A number is linear, and a gap is a level of its own."""
    columns = {
        column.name: (len(column.levels), values)
        for table in tables
        for column, values in zip(table.columns, table.values, strict=True)
    }
    return np.array([term for column in columns.values() for term in _terms(*column)], float)


def _terms(levels: int, values: Vector) -> Iterator[Vector]:
    gaps = np.isnan(values)
    if levels:
        yield from (values == code for code in range(1, levels))
    else:
        yield np.where(gaps, 0.0, values)
    if gaps.any():
        yield gaps.astype(float)


def with_censoring_model(y: Outcomes, terms: Matrix, horizon: float) -> Outcomes:
    """Refused where nobody could stand for some of the patients, which biases every score."""
    fit = _fit(y, terms, horizon)
    if (share := np.mean(fit.chances < _NO_CHANCE)) > MOST_WITHOUT_A_CHANCE:
        raise DataError(
            f"By their predictors, {share:.0%} of patients had no chance of being followed to "
            f"{horizon:g}, as when the year of entry is one, so nobody can stand for them; use "
            "censoring='marginal' (--censoring marginal), or an earlier horizon."
        )
    return _carrying(y, fit.log_ratios)


def _carrying(y: Outcomes, log_ratios: Vector) -> Outcomes:
    return append_fields(y, CENSORING, log_ratios, usemask=False)


def _fit(y: Outcomes, terms: Matrix, horizon: float) -> _Fit:
    is_known = (y["cause"] > 0) | (y["time"] >= horizon)
    if is_known.all() or not terms.size:
        return _Fit(np.zeros(y.size), np.ones(y.size), 0.0)
    order, ranks, censored = censoring_as_event(np.minimum(y["time"], horizon), is_known)
    x, offsets = standardize(terms[:, None])[0], np.zeros((1, y.size))
    beta, roots, hazards, _ = fit_finite(x.take(order, axis=2), offsets, ranks, censored)
    slopes = beta[0, 1:]
    log_ratios = slopes @ x[0, 1:]
    statistic = float(np.linalg.norm(slopes @ np.tril(roots[0, 1:, 1:])))
    return _Fit(log_ratios, np.exp(-hazards[0, 0] * np.exp(log_ratios)), statistic)


def notice_dependence(y: Outcomes, linear: Vector, horizon: float, log: Log) -> None:
    """If censoring follows the predicted risk, clearly and by enough to move the observed risk."""
    fit = _fit(y, linear[None], horizon)
    if fit.statistic < _CLEAR:
        return
    once = np.ones(y.size)
    marginal = follow_up(y, once, horizon).risk
    modelled = follow_up(_carrying(y, fit.log_ratios), once, horizon).risk
    if abs(modelled - marginal) > _MATERIAL * marginal:
        log.add(
            "censoring-depends",
            "Patients are censored sooner or later according to their risk, which biases the "
            "scores and the observed risks. Allow for it with censoring='predictors' "
            "(--censoring predictors).",
        )
