"""The rows that a model is developed on: those whose outcome is known."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gapfit.arrays import Indices, Outcomes
from gapfit.data.checks import check_numbers
from gapfit.data.column_names import column_names, find_column, find_name
from gapfit.data.frames import as_frame
from gapfit.data.patients import (
    clusters_of,
    patients_in,
    repeated_patient,
    require_whole_patients,
    with_identifiers,
)
from gapfit.data.values import distinct_values, numbers_among
from gapfit.errors import DataError, SettingError
from gapfit.models.families.outcome import Outcome
from gapfit.notices import Log
from gapfit.sharing import ONE_ROW_EACH, Patients


@dataclass(frozen=True)
class Cohort:
    frame: pd.DataFrame  # indexed by each row's place in the caller's data
    labels: pd.Index  # the caller's own for those rows
    rows_given: int
    outcome: Outcome
    y: Outcomes
    cluster: str | None
    groups: Indices  # each row's cluster, counted from 0; without clusters, its own number
    patients: Patients  # which the clusters need not be

    @property
    def clusters(self) -> int:
        return int(self.groups.max()) + 1

    def same_outcomes(self, other: "Cohort") -> bool:
        same_rows = self.outcome.target == other.outcome.target and self.labels.equals(other.labels)
        return same_rows and np.array_equal(self.y, other.y)


def gather_cohort(data: Any, outcome: Outcome, cluster: Hashable | None, log: Log) -> Cohort:
    given = as_frame(data)
    frame = with_identifiers(given).reset_index(drop=True)
    outcome, y, known = outcome.read(frame)
    if unknown := np.count_nonzero(~known):
        log.add(
            "no-outcome", f"Removed {unknown} of {y.size} rows, which have no {outcome.name!r}."
        )
    for name in outcome.columns:
        series = find_column(frame, name)
        check_numbers(name, series, numbers_among(series))
    frame, groups = frame[known], np.arange(y.size - unknown)
    patients = ONE_ROW_EACH
    if cluster is None:
        cluster = repeated_patient(frame, outcome.columns)
        if cluster is not None:
            groups = clusters_of(find_column(frame, cluster))
            message = (
                "Rows share their {}, so they are taken for one patient's, and are resampled "
                "together; overrule that with cluster=False (--no-cluster). The coefficients' "
                "standard errors still take the rows as independent."
            )
            log.add("patient-repeats", message, [cluster])
    elif cluster is False:
        cluster = None
    else:
        if cluster is True or not isinstance(cluster, str | int):
            raise SettingError("cluster must name a column; add the clusters to the data.")
        cluster = find_name(column_names(frame), cluster)
        _require_clusters(cluster, find_column(frame, cluster))
        groups = clusters_of(find_column(frame, cluster))
        require_whole_patients(frame, outcome.columns, cluster)
    if cluster is not None:
        patients = patients_in(frame, outcome.columns, cluster)
    return Cohort(frame, given.index[known], y.size, outcome, y[known], cluster, groups, patients)


def _require_clusters(name: str, series: pd.Series) -> None:
    codes, _ = distinct_values(series)
    if (codes < 0).any():
        row = series.index[codes.argmin()] + 1
        raise DataError(f"The cluster {name!r} is missing in row {row}; give every row one.")
    if clusters_of(series).max() < 1:
        raise DataError(f"{name!r} holds one cluster only; resampling needs several.")
