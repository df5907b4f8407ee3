"""The score test of each gap on each other column, over the rows where that is observed."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from gapfit.arrays import Indices, Matrix, Vector
from gapfit.data.patterns import incomplete_columns
from gapfit.data.schema import Column
from gapfit.notices import Log
from gapfit.numerics.scaling import standardize_known

_MOST_LISTED = 10_000  # pairs, of the millions that a wide table has
_FEWEST_GAPS = 5  # and values; with fewer, the test's chi-square fails


def gap_predictors(columns: Sequence[Column], values: Matrix, log: Log) -> pd.DataFrame:
    """`strength` is the correlation with the gap, or for an unordered column Cramer's V.

    `p` is adjusted by Holm's method for all the pairs tested, whether or not they are listed.
    """
    incomplete, seen = np.flatnonzero(incomplete_columns(values)), ~np.isnan(values)
    gaps = (~seen[incomplete]).T.astype(float, order="C")  # (rows, incomplete columns)
    z, _, scales = standardize_known(values)
    z[~seen] = 0.0
    # From here on, a matrix is shaped (predictors, incomplete columns).
    rows, met = seen.sum(axis=1, keepdims=True), seen @ gaps
    tested = (np.minimum(met, rows - met) >= _FEWEST_GAPS) & (scales > 0)[:, None]
    scores, df = z @ gaps, np.ones(len(columns), np.int64)
    for index, column in enumerate(columns):
        if column.kind == "unordered" and tested[index].any():
            scores[index], df[index] = _scores_of_levels(values[index], gaps)
    with np.errstate(all="ignore"):
        chi_squares = np.where(tested, scores**2 / (met * (1 - met / rows)), -1.0)

    predictor, gap = _contenders(chi_squares, df)
    statistic = chi_squares[predictor, gap]
    names = np.array([column.name for column in columns], object)
    table = pd.DataFrame(
        {
            "gap": names[incomplete[gap]],
            "predictor": names[predictor],
            "strength": np.copysign(
                np.sqrt(statistic / rows[predictor, 0]), scores[predictor, gap]
            ),
            "rows": rows[predictor, 0],
            "p": chdtrc(df[predictor], statistic),
        }
    )
    table = table.sort_values("p", kind="stable", ignore_index=True).head(_MOST_LISTED)
    if (pairs := np.count_nonzero(tested)) > len(table):
        message = (
            f"{pairs:,} pairs of a gap and a column were tested, and only the {len(table):,} with "
            "the smallest p-values are listed; describe fewer columns to get them all."
        )
        log.add("gap-tests-not-listed", message)
    adjusted = table["p"].to_numpy(float) * (pairs - np.arange(len(table)))
    return table.assign(p=np.minimum(np.maximum.accumulate(adjusted), 1.0))


def _scores_of_levels(codes: Vector, gaps: Matrix) -> tuple[Vector, int]:
    """Each gap's score on the best standardised coding of the levels; and the test's df."""
    from scipy.sparse import coo_array

    rows = np.flatnonzero(~np.isnan(codes))
    _, levels, counts = np.unique(codes[rows], return_inverse=True, return_counts=True)
    met = coo_array((np.ones(rows.size), (levels, rows)), (counts.size, codes.size)).tocsr() @ gaps
    excess = met - np.outer(counts / rows.size, met.sum(axis=0))
    return np.sqrt((rows.size / counts) @ excess**2), counts.size - 1


def _contenders(chi_squares: Matrix, df: Indices) -> tuple[Indices, ...]:
    """The places of the tested pairs that may be listed. A p-value for every pair would be slow."""
    least = np.zeros(df.size)
    for degrees in np.unique(df):
        alike = chi_squares[df == degrees].ravel()
        if alike.size > _MOST_LISTED:
            least[df == degrees] = max(0.0, np.partition(alike, -_MOST_LISTED)[-_MOST_LISTED])
    return np.nonzero(chi_squares >= least[:, None])
