"""A joint model of all columns, fitted by EM."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gapfit.arrays import Indices, Matrix, Vector
from gapfit.data.schema import Column
from gapfit.errors import DataError
from gapfit.imputation.stored import StoredImputer, stratified_normals
from gapfit.notices import Log, Notice
from gapfit.numerics.category_chain import split_columns
from gapfit.numerics.em import MOST_ITERATIONS, Estimate, LocationLikelihood, combinations
from gapfit.numerics.scaling import standardize_known

MOST_EXTRA_ROWS = 1_000_000  # that combinations of missing levels may add
_REACH = np.array([-1000.0, 1000.0])  # two points make a quantile table a straight line


@dataclass(frozen=True, repr=False, eq=False)
class JointEstimate:
    """What `gapfit.em` returns: maximum-likelihood estimates from incomplete data.

    Attributes:
        columns: Each column's name, type and levels.
        restarts: The final log-likelihood from every start.
        notices: What was inferred, left out or found doubtful.

    Example:
        >>> import gapfit as gf
        >>> estimate = gf.em(gf.example("airquality"))
        >>> estimate.converged, round(float(estimate.means["Ozone"]))
        (True, 43)
        >>> estimate.covariance.shape
        (6, 6)
    """

    columns: tuple[Column, ...]
    restarts: tuple[float, ...]
    notices: tuple[Notice, ...]
    _categorical: Indices
    _continuous: Indices
    _centres: Vector
    _scales: Vector
    _estimate: Estimate
    _log_likelihoods: Vector

    @property
    def log_likelihood(self) -> pd.Series:
        """The log-likelihood after each iteration of the best start."""
        return pd.Series(self._log_likelihoods, name="log_likelihood")

    @property
    def converged(self) -> bool:
        """Whether the best start met the tolerance."""
        return bool(self._estimate.converged)

    @property
    def means(self) -> pd.Series:
        """The means of the continuous columns."""
        return pd.Series(self._centres + self._scales * self._estimate.overall_means, self._names)

    @property
    def covariance(self) -> pd.DataFrame:
        """Of the continuous columns. As in maximum likelihood generally, the divisor is n."""
        scaled = self._estimate.overall_covariance * np.outer(self._scales, self._scales)
        return pd.DataFrame(scaled, self._names, self._names)

    @property
    def shares(self) -> dict[str, pd.Series]:
        """For each categorical column, the share of each level."""
        found, first = {}, 1
        for column in (self.columns[index] for index in self._categorical):
            others = self._estimate.shares[first : first + len(column.levels) - 1]
            found[column.name] = pd.Series([1 - others.sum(), *others], list(column.levels))
            first += others.size
        return found

    @property
    def _names(self) -> list[str]:
        return [self.columns[index].name for index in self._continuous]

    def imputer(self, draws: int) -> StoredImputer:
        """The model as strategies use it, to complete each new row in `draws` ways."""
        return StoredImputer(
            self._categorical,
            np.array([len(self.columns[index].levels) for index in self._categorical], np.int64),
            self._estimate.logits,
            self._continuous,
            self._centres[:, None] + self._scales[:, None] * _REACH,
            (self._scales > 0)[:, None] * _REACH,
            _REACH,
            np.ascontiguousarray(self._estimate.means),
            self._estimate.covariance,
            stratified_normals(self._continuous.size, draws),
        )

    def __repr__(self) -> str:
        steps, best = len(self.log_likelihood), self.log_likelihood.iloc[-1]
        lines = [f"Joint model by EM: log-likelihood {best:.3f} after {steps} iterations"]
        if self._names:
            table = pd.DataFrame({"mean": self.means, "sd": np.sqrt(np.diag(self.covariance))})
            lines.append(table.to_string(float_format="{:.5g}".format))
        for name, shares in self.shares.items():
            lines.append(f"{name}: " + ", ".join(f"{k} {v:.3f}" for k, v in shares.items()))
        return "\n".join(lines + [f"- {notice}" for notice in self.notices])


def fit_joint(
    columns: Sequence[Column],
    values: Matrix,
    restarts: int,
    tolerance: float,
    rng: np.random.Generator,
    log: Log,
) -> JointEstimate:
    widths = np.array([len(column.levels) for column in columns])
    categorical, continuous = split_columns(widths)
    z, centres, scales = standardize_known(values[continuous])
    codes, levels = values[categorical], widths[categorical]
    if (extra := (combinations(codes, levels) - 1).sum()) > MOST_EXTRA_ROWS:
        raise DataError(
            f"The missing categories have {extra:,.0f} combinations, and EM can list "
            f"{MOST_EXTRA_ROWS:,}; use multiple imputation, or fewer categorical columns."
        )
    z[scales == 0] = np.nan  # a constant says nothing, and would make the likelihood infinite
    likelihood = LocationLikelihood(z, codes, levels)
    starts = [None, *[rng] * (restarts if np.isnan(values).any() else 0)]
    estimates = [likelihood.maximise(tolerance, start) for start in starts]
    finals = np.array([estimate.log_likelihoods[-1] for estimate in estimates])
    # The first start keeps its place unless another is really better, so seeds seldom matter.
    best = estimates[int(np.argmax(finals >= finals.max() - 1e-3))]
    if not best.converged:
        log.add("em-not-converged", f"EM had not converged after {MOST_ITERATIONS} iterations.")
    elif finals.min() < finals.max() - 0.1:
        log.add("em-several-maxima", "Restarts of EM found different maxima; the highest was kept.")
    if continuous.size and np.linalg.eigvalsh(best.covariance)[0] < 1e-6:
        message = (
            "The covariance is nearly singular: columns repeat each other, or rows are too few."
        )
        log.add("em-singular", message)
    units = float((~np.isnan(z)).sum(axis=1) @ np.log(np.where(scales > 0, scales, 1.0)))
    return JointEstimate(
        tuple(columns),
        tuple((finals - units).tolist()),
        log.notices(),
        categorical,
        continuous,
        centres,
        scales,
        best,
        best.log_likelihoods - units,
    )
