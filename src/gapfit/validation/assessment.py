"""Scoring the refits on the samples that their method needs, for all patients or for some."""

from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from timeit import timeit

import numpy as np

from gapfit.arrays import Indices, Vector
from gapfit.errors import GapfitError
from gapfit.notices import Log
from gapfit.scoring.scorer import Curve, Predictions, Scored, Scorer
from gapfit.validation.correction import Correction, Samples, correct, risk_grid
from gapfit.validation.luck import measure_luck
from gapfit.validation.performance import Performance, ScoringTask, stacked
from gapfit.validation.pooled_ranks import aligned_risks
from gapfit.validation.predicted import Predicted, Tally

_SECONDS_PER_ROW = {True: 1e-6, False: 2e-7}  # about what scoring costs, with a curve and without


@dataclass(frozen=True, eq=False)
class Assessment:
    task: ScoringTask
    apparent: Performance[Vector]
    curve: Curve | None  # the apparent one, at the patients' own risks
    samples: Samples
    correction: Correction
    tally: Tally

    @property
    def estimate(self) -> Performance[Vector]:
        """Corrected if there were resamples, and otherwise apparent."""
        return self.correction.corrected if self.samples else self.apparent


def assess(
    predicted: Predicted, scorer: Scorer, rows: Indices | None = None, log: Log | None = None
) -> Assessment:
    rows = np.arange(predicted.y.size) if rows is None else rows
    seconds = 1e-4 + _SECONDS_PER_ROW[scorer.curved] * rows.size
    task = ScoringTask(predicted, scorer, rows, np.empty(0), seconds)
    score = partial(scorer.score, task.paired(task.apparent), np.ones(rows.size))
    scored = score(log or Log())
    if (
        scorer.runs_users_code
    ):  # timed now that any kernel is compiled, since a user's score may be slow
        task = replace(task, seconds_each=timeit(partial(score, Log()), number=1))
    if scored.curve:
        task = replace(task, grid=risk_grid(scored.curve))
    apparent = task.on_grid(scored)
    samples, tally = _score_refits(task)
    luck = measure_luck(task, apparent.scores, tally.failed)
    correction = correct(task, apparent, scored.curve, samples, luck)
    return Assessment(task, apparent, scored.curve, samples, correction, tally)


def _score_refits(task: ScoringTask) -> tuple[Samples, Tally]:
    fitting, splits = task.predicted.tally, task.predicted.resampling.splits
    tally = Tally(splits.count, failed=set(fitting.failed))
    found = []
    with closing(task.run(partial(_score_refit, task), splits.count, "Scoring")) as results:
        for (by_sample, log, error), fitting_log in zip(results, fitting.logs, strict=True):
            log.extend(fitting_log)
            tally.keep(log, error)
            found.append(by_sample)
    samples = {
        sample: stacked(each.get(sample) or task.unknown() for each in found)
        for sample in max(found, key=len, default={})
    }
    if pooled := [_score_pooled(task, tally, *partition) for partition in splits.partitions()]:
        samples["pooled"] = stacked(pooled)
    return samples, tally


def _score_pooled(
    task: ScoringTask, tally: Tally, resamples: slice, fold_of_row: Indices
) -> Performance[Vector]:
    """One repeat's out-of-fold risks, scored together."""
    risks = task.resampled[resamples]
    held_out = fold_of_row, np.arange(fold_of_row.size)
    once = np.ones(task.rows.size)
    found = task.score(task.paired(risks[held_out]), once, tally.logs[resamples.start])
    if task.predicted.aligns_folds:
        aligned = aligned_risks(task.predicted.outcome, risks, task.apparent)
        columns = np.flatnonzero([measure.aligned for measure in task.scorer.measures])
        found.scores[columns] = task.scorer.core_scores(task.paired(aligned[held_out]))[columns]
    return found


def _score_refit(
    task: ScoringTask, number: int
) -> tuple[dict[str, Performance[Vector]], Log, str | None]:
    log = Log()
    if number in task.predicted.tally.failed:
        return {}, log, None
    method = task.predicted.resampling.method
    counts = task.predicted.counts[number, task.rows].astype(float)
    predictions = task.paired(task.resampled[number])
    try:
        found = {"training": task.score(predictions, counts, log)} if method.paired else {}
        if method.uses_folds:
            fold = Predictions.of(predictions.y[counts == 0], predictions.risks[counts == 0])
            found["held-out"] = task.on_grid(Scored(task.scorer.score_fold(fold), None))
        elif method.tested_on == "out-of-bag":
            found["out-of-bag"] = task.score(predictions, (counts == 0).astype(float), log)
        else:
            found["original"] = task.score(predictions, np.ones_like(counts), log)
    except GapfitError as error:
        return {}, log, str(error)
    return found, log, None
