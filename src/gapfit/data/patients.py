"""Which rows belong to one patient, or to one cluster."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from gapfit.arrays import Indices
from gapfit.data.column_names import column_names, find_column
from gapfit.data.identifiers import names_a_patient, names_an_identifier
from gapfit.data.values import distinct_values, is_numeric, level_key
from gapfit.errors import DataError
from gapfit.sharing import ONE_ROW_EACH, Patients

_FEWEST_PATIENTS = 5


def patients_in(
    frame: pd.DataFrame, outcome: Collection[str] = (), cluster: str | None = None
) -> Patients:
    name = repeated_patient(frame, outcome, cluster)
    return ONE_ROW_EACH if name is None else Patients.of(clusters_of(find_column(frame, name)))


def repeated_patient(
    frame: pd.DataFrame, outcome: Collection[str], cluster: str | None = None
) -> str | None:
    """An identifier that repeats. That of a few large groups, such as sites, is no patient's.

    The caller's `cluster` is an identifier whatever its name.
    """
    found = {}
    for name, (_, series) in zip(column_names(frame), frame.items(), strict=True):
        if (names_an_identifier(name) or name == cluster) and name not in outcome:
            count = clusters_of(series).max() + 1
            fewest = _FEWEST_PATIENTS if names_a_patient(name) else max(20, len(frame) / 10)
            if fewest <= count < len(frame):
                found[name] = not names_a_patient(name), count
    return min(found, key=found.__getitem__, default=None)


def clusters_of(series: pd.Series) -> Indices:
    """A row that has none is a cluster of its own."""
    if is_numeric(series):
        groups = pd.factorize(series)[0]
    else:
        codes, distinct = distinct_values(series)
        # Numbers are compared as written, since long identifiers do not survive as floats.
        keys = [key if isinstance(key := level_key(value), str) else value for value in distinct]
        groups = np.append(pd.factorize(np.array(keys, object))[0], -1)[codes]
    alone = groups < 0
    groups[alone] = groups.max() + 1 + np.arange(alone.sum())
    return groups.astype(np.int64)


def with_identifiers(frame: pd.DataFrame) -> pd.DataFrame:
    """With a column for any patient's identifier that repeats in the index."""
    for name in frame.index.names:
        if isinstance(name, str) and names_a_patient(name) and name not in frame:
            values = frame.index.get_level_values(name)
            if values.has_duplicates:
                frame = frame.assign(**{name: values.to_numpy()})
    return frame


def require_whole_patients(frame: pd.DataFrame, outcome: tuple[str, ...], cluster: str) -> None:
    """Clusters that split a patient would let one of their rows validate another."""
    name = repeated_patient(frame, outcome)
    if name is None or not names_a_patient(name):
        return
    patients, clusters = (clusters_of(find_column(frame, each)) for each in (name, cluster))
    if np.unique([patients, clusters], axis=1).shape[1] > patients.max() + 1:
        raise DataError(
            f"Rows with the same {name!r} lie in different clusters of {cluster!r}; if they are "
            f"one patient's, give cluster={name!r}, and if {name!r} starts again in each "
            "cluster, drop or rename that column."
        )
