"""The lines that a recalibrated model's predictions are put through."""

from typing import TypeAlias

import numpy as np

from gapfit.arrays import Matrix
from gapfit.errors import SettingError
from gapfit.models.families.outcome import Outcome

Line: TypeAlias = tuple[float, float]  # an intercept and a slope, on the equation's scale
Lines: TypeAlias = tuple[Line, ...]  # one for each output, or none if it was never recalibrated


def put_through(lines: Lines, predictions: Matrix, outcome: Outcome) -> Matrix:
    if not lines:
        return predictions
    mapped = [
        outcome.link(outcome.linear(output)[None], np.array(line))
        for output, line in zip(predictions, lines, strict=True)
    ]
    return np.where(np.isnan(predictions), np.nan, mapped)


def composed(first: Lines, then: Lines) -> Lines:
    before = first or ((0.0, 1.0),) * len(then)
    return tuple(
        (float(intercept + slope * old_intercept), float(slope * old_slope))
        for (old_intercept, old_slope), (intercept, slope) in zip(before, then, strict=True)
    )


def lines_for(lines: Lines, own: Outcome, wanted: Outcome) -> Lines:
    """Those of some of a model's own horizons."""
    if not lines or wanted.horizons == own.horizons:
        return lines
    by_horizon = dict(zip(own.horizons, lines, strict=True))
    if not by_horizon.keys() >= set(wanted.horizons):
        times = ", ".join(f"{horizon:g}" for horizon in own.horizons)
        raise SettingError(f"This model was recalibrated at {times}, and serves no other time.")
    return tuple(by_horizon[horizon] for horizon in wanted.horizons)
