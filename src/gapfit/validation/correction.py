"""From the resamples' scores to corrected scores and their Monte Carlo errors."""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

import numpy as np

from gapfit.arrays import Indices, Mask, Matrix, Vector
from gapfit.scoring.scorer import Curve
from gapfit.seeds import generator
from gapfit.validation.luck import Luck
from gapfit.validation.methods import overfitting
from gapfit.validation.performance import Performance, ScoringTask, centred, mean_of_known
from gapfit.validation.splits import informative_rows

# By the sample that was scored: a row for each resample, or for `pooled`, each repeat.
Samples: TypeAlias = Mapping[str, Performance[Matrix]]
_GRID_POINTS = 100
_PERMUTING = 2  # the random stream for the no-information scores


def risk_grid(curve: Curve) -> Vector:
    """Risks that are dense where patients are, and leave no wide gap where they are not."""
    levels = np.linspace(0, 1, _GRID_POINTS)
    by_rank = curve.risks[np.rint(levels * (curve.risks.size - 1)).astype(int)]
    return np.unique([by_rank, np.linspace(curve.risks[0], curve.risks[-1], _GRID_POINTS)])


def measure_on_grid(task: ScoringTask, curve: Curve, gaps: Matrix) -> Matrix:
    """The distances of many curves, with each patient moved to the next point of the grid."""
    patients = np.bincount(np.searchsorted(task.grid, curve.risks), curve.patients, task.grid.size)
    distances = np.full((len(gaps), 5), np.nan)
    known = np.isfinite(gaps).all(axis=1)
    distances[known] = task.scorer.measure(task.grid, gaps[known], patients.astype(float))
    return distances


class Correction(NamedTuple):
    corrected: Performance[Vector]
    mc_error: Vector  # of each score
    fits: Indices  # how many lie behind each score


def correct(
    task: ScoringTask,
    apparent: Performance[Vector],
    curve: Curve | None,
    samples: Samples,
    luck: Luck | None,
) -> Correction:
    """Row 0 of each working array is the estimate, and the other rows vary as it would."""
    scorer, resampling = task.scorer, task.predicted.resampling
    method = resampling.method
    if not samples:
        unknown = task.unknown()
        return Correction(unknown, unknown.scores, np.zeros(unknown.scores.size, np.int64))
    aligns = task.predicted.aligns_folds
    pooled = np.array([each.pooled or (each.aligned and aligns) for each in scorer.measures])
    by_sample = {name: each.scores for name, each in samples.items()}
    tested, fits = _mean_estimate(task, by_sample, pooled, luck)
    scores = method.correct(apparent.scores, tested)
    curve_weight = None
    if method.adapts:
        rng = generator(resampling.seed, _PERMUTING)
        uninformed = scorer.score_uninformed(task.paired(task.apparent), rng)
        weights, extra = overfitting(apparent.scores, tested, uninformed)
        curve_weight = float(weights[0, scorer.loss])
        scores += extra
    estimate = scores[0].copy()
    by_sample = {name: each.gaps for name, each in samples.items()}
    tested, _ = _mean_estimate(task, by_sample, True, None)
    gaps = method.correct(apparent.gaps, tested, curve_weight)

    # Distances do not subtract, so the curve is corrected and then measured. Out-of-fold curves
    # need no correction, and are already measured where their own risks lie.
    measured = method.uses_folds and not method.uses_apparent
    if curve and not measured and np.isfinite(tested[0]).all():
        at_patients = np.interp(curve.risks, task.grid, tested[0])
        at_patients = method.correct(curve.gaps, at_patients, curve_weight)
        estimate[scorer.distances] = scorer.measure(curve.risks, at_patients[None], curve.patients)
        scores[:, scorer.distances] = measure_on_grid(task, curve, gaps)
    return Correction(Performance(estimate, gaps[0]), _spread(scores[1:]), fits)


def _mean_estimate(
    task: ScoringTask, samples: Mapping[str, Matrix], pooled: Mask | bool, luck: Luck | None
) -> tuple[Matrix, Indices]:
    """Over bootstrap samples or whole repeats of cross-validation, and the fits behind it."""
    method = task.predicted.resampling.method
    tested = samples[str(method.tested_on)]
    if not method.uses_folds:
        units = tested - samples["training"] if method.paired else tested
        found = _with_replicates(units)
        return _less_luck(found, units, luck) if luck else found, np.isfinite(units).sum(axis=0)

    def by_fold(values: Matrix) -> Matrix:
        return np.stack(np.split(values, len(samples["pooled"])), axis=1)

    known = np.isfinite(by_fold(tested))
    weights = by_fold(_fold_weights(task)[:, None]) * known
    with np.errstate(invalid="ignore"):
        averaged = np.nansum(weights * by_fold(tested), axis=0) / weights.sum(axis=0)
    units = np.where(pooled, samples["pooled"], averaged)
    if method.paired:
        units = units - mean_of_known(by_fold(samples["training"]))
    fits = np.where(pooled, known.any(axis=2, keepdims=True), known).sum(axis=0)
    return _with_replicates(units), (fits * np.isfinite(units)).sum(axis=0)


def _fold_weights(task: ScoringTask) -> Vector:
    """Stratified folds are alike. Folds of whole clusters are not, and count by their events."""
    predicted = task.predicted
    if not predicted.clustered:
        return np.ones(len(predicted.counts))
    rows = task.rows[~np.isnan(task.apparent[task.rows])]
    rows = rows[informative_rows(predicted.outcome, predicted.y[rows])]
    return np.array([np.count_nonzero(counts[rows] == 0) for counts in predicted.counts], float)


def _with_replicates(values: Matrix) -> Matrix:
    """The mean, then each unit drawn in until the units vary as much as their mean does."""
    mean, count = mean_of_known(values), np.isfinite(values).sum(axis=0)
    return np.vstack([mean, mean + (values - mean) / np.sqrt(np.maximum(count, 1))])


def _less_luck(plain: Matrix, units: Matrix, luck: Luck) -> Matrix:
    """A unit is a test score less a training score, so the sample's gain is added back to it."""
    known = np.isfinite(units).sum(axis=0)
    steadier = np.full(plain.shape, np.nan)
    steadier[0] = plain[0] + luck.mean
    left = centred(units[luck.numbers] + luck.each)
    steadier[1 + luck.numbers] = steadier[0] + left / np.sqrt(np.maximum(known, 1))
    return np.where(np.isnan(luck.mean), plain, steadier)


def _spread(values: Matrix) -> Vector:
    count = np.isfinite(values).sum(axis=0)
    squares = np.nansum(centred(values) ** 2, axis=0)
    return np.where(count > 1, np.sqrt(squares / np.maximum(count - 1, 1)), np.nan)
