"""Scoring the refits on the samples that their method needs, for all patients or for some."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from timeit import timeit
from typing import TypeVar

import numpy as np

from gapfit.arrays import Indices, Matrix, Vector
from gapfit.errors import GapfitError
from gapfit.notices import Log
from gapfit.scoring.scorer import Curve, Predictions, Scored, Scorer
from gapfit.seeds import generator
from gapfit.validation.correction import Correction, Samples, correct, risk_grid
from gapfit.validation.pooled_ranks import aligned_risks
from gapfit.validation.refits import Refits, Tally
from gapfit.validation.splits import Folds, informative_rows

Result = TypeVar("Result")

_PERMUTING = 2  # the random stream for the no-information scores
_SECONDS_PER_ROW = 1e-6  # about what scoring costs, with its curves


@dataclass(frozen=True, eq=False)
class Subject:
    """The patients to score, and what to score them by.

    Each scoring is one vector: the scores, then the calibration gaps along the grid.
    """

    refits: Refits
    scorer: Scorer
    rows: Indices
    grid: Vector
    seconds_each: float

    def vector(self, scored: Scored) -> Vector:
        gaps = scored.curve.at(self.grid) if scored.curve else self.grid * np.nan
        return np.concatenate([scored.values, gaps])

    def predictions(self, risks: Vector) -> Predictions:
        return Predictions.of(
            self.refits.experiment.development.cohort.y[self.rows], risks[self.rows]
        )

    def run(
        self, task: Callable[[int], Result], count: int, label: str
    ) -> Generator[Result, None, None]:
        """Scoring stays on this machine, and shares cores only when that repays the trouble."""
        workers, compiled = self.refits.experiment.workers.local(), not self.scorer.extra
        if workers.jobs != 1:
            workers = replace(
                workers, jobs=(workers.jobs if self.scorer.curved else 1) if compiled else None
            )
        return workers.run(task, count, self.seconds_each, compiled, label)


@dataclass(frozen=True, eq=False)
class Assessment:
    subject: Subject
    apparent: Vector
    curve: Curve | None
    samples: Samples
    correction: Correction
    tally: Tally

    @property
    def estimate(self) -> Vector:
        """Corrected if there were resamples, and otherwise apparent."""
        return self.correction.corrected if self.samples else self.apparent


def assess(
    refits: Refits, scorer: Scorer, rows: Indices | None = None, log: Log | None = None
) -> Assessment:
    experiment, method = refits.experiment, refits.experiment.method
    rows = np.arange(experiment.apparent.size) if rows is None else rows
    subject = Subject(refits, scorer, rows, np.empty(0), 1e-4 + _SECONDS_PER_ROW * rows.size)
    predictions = subject.predictions(experiment.apparent)
    scored = scorer.score(predictions, np.ones(rows.size), log or Log())
    if scorer.extra:  # timed now that any kernel is compiled, since a user's score may be slow
        seconds = timeit(lambda: scorer.score(predictions, np.ones(rows.size), Log()), number=1)
        subject = replace(subject, seconds_each=seconds)
    if scored.curve:
        subject = replace(subject, grid=risk_grid(scored.curve))
    apparent = subject.vector(scored)
    samples, tally = _score_refits(subject, apparent.size)
    uninformed = None
    if method.adapts and experiment.count:
        uninformed = scorer.score_uninformed(predictions, generator(experiment.seed, _PERMUTING))
    correction = correct(
        method,
        scorer,
        apparent,
        scored.curve,
        uninformed,
        subject.grid,
        samples,
        _fold_weights(subject),
        experiment.pools_ranks,
    )
    return Assessment(subject, apparent, scored.curve, samples, correction, tally)


def _fold_weights(subject: Subject) -> Vector:
    """Stratified folds are alike. Folds of whole clusters are not, and count by their events."""
    refits, experiment = subject.refits, subject.refits.experiment
    cohort = experiment.development.cohort
    if cohort.cluster is None or not experiment.method.uses_folds:
        return np.ones(experiment.count)
    rows = subject.rows[~np.isnan(experiment.apparent[subject.rows])]
    rows = rows[informative_rows(cohort.outcome, cohort.y[rows])]
    return np.array([np.count_nonzero(counts[rows] == 0) for counts in refits.counts], float)


def _score_refits(subject: Subject, width: int) -> tuple[Samples, Tally]:
    refits, experiment = subject.refits, subject.refits.experiment
    tally, samples = Tally(experiment.count, [], set(refits.tally.failed)), dict[str, Matrix]()
    results = subject.run(partial(_score_refit, subject), experiment.count, "Scoring")
    with closing(results):
        for number, (vectors, log, error) in enumerate(results):
            log.extend(refits.tally.logs[number])
            tally.keep(log, error)
            for sample, vector in vectors.items():
                if sample not in samples:
                    samples[sample] = np.full((experiment.count, width), np.nan)
                samples[sample][number] = vector
    if isinstance(splits := experiment.splits, Folds):
        samples["pooled"] = np.empty((splits.repeats, width))
        for repeat, fold_of_row in enumerate(splits.fold_of_row):
            first = repeat * splits.folds
            risks = refits.risks[first : first + splits.folds]
            samples["pooled"][repeat] = _score_pooled(
                subject, risks, fold_of_row, tally.logs[first]
            )
    return samples, tally


def _score_pooled(subject: Subject, risks: Matrix, fold_of_row: Indices, log: Log) -> Vector:
    """One repeat's out-of-fold risks, scored together. `risks` has a row for each fold's fit."""
    experiment, scorer = subject.refits.experiment, subject.scorer
    held_out, once = (fold_of_row, np.arange(fold_of_row.size)), np.ones(subject.rows.size)
    vector = subject.vector(scorer.score(subject.predictions(risks[held_out]), once, log))
    if experiment.pools_ranks:
        aligned = aligned_risks(experiment.development.cohort.outcome, risks, experiment.apparent)
        scored = scorer.compute(subject.predictions(aligned[held_out]), once, False, Log())
        ranks = np.flatnonzero([measure.aligned for measure in scorer.measures])
        vector[ranks] = scored.values[ranks]
    return vector


def _score_refit(subject: Subject, number: int) -> tuple[dict[str, Vector], Log, str | None]:
    refits, scorer, log, vectors = subject.refits, subject.scorer, Log(), dict[str, Vector]()
    if number in refits.tally.failed:
        return vectors, log, None
    method, counts = refits.experiment.method, refits.counts[number, subject.rows].astype(float)
    predictions = subject.predictions(refits.risks[number])
    try:
        if method.paired:
            vectors["training"] = subject.vector(scorer.score(predictions, counts, log))
        if method.uses_folds:
            fold = Predictions.of(predictions.y[counts == 0], predictions.risks[counts == 0])
            vectors["held-out"] = subject.vector(Scored(scorer.score_fold(fold), None))
        else:
            tested = 1.0 * (counts == 0) if method.tested_on == "out-of-bag" else counts**0
            vectors[str(method.tested_on)] = subject.vector(scorer.score(predictions, tested, log))
    except GapfitError as error:
        return {}, log, str(error)
    return vectors, log, None
