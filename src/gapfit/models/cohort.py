"""The rows that a model is developed on: those whose outcome is known."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gapfit.arrays import Indices, Outcomes
from gapfit.data.frames import as_frame, column_names, find_column, find_name
from gapfit.data.schema import distinct_values, level_key
from gapfit.errors import DataError, SettingError
from gapfit.models.outcomes import Outcome
from gapfit.notices import Log


@dataclass(frozen=True)
class Cohort:
    frame: pd.DataFrame  # indexed by each row's place in the caller's data
    labels: pd.Index  # the caller's own for those rows
    rows_given: int
    outcome: Outcome
    y: Outcomes
    cluster: str | None
    groups: Indices  # each row's cluster, counted from 0; without clusters, its own number

    @property
    def clusters(self) -> int:
        return int(self.groups.max()) + 1

    def same_outcomes(self, other: "Cohort") -> bool:
        same_rows = self.outcome.target == other.outcome.target and self.labels.equals(other.labels)
        return same_rows and np.array_equal(self.y, other.y)


def gather_cohort(data: Any, outcome: Outcome, cluster: Hashable | None, log: Log) -> Cohort:
    given = as_frame(data)
    frame = given.reset_index(drop=True)
    outcome, y, known = outcome.read(frame)
    if unknown := np.count_nonzero(~known):
        log.add(
            "no-outcome", f"Removed {unknown} of {y.size} rows, which have no {outcome.name!r}."
        )
    frame, groups = frame[known], np.arange(y.size - unknown)
    if cluster is not None:
        if not isinstance(cluster, str | int):
            raise SettingError("cluster must name a column; add the clusters to the data.")
        cluster = find_name(column_names(frame), cluster)
        groups = _clusters(cluster, find_column(frame, cluster))
    return Cohort(frame, given.index[known], y.size, outcome, y[known], cluster, groups)


def _clusters(name: str, series: pd.Series) -> Indices:
    codes, distinct = distinct_values(series)
    if (codes < 0).any():
        row = series.index[codes.argmin()] + 1
        raise DataError(f"The cluster {name!r} is missing in row {row}; give every row one.")
    # Numbers are compared as written, since long identifiers do not survive as floats.
    keys = [key if isinstance(key := level_key(value), str) else value for value in distinct]
    merged = pd.factorize(np.array(keys, object))[0]
    if merged.max() < 1:
        raise DataError(f"{name!r} holds one cluster only; resampling needs several.")
    return merged[codes].astype(np.int64)
