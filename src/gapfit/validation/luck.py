"""Taking the luck of the draw out of the optimism bootstrap (Efron 1990).

A sample that happens to be easy raises the score of any model, overfitted or not. To first order
that gain is linear in the sample's counts, and so has an expectation of exactly 0. Its mean over
the samples is subtracted, and depends only on how far each row's mean count is from 1.

The full-data model's whole gain on each sample would not do. Its expectation is the score's own
small-sample bias, which for Slope is about one parameter's worth of optimism.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Indices, Matrix, Vector
from gapfit.notices import Log
from gapfit.scoring.scorer import Predictions, Scorer
from gapfit.validation.performance import ScoringTask
from gapfit.validation.predicted import Resampling

_FEWEST_SAMPLES = 10
_GAUGES = 30  # the samples whose own gains show how much noise is left
_STEP = 0.1  # of the way to a sample's counts, which leaves a tenth of the second-order term


class Luck(NamedTuple):
    """What the full-data model gains from the samples, to first order."""

    mean: Vector  # NaN for the distances, and for a user's score, which takes no weights
    numbers: Indices  # of the first few samples
    each: Matrix  # on those


def removes_luck(resampling: Resampling) -> bool:
    """The caller's own samples may be of any kind, so they are taken as they are."""
    method, splits = resampling.method, resampling.splits
    return method.paired and not (splits.folds or splits.given) and splits.count >= _FEWEST_SAMPLES


def measure_luck(task: ScoringTask, apparent: Vector, failed: set[int]) -> Luck | None:
    """Of the scores alone. Little of a curve's noise is linear in the counts."""
    if not (removes_luck(task.predicted.resampling) and task.scorer.follows_counts):
        return None
    counts = task.predicted.counts
    numbers = np.setdiff1d(np.arange(len(counts)), list(failed))
    mean_counts = (counts.sum(axis=0) - counts[list(failed)].sum(axis=0)) / numbers.size
    first = numbers[:_GAUGES]
    excess = np.vstack([mean_counts, counts[first]])[:, task.rows] - 1
    reach = 1 / max(1, 2 * np.abs(excess[0]).max())  # so that every row keeps a weight
    samples = [1 + reach * excess[0], 1 - reach * excess[0], *(1 + _STEP * excess[1:])]
    job = partial(_score, task.scorer.without_curve(), task.paired(task.apparent), samples)
    up, down, *each = task.run(job, len(samples), "Scoring")
    return Luck((up - down) / (2 * reach), first, (np.array(each) - apparent) / _STEP)


def _score(scorer: Scorer, predictions: Predictions, samples: list[Vector], number: int) -> Vector:
    return scorer.score(predictions, samples[number], Log()).values
