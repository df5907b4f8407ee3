"""Which rows each resample trains on. A split is only row numbers."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from numbers import Number
from typing import Any, Self

import numpy as np
import pandas as pd

from gapfit.arrays import Indices, Mask, Outcomes
from gapfit.data.folds import deal_folds
from gapfit.errors import DataError, SettingError, require_count
from gapfit.models.cohort import Cohort
from gapfit.models.families.outcome import Outcome
from gapfit.seeds import generator

DEFAULT_BOOTSTRAPS = 200
DEFAULT_FOLDS = 10
DEFAULT_REPEATS = 10
PILOT = 30  # the resamples that show how many of the default count are needed
_DEALING = 0  # the random stream for folds; resamples have stream 1


def is_count(value: Any) -> bool:
    return value is None or isinstance(value, Number | str)


def informative_rows(outcome: Outcome, y: Outcomes) -> Mask:
    """Those that limit a score's precision: the rarer outcome, or without events all."""
    if not outcome.has_events:
        return np.ones(y.size, bool)
    cases, controls = (weights > 0 for weights in outcome.cases_and_controls(y, np.ones(y.size)))
    return controls if 0 < controls.sum() < cases.sum() else cases


def draw_counts(groups: Indices, rng: np.random.Generator) -> Indices:
    """How often each row is in a bootstrap sample of its groups, which are numbered from 0."""
    count = int(groups.max()) + 1
    return np.bincount(rng.integers(count, size=count), minlength=count)[groups]


@dataclass(frozen=True)
class Splits:
    """No resamples. A subclass is a way to draw them."""

    count: int
    _: KW_ONLY
    folds: int | None = None  # in each repeat, if they are folds
    given: bool = False  # by the caller

    def first(self, wanted: float) -> Self:
        """The first so many, rounded up to a ten, or all of them."""
        return replace(self, count=min(10 * math.ceil(min(wanted, self.count) / 10), self.count))

    def training_rows(self, number: int, rng: np.random.Generator) -> Indices:
        raise NotImplementedError

    def redrawn(self, cohort: Cohort, covered: Mask, seed: int) -> "Splits":
        """As many of the same kind, for other rows."""
        raise NotImplementedError

    def partitions(self) -> Iterator[tuple[slice, Indices]]:
        """Runs of resamples that hold every row out once, with which of them holds out each."""
        return iter(())

    def variance_inflation(self, clusters: int) -> tuple[bool, float]:
        """Whether the fits that lack a row differ enough to be compared with each other, rather
        than with the full fit, and what makes their variance that of fits to new samples."""
        return True, 1.0


@dataclass(frozen=True)
class Bootstrap(Splits):
    """Samples of whole clusters with replacement, or the caller's own samples."""

    groups: Indices
    samples: Sequence[Indices] = ()

    @classmethod
    def plan(cls, cohort: Cohort, resamples: Any) -> "Bootstrap":
        if is_count(resamples):
            count = DEFAULT_BOOTSTRAPS if resamples is None else resamples
            require_count("resamples", count)
            return cls(int(count), cohort.groups)
        samples = _given_samples(cohort, resamples)
        return cls(len(samples), cohort.groups, samples, given=True)

    def training_rows(self, number: int, rng: np.random.Generator) -> Indices:
        if self.given:
            return self.samples[number]
        return np.arange(self.groups.size).repeat(draw_counts(self.groups, rng))

    def redrawn(self, cohort: Cohort, covered: Mask, seed: int) -> Splits:
        return Bootstrap(self.count, cohort.groups)


