"""Multiple imputation, with stored models for new patients."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from gapfit.arrays import Cube, Matrix
from gapfit.data.schema import Column
from gapfit.errors import require_count
from gapfit.imputation.sampler import Sampler
from gapfit.imputation.stored import StoredImputer, fit_stored
from gapfit.models.families.outcome import Cases
from gapfit.models.strategies.averaging import AveragingFit, Completer
from gapfit.models.strategies.chained import ChainedStrategy
from gapfit.models.strategies.protocol import Blueprint, Fit, Fitter
from gapfit.notices import Log
from gapfit.seeds import generator


@dataclass(frozen=True)
class MultipleImputation(ChainedStrategy):
    """Chained equations at development; outcome-free models, with no patient rows, afterwards.

    Args:
        m: Imputations of the development data.
        iterations: Cycles of each chain.
        draws: Completions of a new patient to average over.
        average: `"risk"`, `"logit"`, or `"vote"` for the share of risks above one half.
        methods: A method for any column, in place of its type's default.
        donors: Candidates in predictive mean matching.
        auxiliary: Columns that help to impute the development data. New patients need none.
        compatible: Whether to impute under the formula's own likelihood, wherever plain chained
            equations would bias it.
        indicators: Whether to add a term for each predictor whose gaps tell of the outcome.
        only_if: As for `Model`, where it serves any strategy.
        derived: Columns computed from others, such as `{"bmi": "weight / height^2"}`. The data
            need not have them, and the formula need not have their sources.
        bounds: `(low, high)` for the draws of any continuous column, with None for an open end.
        resample_m: Imputations in each of a validation's resamples, up to `m`. By default, for a
            regression that selects no terms, five or as many more as the gaps call for.

    Example:
        >>> import gapfit as gf
        >>> strategy = gf.MultipleImputation(m=5, auxiliary=["bili"])
        >>> fitted = gf.Model("dead_4y ~ age + chol", missing=strategy).fit(gf.example("pbc"))
        >>> fitted.pooled.m
        5
        >>> round(fitted.predict({"age": 63, "chol": None}).item(), 1)
        0.4
    """

    resample_m: int | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.resample_m is not None:
            require_count("resample_m", self.resample_m)

    @property
    def label(self) -> str:
        return f"multiple imputation (m = {self.m})"

    @property
    def source(self) -> str:
        return f"{self.draws} stratified draws from a stored joint model of the predictors"

    def imputer(
        self, predictors: int, sampler: Sampler, completed: Cube, seed: int, fewest_rows: int
    ) -> Completer:
        columns = [variable.column for variable in sampler.variables[:predictors]]
        observed = sampler.values[:predictors]
        groups = np.arange(observed.shape[1]) if sampler.groups is None else sampler.groups
        draws = int(self.draws)
        return fit_stored(columns, completed[:predictors], draws, observed, fewest_rows, groups)

    def prepare(self, blueprint: Blueprint) -> Fitter:
        return partial(_fit_noting_bends, super().prepare(blueprint), blueprint.columns)


def _fit_noting_bends(
    fitter: Fitter,
    columns: Sequence[Column],
    values: Matrix,
    cases: Cases,
    rng: np.random.Generator,
    log: Log,
) -> Fit:
    fit = fitter(values, cases, rng, log)
    if not isinstance(fit, AveragingFit):
        return fit
    if isinstance(imputer := fit.imputer, StoredImputer) and imputer.bends:
        if fit.indicators:
            columns = [*columns, *fit.indicators.added]
        message = "A curve or an interaction relates {}, so a new patient's gaps follow it."
        names = [columns[i].name for i in imputer.bent_columns if i < len(columns)]  # no indicator
        log.add("predictors-bend", message, names)
    return fit


def unknowns_of(
    fit: object, columns: Sequence[Column], values: Matrix, fewest_rows: int
) -> StoredImputer:
    """A joint model of the predictors: the fit's own, if it has one."""
    if not isinstance(imputer := getattr(fit, "imputer", None), StoredImputer):
        imputer = (
            MultipleImputation(5).filler(columns, values, generator(0), Log(), fewest_rows).imputer
        )
    assert isinstance(imputer, StoredImputer)
    return imputer
