"""What the built-in regressions share: their fitted form, and the tuning of a penalty."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import NamedTuple, Protocol

import numpy as np

from gapfit.arrays import Cube, Mask, Matrix, Vector
from gapfit.data.folds import deal_folds
from gapfit.errors import SettingError
from gapfit.imputation.pooling import Pooled
from gapfit.models.design import Design
from gapfit.models.learners import Cases
from gapfit.models.learners.baseline import Baseline
from gapfit.notices import Log
from gapfit.numerics.logistic import add_in_original_units
from gapfit.numerics.scaling import in_original_units

TUNING_TABLES = 3
RIDGES_PER_ROW = np.geomspace(10, 1e-5, 25)
ROUGHLY = 1e-3  # the tolerance of fits that only rank penalties
_TUNING_FOLDS = 10
_PATIENCE = 6  # weaker penalties tried after the best


class Link(Protocol):
    def __call__(self, matrix: Matrix, coefficients: Vector) -> Vector:
        """The predictions for (terms, rows), from the intercept and a coefficient for each term."""


class Errors(Protocol):
    def pooled(self, names: Sequence[str]) -> Pooled: ...


@dataclass(frozen=True)
class Regression:
    """One model, whose coefficients are the mean over imputations."""

    coefficients: Vector
    link: Link
    errors: Errors | None  # penalised or selected estimates are biased, and have no honest ones
    baseline: Baseline | None = None

    def at(self, horizon: float) -> "Regression":
        assert self.baseline is not None
        intercept = self.baseline.intercept(horizon)
        return replace(self, coefficients=np.append(intercept, self.coefficients[1:]))

    def predict(self, matrix: Matrix, log: Log) -> Matrix:
        return self.link(matrix, self.coefficients)[None]

    def pooled(self, names: Sequence[str]) -> Pooled | None:
        return None if self.errors is None else self.errors.pooled(names)


class Fits(NamedTuple):
    """A batch of fits to standardised terms."""

    beta: Matrix
    roots: Cube  # Cholesky factors of the information
    means: Matrix
    factors: Matrix

    @classmethod
    def joined(cls, batches: Sequence["Fits"]) -> "Fits":
        return cls(*map(np.concatenate, zip(*batches, strict=True))) if batches[1:] else batches[0]

    def mean(self, design: Design, log: Log) -> Vector:
        """The mean coefficients, in the terms' own units."""
        total = np.zeros(self.beta.shape[1])
        if add_in_original_units(self.beta, self.means, self.factors, total):
            unused = itertools.compress(design.names, (self.beta[:, 1:] == 0.0).any(axis=0))
            message = "{} was constant or repeated other terms, and was given no effect."
            log.add("term-unused", message, unused)
        return total / len(self.beta)


class WaldErrors(NamedTuple):
    """Standard errors are worked out only when they are asked for."""

    fits: Fits
    df: int
    ratio: str | None  # what the exponent of a coefficient is called
    of_intercept: bool = True

    def pooled(self, names: Sequence[str]) -> Pooled:
        estimates, covariances = in_original_units(*self.fits)
        kept, terms = slice(not self.of_intercept, None), ("(Intercept)", *names)
        parts = terms[kept], estimates[:, kept], covariances[:, kept, kept]
        return Pooled(*parts, max(self.df, 1), self.ratio)


class KnownErrors(NamedTuple):
    found: Pooled

    def pooled(self, names: Sequence[str]) -> Pooled:
        return self.found


def penalty_account(penalty: str | None, strength: float | None) -> str:
    how = f"fixed at {strength:g}" if strength else "chosen by cross-validation"
    return f", with the penalty {how}" if penalty else ""


def require_strength(strength: object, penalty: str | None, allowed: Sequence[str]) -> None:
    positive = isinstance(strength, Real) and 0 < float(strength) < np.inf
    if strength is not None and (penalty not in allowed or not positive):
        choices = " or ".join(f"penalty={name!r}" for name in allowed)
        raise SettingError(f"strength must be a positive number, and needs {choices}.")


def tune(strengths: Vector, cases: Cases, loss: Callable[[float, int, Mask], float]) -> float:
    """The strength with the least cross-validated loss, searching down from the strongest.

    `loss(strength, fold, held_out)` fits without a fold, and says how badly that fold is predicted.
    """
    rng = np.random.default_rng(cases.seed)
    fold_of_row = deal_folds(cases.outcome.strata(cases.y), cases.groups, _TUNING_FOLDS, rng)
    held_out, losses = [fold_of_row == fold for fold in np.unique(fold_of_row)], list[float]()
    for strength in strengths.tolist() if held_out[1:] else ():
        losses.append(sum(loss(strength, *fold) for fold in enumerate(held_out)))
        if len(losses) - np.argmin(losses) > _PATIENCE:
            break
    return float(strengths[np.argmin(losses) if losses else 0])
