"""The scores for a count."""

import numpy as np

from gapfit.arrays import Matrix, Vector
from gapfit.errors import require_choice
from gapfit.models.families.count.regression import fit_counts
from gapfit.models.families.likelihood import Tables
from gapfit.models.families.outcome import Outcome
from gapfit.notices import Log
from gapfit.numerics.logistic import mean_in_original_units, standardize
from gapfit.numerics.splines import place_knots, restricted_cubic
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

_CORE = (
    Measure(
        "Deviance",
        low=0,
        linked=True,
        lower_is_better=True,
        sentence="The mean Poisson deviance, which is lower for a better model, is {}.",
    ),
    Measure("O/E", low=0, fixed_by_fitting=True, linked=True),
    Measure("Intercept", fixed_by_fitting=True, aligned=True),
    SLOPE,
    Measure("CITL", fixed_by_fitting=True),
)
_KNOTS = 4


class CountScorer(Scorer):
    headline = "Deviance", "O/E", "Slope"
    key = (
        "Deviance is the Poisson deviance for each row, and O/E is the observed over the expected "
        "total. Intercept and Slope, ideally 0 and 1, are from a Poisson regression on the log of "
        "the expected count, any offset included, and CITL is the log of O/E."
    )
    methods_text = (
        "The calibration curve was a Poisson regression on a restricted cubic spline of the log of "
        "the expected count, with four knots."
    )

    def __init__(self, outcome: Outcome, curve: str | None, extra: ExtraScores) -> None:
        super().__init__(_CORE, outcome.bounds, extra)
        require_choice("A count's curve", curve, ["rcs", None])
        self.outcome = outcome

    def compute(self, predictions: Predictions, counts: Vector, curved: bool, log: Log) -> Scored:
        rows, counts = predictions.weighted(counts)
        values = np.full(len(_CORE), np.nan)
        if not rows.size:
            return Scored(values, None)
        y, expected = predictions.y[rows], predictions.risks[rows]
        linear = self.outcome.linear(expected)
        deviances = 2 * (y * (np.log(np.maximum(y, 1)) - linear) - y + expected)
        values[0] = np.average(deviances, weights=counts)
        if not (y.any() and expected.any()):
            log.add("one-class", "A sample held no event, so most scores had no value.")
            return Scored(values, None)
        values[1] = counts @ y / (counts @ expected)
        values[4] = np.log(values[1])
        firsts = np.flatnonzero(np.append(True, expected[1:] > expected[:-1]))
        patients = np.add.reduceat(counts, firsts)
        observed = np.add.reduceat(counts * y, firsts) / patients
        if firsts.size > 1:
            values[2:4] = _regress(linear[None, firsts], observed, patients)
        else:
            message = "Everyone had the same prediction, so Intercept and Slope had no value."
            log.add("one-risk", message)
        if not curved:
            return Scored(values, None)
        terms = restricted_cubic(linear[firsts], place_knots(repeated(linear, counts), _KNOTS))
        smoothed = self.outcome.link(terms, _regress(terms, observed, patients))
        return Scored(values, Curve(expected[firsts], smoothed - expected[firsts], patients))


def _regress(terms: Matrix, means: Vector, patients: Vector) -> Vector:
    """The intercept and slopes for groups of patients, from their mean counts."""
    x, centres, factors = standardize(terms[:, None])
    beta = fit_counts(Tables(x, np.zeros((1, means.size))), means, patients).parameters.beta
    return mean_in_original_units(beta, centres, factors)[0]
