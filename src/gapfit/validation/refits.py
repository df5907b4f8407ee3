"""Refitting the whole recipe to each resample, and keeping what each fit predicts."""

from contextlib import closing
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gapfit.arrays import Matrix
from gapfit.errors import GapfitError
from gapfit.models.recipe import Refittable
from gapfit.notices import Log
from gapfit.seeds import generator
from gapfit.user_code import seeding_numpy
from gapfit.validation.predicted import Predicted, Resampling

_FITTING = 1  # the random stream for resamples


class _Refit(NamedTuple):
    predictions: Matrix
    counts: NDArray[np.int32]
    chosen: frozenset[str] | None
    log: Log
    error: str | None


def refit(
    development: Refittable,
    apparent: Matrix,
    resampling: Resampling,
    earlier: Predicted | None = None,
) -> Predicted:
    """`earlier` holds the first of the resamples, which are then not fitted again."""
    cohort, method = development.cohort, resampling.method
    predicted, done = Predicted.of(cohort, apparent, resampling), 0
    if earlier:
        done = len(earlier.counts)
        predicted.take_over(earlier)
    everyone = method.paired or not method.uses_folds or predicted.aligns_folds
    results = resampling.workers.run(
        partial(_refit, development, resampling, apparent.shape, everyone, done),
        resampling.splits.count - done,
        resampling.seconds_per_fit,
        development.runs_in_threads,
        "Resampling",
        cohort.y.size * min(cohort.frame.shape[1], 50),  # a model seldom uses more columns
        development.is_forkable,
    )
    with closing(results):
        for number, result in enumerate(results, done):
            predicted.resampled[number] = result.predictions
            predicted.counts[number] = result.counts
            predicted.tally.keep(result.log, result.error)
            if result.chosen is not None:
                predicted.chosen.append(result.chosen)
    return predicted


def _refit(
    development: Refittable,
    plan: Resampling,
    shape: tuple[int, ...],
    everyone: bool,
    done: int,
    number: int,
) -> _Refit:
    number += done
    rng = generator(plan.seed, _FITTING, number)
    training = plan.splits.training_rows(number, rng)
    counts = np.bincount(training, minlength=shape[1]).astype(np.int32)
    rows = np.arange(counts.size) if everyone else np.flatnonzero(counts == 0)
    predictions = np.full(shape, np.nan)
    log = Log()
    try:
        with seeding_numpy(rng, development.runs_in_threads):
            fit = development.fit(training, rng, log)
            predictions[:, rows] = development.predict(fit, rows, log)
    except GapfitError as error:
        return _Refit(predictions, counts, None, log, str(error))
    return _Refit(predictions, counts, development.chosen(fit), log, None)
