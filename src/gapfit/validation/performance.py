"""Scores with their calibration curve, and the task of finding them for some patients."""

from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass, replace
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from gapfit.arrays import Indices, Matrix, Vector
from gapfit.notices import Log
from gapfit.scoring.scorer import Predictions, Scored, Scorer
from gapfit.validation.predicted import Predicted

Part = TypeVar("Part")


class Performance(NamedTuple, Generic[Part]):
    """Two vectors for one scoring, two matrices with a row for each of many, or two of anything."""

    scores: Part  # in the order of the scorer's measures
    gaps: Part  # of the calibration curve, observed less predicted, along the task's grid


def by_part(function: Callable[..., Part], *records: Performance[Any]) -> Performance[Part]:
    """A function of the records' scores, and the same of their gaps."""
    return Performance(*map(function, *records))


def stacked(rows: Iterable[Performance[Vector]]) -> Performance[Matrix]:
    return by_part(lambda *vectors: np.array(vectors), *rows)


@dataclass(frozen=True, eq=False)
class ScoringTask:
    """The rows of a record to score, and their scorer."""

    predicted: Predicted
    scorer: Scorer
    rows: Indices
    grid: Vector  # the predictions at which every calibration curve is read
    seconds_each: float

    @property
    def apparent(self) -> Vector:
        return self.predicted.apparent[self.predicted.output]

    @property
    def resampled(self) -> Matrix:
        return self.predicted.resampled[:, self.predicted.output]

    def paired(self, risks: Vector) -> Predictions:
        """The task's rows of these risks, with their outcomes."""
        return Predictions.of(self.predicted.y[self.rows], risks[self.rows])

    def score(self, predictions: Predictions, counts: Vector, log: Log) -> Performance[Vector]:
        return self.on_grid(self.scorer.score(predictions, counts, log))

    def on_grid(self, scored: Scored) -> Performance[Vector]:
        gaps = scored.curve.at(self.grid) if scored.curve else np.full(self.grid.size, np.nan)
        return Performance(scored.values, gaps)

    def unknown(self) -> Performance[Vector]:
        return self.on_grid(Scored(np.full(len(self.scorer.names), np.nan), None))

    def run(
        self, job: Callable[[int], Part], count: int, label: str
    ) -> Generator[Part, None, None]:
        """Scoring stays on this machine, and a user's leaves this process only if it is slow."""
        workers = replace(self.predicted.resampling.workers, client=None)
        if self.scorer.runs_users_code and workers.jobs != 1:
            workers = replace(workers, jobs=None)
        return workers.run(job, count, self.seconds_each, not self.scorer.runs_users_code, label)


def mean_of_known(values: Matrix) -> Vector:
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=0) / np.isfinite(values).sum(axis=0)


def centred(values: Matrix) -> Matrix:
    return values - mean_of_known(values)
