"""Regressions of what happened by a horizon on terms of the predicted risk.

Both kinds give coefficients for the complementary log-log of the observed risk. Neither sees a
later event, which would hide miscalibration at the horizon wherever hazards are not proportional.
"""

import math
from typing import Protocol

import numpy as np

from gapfit.arrays import Indices, Matrix, Vector
from gapfit.imputation.methods.protocol import PRIOR_PRECISION
from gapfit.models.families.survival.regression import fit_finite
from gapfit.models.families.survival.weights import FollowUp
from gapfit.numerics.cloglog import fit_cloglog
from gapfit.numerics.logistic import mean_in_original_units, standardize
from gapfit.numerics.risk_sets import AtRisk

_NEAREST_TO_CERTAIN = 1e-8


class Calibration(Protocol):
    def coefficients(self, terms: int) -> Vector:
        """The intercept, and the slopes of so many first terms."""

    def shift(self) -> float:
        """The intercept, when the first term's slope is held at 1 and there is no other."""


class ByCox:
    """Cox models, with follow-up censored at the horizon (Austin et al. 2020)."""

    def __init__(self, terms: Matrix, ranks: Indices, followed: FollowUp, horizon: float) -> None:
        terms = terms.take(ranks, axis=1)
        self._linear, self._log_counts = terms[0], np.log(followed.counts)[None]
        self._x, self._means, self._factors = standardize(terms[:, None])
        self._times = followed.times
        delayed = followed.entries if followed.latest_entries.size else None
        self._at_risk = AtRisk.of(followed.times, delayed)
        self._events = followed.counts * followed.causes * (followed.times <= horizon)

    def _fit(self, terms: int, offsets: Matrix) -> Matrix:
        x = self._x[:, : 1 + terms]
        beta, _, hazards, _ = fit_finite(x, offsets, self._times, self._events, 0.0, self._at_risk)
        beta[0, 0] = math.log(max(hazards[0, 0], 1e-300))
        return beta

    def coefficients(self, terms: int) -> Vector:
        beta = self._fit(terms, self._log_counts)
        return mean_in_original_units(beta, self._means, self._factors)[0]

    def shift(self) -> float:
        return float(self._fit(0, self._log_counts + self._linear)[0, 0])


def _totals(ranks: Indices, values: Vector) -> Vector:
    return np.bincount(ranks, values).astype(float, copy=False)


class ByLeastSquares:
    """Regressions of the risk itself, as van Geloven et al. (2022) have for pseudo-values."""

    def __init__(self, terms: Matrix, events: Vector, patients: Vector) -> None:
        """Each distinct risk has its terms, and its patients with their sum of outcomes."""
        self._linear = terms[0]
        self._x, self._means, self._factors = standardize(terms[:, None])
        self._observed = events / np.maximum(patients, 1e-300)
        risk = events.sum() / patients.sum()
        risk = min(max(risk, _NEAREST_TO_CERTAIN), 1 - _NEAREST_TO_CERTAIN)
        self._weights = patients / (risk * (1 - risk))  # the loss is then like a log-likelihood
        self._overall = math.log(-math.log1p(-risk))

    @classmethod
    def of_pseudo_values(
        cls, terms: Matrix, ranks: Indices, followed: FollowUp
    ) -> "ByLeastSquares":
        counts = followed.counts
        pseudo_values = followed.risk + (counts.sum() - 1) * (followed.risk - followed.left_out)
        return cls(terms, _totals(ranks, counts * pseudo_values), _totals(ranks, counts))

    @classmethod
    def of_weighted_cases(
        cls, terms: Matrix, ranks: Indices, followed: FollowUp
    ) -> "ByLeastSquares":
        """A pseudo-value is biased if entry is delayed, or censoring depends on the predictors."""
        known = followed.cases + followed.controls
        return cls(terms, _totals(ranks, followed.cases), _totals(ranks, known))

    def _fit(self, terms: int, offsets: Vector, start: float) -> Matrix:
        """Where the coefficients would be infinite, a weak prior stands in."""
        for ridge in (0.0, PRIOR_PRECISION):
            beta = np.zeros((1, 1 + terms))
            beta[0, 0] = start
            x = self._x[0, : 1 + terms]
            if not fit_cloglog(x, offsets, self._observed, self._weights, ridge, beta[0]):
                break
        return beta

    def coefficients(self, terms: int) -> Vector:
        beta = self._fit(terms, np.zeros(self._linear.size), self._overall)
        return mean_in_original_units(beta, self._means, self._factors)[0]

    def shift(self) -> float:
        mean_hazard = self._weights @ np.exp(self._linear) / self._weights.sum()
        return float(self._fit(0, self._linear, self._overall - math.log(mean_hazard))[0, 0])
