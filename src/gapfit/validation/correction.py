"""From the resamples' scores to corrected scores and their Monte Carlo errors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Indices, Matrix, Vector
from gapfit.validation.methods import Method, overfitting
from gapfit.validation.resample import Resample
from gapfit.validation.scores.protocol import Curve, Scorer

_GRID_POINTS = 100


def risk_grid(curve: Curve) -> Vector:
    """Risks that are dense where patients are, and leave no wide gap where they are not."""
    levels = np.linspace(0, 1, _GRID_POINTS)
    by_rank = curve.risks[np.rint(levels * (curve.risks.size - 1)).astype(int)]
    return np.unique([by_rank, np.linspace(curve.risks[0], curve.risks[-1], _GRID_POINTS)])


class Unit(NamedTuple):
    """One independent estimate: a bootstrap sample, or a whole repeat of cross-validation."""

    scores: Vector
    gaps: Vector
    fits: Indices  # how many fits lie behind each score


def bootstrap_unit(method: Method, resample: Resample) -> Unit:
    scores, gaps = resample.scores[str(method.tested_on)], resample.gaps[str(method.tested_on)]
    if method.paired:
        scores, gaps = scores - resample.scores["training"], gaps - resample.gaps["training"]
    return Unit(scores, gaps, np.isfinite(scores).astype(np.int64))


def repeat_unit(
    method: Method, scorer: Scorer, folds: Sequence[Resample], pooled: Resample
) -> Unit:
    by_fold = np.array([fold.scores["held-out"] for fold in folds])
    scores = np.where(scorer.pooled, pooled.scores["pooled"], _mean(by_fold))
    gaps = pooled.gaps["pooled"]
    if method.paired:
        scores = scores - _mean(np.array([fold.scores["training"] for fold in folds]))
        gaps = gaps - _mean(np.array([fold.gaps["training"] for fold in folds]))
    fits = np.where(scorer.pooled, len(folds), np.isfinite(by_fold).sum(axis=0))
    return Unit(scores, gaps, fits * np.isfinite(scores))


@dataclass(frozen=True)
class Correction:
    corrected: Vector
    mc_error: Vector
    fits: Indices


def correct(
    method: Method,
    scorer: Scorer,
    apparent: Vector,
    curve: Curve,
    uninformed: Vector | None,
    grid: Vector,
    units: Sequence[Unit],
) -> Correction:
    """Row 0 of each working array is the estimate, and the other rows vary as it would."""
    resampled = _with_replicates(np.array([unit.scores for unit in units]))
    values, curve_weight = method.correct(apparent, resampled), None
    if uninformed is not None:
        weights, extra = overfitting(apparent, resampled, uninformed)
        values, curve_weight = values + extra, float(weights[0, scorer.loss])
    estimate, errors = values[0], _spread(values[1:])

    # Distances do not subtract, so the curve is corrected and then measured. Out-of-fold curves
    # need no correction, and are already measured where their own risks lie.
    gaps = _with_replicates(np.array([unit.gaps for unit in units]))
    if (method.uses_apparent or not method.uses_folds) and np.isfinite(gaps[0]).all():
        at_patients = method.correct(
            curve.gaps, np.interp(curve.risks, grid, gaps[0]), curve_weight
        )
        estimate[scorer.distances] = scorer.measure(curve.risks, at_patients[None], curve.patients)
        patients = np.bincount(np.searchsorted(grid, curve.risks), curve.patients, grid.size)
        replicates = gaps[1:][np.isfinite(gaps[1:]).all(axis=1)]
        on_grid = method.correct(curve.at(grid), replicates, curve_weight)
        errors[scorer.distances] = _spread(scorer.measure(grid, on_grid, patients.astype(float)))
    return Correction(estimate, errors, np.sum([unit.fits for unit in units], axis=0))


def _with_replicates(values: Matrix) -> Matrix:
    """The mean, then each unit drawn in until the units vary as much as their mean does."""
    mean, count = _mean(values), np.isfinite(values).sum(axis=0)
    return np.vstack([mean, mean + (values - mean) / np.sqrt(np.maximum(count, 1))])


def _mean(values: Matrix) -> Vector:
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=0) / np.isfinite(values).sum(axis=0)


def _spread(values: Matrix) -> Vector:
    count = np.isfinite(values).sum(axis=0)
    squares = np.nansum((values - _mean(values)) ** 2, axis=0)
    return np.where(count > 1, np.sqrt(squares / np.maximum(count - 1, 1)), np.nan)
