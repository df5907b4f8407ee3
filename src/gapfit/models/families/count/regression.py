"""Poisson regression, plain or with a ridge."""

from typing import ClassVar

import numpy as np

from gapfit.arrays import Matrix, Vector
from gapfit.errors import DataError
from gapfit.imputation.methods.protocol import PRIOR_PRECISION
from gapfit.models.families.likelihood import (
    ROUGHLY,
    Contributions,
    Estimates,
    Evidence,
    Likelihood,
    Parameters,
    Penalty,
    Tables,
    draw_settings,
)
from gapfit.models.families.regression import RegressionLearner
from gapfit.numerics.elementary import LARGEST_EXPONENT
from gapfit.numerics.newton import drifting_terms
from gapfit.numerics.poisson import fit_poisson

# Tighter than for other regressions, since the information is that of the step before the last,
# and here it changes faster.
_EXACT = 1e-12
_WIDEST_OFFSETS = 30  # a second beside 300,000 years
_LEAST_OVERDISPERSION = 1e-6


def fit_counts(tables: Tables, counts: Vector, weights: Vector, ridge: float = 0.0) -> Estimates:
    """Where an estimate would be infinite, as for a level with no event, a weak prior stands in."""
    start = np.zeros(tables.x.shape[:2])
    start[:, 0] = _log_rate(tables, counts, weights)
    beta = start.copy()
    roots, drift, endless = fit_poisson(*tables, counts, weights, ridge, _EXACT, beta)
    if endless.size:
        again, x, offsets = start[endless], tables.x[endless], tables.offsets[endless]
        roots[endless] = fit_poisson(x, offsets, counts, weights, PRIOR_PRECISION, _EXACT, again)[0]
        beta[endless] = again
    return Estimates(Parameters(beta, beta[:, :0]), roots, drifting_terms(drift, endless))


def _log_rate(tables: Tables, counts: Vector, weights: Vector) -> Vector:
    """The intercept alone. From 0, Newton's steps would crawl wherever the units are large."""
    highest = tables.offsets.max(axis=1)
    exposure = np.exp(tables.offsets - highest[:, None]) @ weights
    return np.log(max(counts @ weights, 0.5) / np.maximum(exposure, 1e-300)) - highest


def _log_chance(
    linear: Matrix, y: Matrix, shapes: Matrix, log_shapes: Matrix, peaks: Matrix
) -> Matrix:
    log_odds = np.minimum(linear - log_shapes, LARGEST_EXPONENT)
    return y * log_odds - (y + shapes) * np.log1p(np.exp(log_odds)) - peaks


class PoissonLikelihood(Likelihood):
    ratio = "rate_ratio"
    rescue = "The rate ratio of {} would be 0 or infinite; a weak ridge was used."

    def fit(self, tables: Tables, penalty: Penalty) -> Estimates:
        if (span := np.ptp(tables.offsets)) > _WIDEST_OFFSETS:
            raise DataError(
                f"The offset spans {span:,.0f}, which is too much for the log of an exposure; "
                "write offset(log(time)), not offset(time)."
            )
        return fit_counts(tables, self.y, np.ones(self.y.size), penalty.strength)

    def improve(self, tables: Tables, penalty: Penalty, weights: Vector, beta: Matrix) -> None:
        if not beta.any():
            beta[:, 0] = _log_rate(tables, self.y, weights)
        fit_poisson(*tables, self.y, weights, penalty.strength, ROUGHLY, beta)

    def log_density(self, tables: Tables, parameters: Parameters) -> Matrix:
        linear = tables.linear(parameters.beta)
        with np.errstate(over="ignore"):
            return self.y * linear - np.exp(linear)

    def evidence(self, tables: Tables, parameters: Parameters, y: Vector) -> Evidence:
        """Negative binomial, or the predictors would be made to explain all overdispersion."""
        shapes = parameters.nuisance
        peaks = y * np.log(np.maximum(y, 1.0) / shapes) - (y + shapes) * np.log1p(y / shapes)
        return Evidence(_log_chance, (y, shapes, np.log(shapes), peaks))

    def resume(self, tables: Tables, beta: Matrix) -> Estimates:
        weights = np.ones(self.y.size)
        if not beta.any():
            beta[:, 0] = _log_rate(tables, self.y, weights)
        roots = fit_poisson(*tables, self.y, weights, *draw_settings(beta), beta)[0]
        return Estimates(Parameters(beta, beta[:, :0]), roots, set())

    def draw(self, tables: Tables, estimates: Estimates, rng: np.random.Generator) -> Parameters:
        """The nuisance is the negative binomial's shape, by moments (Cameron and Trivedi 1990)."""
        beta = estimates.parameters.beta
        means = np.exp(np.minimum(tables.linear(beta), _WIDEST_OFFSETS))
        excess = (np.square(self.y - means) - self.y) / (1 + means) ** 2
        variances = excess.sum(axis=1) / np.square(means / (1 + means)).sum(axis=1)
        shapes = 1 / np.maximum(variances, _LEAST_OVERDISPERSION)[:, None]
        widening = np.sqrt(1 + means.mean(axis=1, keepdims=True) / shapes)
        return Parameters(
            beta + widening * (super().draw(tables, estimates, rng).beta - beta), shapes
        )

    def contributions(self, tables: Tables, parameters: Parameters) -> Contributions:
        means = np.exp(tables.linear(parameters.beta))
        return Contributions.of_canonical_link(tables.x, self.y - means, means)


class Poisson(RegressionLearner):
    """Poisson regression, which makes the outcome a count.

    For counts over unequal times, put `offset(log(time))` in the formula. Standard errors take the
    variance to equal the mean, as R's `glm` does; validation's intervals assume no such thing.

    Args:
        penalty: None for maximum likelihood, or `"ridge"`.
        strength: As for `Logistic`.

    Example:
        >>> import gapfit as gf
        >>> model = gf.Model("died ~ sex + offset(log(days))", learner=gf.Poisson())
        >>> model.fit(gf.example("pbc")).summary().loc["sex=m", "rate_ratio"].round(2).item()
        1.51
    """

    kind: ClassVar[str] = "count"
    name = "Poisson"
    likelihood = PoissonLikelihood
