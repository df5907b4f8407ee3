"""How much is missing, and in what patterns."""

import numpy as np
import pandas as pd

from gapfit.arrays import Mask, Vector
from gapfit.data.patterns import split_by_pattern


def flux(gaps: Mask) -> tuple[Vector, Vector]:
    """Each column's influx and outflux (van Buuren 2018, section 4.1.3).

    Influx is the share of all observed cells that lie in rows where the column is missing.
    Outflux is the share of all missing cells that lie in rows where it is observed.
    """
    missing = gaps.sum(axis=0).astype(float)
    observed = len(gaps) - missing
    with np.errstate(invalid="ignore"):
        influx = np.array([observed[column].sum() for column in gaps]) / observed.sum()
        outflux = np.array([missing[~column].sum() for column in gaps]) / missing.sum()
    return influx, outflux


def is_monotone(gaps: Mask) -> bool:
    """Whether the columns can be ordered so that after a row's first gap, all are gaps."""
    ordered = gaps[np.argsort(gaps.sum(axis=1))]
    return not (ordered[:-1] & ~ordered[1:]).any()


def patterns_of(names: list[str], gaps: Mask) -> pd.DataFrame:
    """A row for each pattern, commonest first and indexed by its count. True means missing.

    The incomplete columns are shown, with the most complete first.
    """
    missing = gaps.sum(axis=1)
    shown = [place for place in np.argsort(missing, kind="stable").tolist() if missing[place]]
    patterns = sorted(split_by_pattern(gaps[shown]).items(), key=lambda item: -item[1].size)
    counts = pd.Index([rows.size for _, rows in patterns], name="rows")
    return pd.DataFrame([pattern for pattern, _ in patterns], counts, [names[p] for p in shown])
