"""A trial's completed tables, and those of its bootstrap samples, kept as their draws alone."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Cube, Indices, Mask, Matrix
from gapfit.errors import DataError
from gapfit.seeds import generator
from gapfit.trials import paths
from gapfit.trials.estimand import Estimand
from gapfit.trials.imputer import impute_trial
from gapfit.trials.settings import Settings
from gapfit.trials.shifts import VisitShift
from gapfit.workers import ONE_CORE, Workers, even_batches

IMPUTATIONS_OF_A_SAMPLE = 2
_PATIENTS_PER_BATCH = 8000  # imputations advance together while their tables are this small


class Sample(NamedTuple):
    """The patients, or a bootstrap sample of them."""

    estimand: Estimand
    recorded: Matrix  # (slots, patients)
    gaps: Mask  # those whose draws are kept
    draws: Matrix  # (imputations, gaps)

    def completed(self, number: int) -> Matrix:
        table = self.recorded.copy()
        table[self.gaps] = self.draws[number]
        return table


@dataclass(frozen=True, eq=False)
class ImputedTables:
    patients: Sample
    resampled: list[Matrix]  # each bootstrap sample's draws
    needed: Mask  # the slots whose draws those keep
    seed: int

    @classmethod
    def of(
        cls,
        estimand: Estimand,
        settings: Settings,
        shifts: Sequence[VisitShift],
        needed: Mask,
    ) -> "ImputedTables":
        recorded, workers = estimand.analysed_values(), settings.workers
        gaps = np.isnan(recorded)
        tables = _impute(estimand, shifts, settings.m, (settings.seed, 0), workers)
        patients = Sample(estimand, recorded, gaps, np.array([table[gaps] for table in tables]))
        resampled = []
        if settings.variance == "bootstrap":
            task = partial(_impute_resample, estimand, shifts, needed, settings.seed)
            resampled = list(workers.run(task, settings.resamples, 0.1, True, "Bootstrap"))
        return cls(patients, resampled, needed, settings.seed)

    def sample(self, number: int | None) -> Sample:
        """A bootstrap sample, or for None the patients themselves."""
        if number is None:
            return self.patients
        estimand = _resample(self.patients.estimand, self.seed, number)
        recorded = estimand.analysed_values()
        gaps = np.isnan(recorded) & self.needed[:, None]
        return Sample(estimand, recorded, gaps, self.resampled[number])


def _impute_resample(
    estimand: Estimand, shifts: Sequence[VisitShift], needed: Mask, seed: int, number: int
) -> Matrix:
    sample = _resample(estimand, seed, number)
    gaps = np.isnan(sample.analysed_values()) & needed[:, None]
    tables = _impute(sample, shifts, IMPUTATIONS_OF_A_SAMPLE, (seed, 2, number), ONE_CORE)
    return np.array([table[gaps] for table in tables])


def _resample(estimand: Estimand, seed: int, number: int) -> Estimand:
    layout, rng = estimand.layout, generator(seed, 1, number)
    if layout.clusters is None:
        return estimand.taking(rng.integers(layout.patients, size=layout.patients))
    members: list[Indices] = []
    for arm in np.unique(layout.arms):
        # One fewer than the arm has, or the variance would be too small (Rao and Wu 1988).
        own = np.unique(layout.clusters[layout.arms == arm])
        members += [np.flatnonzero(layout.clusters == c) for c in rng.choice(own, own.size - 1)]
    clusters = np.repeat(np.arange(len(members)), [rows.size for rows in members])
    return estimand.taking(np.concatenate(members), clusters)


def _impute(
    estimand: Estimand,
    shifts: Sequence[VisitShift],
    m: int,
    seed: tuple[int, ...],
    workers: Workers,
) -> Iterator[Matrix]:
    layout = estimand.layout
    sizes = even_batches(m, max(1, _PATIENTS_PER_BATCH // layout.patients))
    task = partial(_impute_batch, estimand, shifts, sizes, seed)
    with closing(workers.run(task, len(sizes), 1.0, True, "Imputing")) as batches:
        for batch in batches:
            yield from batch


def _impute_batch(
    estimand: Estimand,
    shifts: Sequence[VisitShift],
    sizes: list[int],
    seed: tuple[int, ...],
    number: int,
) -> Cube:
    completed = impute_trial(estimand, shifts, sizes[number], (*seed, number))
    for wrong, problem in paths.faults(estimand.layout, lambda index: completed[:, index]):
        if wrong.any():
            raise DataError(
                "No legal path could be imputed for the patient in row "
                f"{np.nonzero(wrong)[-1][0] + 1}, who {problem}; "
                "make the design's conditions cover every case."
            )
    return completed
