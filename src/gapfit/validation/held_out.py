"""The default interval's draws: patients resampled, with risks from fits that did not see them."""

from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gapfit.arrays import Indices, Matrix, Vector
from gapfit.errors import UserCodeError
from gapfit.notices import Log
from gapfit.scoring.scorer import Predictions, Scorer
from gapfit.seeds import generator
from gapfit.validation.assessment import Subject
from gapfit.validation.correction import mean_of_known
from gapfit.validation.splits import Bootstrap, Folds, informative_rows

DRAWS = 200
_RESCORING = 3  # the random stream for weighting the held-out risks
_UNCLUSTERED_DRAWS = 100
_VERSIONS = 10  # of each patient's risk, for the refit noise
_DRAWS_PER_VERSION = 4


@dataclass(frozen=True, eq=False)
class Sampling:
    """Bootstrap samples of the clusters that have a scored patient.

    Patients who all belong to one cluster are sampled singly, and so stand for that cluster alone.
    """

    seed: int
    scored: Indices  # among the subject's rows
    size: int
    bootstrap: Bootstrap
    units: float

    @classmethod
    def of(cls, subject: Subject) -> "Sampling":
        experiment = subject.refits.experiment
        cohort = experiment.development.cohort
        scored = np.flatnonzero(~np.isnan(experiment.apparent[subject.rows]))
        rows = subject.rows[scored]
        groups = np.unique(cohort.groups[rows], return_inverse=True)[1]
        if not groups.any():
            groups = np.arange(rows.size)
        bootstrap = Bootstrap(DRAWS, groups, int(groups.max()) + 1)
        units = effective_units(groups[informative_rows(cohort.outcome, cohort.y[rows])])
        return cls(experiment.seed, scored, subject.rows.size, bootstrap, units)

    def counts(self, number: int) -> Vector:
        counts = np.zeros(self.size)
        counts[self.scored] = self.bootstrap.counts(generator(self.seed, _RESCORING, number))
        return counts


def effective_units(groups: Indices) -> float:
    """How many equal clusters these would be worth (Kish 1965). Without clusters, their count."""
    sizes = np.bincount(groups).astype(float)
    return float(sizes.sum() ** 2 / (sizes @ sizes)) if groups.size else 0.0


def rescore(subject: Subject, sampling: Sampling) -> Matrix:
    """A row for each sample, in which patients keep their mean held-out risks."""
    task = partial(_rescore_once, subject, sampling, subject.predictions(subject.refits.held_out))
    with closing(subject.run(task, sampling.bootstrap.count, "Intervals")) as rows:
        return np.array(list(rows))


def _rescore_once(
    subject: Subject, sampling: Sampling, predictions: Predictions, number: int
) -> Vector:
    try:
        return subject.vector(subject.scorer.score(predictions, sampling.counts(number), Log()))
    except UserCodeError:  # a user's score may have no value on some samples
        return np.full(len(subject.scorer.names) + subject.grid.size, np.nan)


def unclustered_noise(subject: Subject, sampling: Sampling) -> Matrix:
    """Deviations of the scores when patients are sampled singly, if they are in clusters."""
    width, patients = len(subject.scorer.names) + subject.grid.size, sampling.scored.size
    if sampling.bootstrap.clusters == patients:
        return np.empty((0, width))
    singly = replace(
        sampling, bootstrap=Bootstrap(_UNCLUSTERED_DRAWS, np.arange(patients), patients)
    )
    brief = replace(subject, scorer=subject.scorer.without_curve(), grid=np.empty(0))
    rescored, noise = rescore(brief, singly), np.zeros((_UNCLUSTERED_DRAWS, width))
    noise[:, _columns(subject, brief.scorer)] = rescored - mean_of_known(rescored)
    return noise


def _columns(subject: Subject, brief: Scorer) -> list[int]:
    return [subject.scorer.names.index(name) for name in brief.names]


def refit_noise(subject: Subject, sampling: Sampling, rescored: Matrix) -> Matrix:
    """Deviations for the error that arises because patients help to predict each other.

    Let h(i, j) be what patient j's part in the fit adds to patient i's part in the score. The score
    varies by the sums of h(i, j)^2 and of h(i, j) h(j, i), but resampling fixed risks finds only
    the first. The second equals it in a regression, and never exceeds it. So it is measured as the
    interaction between which patients are fitted and which are scored. It is slight for a strong
    model, and half of all the error for a useless one, or for a difference between like models.
    """
    noise = np.zeros((_VERSIONS * _DRAWS_PER_VERSION, rescored.shape[1]))
    if not (subject.refits.experiment.count and subject.scorer.smooth):
        return noise
    scorer = subject.scorer.without_curve()
    columns = _columns(subject, scorer)
    versions, inflation = _versions(subject)
    task = partial(_score_version, subject, sampling, scorer, versions)
    with closing(subject.run(task, _VERSIONS, "Intervals")) as blocks:
        interaction = np.vstack(list(blocks)) - rescored[: len(noise), columns]
    interaction = (interaction - mean_of_known(interaction)) * np.sqrt(inflation)

    # Inflation exaggerates a learner's own randomness, so the bound above is enforced.
    bound = mean_of_known((rescored - mean_of_known(rescored))[:, columns] ** 2)
    variance = mean_of_known(interaction**2)
    excess = variance > bound
    interaction[:, excess] *= np.sqrt(bound[excess] / variance[excess])
    noise[:, columns] = interaction
    return noise


def _versions(subject: Subject) -> tuple[Matrix, float]:
    """Other risks for each patient, and what makes their variance that of fits to new samples."""
    refits, experiment = subject.refits, subject.refits.experiment
    splits, inflation = experiment.splits, 1.0
    if isinstance(splits, Folds):
        clusters = experiment.development.cohort.clusters
        per_fold = clusters / splits.folds
        if splits.repeats == 1 or per_fold < 2:
            # The repeats hardly differ, but each fit lacks one fold of the full data.
            return experiment.apparent[None], splits.folds - 1
        # The delete-d jackknife's factor, for the others that are left out with a patient.
        inflation = (clusters - per_fold) / (per_fold - 1)
    fits = max(experiment.count - np.count_nonzero(refits.counts) / refits.counts.shape[1], 2)
    return refits.held_out_versions(_VERSIONS), inflation * fits / (fits - 1)


def _score_version(
    subject: Subject, sampling: Sampling, scorer: Scorer, versions: Matrix, number: int
) -> Matrix:
    """How a few of the samples move the scores of one version of the risks."""
    predictions = subject.predictions(versions[number % len(versions)])
    first = number * _DRAWS_PER_VERSION
    samples = [
        np.ones(sampling.size),
        *map(sampling.counts, range(first, first + _DRAWS_PER_VERSION)),
    ]
    try:
        scores = np.array([scorer.score(predictions, counts, Log()).values for counts in samples])
    except UserCodeError:
        return np.full((_DRAWS_PER_VERSION, len(scorer.names)), np.nan)
    return scores[1:] - scores[0]
