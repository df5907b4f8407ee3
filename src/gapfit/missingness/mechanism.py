"""Little's test of whether values are missing completely at random."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from gapfit.arrays import Matrix
from gapfit.data.patterns import split_by_pattern
from gapfit.data.schema import Column
from gapfit.notices import Log
from gapfit.numerics.em import LocationLikelihood
from gapfit.numerics.scaling import standardize_known

_MOST_COLUMNS = 60  # for Little's test, whose patterns past this are nearly all single rows


class LittleTest(NamedTuple):
    statistic: float
    df: int
    p: float
    columns: tuple[str, ...]


def little_test(columns: Sequence[Column], values: Matrix, log: Log) -> LittleTest | None:
    """Whether the patterns' means differ (Little 1988). Levels count as their codes."""
    z, _, scales = standardize_known(values)
    used = np.array([column.kind != "unordered" for column in columns]) & (scales > 0)
    if unordered := [column.name for column in columns if column.kind == "unordered"]:
        log.add(
            "little-left-out", "Little's test leaves out {}, whose levels have no order.", unordered
        )
    z = z[used]
    patterns = split_by_pattern(np.isnan(z)) if len(z) else {}
    if (df := sum(pattern.count(False) for pattern in patterns) - len(z)) < 1:
        return None
    estimate = None
    if len(z) <= _MOST_COLUMNS:
        estimate = LocationLikelihood(z, z[:0], np.empty(0, np.int64)).maximise(1e-7)
    if not (estimate and estimate.converged and np.linalg.eigvalsh(estimate.covariance)[0] > 1e-6):
        message = (
            f"Little's test needs at most {_MOST_COLUMNS} columns, none of them a copy of others, "
            "and enough rows; describe fewer columns to get it."
        )
        log.add("little-not-run", message)
        return None
    statistic = 0.0
    for pattern, rows in patterns.items():
        seen = np.flatnonzero(~np.array(pattern))
        away = z[np.ix_(seen, rows)].mean(axis=1) - estimate.overall_means[seen]
        statistic += (
            rows.size * away @ np.linalg.solve(estimate.covariance[np.ix_(seen, seen)], away)
        )
    names = tuple(column.name for column, wanted in zip(columns, used, strict=True) if wanted)
    return LittleTest(float(statistic), df, float(chdtrc(df, statistic)), names)
