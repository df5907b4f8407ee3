"""Reading the fits of statsmodels and lifelines, on the scale and with the names they print."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from gapfit.arrays import Matrix, Vector
from gapfit.errors import DataError, SettingError
from gapfit.imputation.origins import Origin
from gapfit.imputation.outside_terms import origins_of

_RATIOS = {"Logit": "odds_ratio", "MNLogit": "odds_ratio", "PHReg": "hazard_ratio"}


@dataclass(frozen=True)
class OutsideFit:
    terms: tuple[str, ...]
    values: Vector
    covariance: Matrix
    origins: tuple[Origin, ...]
    df: float | Vector = math.inf  # with complete data: for all coefficients, or for each
    ratio: str | None = None


def read_fit(fit: Any) -> OutsideFit:
    if hasattr(fit, "params") and hasattr(fit, "cov_params"):
        return _read_statsmodels(fit)
    if hasattr(fit, "variance_matrix_") and hasattr(fit, "summary"):
        return _read_lifelines(fit)
    raise SettingError(
        "Give fitted statsmodels or lifelines results, or estimates and covariances."
    )


def read_numbers(estimates: Any, covariance: Any) -> OutsideFit:
    if estimates is None or covariance is None:
        raise DataError("The estimates and covariances differ in number; give one for each.")
    if isinstance(estimates, pd.DataFrame):  # a multinomial model has a column for each outcome
        names = list(map(str, estimates.index))
        terms = tuple(f"{name} ({outcome})" for outcome in estimates.columns for name in names)
        origins = origins_of(names) * estimates.shape[1]
    else:
        keys = estimates.keys() if hasattr(estimates, "keys") else range(np.size(estimates))
        terms = tuple(map(str, keys))
        origins = origins_of(terms)
    try:
        values = np.asarray(estimates, float).ravel(order="F")
        matrix = np.asarray(covariance, float).reshape(len(terms), len(terms))
    except (TypeError, ValueError):
        raise DataError(f"Each covariance must be {len(terms)} by {len(terms)} numbers.") from None
    return OutsideFit(terms, values, matrix, origins)


def _read_statsmodels(fit: Any) -> OutsideFit:
    model, estimates = fit.model, fit.params
    kinds = [kind.__name__ for kind in type(model).__mro__]
    if isinstance(estimates, np.ndarray) and len(model.exog_names or ()) == len(estimates):
        labelled = pd.Series if estimates.ndim == 1 else pd.DataFrame
        estimates = labelled(estimates, model.exog_names)
    if "MNLogit" in kinds:  # its columns are numbered from 0, although level 0 is the reference
        levels = [level for _, level in sorted(model._ynames_map.items())][1:]
        estimates = estimates.set_axis([f"{model.endog_names}={x}" for x in levels], axis=1)
    found = read_numbers(estimates, fit.cov_params())

    # statsmodels calls the design design_info before 0.15.
    design = getattr(model.data, "model_spec", None) or getattr(model.data, "design_info", None)
    if design is not None:
        outcomes = len(found.terms) // len(estimates)
        origins = origins_of(list(map(str, estimates.index)), [design]) * outcomes
        found = replace(found, origins=origins)
    if "MixedLM" in kinds:
        return replace(_with_variances(found, fit), df=_mixed_df(model, len(found.terms)))
    link = type(getattr(getattr(model, "family", None), "link", None)).__name__
    ratio = _RATIOS.get(kinds[0]) or _RATIOS.get(link)
    return replace(found, df=_statsmodels_df(fit, kinds), ratio=ratio)


def _statsmodels_df(fit: Any, kinds: list[str]) -> float:
    """Robust errors rest on the clusters, and a Cox model on its events."""
    model = fit.model
    if {"GEE", "PHReg"} & set(kinds) and model.groups is not None:
        return max(len(np.unique(model.groups)) - 1, 1)
    if "PHReg" in kinds:
        return max(int(np.count_nonzero(model.status)) - len(fit.params), 1)
    # With clustered errors, statsmodels keeps the degrees of freedom for tests apart.
    df = getattr(fit, "df_resid_inference", None) or getattr(fit, "df_resid", None)
    return float(df) if df else math.inf


def _with_variances(found: OutsideFit, fit: Any) -> OutsideFit:
    """A mixed model's `params` hold each variance as a ratio r to the residual variance s.

    The variance is r s. The likelihood is profiled, so s is a function of r plus an independent
    error of variance 2 s² / df, and the delta method gives the covariance of r s. (The standard
    error that statsmodels prints, that of r times the root of s, is not in a variance's units.)
    """
    model, fixed, scale = fit.model, fit.model.k_fe, fit.scale
    ratios = found.values[fixed:]
    lower = np.tril_indices(model.k_re)

    def residual_variance(ratios: Vector) -> float:
        random = np.zeros((model.k_re, model.k_re))
        random[lower] = random.T[lower] = ratios[: model.k_re2]
        return model.get_scale(found.values[:fixed], random, ratios[model.k_re2 :])

    steps = 1e-6 * np.maximum(np.abs(ratios), 1e-6)
    moved = np.array([residual_variance(ratios + step) for step in np.diag(steps)])
    slopes = (moved - residual_variance(ratios)) / steps
    jacobian = np.eye(len(found.terms))
    jacobian[fixed:, fixed:] = scale * np.eye(len(ratios)) + np.outer(ratios, slopes)
    covariance = jacobian @ found.covariance @ jacobian.T
    df = model.n_totobs - fixed if model.reml else model.n_totobs
    covariance[fixed:, fixed:] += np.outer(ratios, ratios) * 2 * scale**2 / df
    values = np.append(found.values[:fixed], ratios * scale)
    origins = found.origins[:fixed] + ((),) * len(ratios)
    return replace(found, values=values, covariance=covariance, origins=origins)


def _mixed_df(model: Any, size: int) -> Vector:
    """The between-within rule (Schluchter and Elashoff 1990), with random slopes as between."""
    by_group = pd.DataFrame(model.exog).groupby(np.asarray(model.groups))
    constant = (by_group.nunique() == 1).all().to_numpy()
    random = model.exog_re.T if model.k_re else ()
    has_slope = np.array([any(np.array_equal(x, z) for z in random) for x in model.exog.T])
    between = model.n_groups - np.count_nonzero(constant)
    within = model.n_totobs - model.n_groups - np.count_nonzero(~constant)
    if between < 1:  # crossed effects are fitted as one group, which says nothing of their levels
        return np.full(size, float(max(within, 1)))
    df = np.full(size, float(between))
    df[np.flatnonzero(~constant & ~has_slope)] = max(within, 1)
    return df


def _read_lifelines(fit: Any) -> OutsideFit:
    table = fit.summary
    names = list(map(str, table.index.get_level_values(-1)))
    terms, ratio = tuple(names), None
    if table.index.nlevels > 1:  # a parametric model has a regression for each of its parameters
        terms = tuple(f"{name} ({parameter})" for parameter, name in table.index)
    elif type(fit).__name__ in ("CoxPHFitter", "CoxTimeVaryingFitter"):
        ratio = "hazard_ratio"
    covariance = np.array(fit.variance_matrix_, float)
    variances = table["se(coef)"].to_numpy() ** 2
    if not np.allclose(covariance.diagonal(), variances, atol=0):
        # With robust errors, lifelines keeps only the diagonal of their covariance.
        covariance = np.where(np.eye(len(terms), dtype=bool), variances, np.nan)
    df = int(np.count_nonzero(fit.event_observed)) - len(terms) if ratio else math.inf
    if getattr(fit, "cluster_col", None):
        df = len(np.unique(fit._clusters)) - 1
    designs = fit.regressors.mappings.values() if hasattr(fit, "regressors") else ()
    origins = origins_of(names, designs)
    return OutsideFit(terms, table["coef"].to_numpy(), covariance, origins, max(df, 1), ratio)
