"""One resample: refit the whole recipe, predict once, and score the samples that are needed."""

from dataclasses import dataclass, field

import numpy as np

from gapfit.arrays import Vector
from gapfit.errors import GapfitError
from gapfit.models.recipe import Development
from gapfit.notices import Log
from gapfit.seeds import generator
from gapfit.validation.methods import Method
from gapfit.validation.scores.protocol import Predictions, Scored, Scorer
from gapfit.validation.splits import Bootstrap, Folds

_FITTING = 1  # the random stream for resamples


@dataclass
class Resample:
    """What is kept of a resample. Its size does not grow with the data, once folds are pooled."""

    log: Log = field(default_factory=Log)
    scores: dict[str, Vector] = field(default_factory=dict)  # by the sample that was scored
    gaps: dict[str, Vector] = field(default_factory=dict)  # calibration gaps along the grid
    held_out_risks: Vector | None = None
    error: str | None = None

    def record(self, sample: str, scored: Scored, grid: Vector) -> None:
        self.scores[sample] = scored.values
        self.gaps[sample] = scored.curve.at(grid) if scored.curve else np.full(grid.size, np.nan)


@dataclass(frozen=True)
class Resampler:
    development: Development
    scorer: Scorer
    method: Method
    splits: Bootstrap | Folds
    grid: Vector  # the risks at which curves are compared
    seed: int

    def run(self, number: int) -> Resample:
        resample = Resample()
        try:
            self._fit_and_score(number, resample)
        except GapfitError as error:
            return Resample(resample.log, error=str(error))
        return resample

    def _fit_and_score(self, number: int, resample: Resample) -> None:
        development, method, log = self.development, self.method, resample.log
        rng, y = generator(self.seed, _FITTING, number), development.cohort.y
        training = self.splits.training_rows(number, rng)
        fit = development.fit(training, rng, log)

        # A patient has one risk, so every sample's risks are rows of a single prediction.
        in_training = np.bincount(training, minlength=y.size).astype(float)
        unseen = in_training == 0
        everyone = method.paired or method.tested_on == "original"
        rows = np.arange(y.size) if everyone else unseen.nonzero()[0]
        risks = development.predict(fit, rows, log) if rows.size else np.empty(0)
        predictions = Predictions.of(y[rows], risks)

        if method.paired:
            resample.record("training", self.scorer.score(predictions, in_training, log), self.grid)
        if method.uses_folds:
            resample.held_out_risks = risks[unseen[rows]]
            fold = Predictions.of(y[unseen], resample.held_out_risks)
            resample.scores["held-out"] = self.scorer.score_fold(fold)
        else:
            scored = self.scorer.score(predictions, np.ones(rows.size), log)
            resample.record(str(method.tested_on), scored, self.grid)
