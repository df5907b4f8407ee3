"""Gathering resamples as they finish into independent estimates."""

from collections.abc import Iterator

import numpy as np

from gapfit.arrays import Vector
from gapfit.errors import GapfitError
from gapfit.notices import Log
from gapfit.validation.correction import Unit, bootstrap_unit, repeat_unit
from gapfit.validation.resample import Resample, Resampler
from gapfit.validation.scores.protocol import Predictions
from gapfit.validation.splits import Bootstrap

MOST_FAILED = 0.05  # dropping more than this share of resamples would bias the estimate


class Collection:
    """Takes resamples as they finish, and keeps their scores and notices."""

    def __init__(self) -> None:
        self.logs: list[Log] = []
        self.scores: dict[tuple[str, int], Vector] = {}
        self.failed = 0

    def units(self, resampler: Resampler, resamples: Iterator[Resample]) -> Iterator[Unit]:
        splits, y = resampler.splits, resampler.development.cohort.y
        folds, out_of_fold = [], np.full(y.size, np.nan)
        for number, resample in enumerate(resamples):
            self._keep(number, resample, splits.count)
            if isinstance(splits, Bootstrap):
                if not resample.error:
                    yield bootstrap_unit(resampler.method, resample)
                continue
            if not resample.error:
                folds.append(resample)
                out_of_fold[splits.held_out(number)] = resample.held_out_risks
            if (number + 1) % splits.folds == 0 and folds:
                pooled, predictions = Resample(), Predictions.of(y, out_of_fold)
                scored = resampler.scorer.score(predictions, np.ones(y.size), resample.log)
                pooled.record("pooled", scored, resampler.grid)
                self.scores["pooled", number // splits.folds] = scored.values
                yield repeat_unit(resampler.method, resampler.scorer, folds, pooled)
                folds, out_of_fold = [], np.full(y.size, np.nan)

    def _keep(self, number: int, resample: Resample, count: int) -> None:
        self.logs.append(resample.log)
        self.scores.update({(sample, number): row for sample, row in resample.scores.items()})
        if resample.error:
            self.failed += 1
            resample.log.add("resample-failed", "Left out after an error: {}", [resample.error])
            if self.failed > MOST_FAILED * count:
                raise GapfitError(
                    f"{self.failed} of the first {number + 1} resamples failed, too many for an "
                    f"honest result; make the recipe work on any sample. {resample.error}"
                )
