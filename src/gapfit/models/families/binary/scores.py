"""The scores for a binary outcome."""

import math
from collections.abc import Mapping

import numpy as np

from gapfit.arrays import Vector
from gapfit.errors import require_choice
from gapfit.models.families.binary.curves import BASIS_SIZE, CURVE_WORDS, CURVES, Groups
from gapfit.models.families.outcome import Outcome
from gapfit.notices import Log
from gapfit.numerics.firth import fit_firth
from gapfit.numerics.recalibration import NEAREST_TO_CERTAIN, recalibrate
from gapfit.scoring.sample_size import SampleSize, binary_criteria, r_squared_from_c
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
)


def _scaled_brier(y: Vector, risks: Vector, counts: Vector) -> float:
    if y.min() == y.max():
        return math.nan
    rate = np.average(y, weights=counts)
    return float(1 - np.average((y - risks) ** 2, weights=counts) / (rate * (1 - rate)))


def _nagelkerke(y: Vector, risks: Vector, counts: Vector) -> float:
    def deviance(chances: Vector | float) -> float:
        logs = np.log(np.where(y, chances, 1 - chances).clip(NEAREST_TO_CERTAIN))
        return -2 * np.average(logs, weights=counts)

    if y.min() == y.max():
        return math.nan
    null = deviance(np.average(y, weights=counts))
    return math.expm1(deviance(risks) - null) / math.expm1(-null)


def _observed_over_expected(y: Vector, risks: Vector, counts: Vector) -> float:
    return float(counts @ y / (counts @ risks)) if risks.max() > NEAREST_TO_CERTAIN else math.nan


_CORE = (
    CONCORDANCE,
    BRIER,
    Measure("Intercept", fixed_by_fitting=True, aligned=True),
    SLOPE,
    Measure("CITL", fixed_by_fitting=True),
)


class BinaryScorer(Scorer):
    headline = "C", "Brier", "Slope", "CITL"
    loss = 1
    optional = (
        Measure("Brier_scaled", high=1, weighted=_scaled_brier),
        Measure("R2", high=1, weighted=_nagelkerke),
        Measure("O/E", 0, fixed_by_fitting=True, linked=True, weighted=_observed_over_expected),
    )
    key = (
        "C and Slope are ideally 1. Brier, the mean squared error, is ideally 0. Intercept and "
        "Slope are from regressing the outcome on the logit of risk, and CITL is that intercept "
        "with the slope held at 1."
    )

    def __init__(self, outcome: Outcome, curve: str | None, extra: ExtraScores) -> None:
        curve = curve or "gam"
        super().__init__(_CORE, outcome.bounds, extra)
        require_choice("curve", curve, CURVES)
        self._smooth = CURVES[curve]
        self.methods_text = (
            f"The calibration curve was {CURVE_WORDS[curve]}, and was summarised by its distances "
            "from the ideal (Austin 2019)."
        )

    def compute(self, predictions: Predictions, counts: Vector, curved: bool, log: Log) -> Scored:
        table, line, (concordance, brier, shift, mean, factor), separated = recalibrate(
            predictions.risks, predictions.y, counts, predictions.order
        )
        values = np.array([concordance, brier, np.nan, np.nan, shift])
        if math.isnan(concordance):
            log.add("one-class", "A sample held one outcome only, so most scores had no value.")
            return Scored(values, None)

        risks, events, trials, x = table[0], table[1], table[2], table[3:]
        if risks[0] < NEAREST_TO_CERTAIN or risks[-1] > 1 - NEAREST_TO_CERTAIN:
            log.add("certain-risks", "Risks at 0 or 1 were moved in by 1e-8 to take their logits.")
        if separated:
            message = "Risks separated the outcomes perfectly; Firth's penalty kept Slope finite."
            log.add("risks-separate", message)
            line = fit_firth(x, np.zeros(trials.size), events[None], trials)
        if factor:
            values[2:4] = line[0] - line[1] * factor * mean, line[1] * factor
        else:
            log.add("one-risk", "Everyone had the same risk, so Intercept and Slope had no value.")
        if not curved:
            return Scored(values, None)

        if risks.size < BASIS_SIZE:
            log.add("few-risks", "There were few distinct risks, so a simpler curve was fitted.")
        groups = Groups(risks, events, trials, x, line, separated)
        observed = self._smooth(groups) if risks.size > 2 else events / trials
        return Scored(values, Curve(risks, observed - risks, trials))

    def sample_size(self, parameters: int, y: Vector, scores: Mapping[str, float]) -> SampleSize:
        r_squared = r_squared_from_c(scores["C"], y.mean())
        criteria = binary_criteria(parameters, r_squared, y.mean())
        return SampleSize(parameters, r_squared, criteria, y.size, int(y.sum()))

    def score_uninformed(self, predictions: Predictions, rng: np.random.Generator) -> Vector:
        values = np.full(len(self.names), np.nan)
        if self.extra:
            values = super().score_uninformed(predictions, rng)
        # Giving every row the event rate is the same as pairing each risk with each outcome.
        rate = predictions.y[~np.isnan(predictions.risks)].mean()
        exact = self.core_scores(predictions._replace(y=np.full(predictions.y.size, rate)))
        values[: exact.size] = exact
        return values
