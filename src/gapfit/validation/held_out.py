"""The default interval's draws: patients resampled, with risks from fits that did not see them."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gapfit.arrays import Indices, Matrix, Vector
from gapfit.errors import UserCodeError
from gapfit.notices import Log
from gapfit.scoring.scorer import Predictions
from gapfit.seeds import generator
from gapfit.validation.performance import Performance, ScoringTask, centred, mean_of_known, stacked
from gapfit.validation.splits import draw_counts, informative_rows

DRAWS = 200
NO_NOISE = np.empty((0, 1))
_RESCORING = 3  # the random stream for weighting the held-out risks
_UNCLUSTERED_DRAWS = 100
_CLIPPED_SPREAD = 0.9556  # of a standard normal that is held within its central 95%
_VERSIONS = 10  # of each patient's risk, for the refit noise
_DRAWS_PER_VERSION = 4


@dataclass(frozen=True, eq=False)
class Sampling:
    """Bootstrap samples of the clusters that have a scored patient.

    Patients who all belong to one cluster are sampled singly, and so stand for that cluster alone.
    """

    task: ScoringTask
    scored: Indices  # among the task's rows
    groups: Indices  # of those
    units: float  # how many equal clusters the groups are worth (Kish 1965)

    @classmethod
    def of(cls, task: ScoringTask) -> "Sampling":
        predicted = task.predicted
        scored = np.flatnonzero(~np.isnan(task.apparent[task.rows]))
        rows = task.rows[scored]
        groups = np.unique(predicted.groups[rows], return_inverse=True)[1]
        if not groups.any():
            groups = np.arange(rows.size)
        informative = informative_rows(predicted.outcome, predicted.y[rows])
        sizes = np.bincount(groups[informative]).astype(float)
        return cls(task, scored, groups, sizes.sum() ** 2 / (sizes @ sizes) if sizes.size else 0)

    def rescore(self, count: int) -> Performance[Matrix]:
        """A row for each sample, in which patients keep their mean held-out risks."""
        job = partial(self._score, self.task.paired(self.task.predicted.held_out))
        return stacked(self.task.run(job, count, "Intervals"))

    def _score(self, predictions: Predictions, number: int | None) -> Performance[Vector]:
        """On one of the samples, or without a number, on everyone once."""
        counts = np.ones(self.task.rows.size)
        if number is not None:
            rng = generator(self.task.predicted.resampling.seed, _RESCORING, number)
            counts = np.zeros_like(counts)
            counts[self.scored] = draw_counts(self.groups, rng)
        try:
            return self.task.score(predictions, counts, Log())
        except UserCodeError:  # a user's score may have no value on some samples
            return self.task.unknown()

    def deviations(self, rescored: Matrix) -> Matrix:
        """From the mean, or for a heavy-tailed score from the median, with its tails drawn in."""
        away = centred(rescored)
        for index, measure in enumerate(self.task.scorer.measures):
            if measure.heavy_tailed and np.isfinite(values := rescored[:, index]).any():
                low, middle, high = np.nanquantile(values, [0.025, 0.5, 0.975])
                away[:, index] = (values.clip(low, high) - middle) / _CLIPPED_SPREAD
        return away

    def without_curve(self) -> "Sampling":
        return replace(self, task=replace(self.task, scorer=self.task.scorer.without_curve()))

    def unclustered_noise(self) -> Matrix:
        """Deviations of the scores when patients are sampled singly, if they are in clusters."""
        if self.groups.max() + 1 == self.scored.size:
            return NO_NOISE
        singly = replace(self, groups=np.arange(self.scored.size))
        return self.deviations(singly.rescore(_UNCLUSTERED_DRAWS).scores)

    def refit_noise(self, rescored: Matrix) -> Matrix:
        """Deviations for the error that arises because patients help to predict each other.

        Let h(i, j) be what patient j's part in the fit adds to patient i's part in the score. The
        score varies by the sums of h(i, j)^2 and of h(i, j) h(j, i), but resampling fixed risks
        finds only the first. The second equals it in a regression, and never exceeds it. So it is
        measured as the interaction between which patients are fitted and which are scored. It is
        slight for a strong model, and half of all the error for a useless one, or for a difference
        between like models.
        """
        if not (len(self.task.resampled) and self.task.scorer.smooth):
            return NO_NOISE
        versions, inflation = _versions(self.task)
        job = partial(self._score_version, versions)
        moved = np.vstack(list(self.task.run(job, _VERSIONS, "Intervals")))
        noise = centred(moved - rescored[: len(moved)]) * np.sqrt(inflation)

        # Inflation exaggerates a learner's own randomness, so the bound above is enforced.
        away = self.deviations(rescored)
        heavy = [measure.heavy_tailed for measure in self.task.scorer.measures]
        away[:, heavy] = np.sqrt(2) * np.minimum(away[:, heavy], 0)  # their long tail is the upper
        bound = mean_of_known(away**2)
        variance = mean_of_known(noise**2)
        excess = variance > bound
        noise[:, excess] *= np.sqrt(bound[excess] / variance[excess])
        return noise

    def _score_version(self, versions: Matrix, number: int) -> Matrix:
        """How a few of the samples move the scores of one version of the risks."""
        score = partial(self._score, self.task.paired(versions[number % len(versions)]))
        samples = range(number * _DRAWS_PER_VERSION, (number + 1) * _DRAWS_PER_VERSION)
        return stacked(map(score, samples)).scores - score(None).scores


def _versions(task: ScoringTask) -> tuple[Matrix, float]:
    """Other risks for each patient, and what makes their variance that of fits to new samples.

    Version j has each patient's risk from the j-th fit that did not see them, in a cycle.
    """
    predicted, splits = task.predicted, task.predicted.resampling.splits
    fits_differ, inflation = splits.variance_inflation(int(predicted.groups.max()) + 1)
    if not fits_differ:
        return task.apparent[None], inflation
    size = predicted.y.size
    versions = np.full((_VERSIONS, size), np.nan)
    found = np.zeros(size, np.int64)
    for risks, counts in zip(task.resampled, predicted.counts, strict=True):
        rows = np.flatnonzero((counts == 0) & ~np.isnan(risks) & (found < _VERSIONS))
        versions[found[rows], rows] = risks[rows]
        found[rows] += 1
    versions = versions[np.arange(_VERSIONS)[:, None] % np.maximum(found, 1), np.arange(size)]
    fits = max(splits.count - np.count_nonzero(predicted.counts) / size, 2)
    return versions, inflation * fits / (fits - 1)
