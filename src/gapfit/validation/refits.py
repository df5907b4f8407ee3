"""Refitting the whole recipe to each resample, and keeping what each fit predicts.

A patient has one risk from each fit, so the risks of any sample, subgroup or threshold are rows of
those predictions. Nothing that is scored later needs another fit.
"""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gapfit.arrays import Matrix, Vector
from gapfit.errors import GapfitError, SettingError
from gapfit.models.recipe import Refittable
from gapfit.notices import Log
from gapfit.seeds import generator
from gapfit.user_code import seeding_numpy
from gapfit.validation.methods import Method
from gapfit.validation.splits import Bootstrap, Folds
from gapfit.workers import Workers

MOST_FAILED = 0.05  # dropping more than this share of resamples would bias the estimate
MOST_PREDICTIONS = 1_000_000_000  # of 12 bytes each
_FITTING = 1  # the random stream for resamples


@dataclass
class Tally:
    """Each resample's notices, and which resamples failed."""

    count: int
    logs: list[Log] = field(default_factory=list)
    failed: set[int] = field(default_factory=set)

    def keep(self, log: Log, error: str | None) -> None:
        self.logs.append(log)
        if error:
            self.failed.add(len(self.logs) - 1)
            log.add("resample-failed", "Left out after an error: {}", [error])
            if len(self.failed) > MOST_FAILED * self.count:
                raise GapfitError(
                    f"{len(self.failed)} of the first {len(self.logs)} resamples failed, too many "
                    f"for an honest result; make the recipe work on any sample. {error}"
                )


@dataclass(frozen=True, eq=False)
class Experiment:
    """What is to be refitted, and how."""

    development: Refittable
    method: Method
    splits: Bootstrap | Folds | None
    seed: int
    workers: Workers
    apparent: Vector  # the risks from the fit to the full data
    seconds_each: float

    @property
    def count(self) -> int:
        return self.splits.count if self.splits else 0

    @property
    def pools_ranks(self) -> bool:
        return _pools_ranks(self.development, self.method)


def _pools_ranks(development: Refittable, method: Method) -> bool:
    """Ranks within folds of whole clusters would miss all that differs between clusters."""
    cohort = development.cohort
    return method.uses_folds and cohort.cluster is not None and cohort.outcome.has_events


@dataclass(frozen=True, eq=False)
class Refits:
    experiment: Experiment
    risks: Matrix  # (resamples, rows); NaN where a fit failed or was not asked
    counts: NDArray[np.int32]  # how often each row was in each training sample
    chosen: Sequence[frozenset[str] | None]  # the terms that each fit kept, if it selects
    tally: Tally

    @cached_property
    def held_out(self) -> Vector:
        """Each patient's mean risk from the fits that did not see them."""
        if not len(self.risks):
            return self.experiment.apparent
        total, fits = np.zeros((2, self.risks.shape[1]))
        for risks, counts in zip(self.risks, self.counts, strict=True):
            unseen = (counts == 0) & ~np.isnan(risks)
            total[unseen] += risks[unseen]
            fits += unseen
        return total / np.where(fits, fits, np.nan)

    def held_out_versions(self, count: int) -> Matrix:
        """Row j has each patient's risk from the j-th fit that did not see them, in a cycle."""
        size = self.risks.shape[1]
        versions, found = np.full((count, size), np.nan), np.zeros(size, np.int64)
        for risks, counts in zip(self.risks, self.counts, strict=True):
            rows = np.flatnonzero((counts == 0) & ~np.isnan(risks) & (found < count))
            versions[found[rows], rows] = risks[rows]
            found[rows] += 1
        return versions[np.arange(count)[:, None] % np.maximum(found, 1), np.arange(size)]


class _Refit(NamedTuple):
    risks: Vector
    counts: NDArray[np.int32]
    chosen: frozenset[str] | None
    log: Log
    error: str | None


def refit(experiment: Experiment) -> Refits:
    development, shape = experiment.development, (experiment.count, experiment.apparent.size)
    if shape[0] * shape[1] > MOST_PREDICTIONS:
        raise SettingError(
            f"{shape[0]:,} resamples of {shape[1]:,} rows are over the limit of "
            f"{MOST_PREDICTIONS:,} predictions; ask for fewer resamples."
        )
    risks, counts, chosen, tally = np.empty(shape), np.empty(shape, np.int32), [], Tally(shape[0])
    task = partial(_refit, development, experiment.method, experiment.splits, experiment.seed)
    cells = shape[1] * min(development.cohort.frame.shape[1], 50)  # a model seldom uses more
    results = experiment.workers.run(
        task,
        experiment.count,
        experiment.seconds_each,
        development.runs_in_threads,
        "Resampling",
        cells,
    )
    with closing(results):
        for number, result in enumerate(results):
            risks[number], counts[number] = result.risks, result.counts
            chosen.append(result.chosen)
            tally.keep(result.log, result.error)
    return Refits(experiment, risks, counts, chosen, tally)


def _refit(
    development: Refittable,
    method: Method,
    splits: Bootstrap | Folds | None,
    seed: int,
    number: int,
) -> _Refit:
    assert splits is not None  # without them there is no task
    rng, size, log = generator(seed, _FITTING, number), development.cohort.y.size, Log()
    training = splits.training_rows(number, rng)
    counts, risks = np.bincount(training, minlength=size).astype(np.int32), np.full(size, np.nan)
    everyone = method.paired or not method.uses_folds or _pools_ranks(development, method)
    rows = np.arange(size) if everyone else np.flatnonzero(counts == 0)
    try:
        with seeding_numpy(rng, development.runs_in_threads):
            fit = development.fit(training, rng, log)
            risks[rows] = development.predict(fit, rows, log)[0]
    except GapfitError as error:
        return _Refit(risks, counts, None, log, str(error))
    return _Refit(risks, counts, development.chosen(fit), log, None)
