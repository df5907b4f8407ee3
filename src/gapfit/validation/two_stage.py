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
from gapfit.scoring.scorer import Scorer
from gapfit.seeds import generator
from gapfit.user_code import seeding_numpy
from gapfit.validation.assessment import Subject, assess
from gapfit.validation.refits import Experiment, Tally, refit
from gapfit.validation.splits import Bootstrap, Folds
from gapfit.workers import Workers

_OUTER = 4  # the random stream for the outer samples


@dataclass(frozen=True)
class _Sample:
    """A bootstrap sample, standing in for the development data."""

    whole: Refittable
    rows: Indices
    cohort: Cohort
    runs_in_threads: bool

    def fit(self, rows: Indices, rng: np.random.Generator, log: Log) -> Any:
        return self.whole.fit(self.rows[rows], rng, log)

    def predict(self, fit: Any, rows: Indices, log: Log) -> Matrix:
        distinct, places = np.unique(self.rows[rows], return_inverse=True)
        return self.whole.predict(fit, distinct, log)[:, places]

    def chosen(self, fit: Any) -> None:
        return None


def two_stage(subject: Subject, outer: int) -> Matrix:
    """Each outer sample's corrected scores. The curve gets no interval, so none is fitted."""
    experiment, full = subject.refits.experiment, subject.scorer
    scorer = full.without_curve()
    scored = np.isin(np.arange(experiment.apparent.size), subject.rows)
    task = partial(_validate_sample, replace(experiment, workers=Workers(1, False)), scorer, scored)
    seconds, compiled = (
        experiment.seconds_each * experiment.count,
        experiment.development.runs_in_threads and not scorer.extra,
    )
    draws, tally = np.full((outer, len(full.names) + subject.grid.size), np.nan), Tally(outer)
    places = [full.names.index(name) for name in scorer.names]
    with closing(experiment.workers.run(task, outer, seconds, compiled, "Two-stage")) as results:
        for row, (corrected, error) in zip(draws, results, strict=True):
            tally.keep(Log(), error)
            row[places] = corrected
    return draws


def _validate_sample(
    experiment: Experiment, scorer: Scorer, scored: Mask, number: int
) -> tuple[Vector | float, str | None]:
    whole, rng = experiment.development, generator(experiment.seed, _OUTER, number)
    rows = Bootstrap.plan(whole.cohort, 1).training_rows(0, rng)
    groups, seed = whole.cohort.groups[rows], int(rng.integers(2**63))
    if not experiment.method.uses_folds:
        # Copies count as new patients, except in folds, where they would validate each other.
        groups = groups * rows.size + np.arange(rows.size) - np.searchsorted(rows, rows)
    groups = np.unique(groups, return_inverse=True)[1]
    cohort = replace(whole.cohort, y=whole.cohort.y[rows], groups=groups)
    sample, everyone = _Sample(whole, rows, cohort, whole.runs_in_threads), np.arange(rows.size)
    try:
        splits: Bootstrap | Folds = Bootstrap.plan(cohort, experiment.count)
        if isinstance(given := experiment.splits, Folds):
            splits = Folds.plan(cohort, scored[rows], given.folds, given.repeats, None, seed)
        with seeding_numpy(rng, whole.runs_in_threads):
            apparent = sample.predict(sample.fit(everyone, rng, Log()), everyone, Log())[0]
        inner = replace(experiment, development=sample, splits=splits, seed=seed, apparent=apparent)
        return assess(refit(inner), scorer, np.flatnonzero(scored[rows])).estimate, None
    except GapfitError as error:
        return np.nan, str(error)
