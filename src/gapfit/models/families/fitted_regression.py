"""A regression once it is fitted: its coefficients, and what is known of their errors."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Annotated, NamedTuple, Protocol, runtime_checkable

import numpy as np
from msgspec import Meta

from gapfit.arrays import Cube, Matrix
from gapfit.data.fields import Numbers, Rows
from gapfit.data.records import Context, Record, require, require_shape
from gapfit.imputation.pooling import Pooled
from gapfit.models.families.baseline import Baseline
from gapfit.models.families.hazard_check import HazardCheck
from gapfit.models.families.outcome import Outcome
from gapfit.models.families.sandwich import Sandwich
from gapfit.notices import Log
from gapfit.numerics.scaling import in_original_units


@runtime_checkable
class Errors(Protocol):
    """What gives standard errors. Penalised or selected estimates are biased, and have none."""

    def pooled(self, names: Sequence[str]) -> Pooled: ...


class Regression(Record, tag="regression", frozen=True):
    """One model, whose coefficients are the mean over imputations. An offset's is 1.

    Attributes:
        coefficients: The intercept, then each term's, with its last factor changing fastest.
        baseline: For a time to event, what takes the intercept's place at each horizon.
        strata: In a stratified model, each stratum's baseline. It takes the place of that
            stratum's coefficient. Those come first, and the intercept is 0.
    """

    coefficients: Numbers
    errors: Errors | None = None
    baseline: Baseline | None = None
    strata: tuple[Baseline, ...] = ()
    hazard_check: HazardCheck | None = None

    def check(self, context: Context) -> None:
        kinds = (self.baseline is not None) + bool(self.strata)
        fits = len(self.strata) < self.coefficients.size
        require(kinds == context.has_horizon and fits, "a baseline is wrong")
        for baseline in self.strata:
            baseline.check(context)
        super().check(context)

    @property
    def baselines(self) -> tuple[Baseline, ...]:
        """Each stratum's, or the only one."""
        return self.strata if self.baseline is None else (self.baseline,)

    def coefficients_for(self, outcome: Outcome) -> Matrix:
        """A row for each output."""
        if not self.baselines:
            return self.coefficients[None]
        rows = self.coefficients[None].repeat(outcome.outputs, axis=0)
        for place, baseline in enumerate(self.baselines, 1 if self.strata else 0):
            rows[:, place] = [baseline.intercept(horizon) for horizon in outcome.horizons]
        return rows

    def predict(self, matrix: Matrix, outcome: Outcome, log: Log) -> Cube:
        return np.array([[outcome.link(matrix, row) for row in self.coefficients_for(outcome)]])

    def pooled(self, names: Sequence[str]) -> Pooled | None:
        return None if self.errors is None else self.errors.pooled(names)


class WaldErrors(NamedTuple):
    """From fits to standardised terms. Errors are worked out only when they are asked for."""

    beta: Matrix
    roots: Cube
    means: Matrix
    factors: Matrix
    df: int
    ratio: str | None
    has_intercept: bool

    def pooled(self, names: Sequence[str]) -> Pooled:
        estimates, covariances = in_original_units(self.beta, self.roots, self.means, self.factors)
        kept, terms = slice(0 if self.has_intercept else 1, None), ("(Intercept)", *names)
        return Pooled(
            terms[kept], estimates[:, kept], covariances[:, kept, kept], self.df, self.ratio
        )


class ClusterErrors(NamedTuple):
    """The same estimates, with covariances that allow for clusters."""

    wald: WaldErrors
    batches: Sequence[Sandwich | Callable[[], Sandwich]]  # a resample's wait until asked for
    clusters: int

    def pooled(self, names: Sequence[str]) -> Pooled:
        found = [batch() if callable(batch) else batch for batch in self.batches]
        kept = slice(0 if self.wald.has_intercept else 1, None)
        return replace(
            self.wald.pooled(names),
            covariances=np.concatenate([batch.covariances for batch in found])[:, kept, kept],
            df_complete=self.clusters - 1,
            df_by_term=found[0].df[kept],
            clusters=self.clusters,
        )


class KnownErrors(Record, frozen=True):
    """Each imputation's estimates and their mean covariance, for Rubin's rules.

    Attributes:
        df: The degrees of freedom with no gaps.
        ratio: What the exponent of a coefficient is called, if it means anything.
        clusters: How many the errors allow for, if any.
        df_by_term: With clusters, each coefficient's degrees of freedom with no gaps.
    """

    estimates: Rows
    covariance: Rows
    df: Annotated[float, Meta(gt=0)]
    terms: tuple[str, ...]
    ratio: str | None
    clusters: Annotated[int, Meta(gt=1)] | None = None
    df_by_term: tuple[Annotated[float, Meta(gt=0)], ...] | None = None

    @classmethod
    def of(cls, pooled: Pooled, few_imputed: bool) -> "KnownErrors":
        estimates, covariance = pooled.estimates, pooled.covariances.mean(axis=0)
        if few_imputed and pooled.m > 1:
            # The imputations differ only in those patients, so the differences between their
            # estimates, times the information, are those patients' rows. Rubin's total is kept.
            covariance = covariance + (1 + 1 / pooled.m) * np.cov(estimates, rowvar=False)
            estimates = estimates.mean(axis=0, keepdims=True)
        df = float(pooled.df_complete)
        by_term = None if pooled.df_by_term is None else tuple(pooled.df_by_term.tolist())
        return cls(estimates, covariance, df, pooled.terms, pooled.ratio, pooled.clusters, by_term)

    def check(self, context: Context) -> None:
        require_shape(self.estimates, (len(self.estimates) or 1, len(self.terms)), "errors")
        require_shape(self.covariance, (len(self.terms), len(self.terms)), "errors")
        if self.df_by_term is not None:
            require_shape(np.array(self.df_by_term), (len(self.terms),), "errors")

    def pooled(self, names: Sequence[str]) -> Pooled:
        return Pooled(
            self.terms,
            self.estimates,
            self.covariance[None],
            self.df,
            self.ratio,
            df_by_term=None if self.df_by_term is None else np.array(self.df_by_term),
            clusters=self.clusters,
        )
