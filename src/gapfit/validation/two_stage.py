"""The two-stage bootstrap (Noma et al. 2021): a whole validation of each bootstrap sample."""

from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from gapfit.arrays import Indices, Mask, Matrix, Vector
from gapfit.errors import GapfitError
from gapfit.models.cohort import Cohort
from gapfit.models.recipe import Refittable
from gapfit.notices import Log
from gapfit.seeds import generator
from gapfit.user_code import seeding_numpy
from gapfit.validation.assessment import assess
from gapfit.validation.performance import Performance, ScoringTask
from gapfit.validation.predicted import Resampling, Tally
from gapfit.validation.refits import refit
from gapfit.validation.splits import Bootstrap
from gapfit.validation.targets import Target
from gapfit.workers import ONE_CORE

_OUTER = 4  # the random stream for the outer samples


@dataclass(frozen=True)
class _Sample:
    """A bootstrap sample, standing in for the development data."""

    whole: Refittable
    rows: Indices
    cohort: Cohort
    runs_in_threads: bool
    is_forkable: bool = False  # it is already one of many tasks

    def fit(self, rows: Indices, rng: np.random.Generator, log: Log, final: bool = False) -> Any:
        return self.whole.fit(self.rows[rows], rng, log, final)

    def predict(self, fit: Any, rows: Indices, log: Log) -> Matrix:
        distinct, columns = np.unique(self.rows[rows], return_inverse=True)
        return self.whole.predict(fit, distinct, log)[:, columns]

    def chosen(self, fit: Any) -> None:
        return None


def two_stage(task: ScoringTask, development: Refittable, outer: int) -> Performance[Matrix]:
    """Each outer sample's corrected scores. The curve gets no interval, so none is fitted."""
    resampling = task.predicted.resampling
    scorer = task.scorer.without_curve()
    target = Target(task.predicted.output, task.predicted.outcome, task.predicted.y, scorer)
    scored = np.isin(np.arange(task.apparent.size), task.rows)
    inner = replace(resampling, workers=ONE_CORE)
    job = partial(_validate_sample, development, inner, target, scored)
    seconds = resampling.seconds_per_fit * resampling.splits.count
    in_threads = development.runs_in_threads and not scorer.runs_users_code
    draws = np.empty((outer, len(scorer.names)))
    tally = Tally(outer)
    with closing(resampling.workers.run(job, outer, seconds, in_threads, "Two-stage")) as results:
        for row, (corrected, error) in zip(draws, results, strict=True):
            tally.keep(Log(), error)
            row[:] = corrected
    return Performance(draws, np.empty((0, task.grid.size)))


def _validate_sample(
    whole: Refittable, resampling: Resampling, target: Target, scored: Mask, number: int
) -> tuple[Vector | float, str | None]:
    rng = generator(resampling.seed, _OUTER, number)
    rows = Bootstrap.plan(whole.cohort, 1).training_rows(0, rng)
    seed = int(rng.integers(2**63))
    groups = whole.cohort.groups[rows]
    if not resampling.method.uses_folds:
        # Copies count as new patients, except in folds, where they would validate each other.
        groups = groups * rows.size + np.arange(rows.size) - np.searchsorted(rows, rows)
    groups = np.unique(groups, return_inverse=True)[1]
    cohort = replace(whole.cohort, y=whole.cohort.y[rows], groups=groups)
    sample = _Sample(whole, rows, cohort, whole.runs_in_threads)
    everyone = np.arange(rows.size)
    try:
        splits = resampling.splits.redrawn(cohort, scored[rows], seed)
        with seeding_numpy(rng, whole.runs_in_threads):
            apparent = sample.predict(sample.fit(everyone, rng, Log()), everyone, Log())
        predicted = refit(sample, apparent, replace(resampling, splits=splits, seed=seed))
        predicted = predicted.scored_as(target._replace(y=target.y[rows]))
        return assess(predicted, target.scorer, np.flatnonzero(scored[rows])).estimate.scores, None
    except GapfitError as error:
        return np.nan, str(error)
