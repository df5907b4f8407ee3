"""`gapfit.pool`."""

from collections.abc import Iterable
from itertools import zip_longest
from numbers import Real
from typing import Any

import numpy as np

from gapfit.errors import DataError, SettingError
from gapfit.imputation.outside_fits import read_fit, read_numbers
from gapfit.imputation.pooling import Pooled


def pool(
    results: Iterable[Any], covariances: Iterable[Any] | None = None, *, df: float | None = None
) -> Pooled:
    """Combine one analysis of each imputation by Rubin's rules.

    Args:
        results: Fitted statsmodels or lifelines results; or, with `covariances`, each imputation's
            estimates, as a Series, an array or one number.
        covariances: Each imputation's covariance matrix, or for one number its variance.
        df: The degrees of freedom with complete data. By default they come from the results'
            rows, events or clusters, and for plain estimates they are infinite.

    Returns:
        A `Pooled`, whose `summary` has a row for each term, and whose `wald` tests several.

    Example:
        >>> import gapfit as gf
        >>> pooled = gf.pool([1.0, 1.2, 1.4], [0.04, 0.04, 0.04])
        >>> pooled.summary()[["estimate", "se"]].round(3).to_numpy().tolist()
        [[1.2, 0.306]]
    """
    fits = list(results)
    if len(fits) < 2:
        raise DataError("Pooling needs the results of two or more imputations; raise m.")
    if df is not None and not (isinstance(df, Real) and df > 0):
        raise SettingError(f"df cannot be {df!r}; give a positive number.")
    if covariances is None:
        found = [read_fit(fit) for fit in fits]
    else:
        found = [read_numbers(*pair) for pair in zip_longest(fits, covariances)]
    first = found[0]
    if any(other.terms != first.terms for other in found):
        raise DataError(
            "The results do not all have the same terms; fit one formula to every imputation, "
            "with the same levels and knots."
        )
    values = np.array([each.values for each in found])
    stacked = np.array([each.covariance for each in found])
    if not np.isfinite(values).all() or not (stacked.diagonal(axis1=1, axis2=2) >= 0).all():
        raise DataError("Some estimates or variances are missing or negative; check those fits.")
    dfs = np.min([np.broadcast_to(df or each.df, len(first.terms)) for each in found], axis=0)
    return Pooled(
        first.terms,
        values,
        stacked,
        float(dfs.min()),
        first.ratio,
        origins=first.origins,
        df_by_term=dfs.astype(float),
    )
