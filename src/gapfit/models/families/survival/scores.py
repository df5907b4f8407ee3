"""The scores for a time to event, of the risks at a horizon."""

from collections.abc import Mapping
from copy import copy
from typing import NamedTuple, Self

import numpy as np

from gapfit.arrays import Indices, Matrix, Outcomes, Vector
from gapfit.errors import SettingError, require_choice
from gapfit.models.families.survival import wording
from gapfit.models.families.survival.calibration import ByCox, ByLeastSquares, Calibration
from gapfit.models.families.survival.censoring import notice_dependence, with_censoring_model
from gapfit.models.families.survival.outcome import SurvivalOutcome
from gapfit.models.families.survival.weights import (
    FollowUp,
    cases_and_controls,
    follow_up,
    models_censoring,
)
from gapfit.notices import Log
from gapfit.numerics.censoring import score_survival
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

_UNO, _AUC = (CONCORDANCE._replace(name=name, sentence="") for name in ("C_Uno", "AUC"))
_SCALED = Measure("Brier_scaled", high=1)
_RATIO = Measure("O/E", 0, fixed_by_fitting=True, linked=True)
_ONE_CAUSE = CONCORDANCE, _UNO, _AUC, BRIER, _SCALED, SLOPE, _RATIO
_COMPETING = (
    CONCORDANCE,
    _AUC,
    BRIER,
    _SCALED,
    SLOPE._replace(heavy_tailed=True),
    Measure("CITL", fixed_by_fitting=True),
    _RATIO,
)
_KNOTS = 3  # as Austin, Harrell and van Klaveren (2020) found best
_SMALLEST_RISK = 1e-8


class _Sample(NamedTuple):
    """The rows that count, with their risks."""

    risks: Vector  # distinct and rising
    patients: Vector  # with each of those
    ranks: Indices  # among them, of each row from the longest time down
    followed: FollowUp
    unmodelled: FollowUp  # the same, without any model of censoring

    @classmethod
    def of(cls, predictions: Predictions, counts: Vector, horizon: float) -> "_Sample":
        rows, counts = predictions.weighted(counts)
        y, risks = predictions.y.take(rows), predictions.risks[rows]
        followed = unmodelled = follow_up(y, counts, horizon)
        if models_censoring(y):
            unmodelled = follow_up(y, counts, horizon, modelled=False)
        starts = runs_of(risks)[:-1]
        distinct, patients = risks[starts], np.add.reduceat(counts, starts)
        ranks = distinct.searchsorted(risks)[followed.order]
        return cls(distinct, patients, ranks, followed, unmodelled)

    def rank_scores(self, rows: FollowUp) -> tuple[float, float, float, float]:
        history = rows.times, rows.causes, rows.counts, rows.entries, rows.latest_entries
        weights = rows.cases, rows.controls, rows.weights
        return score_survival(*history, *weights, self.ranks, self.risks)

    @property
    def mean_risk(self) -> float:
        """Those who lived to enter late are a healthy part of everyone, so they are reweighted."""
        if not self.followed.latest_entries.size:
            return float(self.patients @ self.risks / self.patients.sum())
        known = self.followed.cases + self.followed.controls
        return float(known @ self.risks[self.ranks] / known.sum())


