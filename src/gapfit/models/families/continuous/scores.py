"""The scores for a continuous outcome."""

import math
from collections.abc import Mapping

import numpy as np

from gapfit.arrays import Vector
from gapfit.errors import require_choice
from gapfit.models.families.outcome import Outcome
from gapfit.notices import Log
from gapfit.numerics.least_squares import fit_linear
from gapfit.numerics.logistic import standardize
from gapfit.numerics.lowess import lowess
from gapfit.numerics.splines import place_knots, restricted_cubic
from gapfit.scoring.sample_size import SampleSize, continuous_criteria
from gapfit.scoring.scorer import (
    SLOPE,
    Curve,
    ExtraScores,
    Measure,
    Predictions,
    Scored,
    Scorer,
    repeated,
)

_R2_SENTENCE = "R-squared, the share of the variation that it explains, is {}."
_CORE = (
    Measure("R2", high=1, linked=True, sentence=_R2_SENTENCE),
    Measure("RMSE", 0, linked=True, lower_is_better=True),
    Measure("MAE", 0, linked=True, lower_is_better=True),
    Measure("Intercept", fixed_by_fitting=True),
    SLOPE,
    Measure("CITL", fixed_by_fitting=True),
)
_KNOTS = 5
_CURVES = {"rcs": "a restricted cubic spline with five knots", "lowess": "a lowess smooth"}


class ContinuousScorer(Scorer):
    headline = "R2", "RMSE", "Slope", "CITL"
    loss = 1
    key = (
        "R2 is the share of variance that the predictions explain as they are. RMSE and MAE are "
        "their root mean squared and mean absolute errors. Intercept and Slope, ideally 0 and 1, "
        "are from regressing the outcome on them, and CITL is the mean of outcome less prediction."
    )

    def __init__(self, outcome: Outcome, curve: str | None, extra: ExtraScores) -> None:
        super().__init__(_CORE, outcome.bounds, extra)
        require_choice("A continuous outcome's curve", curve, [*_CURVES, None])
        self._curve = curve or "rcs"
        self.methods_text = (
            f"The calibration curve was {_CURVES[self._curve]} of the outcome on the prediction."
        )

    def compute(self, predictions: Predictions, counts: Vector, curved: bool, log: Log) -> Scored:
        rows, counts = predictions.weighted(counts)
        if not rows.size:
            return Scored(np.full(len(_CORE), np.nan), None)
        y, predicted, shares = predictions.y[rows], predictions.risks[rows], counts / counts.sum()
        mean_y, mean_predicted = shares @ y, shares @ predicted
        errors, centred = y - predicted, predicted - mean_predicted
        slope = math.nan
        if predicted[0] < predicted[-1]:
            slope = 1 + shares @ (errors * centred) / (shares @ centred**2)
        else:
            log.add(
                "one-risk", "Everyone had the same prediction, so Intercept and Slope had no value."
            )
        squares, intercept = shares @ errors**2, mean_y - slope * mean_predicted
        explained = 1 - squares / (shares @ (y - mean_y) ** 2) if y.min() < y.max() else math.nan
        values = np.array(
            [explained, squares**0.5, shares @ np.abs(errors), intercept, slope, shares @ errors]
        )
        if not curved:
            return Scored(values, None)

        firsts = np.flatnonzero(np.diff(predicted, prepend=-np.inf))
        distinct, patients = predicted[firsts], np.add.reduceat(counts, firsts)
        sums = np.add.reduceat(counts * errors, firsts)
        if self._curve == "lowess" and distinct.size > 2:
            gaps = lowess(distinct, sums, patients)
        else:
            knots = place_knots(repeated(distinct, patients), _KNOTS)
            x = standardize(restricted_cubic(distinct, knots)[:, None])[0]
            means = sums / patients
            gaps = means - fit_linear(x, means[None], patients, 0.0)[2][0]
        return Scored(values, Curve(distinct, gaps, patients))

    def sample_size(self, parameters: int, y: Vector, scores: Mapping[str, float]) -> SampleSize:
        criteria = continuous_criteria(parameters, scores["R2"])
        return SampleSize(parameters, scores["R2"], criteria, y.size)
