"""The rows that a model is developed on: those whose outcome is known."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gapfit.arrays import Indices, Outcomes
from gapfit.data.checks import check_numbers
from gapfit.data.clusters import cluster_codes, cluster_name
from gapfit.data.column_names import find_column
from gapfit.data.frames import as_frame
from gapfit.data.patients import (
    clusters_of,
    patients_in,
    repeated_patient,
    require_whole_patients,
    with_identifiers,
)
from gapfit.data.values import numbers_among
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
    model_cluster: str | None  # the column that imputation and standard errors allow for
    model_clusters: Indices | None  # each row's

    @property
    def clusters(self) -> int:
        return int(self.groups.max()) + 1

    def model_clusters_of(self, rows: Indices) -> Indices | None:
        """A cluster that a bootstrap sample has twice counts as two, not as one twice the size."""
        if self.model_clusters is None:
            return None
        clusters = self.model_clusters[rows]
        if self.model_cluster != self.cluster:
            return clusters
        order = np.argsort(rows, kind="stable")
        copy = np.empty_like(clusters)
        copy[order] = np.arange(rows.size) - rows[order].searchsorted(rows[order])
        return clusters + copy * self.clusters

    def same_outcomes(self, other: "Cohort") -> bool:
        same_rows = self.outcome.target == other.outcome.target and self.labels.equals(other.labels)
        return same_rows and np.array_equal(self.y, other.y)


def gather_cohort(
    data: Any,
    outcome: Outcome,
    cluster: Hashable | None,
    log: Log,
    model_cluster: Hashable | None = None,
) -> Cohort:
    """`cluster` is for resampling, and `model_cluster` for the fit. Each defaults to the other."""
    cluster = model_cluster if cluster is None else cluster
    given = as_frame(data)
    frame = with_identifiers(given).reset_index(drop=True)
    outcome, y, known = outcome.read(frame)
    outcome.explain_reading(frame, y, log)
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
                "together. Imputation and standard errors allow for them too; overrule that with "
                "cluster=False (--no-cluster)."
            )
            log.add("patient-repeats", message, [cluster])
    elif cluster is False:
        cluster = None
    else:
        cluster = cluster_name(frame, cluster)
        groups = clusters_of(find_column(frame, cluster))
        require_whole_patients(frame, outcome.columns, cluster)
    if cluster is not None:
        patients = patients_in(frame, outcome.columns, cluster)
    modelled = cluster
    if model_cluster is not None:
        modelled = None if model_cluster is False else cluster_name(frame, model_cluster)
    return Cohort(
        frame,
        given.index[known],
        y.size,
        outcome,
        y[known],
        cluster,
        groups,
        patients,
        modelled,
        cluster_codes(frame, modelled),
    )