class SurvivalScorer(Scorer):
    """For the outcome's first horizon."""

    headline = "C", "Brier", "Slope", "O/E"

    def __init__(self, outcome: SurvivalOutcome, curve: str | None, extra: ExtraScores) -> None:
        self._competes = outcome.has_competing_causes
        super().__init__(_COMPETING if self._competes else _ONE_CAUSE, outcome.bounds, extra)
        require_choice("A time to event's curve", curve, ["rcs", None])
        self.outcome, self.horizon = outcome, outcome.horizon
        self.loss = self.names.index(BRIER.name)
        self.key = wording.key(outcome)
        self.methods_text = wording.methods(outcome, is_modelled=False)

    def compute(self, predictions: Predictions, counts: Vector, curved: bool, log: Log) -> Scored:
        scores, curve = self._compute(predictions, counts, curved, log)
        core = self.names[: self.distances.start]
        return Scored(np.array([scores.get(name, np.nan) for name in core]), curve)

    def _compute(
        self, predictions: Predictions, counts: Vector, curved: bool, log: Log
    ) -> tuple[dict[str, float], Curve | None]:
        sample = _Sample.of(predictions, counts, self.horizon)
        followed, risks = sample.followed, sample.risks
        if not np.count_nonzero(followed.causes == 1):
            log.add("one-class", "A sample held no event, so its scores had no value.")
            return {}, None
        harrell, weighted, area, brier = sample.rank_scores(followed)
        if sample.unmodelled is not followed:
            harrell = sample.rank_scores(sample.unmodelled)[0]
        scores = {"C": weighted if self._competes else harrell, "C_Uno": weighted, "AUC": area}

        linear = self._linear(risks)
        knots = place_knots(repeated(linear, sample.patients), _KNOTS) if curved else linear[:0]
        terms = restricted_cubic(linear, knots)
        fit = self._calibration(terms, sample)
        is_complete, observed = followed.is_complete, followed.risk
        if not observed:
            log.add("no-early-event", "A sample held no event by the horizon, so it had no Slope.")
        elif linear[0] == linear[-1]:
            log.add("one-risk", "Everyone had the same risk, so Slope had no value.")
        elif is_complete or isinstance(fit, ByCox):
            scores["Slope"] = fit.coefficients(1)[1]
        if not is_complete:
            log.add(
                "short-follow-up",
                "In a sample, follow-up ended before the horizon, so some scores had no value.",
            )
            return scores | {"AUC": np.nan}, None

        scores["Brier"] = brier
        if 0 < observed < 1 - _SMALLEST_RISK:
            scores["Brier_scaled"] = 1 - brier / (observed * (1 - observed))
            if self._competes:
                scores["CITL"] = fit.shift()
        if (expected := sample.mean_risk) > _SMALLEST_RISK:
            scores["O/E"] = observed / expected
        if not curved:
            return scores, None
        smoothed = self.outcome.link(terms, fit.coefficients(len(terms)))
        return scores, Curve(risks, smoothed - risks, sample.patients)

    def _linear(self, risks: Vector) -> Vector:
        return self.outcome.linear(np.maximum(risks, _SMALLEST_RISK))

    def _calibration(self, terms: Matrix, sample: _Sample) -> Calibration:
        followed = sample.followed
        if not self._competes:
            return ByCox(terms, sample.ranks, sample.unmodelled, self.horizon)
        if followed.latest_entries.size or followed is not sample.unmodelled:
            return ByLeastSquares.of_weighted_cases(terms, sample.ranks, followed)
        return ByLeastSquares.of_pseudo_values(terms, sample.ranks, followed)

    def modelling_censoring(self, y: Outcomes, terms: Matrix) -> tuple[Self, Outcomes]:
        """With weights that depend on these terms, which the outcomes then carry."""
        if self.outcome.has_delayed_entry:
            raise SettingError(
                "With delayed entry the weights cannot depend on the predictors; "
                "use censoring='marginal'."
            )
        scorer = copy(self)
        scorer.methods_text = wording.methods(self.outcome, is_modelled=True)
        return scorer, with_censoring_model(y, terms, self.horizon)

    def notice_assumptions(self, predictions: Predictions, log: Log) -> None:
        if not (self.outcome.has_delayed_entry or models_censoring(predictions.y)):
            rows, _ = predictions.weighted(np.ones(predictions.y.size))
            linear = self._linear(predictions.risks[rows])
            notice_dependence(predictions.y[rows], linear, self.horizon, log)

    def recalibration(self, predictions: Predictions, slope: bool) -> tuple[float, float]:
        sample = _Sample.of(predictions, np.ones(predictions.y.size), self.horizon)
        fit = self._calibration(self._linear(sample.risks)[None], sample)
        return tuple(fit.coefficients(1).tolist()) if slope else (fit.shift(), 1.0)

    def sample_size(self, parameters: int, y: Outcomes, scores: Mapping[str, float]) -> SampleSize:
        events = self.outcome.events(y)
        cases, _ = cases_and_controls(y, np.ones(y.size), self.horizon)
        r_squared = survival_r_squared(scores["C"], events / y.size)
        criteria = survival_criteria(parameters, r_squared, events / y.size, float(cases.var()))
        return SampleSize(parameters, r_squared, criteria, y.size, events)
