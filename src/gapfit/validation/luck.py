"""Taking the luck of the draw out of the optimism bootstrap (Efron 1990).

A sample that happens to be easy raises the score of any model, overfitted or not. To first order
that gain is linear in the sample's counts, and so has an expectation of exactly 0. Its mean over
the samples is subtracted, and depends only on how far each row's mean count is from 1.

The full-data model's whole gain on each sample would not do. Its expectation is the score's own
small-sample bias, which for Slope is about one parameter's worth of optimism.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Indices, Matrix, Vector
from gapfit.errors import UserCodeError
from gapfit.notices import Log
from gapfit.scoring.scorer import Predictions
from gapfit.validation.performance import Performance, ScoringTask, by_part, stacked
from gapfit.validation.predicted import Resampling

_FEWEST_SAMPLES = 10
_GAUGES = 30  # the samples whose own gains show how much noise is left
_STEP = 1.224  # standard deviations: the best of three levels for a normal (Max 1960)
_NUDGES = 4  # each of which leaves about a quarter of the variance before it


class Luck(NamedTuple):
    """What the full-data model gains from the samples, in its scores or along its curve."""

    mean: Vector  # NaN for a score that has to keep its luck
    numbers: Indices  # of the first few samples
    each: Matrix  # on those


def removes_luck(resampling: Resampling) -> bool:
    """The caller's own samples may be of any kind, so they are taken as they are."""
    method, splits = resampling.method, resampling.splits
    return method.paired and not (splits.folds or splits.given) and splits.count >= _FEWEST_SAMPLES


def measure_luck(
    task: ScoringTask, apparent: Performance[Vector], failed: set[int]
) -> Performance[Luck] | None:
    if not removes_luck(task.predicted.resampling):
        return None
    counts = task.predicted.counts
    numbers = np.setdiff1d(np.arange(len(counts)), list(failed))
    mean_counts = (counts.sum(axis=0) - counts[list(failed)].sum(axis=0)) / numbers.size
    steps, nudges = zip(*_as_nudges(mean_counts[task.rows] - 1), strict=True)
    first = numbers[:_GAUGES]
    samples = [*(1 + np.array(nudges)), *(1 - np.array(nudges)), *counts[np.ix_(first, task.rows)]]
    job = partial(_score, task, task.paired(task.apparent), samples)

    def luck(scored: Matrix, own: Vector) -> Luck:
        up, down, each = np.split(scored, [_NUDGES, 2 * _NUDGES])
        return Luck(np.array(steps) @ (up - down) / 2, first, each - own)  # squares cancel

    return by_part(luck, stacked(task.run(job, len(samples), "Scoring")), apparent)


def _as_nudges(excess: Vector) -> Iterator[tuple[float, Vector]]:
    """Multiples of vectors of -1, 0 and 1 that add up to it, since scores take whole counts."""
    for _ in range(_NUDGES):
        step = _STEP * np.sqrt(np.mean(excess**2)) or 1.0
        nudge = np.rint(excess / step).clip(-1, 1)
        yield step, nudge
        excess = excess - step * nudge


def _score(
    task: ScoringTask, predictions: Predictions, samples: list[Vector], number: int
) -> Performance[Vector]:
    try:
        return task.score(predictions, samples[number].astype(float), Log())
    except UserCodeError:  # a user's score may have no value on some samples
        return task.unknown()
