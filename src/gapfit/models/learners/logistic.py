"""Logistic regression: plain, with a ridge penalty, or with Firth's."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from gapfit.arrays import Cube, Matrix, Vector
from gapfit.data.folds import deal_folds
from gapfit.errors import SettingError, require_choice
from gapfit.imputation.pooling import Pooled
from gapfit.models.design import Design
from gapfit.models.learners import Cases
from gapfit.notices import Log
from gapfit.numerics.binary_fit import fit_binary, fit_firth_tables
from gapfit.numerics.logistic import (
    add_in_original_units,
    fit_logistic,
    logistic_risks,
    standardize,
)
from gapfit.numerics.scaling import in_original_units

_TUNING_FOLDS = 10
_TUNING_TABLES = 3
_STRENGTHS_PER_ROW = np.geomspace(10, 1e-5, 25)


class _Fits(NamedTuple):
    """A batch of fits to standardised terms."""

    beta: Matrix
    roots: Cube  # Cholesky factors of the information
    means: Matrix
    factors: Matrix


class _Averaged(NamedTuple):
    """One logistic model, whose coefficients are the mean over imputations."""

    coefficients: Vector
    fits: _Fits | None  # a ridge's estimates are biased on purpose, and have no honest errors
    rows: int

    def predict(self, matrix: Matrix, log: Log) -> Matrix:
        return logistic_risks(matrix, self.coefficients)[None]

    def pooled(self, names: Sequence[str]) -> Pooled | None:
        if self.fits is None:
            return None
        estimates, covariances = in_original_units(*self.fits)
        df = max(self.rows - len(self.coefficients), 1)
        return Pooled(("(Intercept)", *names), estimates, covariances, df, logistic=True)


@dataclass(frozen=True)
class Logistic:
    """Logistic regression.

    Args:
        penalty: None for maximum likelihood, `"ridge"` or `"firth"`.
        strength: The ridge penalty: half of it times each squared standardised coefficient is
            taken from the log-likelihood. By default it is tuned by cross-validation in every fit.
    """

    penalty: Literal["ridge", "firth"] | None = None
    strength: float | None = None
    built_in: ClassVar[bool] = True

    def __post_init__(self) -> None:
        require_choice("penalty", self.penalty, [None, "ridge", "firth"])
        positive = isinstance(self.strength, Real) and 0 < float(self.strength) < np.inf
        if self.strength is not None and (self.penalty != "ridge" or not positive):
            raise SettingError("strength must be a positive number, and needs penalty='ridge'.")

    @property
    def label(self) -> str:
        prefix = {None: "", "ridge": "ridge ", "firth": "Firth's "}[self.penalty]
        return f"{prefix}logistic regression"

    def learn(self, tables: Iterable[Cube], design: Design, cases: Cases, log: Log) -> _Averaged:
        total, batches, strength = np.zeros(len(design.names) + 1), [], self.strength
        trials = np.ones(cases.y.size)
        for batch in tables:
            x, means, factors = standardize(batch)
            if self.penalty == "ridge" and strength is None:
                strength = _tune(x[:_TUNING_TABLES], cases)
            if self.penalty == "firth":
                beta, roots = fit_firth_tables(x, cases.y, trials)
            else:
                beta, roots, infinite = fit_binary(x, cases.y, trials, float(strength or 0))
                if infinite:
                    named = [design.names[a - 1] for a in sorted(infinite) if a] or ["(Intercept)"]
                    message = "The outcome was perfectly predicted by {}; Firth's penalty was used."
                    log.add("separation", message, named)
            if add_in_original_units(beta, means, factors, total):
                unused = itertools.compress(design.names, (beta[:, 1:] == 0.0).any(axis=0))
                message = "{} was constant or repeated other terms, and was given no effect."
                log.add("term-unused", message, unused)
            batches.append(_Fits(beta, roots, means, factors))
        fits = (
            _Fits(*map(np.concatenate, zip(*batches, strict=True))) if batches[1:] else batches[0]
        )
        return _Averaged(total / len(fits.beta), None if strength else fits, cases.y.size)


def _tune(x: Cube, cases: Cases) -> float:
    """The strength with the least cross-validated deviance, searching down from the strongest."""
    tables, size, rows = x.shape
    rng = np.random.default_rng(cases.seed)
    fold_of_row = deal_folds(cases.y.astype(np.int64), cases.groups, _TUNING_FOLDS, rng)
    held_out = [fold_of_row == fold for fold in np.unique(fold_of_row)]
    betas = np.zeros((len(held_out), tables, size))
    deviances: list[float] = []
    for strength in rows * _STRENGTHS_PER_ROW:
        logits = np.empty((tables, rows))
        for out, beta in zip(held_out, betas, strict=True):
            trials = (~out).astype(float)
            fit_logistic(x, (cases.y * trials)[None], trials, strength, 1e-3, beta)
            logits[:, out] = np.einsum("tj,tji->ti", beta, x[:, :, out])
        deviances.append(float((np.logaddexp(0.0, logits) - cases.y * logits).sum()))
        if len(deviances) - np.argmin(deviances) > 6:
            break
    return float(rows * _STRENGTHS_PER_ROW[np.argmin(deviances)])
