"""The record that all scoring starts from, which validation and evaluation both produce.

A patient has one prediction from each fit, so those of any sample, subgroup or threshold are rows
of this record. Nothing that is scored later needs another fit.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gapfit.arrays import Indices, Matrix, Outcomes, Vector
from gapfit.errors import GapfitError, SettingError
from gapfit.models.cohort import Cohort
from gapfit.models.families.outcome import Outcome
from gapfit.notices import Log
from gapfit.validation.methods import ValidationMethod
from gapfit.validation.splits import Splits
from gapfit.validation.targets import Target
from gapfit.workers import Workers

MOST_FAILED = 0.05  # dropping more than this share of resamples would bias the estimate
MOST_PREDICTIONS = 1_000_000_000  # of 12 bytes each


@dataclass(frozen=True)
class Resampling:
    method: ValidationMethod
    splits: Splits
    seed: int
    workers: Workers
    seconds_per_fit: float = 1.0
    most: int | None = None  # how many were planned, if the splits are only the first of them

    def first(self, wanted: float) -> "Resampling":
        splits = self.splits.first(wanted)
        if splits.count == self.splits.count:
            return self
        return replace(self, splits=splits, most=self.splits.count)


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
class Predicted:
    """Outcomes, with what each fit predicts for them. An evaluation has no resamples."""

    outcome: Outcome
    y: Outcomes
    groups: Indices  # each row's cluster
    clustered: bool
    resampling: Resampling
    apparent: Matrix  # (outputs, rows), from the model itself; NaN for a row that it does not cover
    resampled: Matrix  # (resamples, outputs, rows); also NaN where a fit failed or was not asked
    counts: NDArray[np.int32]  # (resamples, rows): how often each row was in a training sample
    tally: Tally
    chosen: list[frozenset[str]] = field(default_factory=list)  # terms, by the fits that select
    output: int = 0  # the one that is scored

    @classmethod
    def of(cls, cohort: Cohort, apparent: Matrix, resampling: Resampling) -> "Predicted":
        """With room for the resamples, if there are any, for `refit` to fill."""
        count = resampling.splits.count
        if count * apparent.size > MOST_PREDICTIONS:
            raise SettingError(
                f"{count:,} resamples of {cohort.y.size:,} rows are over the limit of "
                f"{MOST_PREDICTIONS:,} predictions; ask for fewer resamples."
            )
        return cls(
            outcome=cohort.outcome,
            y=cohort.y,
            groups=cohort.groups,
            clustered=cohort.cluster is not None,
            resampling=resampling,
            apparent=apparent,
            resampled=np.empty((count, *apparent.shape)),
            counts=np.empty((count, cohort.y.size), np.int32),
            tally=Tally(resampling.most or count),
        )

    def scored_as(self, other: "Target | Predicted") -> "Predicted":
        """The same predictions, for scoring the output that the other is for."""
        return replace(self, output=other.output, outcome=other.outcome, y=other.y)

    def take_over(self, earlier: "Predicted") -> None:
        """Fill the first resamples from a record that has only those."""
        done = len(earlier.counts)
        self.resampled[:done] = earlier.resampled
        self.counts[:done] = earlier.counts
        self.tally.logs.extend(earlier.tally.logs)
        self.tally.failed.update(earlier.tally.failed)
        self.chosen.extend(earlier.chosen)

    @property
    def aligns_folds(self) -> bool:
        """Ranks within folds of whole clusters would miss all that differs between clusters."""
        return self.resampling.method.uses_folds and self.clustered and self.outcome.has_events

    @cached_property
    def held_out(self) -> Vector:
        """Each patient's mean prediction from the fits that did not see them."""
        if not len(self.resampled):
            return self.apparent[self.output]
        total, fits = np.zeros((2, self.y.size))
        for predictions, counts in zip(self.resampled[:, self.output], self.counts, strict=True):
            unseen = (counts == 0) & ~np.isnan(predictions)
            total[unseen] += predictions[unseen]
            fits += unseen
        return total / np.where(fits, fits, np.nan)
