"""`gapfit.pool`."""

import math
from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np

from gapfit.errors import DataError, SettingError
from gapfit.imputation.pooling import Pooled


def pool(
    results: Iterable[Any], covariances: Iterable[Any] | None = None, *, df: float | None = None
) -> Pooled:
    """Combine one analysis of each imputation by Rubin's rules.

    Args:
        results: Fitted statsmodels results; or, with `covariances`, each imputation's estimates,
            as a Series, an array or one number.
        covariances: Each imputation's covariance matrix, or for one number its variance.
        df: The degrees of freedom with complete data. By default the results' residual ones, and
            otherwise infinite.
    """
    fits, ratio = list(results), None
    if len(fits) < 2:
        raise DataError("Pooling needs the results of two or more imputations; raise m.")
    if covariances is None:
        if not all(hasattr(fit, "params") and hasattr(fit, "cov_params") for fit in fits):
            raise SettingError("Give fitted statsmodels results, or estimates and covariances.")
        if df is None:
            df = min(_residual_df(fit) for fit in fits)
        ratio = _ratio(fits[0].model)
        estimates, matrices = [fit.params for fit in fits], [fit.cov_params() for fit in fits]
    else:
        estimates, matrices = fits, list(covariances)
    if df is not None and not (isinstance(df, Real) and df > 0):
        raise SettingError(f"df cannot be {df!r}; give a positive number.")

    terms = _names(estimates[0])
    if len(matrices) != len(fits) or any(_names(other) != terms for other in estimates):
        raise DataError(
            "The results do not all have the same terms, each with a covariance; fit one formula "
            "to every imputation, with the same levels and knots."
        )
    try:
        shape = len(fits), len(terms), len(terms)
        stacked = np.array([np.asarray(matrix, float) for matrix in matrices]).reshape(shape)
        values = np.array([np.asarray(each, float).ravel(order="F") for each in estimates])
    except (TypeError, ValueError):
        raise DataError(f"Each covariance must be {len(terms)} by {len(terms)} numbers.") from None
    if not np.isfinite(values).all() or not (stacked.diagonal(axis1=1, axis2=2) >= 0).all():
        raise DataError("Some estimates or variances are missing or negative; check those fits.")
    return Pooled(terms, values, stacked, math.inf if df is None else float(df), ratio)


def _residual_df(fit: Any) -> float:
    # With clustered errors, statsmodels keeps the degrees of freedom for tests apart.
    df = getattr(fit, "df_resid_inference", None) or getattr(fit, "df_resid", None)
    return float(df) if df else math.inf


def _names(estimates: Any) -> tuple[str, ...]:
    if hasattr(estimates, "columns"):  # a multinomial model has a column for each outcome
        return tuple(f"{term} ({j})" for j in estimates.columns for term in estimates.index)
    if hasattr(estimates, "keys"):
        return tuple(map(str, estimates.keys()))
    return tuple(map(str, range(np.size(estimates))))


def _ratio(model: Any) -> str | None:
    names = (
        type(model).__name__,
        type(getattr(getattr(model, "family", None), "link", None)).__name__,
    )
    ratios = {"Logit": "odds_ratio", "MNLogit": "odds_ratio", "PHReg": "hazard_ratio"}
    return ratios.get(names[0]) or ratios.get(names[1])
