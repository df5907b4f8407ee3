"""From the resamples' scores to corrected scores and their Monte Carlo errors."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from gapfit.arrays import Indices, Matrix, Vector
from gapfit.scoring.scorer import Curve, Scorer
from gapfit.validation.methods import Method, overfitting

# By the sample that was scored: a row for each resample, or for `pooled`, each repeat.
Samples: TypeAlias = Mapping[str, Matrix]
_GRID_POINTS = 100


def risk_grid(curve: Curve) -> Vector:
    """Risks that are dense where patients are, and leave no wide gap where they are not."""
    levels = np.linspace(0, 1, _GRID_POINTS)
    by_rank = curve.risks[np.rint(levels * (curve.risks.size - 1)).astype(int)]
    return np.unique([by_rank, np.linspace(curve.risks[0], curve.risks[-1], _GRID_POINTS)])


def measure_on_grid(scorer: Scorer, curve: Curve, grid: Vector, gaps: Matrix) -> Matrix:
    """The distances of many curves, with each patient moved to the next point of the grid."""
    patients = np.bincount(np.searchsorted(grid, curve.risks), curve.patients, grid.size)
    distances, known = np.full((len(gaps), 5), np.nan), np.isfinite(gaps).all(axis=1)
    distances[known] = scorer.measure(grid, gaps[known], patients.astype(float))
    return distances


@dataclass(frozen=True)
class Correction:
    corrected: Vector
    mc_error: Vector
    fits: Indices  # how many lie behind each score


def correct(
    method: Method,
    scorer: Scorer,
    apparent: Vector,
    curve: Curve | None,
    uninformed: Vector | None,
    grid: Vector,
    samples: Samples,
    fold_weights: Vector,
    pools_ranks: bool,
) -> Correction:
    """Row 0 of each working array is the estimate, and the other rows vary as it would.

    `fold_weights` says how much each resample counts where scores are averaged over folds.
    """
    if not samples:
        return Correction(apparent * np.nan, apparent * np.nan, np.zeros(apparent.size, np.int64))
    units, fits = _independent_estimates(method, scorer, samples, fold_weights, pools_ranks)
    resampled, count = _with_replicates(units), len(scorer.names)
    values, curve_weight = method.correct(apparent, resampled), None
    if uninformed is not None:
        weights, extra = overfitting(apparent[:count], resampled[:, :count], uninformed)
        curve_weight = float(weights[0, scorer.loss])
        values[:, :count] += extra
        values[:, count:] = method.correct(apparent[count:], resampled[:, count:], curve_weight)
    estimate = values[0].copy()

    # Distances do not subtract, so the curve is corrected and then measured. Out-of-fold curves
    # need no correction, and are already measured where their own risks lie.
    gaps, measured = resampled[0, count:], method.uses_folds and not method.uses_apparent
    if curve and not measured and np.isfinite(gaps).all():
        at_patients = method.correct(curve.gaps, np.interp(curve.risks, grid, gaps), curve_weight)
        estimate[scorer.distances] = scorer.measure(curve.risks, at_patients[None], curve.patients)
        values[:, scorer.distances] = measure_on_grid(scorer, curve, grid, values[:, count:])
    return Correction(estimate, _spread(values[1:]), fits)


def _independent_estimates(
    method: Method, scorer: Scorer, samples: Samples, fold_weights: Vector, pools_ranks: bool
) -> tuple[Matrix, Indices]:
    """One from each bootstrap sample, or from each whole repeat of cross-validation."""
    tested = samples[str(method.tested_on)]
    if not method.uses_folds:
        units = tested - samples["training"] if method.paired else tested
        return units, np.isfinite(units).sum(axis=0)

    def by_fold(values: Matrix) -> Matrix:
        return values.reshape(len(samples["pooled"]), -1, values.shape[1]).swapaxes(0, 1)

    pooled = np.ones(tested.shape[1], bool)
    pooled[: len(scorer.names)] = [
        measure.pooled or (measure.aligned and pools_ranks) for measure in scorer.measures
    ]
    weights = by_fold(fold_weights[:, None] * np.isfinite(tested))
    with np.errstate(invalid="ignore"):
        averaged = np.nansum(weights * by_fold(tested), axis=0) / weights.sum(axis=0)
    units = np.where(pooled, samples["pooled"], averaged)
    if method.paired:
        units = units - mean_of_known(by_fold(samples["training"]))
    known = np.isfinite(by_fold(tested))
    fits = np.where(pooled, known.any(axis=2, keepdims=True), known).sum(axis=0)
    return units, (fits * np.isfinite(units)).sum(axis=0)


def _with_replicates(values: Matrix) -> Matrix:
    """The mean, then each unit drawn in until the units vary as much as their mean does."""
    mean, count = mean_of_known(values), np.isfinite(values).sum(axis=0)
    return np.vstack([mean, mean + (values - mean) / np.sqrt(np.maximum(count, 1))])


def mean_of_known(values: Matrix) -> Vector:
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=0) / np.isfinite(values).sum(axis=0)


def _spread(values: Matrix) -> Vector:
    count = np.isfinite(values).sum(axis=0)
    squares = np.nansum((values - mean_of_known(values)) ** 2, axis=0)
    return np.where(count > 1, np.sqrt(squares / np.maximum(count - 1, 1)), np.nan)
