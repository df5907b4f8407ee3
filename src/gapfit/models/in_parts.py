"""Predicting for many patients on several cores. Each has one risk, however they are split."""

from functools import partial

import numpy as np

from gapfit.arrays import Matrix
from gapfit.models.families.fitted_regression import Regression
from gapfit.models.families.outcome import Outcome
from gapfit.models.families.survival.cause_specific import CauseSpecific
from gapfit.models.strategies.averaging import AveragingFit
from gapfit.models.strategies.protocol import Fit
from gapfit.notices import Log
from gapfit.workers import Workers

_ROWS_PER_PART = 5000
_SECONDS_PER_CELL = 2e-7  # about, with the default draws


def predict_in_parts(
    fit: Fit, values: Matrix, outcome: Outcome, log: Log, workers: Workers
) -> Matrix:
    """Only averaging over draws is slow enough to share, and only our own code is safe to."""
    is_ours = isinstance(fit, AveragingFit) and isinstance(
        fit.equation.predictor, Regression | CauseSpecific
    )
    count = values.shape[1] // _ROWS_PER_PART
    if count < 4 or not is_ours or fit.holds_patient_rows or workers.jobs == 1:
        return fit.predict(values, outcome, log)
    parts = np.array_split(values, count, axis=1)
    task, cells = partial(_predict_part, fit, parts, outcome), parts[0].size
    predictions = []
    for found, notices in workers.run(task, count, _SECONDS_PER_CELL * cells, True, "", cells):
        predictions.append(found)
        log.extend(notices)
    return np.concatenate(predictions, axis=1)


def _predict_part(
    fit: Fit, parts: list[Matrix], outcome: Outcome, number: int
) -> tuple[Matrix, Log]:
    log = Log()
    return fit.predict(np.ascontiguousarray(parts[number]), outcome, log), log
