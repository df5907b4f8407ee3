"""What is said of each new patient beside the prediction: gaps, ranges and doubts."""

from collections.abc import Callable
from functools import partial

import numpy as np

from gapfit.arrays import Matrix, Vector
from gapfit.data.limits import is_censored
from gapfit.imputation.stored import StoredImputer
from gapfit.models.coverage import Coverage
from gapfit.models.predictors import Predictors
from gapfit.models.ranges import listing, ranges
from gapfit.models.strategies.averaging import OnceMeasured
from gapfit.models.strategies.indicators import Indicators


def for_screening(predictors: Predictors, values: Matrix) -> Matrix:
    return predictors.rules.for_screening(values) if predictors.rules else values


def patient_details(
    values: Matrix,
    predictions: Vector,
    level: float,
    *,
    predictors: Predictors,
    coverage: Coverage,
    unknowns: StoredImputer,
    indicators: Indicators | None,
    predict: Callable[[Matrix], Vector],
) -> dict[str, object]:
    names, rules = [column.name for column in predictors.columns], predictors.rules
    coded = predictors.for_prediction(values)
    doubts = coverage.flags(for_screening(predictors, values))
    gaps, advisable = np.isnan(coded), np.ones(coded.shape, bool)
    if rules:
        gaps, advisable = rules.telling_gaps(coded), rules.measurable(coded)
        doubts |= rules.flags(values)
    was_measured = is_censored(coded)
    gaps, advisable = gaps & ~was_measured, advisable & ~was_measured
    measured = partial(OnceMeasured, rules=rules, indicators=indicators)
    return {
        "missing": listing(dict(zip(names, gaps, strict=True)), ", "),
        **ranges(unknowns, names, coded, predictions, predict, level, measured, advisable),
        "warning": listing(doubts, "; "),
    }
