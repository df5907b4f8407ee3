"""What the regression driver, and imputation, need from a family's likelihood."""

from collections.abc import Callable, Iterator, Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from gapfit.arrays import Cube, Indices, Mask, Matrix, Outcomes, Vector
from gapfit.imputation.methods.protocol import PRIOR_PRECISION
from gapfit.models.families.outcome import Cases
from gapfit.numerics.chains import perturb

ROUGHLY = 1e-3  # the tolerance of fits that only rank penalties
_RIDGES_PER_ROW = np.geomspace(10, 1e-5, 25)


def draw_settings(beta: Matrix) -> tuple[float, float]:
    """The ridge and the tolerance of `resume`. Fresh imputations move each coefficient by about
    a standard error, and one step of Newton's method takes up nearly all of that.
    """
    return PRIOR_PRECISION, 2.0 * beta.shape[1]


def with_strata(y: Outcomes, strata: Vector | Indices) -> Outcomes:
    """Outcomes that also hold each row's `stratum`, so that it goes wherever they do."""
    shape = np.broadcast_shapes(y.shape, strata.shape)
    joined = np.empty(shape, [*y.dtype.descr, ("stratum", float)])
    for name in y.dtype.names or ():
        joined[name] = y[name]
    joined["stratum"] = strata
    return joined


def strata_in(y: Outcomes) -> Indices | None:
    """An unknown stratum is -1."""
    if "stratum" not in (y.dtype.names or ()):
        return None
    return np.fmax(y["stratum"], -1).astype(np.int64)


def lasso_strengths(gradient: Vector) -> Vector:
    """From one that keeps no term, given the gradient where no term has an effect."""
    return (np.abs(gradient).max(initial=0.0) + 1e-9) * np.geomspace(1.001, 1e-3, 30)


class Tables(NamedTuple):
    """The same rows' terms in several imputations."""

    x: Cube  # (tables, the intercept and the standardised terms, rows)
    offsets: Matrix  # (tables, rows)

    def linear(self, beta: Matrix) -> Matrix:
        return self.offsets + np.einsum("tj,tji->ti", beta, self.x)


class Penalty(NamedTuple):
    name: str | None = None
    strength: float = 0.0


class Parameters(NamedTuple):
    """A row for each table."""

    beta: Matrix
    nuisance: Matrix  # whatever else the density needs, such as a residual spread


class Estimates(NamedTuple):
    parameters: Parameters
    roots: Cube  # Cholesky factors of the information
    infinite: set[int]  # the columns of x whose estimates had to be rescued


class Contributions(NamedTuple):
    """What each row adds to a fit, shaped as `Tables.x`."""

    scores: Cube  # to the gradient of the log-likelihood
    roots: Cube  # to the information: the outer product of this with itself

    @classmethod
    def of_canonical_link(cls, x: Cube, residuals: Matrix, variances: Matrix) -> "Contributions":
        return cls(x * residuals[:, None], x * np.sqrt(variances)[:, None])


class Evidence(NamedTuple):
    """How likely each row's outcome is for any linear predictor, beside the best for that row."""

    log_chance: Callable[..., Matrix]  # of linear predictors and the constants; never above 0
    constants: tuple[Matrix, ...]  # each broadcasts to (tables, rows)
    unit: float = 1.0  # a change in the linear predictor that matters


class Likelihood:
    """Of some cases' outcomes. With `copies`, each table holds that many imputations end to end."""

    ratio: ClassVar[str | None] = None  # what the exponent of a coefficient is called
    has_intercept: ClassVar[bool] = True  # as a parameter with a standard error
    rescue: ClassVar[str] = ""  # the notice about infinite estimates

    def __init__(self, cases: Cases, copies: int = 1, strata: Indices | None = None) -> None:
        self.cases = cases
        self.copies = copies
        self.y = np.tile(cases.y, copies) if copies > 1 else cases.y
        if strata is not None:
            self.y = with_strata(self.y, strata)

    def fit(self, tables: Tables, penalty: Penalty) -> Estimates:
        """Each table's maximum, with finite coefficients whatever the data."""
        raise NotImplementedError

    def log_density(self, tables: Tables, parameters: Parameters) -> Matrix:
        """Of each row's outcome in each table, up to what does not depend on its predictors."""
        log_chance, constants, _ = self.evidence(tables, parameters, self.y)
        return log_chance(tables.linear(parameters.beta), *constants)

    def evidence(self, tables: Tables, parameters: Parameters, y: Outcomes) -> Evidence:
        """Of any outcomes, not only its own. The tables are those that it was fitted to."""
        raise NotImplementedError

    def resume(self, tables: Tables, beta: Matrix) -> Estimates:
        """Move beta near enough to the maximum for a draw, under the prior of imputation."""
        raise NotImplementedError

    def contributions(self, tables: Tables, parameters: Parameters) -> Contributions:
        """For standard errors that allow for clusters."""
        raise NotImplementedError

    def draw(self, tables: Tables, estimates: Estimates, rng: np.random.Generator) -> Parameters:
        """From the normal approximation to each table's posterior."""
        beta, nuisance = estimates.parameters
        return Parameters(perturb(beta, estimates.roots, rng.standard_normal(beta.shape)), nuisance)

    def improve(self, tables: Tables, penalty: Penalty, weights: Vector, beta: Matrix) -> None:
        """Move beta roughly to the maximum for weighted rows."""
        raise NotImplementedError

    def held_out_loss(
        self, tables: Tables, penalty: Penalty, held_out: Mask, beta: Matrix
    ) -> float:
        """How badly some cases are predicted from the rest. The fit starts at beta, and stays."""
        rows = np.tile(held_out, self.copies)
        self.improve(tables, penalty, ~rows / self.copies, beta)
        densities = self.log_density(tables, Parameters(beta, np.ones((len(beta), 1))))
        return -float(densities[:, rows].sum())

    def held_out_losses(
        self, tables: Tables, penalty: str | None, strengths: Vector, folds: Sequence[Mask]
    ) -> Iterator[float]:
        """Over all folds, at each strength in turn. Each fit starts from the one before."""
        starts = np.zeros((len(folds), *tables.x.shape[:2]))
        for strength in strengths.tolist():
            yield sum(
                self.held_out_loss(tables, Penalty(penalty, strength), fold, start)
                for fold, start in zip(folds, starts, strict=True)
            )

    def strengths(self, tables: Tables, penalty: str | None) -> Vector:
        """Those worth trying, from the strongest down."""
        return self.cases.y.size * _RIDGES_PER_ROW

    def degrees_of_freedom(self, terms: int) -> int:
        return max(self.cases.y.size - terms - 1, 1)