@dataclass(frozen=True)
class Folds(Splits):
    fold_of_row: Indices  # (repeats, rows)
    folds: int = field(kw_only=True)

    @classmethod
    def plan(
        cls, cohort: Cohort, covered: Mask, folds: Any, repeats: Any, resamples: Any, seed: int
    ) -> "Folds":
        if not is_count(resamples):
            raise SettingError("Cross-validation takes your own splits as folds=, not resamples=.")
        if not is_count(folds):
            if repeats is not None or resamples is not None:
                raise SettingError("Your own folds settle the repeats; drop repeats and resamples.")
            fold_of_row, folds = _given_folds(cohort, folds)
            return cls(len(fold_of_row) * folds, fold_of_row, folds=folds, given=True)
        folds, repeats = _fold_counts(folds, repeats, resamples, cohort.clusters)
        outcome = cohort.outcome
        events = outcome.effective_events(cohort.y[covered])
        counted = "cases of the rarer outcome" if outcome.has_events else outcome.counted
        for count, what in ((events, counted), (cohort.clusters, "clusters")):
            if count < folds:
                raise DataError(
                    f"{count} {what} are too few for {folds} folds; "
                    "ask for fewer with folds= (--folds)."
                )
        # Rows that get no risk are a stratum apart, so that each fold has its share of the rest.
        strata = np.where(covered, outcome.strata(cohort.y), -1)
        streams = (generator(seed, _DEALING, repeat) for repeat in range(repeats))
        fold_of_row = np.array([deal_folds(strata, cohort.groups, folds, rng) for rng in streams])
        return cls(repeats * folds, fold_of_row, folds=folds)

    def first(self, wanted: float) -> Self:
        repeats = math.ceil(min(wanted, self.count) / self.folds)
        return replace(self, count=repeats * self.folds, fold_of_row=self.fold_of_row[:repeats])

    def training_rows(self, number: int, rng: np.random.Generator) -> Indices:
        repeat, fold = divmod(number, self.folds)
        return np.flatnonzero(self.fold_of_row[repeat] != fold)

    def redrawn(self, cohort: Cohort, covered: Mask, seed: int) -> Splits:
        return Folds.plan(cohort, covered, self.folds, len(self.fold_of_row), None, seed)

    def partitions(self) -> Iterator[tuple[slice, Indices]]:
        for repeat, fold_of_row in enumerate(self.fold_of_row):
            yield slice(repeat * self.folds, (repeat + 1) * self.folds), fold_of_row

    def variance_inflation(self, clusters: int) -> tuple[bool, float]:
        per_fold = clusters / self.folds
        if self.count == self.folds or per_fold < 2:
            # The repeats hardly differ, but each fit lacks one fold of the full data.
            return False, self.folds - 1
        # The delete-d jackknife's factor, for the others that are left out with a patient.
        return True, (clusters - per_fold) / (per_fold - 1)


def _fold_counts(folds: Any, repeats: Any, resamples: Any, clusters: int) -> tuple[int, int]:
    """`resamples` counts fits, so it is rounded up to whole repeats."""
    if resamples is not None:
        require_count("resamples", resamples, least=2)
        if repeats is not None:
            raise SettingError("resamples and repeats both say how much to run; give one of them.")
    if folds is None:
        folds = min(DEFAULT_FOLDS, resamples or DEFAULT_FOLDS, clusters)
    require_count("folds", folds, least=2)
    if repeats is None:
        repeats = DEFAULT_REPEATS if resamples is None else -(-resamples // folds)
    require_count("repeats", repeats)
    return int(folds), int(repeats)


def _given_samples(cohort: Cohort, resamples: Any) -> list[Indices]:
    if isinstance(resamples, pd.DataFrame):
        resamples = resamples.to_numpy().T
    samples = [np.asarray(sample) for sample in resamples]
    size = cohort.rows_given
    if not samples or not all(
        s.ndim == 1 and s.size and s.dtype.kind in "iu" and s.min() >= 0 and s.max() < size
        for s in samples
    ):
        raise SettingError(
            f"resamples must be a count, or lists of row numbers from 0 to {size - 1}."
        )
    if len(samples) == size and max(sample.size for sample in samples) < size / 2:
        raise SettingError("resamples seems to hold a sample in each column; transpose it.")
    index = np.full(size, -1)
    index[cohort.frame.index] = np.arange(cohort.y.size)
    kept = [rows[rows >= 0] for rows in (index[sample] for sample in samples)]
    if not all(rows.size for rows in kept):
        raise SettingError("One of the resamples holds no row with an outcome; remove it.")
    return kept


def _given_folds(cohort: Cohort, folds: Any) -> tuple[Indices, int]:
    labels = np.atleast_2d(folds.to_numpy().T if isinstance(folds, pd.DataFrame) else folds)
    if labels.ndim != 2 or labels.shape[1] != cohort.rows_given:
        raise SettingError(
            f"folds must be a count, a label for each of the {cohort.rows_given} rows, "
            "or one such list for each repeat."
        )
    codes = np.array([pd.factorize(row[cohort.frame.index], sort=True)[0] for row in labels])
    counts = set((codes.max(axis=1) + 1).tolist())
    if codes.min() < 0 or len(counts) > 1 or min(counts) < 2:
        raise SettingError("Give every row a fold, and every repeat the same two or more folds.")
    first_of_group = np.unique(cohort.groups, return_index=True)[1]
    if (codes != codes[:, first_of_group[cohort.groups]]).any():
        raise SettingError(f"Your folds split a cluster of {cohort.cluster!r}; keep each whole.")
    return codes.astype(np.int64), counts.pop()
