"""The one driver of the built-in regressions: standardise, tune any penalty, fit, and pool."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import ClassVar, NamedTuple

import numpy as np

from gapfit.arrays import Cube, Matrix, Vector
from gapfit.data.folds import deal_folds
from gapfit.errors import SettingError, require_choice
from gapfit.models.design import Design
from gapfit.models.families.fitted_regression import ClusterErrors, Errors, Regression, WaldErrors
from gapfit.models.families.likelihood import Estimates, Likelihood, Penalty, Tables, strata_in
from gapfit.models.families.outcome import Cases
from gapfit.models.families.sandwich import Sandwich, sandwich
from gapfit.notices import Log
from gapfit.numerics.logistic import mean_in_original_units, standardize

_TUNED = ("ridge", "lasso")
_TUNING_TABLES = 3
_TUNING_FOLDS = 10
_PATIENCE = 6  # weaker penalties tried after the best


class _Fits(NamedTuple):
    """A row for each table."""

    beta: Matrix
    roots: Cube
    means: Matrix
    factors: Matrix


class BatchFit(NamedTuple):
    """Some of the tables, just after they were fitted."""

    likelihood: Likelihood
    tables: Tables
    estimates: Estimates
    factors: Matrix  # that scaled each table's terms


@dataclass(frozen=True)
class RegressionLearner:
    """A family's subclass gives the class variables and a docstring."""

    penalty: str | None = None
    strength: float | None = None

    kind: ClassVar[str]
    name: ClassVar[str]  # as in "logistic regression"
    likelihood: ClassVar[type[Likelihood]]
    penalties: ClassVar[Sequence[str]] = ("ridge",)
    detail: ClassVar[str] = ""  # follows its label in a methods section

    is_regression: ClassVar[bool] = True
    runs_in_threads: ClassVar[bool] = True
    takes_gaps: ClassVar[bool] = False

    def __post_init__(self) -> None:
        require_choice(f"A {self.name} model's penalty", self.penalty, [None, *self.penalties])
        positive = isinstance(self.strength, Real) and 0 < float(self.strength) < np.inf
        if self.strength is not None and not (positive and self.penalty in _TUNED):
            choices = " or ".join(f"penalty={name!r}" for name in self.penalties if name in _TUNED)
            raise SettingError(f"strength must be a positive number, and needs {choices}.")

    @property
    def selects(self) -> bool:
        return self.penalty == "lasso"

    @property
    def label(self) -> str:
        prefix = {None: "", "firth": "Firth's "}.get(self.penalty, f"{self.penalty} ")
        return f"{prefix}{self.name} regression"

    @property
    def methods_text(self) -> str:
        said = self.label + self.detail
        if self.penalty == "firth":
            said += " (Firth 1993)"
        if self.selects:
            said += ", fitted once to any imputations stacked together (Wood 2008)"
        if self.penalty in _TUNED:
            how = f"fixed at {self.strength:g}" if self.strength else "chosen by cross-validation"
            said += f", with the penalty {how}"
        return said

    def learn(self, batches: Iterable[Cube], design: Design, cases: Cases, log: Log) -> Regression:
        design.require_no_strata()
        return self._regress(batches, design, cases, log, lambda _: None)

    def _regress(
        self,
        batches: Iterable[Cube],
        design: Design,
        cases: Cases,
        log: Log,
        observe: Callable[[BatchFit], None],
    ) -> Regression:
        copies = 1
        if self.selects:  # one fit to all imputations, so that they agree on which terms to keep
            stacked = np.concatenate(list(batches), axis=1)
            copies = stacked.shape[1]
            batches = [stacked.reshape(len(stacked), 1, copies * cases.y.size)]
        strength, found = self.strength, []
        clusters = 0 if cases.clusters is None else np.unique(cases.clusters).size
        sandwiches: list[Sandwich | Callable[[], Sandwich]] = []
        for likelihood, batch in self._with_likelihoods(batches, design, cases, copies):
            tables, means, factors = standardised(batch, design)
            if self.penalty in _TUNED and strength is None:
                strength = self._tune(likelihood, tables)
            estimates = likelihood.fit(tables, Penalty(self.penalty, float(strength or 0)))
            if estimates.infinite:
                terms = [design.estimated_names[a - 1] for a in sorted(estimates.infinite) if a]
                log.add("separation", likelihood.rescue, terms or ["(Intercept)"])
            found.append(_Fits(estimates.parameters.beta, estimates.roots, means, factors))
            observe(BatchFit(likelihood, tables, estimates, factors))
            if clusters > 1 and not strength:
                separated = self.penalty == "firth" or bool(estimates.infinite)
                is_first = not sandwiches
                work = partial(
                    sandwich, likelihood, tables, estimates, means, factors, separated, is_first
                )
                sandwiches.append(work() if cases.is_final else work)  # a model keeps no rows
        fits = _Fits(*map(np.concatenate, zip(*found, strict=True))) if found[1:] else found[0]
        coefficients = _mean_coefficients(fits, design, Log() if self.selects else log)
        errors: Errors | None = None
        if not strength:
            df = likelihood.degrees_of_freedom(len(design.estimated_names))
            wald = WaldErrors(
                fits.beta,
                fits.roots,
                fits.means,
                fits.factors,
                df,
                likelihood.ratio,
                likelihood.has_intercept,
            )
            errors = ClusterErrors(wald, sandwiches, clusters) if sandwiches else wald
        return Regression(coefficients, errors)

    def _with_likelihoods(
        self, batches: Iterable[Cube], design: Design, cases: Cases, copies: int
    ) -> Iterator[tuple[Likelihood, Cube]]:
        """Tables in which the strata were imputed differently each need their own."""
        if not design.strata:
            yield from zip(itertools.repeat(self.likelihood(cases, copies)), batches)
            return
        for batch in batches:
            strata = batch[design.strata].argmax(axis=0)
            together = len(strata) if (strata == strata[0]).all() else 1
            for first in range(0, len(strata), together):
                likelihood = self.likelihood(cases, copies, strata[first])
                yield likelihood, batch[:, first : first + together]

    def _tune(self, whole: Likelihood, tables: Tables) -> float:
        """The strength with the least cross-validated loss, searching down from the strongest."""
        cases, strengths = whole.cases, whole.strengths(tables, self.penalty)
        copies = min(whole.copies, _TUNING_TABLES)
        likelihood = self.likelihood(cases, copies, strata_in(whole.y[: copies * cases.y.size]))
        few = Tables(
            *(
                np.ascontiguousarray(part[:_TUNING_TABLES, ..., : likelihood.y.size])
                for part in tables
            )
        )
        rng = np.random.default_rng(cases.seed)
        fold_of_row = deal_folds(cases.outcome.strata(cases.y), cases.groups, _TUNING_FOLDS, rng)
        folds = [fold_of_row == fold for fold in np.unique(fold_of_row)]
        if len(folds) < 2:
            return float(strengths[0])
        losses: list[float] = []
        for loss in likelihood.held_out_losses(few, self.penalty, strengths, folds):
            losses.append(loss)
            if len(losses) - np.argmin(losses) > _PATIENCE:
                break
        return float(strengths[np.argmin(losses)])


def standardised(batch: Cube, design: Design) -> tuple[Tables, Matrix, Matrix]:
    """From (terms, tables, rows). Also each table's means, and the factors that scaled it."""
    offsets = np.zeros(batch.shape[1:])
    if design.offsets or design.strata:
        offsets, batch = batch[design.offsets].sum(axis=0), batch[design.estimated]
    x, means, factors = standardize(batch)
    return Tables(x, offsets), means, factors


def _mean_coefficients(fits: _Fits, design: Design, log: Log) -> Vector:
    """In the terms' own units. The strata are given none."""
    mean, any_unused = mean_in_original_units(fits.beta, fits.means, fits.factors)
    if any_unused:
        unused = itertools.compress(design.estimated_names, (fits.beta[:, 1:] == 0.0).any(axis=0))
        message = "{} was constant or repeated other terms, and was given no effect."
        log.add("term-unused", message, unused)
    for index in design.strata + design.offsets:
        mean = np.insert(mean, index + 1, 1.0 if index in design.offsets else 0.0)
    return mean
