"""The column that says which site, school or patient each row belongs to."""

from collections.abc import Collection, Hashable

import numpy as np
import pandas as pd

from gapfit.arrays import Indices
from gapfit.data.column_names import column_names, find_column, find_name
from gapfit.data.patients import clusters_of, repeated_patient
from gapfit.data.schema import Column
from gapfit.data.values import distinct_values, loose, parse_number, plain
from gapfit.errors import DataError, SettingError
from gapfit.notices import Log


def cluster_to_impute_by(
    frame: pd.DataFrame, cluster: Hashable | None, declared: Collection[Hashable], log: Log
) -> str | None:
    """The name of the column of clusters for `impute`. `declared` columns were given a type."""
    if cluster is not None:
        return None if cluster is False else cluster_name(frame, cluster)
    patient = repeated_patient(frame, [find_name(column_names(frame), name) for name in declared])
    if patient is not None:
        message = (
            "Rows share their {}, so they are taken for one patient's, and imputation and "
            "analyses allow for that; overrule it with cluster=False (--no-cluster)."
        )
        log.add("patient-repeats", message, [patient])
    return patient


def cluster_name(frame: pd.DataFrame, cluster: Hashable) -> str:
    if cluster is True or not isinstance(cluster, str | int):
        raise SettingError("cluster must name a column; add the clusters to the data.")
    name = find_name(column_names(frame), cluster)
    series = find_column(frame, name)
    codes, _ = distinct_values(series)
    if (codes < 0).any():
        row = series.index[codes.argmin()] + 1
        raise DataError(f"The cluster {name!r} is missing in row {row}; give every row one.")
    if clusters_of(series).max() < 1:
        raise DataError(f"{name!r} holds one cluster only; give a column with several, or none.")
    return name


def cluster_in_cohort(frame: pd.DataFrame, own: str | None, outcome: Collection[str]) -> str | None:
    """A model's own column of clusters, if it groups another cohort's rows too."""
    names = column_names(frame)
    if own is None or loose(own) not in map(loose, names):
        return None
    name = find_name(names, own)
    series = find_column(frame, name)
    codes, _ = distinct_values(series)
    clusters = clusters_of(series)
    if np.unique(clusters[codes >= 0]).size < 2 or clusters.max() + 1 == len(frame):
        return None
    if name == repeated_patient(frame, outcome):  # which is the default anyway, and may have gaps
        return None
    if (codes < 0).any():
        raise DataError(
            f"The model's cluster {name!r} is missing in row {codes.argmin() + 1}; "
            "give every row one, or overrule it with cluster=False (--no-cluster)."
        )
    return name


def cluster_column(frame: pd.DataFrame, name: str) -> Column:
    """With a level for each of `cluster_codes`, however many there are."""
    series = find_column(frame, name)
    spellings, distinct = distinct_values(series)
    first_rows = np.unique(clusters_of(series), return_index=True)[1]
    levels = [distinct[spelling] for spelling in spellings[first_rows]]
    numbers = [parse_number(level) for level in levels]
    if None not in numbers and len(set(numbers)) == len(levels):
        levels = [plain(number) for number in numbers]
    return Column(name, "unordered", tuple(levels))


def cluster_codes(frame: pd.DataFrame, name: str | None) -> Indices | None:
    """Each row's cluster, counted from 0."""
    return None if name is None else clusters_of(find_column(frame, name))
