"""The scores for a time to event, of the risks at a horizon."""

import math
from collections.abc import Mapping

import numpy as np

from gapfit.arrays import Matrix, Outcomes, Vector
from gapfit.errors import require_choice
from gapfit.models.families.survival.outcome import SurvivalOutcome, longest_first
from gapfit.models.families.survival.regression import fit_finite, log_hazard_by
from gapfit.notices import Log
from gapfit.numerics.censoring import censoring_weights, score_survival
from gapfit.numerics.cox import fit_cox
from gapfit.numerics.logistic import mean_in_original_units, standardize
from gapfit.numerics.splines import place_knots, restricted_cubic, runs_of
from gapfit.scoring.sample_size import SampleSize, survival_criteria, survival_r_squared
from gapfit.scoring.scorer import (
    BRIER,
    CONCORDANCE,
    SLOPE,
    Curve,
    ExtraScores,
    Measure,
    Predictions,
    Scored,
    Scorer,
    repeated,
)

_CORE = (
    CONCORDANCE,
    *(CONCORDANCE._replace(name=name, sentence="") for name in ("C_Uno", "AUC")),
    BRIER,
    SLOPE,
    Measure("O/E", 0, fixed_by_fitting=True, linked=True),
)
_KNOTS = 3  # as Austin, Harrell and van Klaveren (2020) found best
_SMALLEST_RISK = 1e-8


class _Recalibration:
    """Cox models of some terms, with follow-up censored at the horizon.

    Later events would hide miscalibration at the horizon wherever hazards are not proportional.
    """

    def __init__(
        self, terms: Matrix, times: Vector, events: Vector, counts: Vector, horizon: float
    ) -> None:
        self._x, self._means, self._factors = standardize(terms[:, None])
        self._data = np.log(counts)[None], times, counts * events * (times <= horizon)

    def coefficients(self, terms: int) -> Vector:
        """Of so many first terms, after the log cumulative hazard when every term is 0."""
        beta, _, hazards, _ = fit_finite(self._x[:, : 1 + terms], *self._data)
        beta[0, 0] = math.log(max(hazards[0, 0], 1e-300))
        return mean_in_original_units(beta, self._means, self._factors)[0]


class SurvivalScorer(Scorer):
    headline = "C", "Brier", "Slope", "O/E"
    loss = 3
    key = (
        "C is Harrell's, over all follow-up. Uno's C, the AUC and Brier are at the horizon, "
        "weighted for censoring. "
        "Slope is from a Cox model of the log cumulative hazard that was predicted, "
        "with follow-up censored at the horizon, "
        "and O/E is the Kaplan-Meier risk over the mean prediction; both are ideally 1."
    )

    def __init__(self, outcome: SurvivalOutcome, curve: str | None, extra: ExtraScores) -> None:
        super().__init__(_CORE, outcome.bounds, extra)
        require_choice("A time to event's curve", curve, ["rcs", None])
        self.outcome, self.horizon = outcome, outcome.horizon
        self.methods_text = (
            f"Risks were for {outcome.time} = {self.horizon:g}, "
            "and scores at that time were weighted by the inverse "
            "Kaplan-Meier probability of remaining uncensored (Uno 2011). "
            "The calibration curve was "
            "a Cox model with a three-knot spline of the complementary log-log of risk (Austin "
            "2020). For it and for the calibration slope, follow-up was censored at that time."
        )

    def compute(self, predictions: Predictions, counts: Vector, curved: bool, log: Log) -> Scored:
        rows, counts = predictions.weighted(counts)
        values = np.full(len(_CORE), np.nan)
        order, times, events = longest_first(predictions.y.take(rows))
        if not np.count_nonzero(events):
            log.add("one-class", "A sample held no event, so its scores had no value.")
            return Scored(values, None)
        risks = predictions.risks[rows]
        edges = runs_of(risks)
        distinct, patients = risks[edges[:-1]], np.add.reduceat(counts, edges[:-1])
        ranks, counts = distinct.searchsorted(risks)[order], counts[order]
        weights = censoring_weights(times, events, counts, self.horizon)
        values[:4] = score_survival(times, events, counts, ranks, distinct, weights)
        cases, controls, _ = weights.sum(axis=1).tolist()

        linear = self._linear(distinct)
        knots = place_knots(repeated(linear, patients), _KNOTS) if curved else linear[:0]
        terms = restricted_cubic(linear, knots)
        fit = _Recalibration(terms.take(ranks, axis=1), times, events, counts, self.horizon)
        if not cases:
            log.add("no-early-event", "A sample held no event by the horizon, so it had no Slope.")
        elif linear[0] < linear[-1]:
            values[4] = fit.coefficients(1)[1]
        else:
            log.add("one-risk", "Everyone had the same risk, so Slope had no value.")
        if not math.isclose(cases + controls, patients.sum()):
            log.add(
                "short-follow-up",
                "In a sample, follow-up ended before the horizon, so some scores had no value.",
            )
            values[3] = np.nan
            return Scored(values, None)
        values[5] = cases / (patients @ distinct) if risks[-1] > _SMALLEST_RISK else np.nan
        if not curved:
            return Scored(values, None)
        observed = self.outcome.link(terms, fit.coefficients(len(terms)))
        return Scored(values, Curve(distinct, observed - distinct, patients))

    def _linear(self, risks: Vector) -> Vector:
        return self.outcome.linear(np.maximum(risks, _SMALLEST_RISK))

    def recalibration(self, predictions: Predictions, slope: bool) -> tuple[float, float]:
        rows, counts = predictions.weighted(np.ones(predictions.y.size))
        order, times, events = longest_first(predictions.y[rows])
        linear = self._linear(predictions.risks[rows][order])
        if slope:
            fit = _Recalibration(linear[None], times, events, counts, self.horizon)
            return tuple(fit.coefficients(1).tolist())
        only_intercept = np.ones((1, 1, linear.size))
        hazards = fit_cox(
            only_intercept, linear[None], times, events, 0.0, np.inf, np.zeros((1, 1))
        )[1]
        return log_hazard_by(times, hazards, self.horizon).item(), 1.0

    def sample_size(self, parameters: int, y: Outcomes, scores: Mapping[str, float]) -> SampleSize:
        events = self.outcome.events(y)
        cases, _ = self.outcome.cases_and_controls(y, np.ones(y.size))
        r_squared = survival_r_squared(scores["C"], events / y.size)
        criteria = survival_criteria(parameters, r_squared, events / y.size, float(cases.var()))
        return SampleSize(parameters, r_squared, criteria, y.size, events)
