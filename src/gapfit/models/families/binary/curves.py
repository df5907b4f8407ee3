"""Calibration curves: the event rate as a smooth function of predicted risk."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Matrix, Vector
from gapfit.numerics.binary_fit import fit_binary
from gapfit.numerics.logistic import logistic_risks, standardize
from gapfit.numerics.lowess import lowess
from gapfit.numerics.smoothing import smooth_logistic
from gapfit.numerics.splines import place_knots, restricted_cubic
from gapfit.scoring.scorer import repeated

BASIS_SIZE = 10
_KNOTS = 5


class Groups(NamedTuple):
    """Patients grouped by their distinct, rising risks."""

    risks: Vector
    events: Vector
    trials: Vector
    x: Matrix  # ones, and the standardised logit of risk
    line: Vector  # the logistic regression of the outcome on x
    separated: bool


def _gam(groups: Groups) -> Vector:
    """As mgcv's gam(y ~ s(logit p, k = 10), family = binomial)."""
    logits = groups.x[1]
    if groups.separated or logits[0] == logits[-1]:
        return logistic_risks(groups.x[1:], groups.line)
    return smooth_logistic(logits, groups.events[None], groups.trials, groups.line, BASIS_SIZE)


def _rcs(groups: Groups) -> Vector:
    logits = groups.x[1]
    knots = place_knots(repeated(logits, groups.trials), _KNOTS)
    x = standardize(restricted_cubic(logits, knots)[:, None])[0]
    beta, *_ = fit_binary(x, np.zeros((1, logits.size)), groups.events, groups.trials)
    return logistic_risks(x[0, 1:], beta[0])


def _lowess(groups: Groups) -> Vector:
    return lowess(groups.risks, groups.events, groups.trials)


CURVES: dict[str, Callable[[Groups], Vector]] = {"gam": _gam, "rcs": _rcs, "lowess": _lowess}
CURVE_WORDS = {
    "gam": "a penalised thin-plate spline of the logit of risk",
    "rcs": "a restricted cubic spline of the logit of risk, with five knots",
    "lowess": "a lowess smooth of the outcome on risk",
}
