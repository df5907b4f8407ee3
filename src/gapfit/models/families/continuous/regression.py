"""Linear regression, plain or with a ridge."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np

from gapfit.arrays import Mask, Matrix, Vector
from gapfit.models.families.continuous.errors import ErrorShape
from gapfit.models.families.likelihood import (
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
from gapfit.numerics.least_squares import fit_linear


def _log_chance(means: Matrix, y: Matrix, curvature: Matrix) -> Matrix:
    return curvature * np.square(y - means)


def _residual_contrasts(products: Matrix, ridges: Vector) -> Matrix:
    """For each ridge, the weights that turn the intercept, terms and response into a residual.

    `products` are of those same columns. A ridge only rescales the terms' principal axes.
    """
    means = products[0, 1:] / products[0, 0]
    centred = products[1:, 1:] - np.outer(products[0, 1:], means)
    spreads, axes = np.linalg.eigh(centred[:-1, :-1])
    slopes = (centred[-1, :-1] @ axes / (spreads + ridges[:, None])) @ axes.T
    weights = np.column_stack([-slopes, np.ones(ridges.size)])
    return np.column_stack([-weights @ means, weights])


class NormalLikelihood(Likelihood):
    """The nuisance is the residual standard deviation."""

    def fit(self, tables: Tables, penalty: Penalty) -> Estimates:
        centre = self.y.mean()  # taken out first, so that a large one costs no digits
        responses, weights = self.y - centre - tables.offsets, tables.x[0, 0]
        beta, roots, residuals = fit_linear(tables.x, responses, weights, penalty.strength)
        beta[:, 0] += centre
        df = self.degrees_of_freedom(beta.shape[1] - 1)
        spreads = np.sqrt((residuals**2).sum(axis=1, keepdims=True) / df).clip(1e-150)
        return Estimates(Parameters(beta, spreads), roots / spreads[:, None], set())

    def held_out_losses(
        self, tables: Tables, penalty: str | None, strengths: Vector, folds: Sequence[Mask]
    ) -> Iterator[float]:
        """All from cross-products, which one pass over the rows gives."""
        losses = np.zeros(strengths.size)
        for table, offsets in zip(*tables, strict=True):
            response = self.y - offsets
            joint = np.vstack([table, response - response.mean()])
            total = joint @ joint.T
            for fold in folds:
                rows = joint.compress(fold, axis=1)
                held_out = rows @ rows.T
                contrasts = _residual_contrasts(total - held_out, strengths)
                losses += 0.5 * ((contrasts @ held_out) * contrasts).sum(axis=1)
        return iter(losses.tolist())

    def evidence(self, tables: Tables, parameters: Parameters, y: Vector) -> Evidence:
        predictions = tables.linear(parameters.beta)
        shape = ErrorShape.of(predictions, self.y - predictions)
        constants, spread = (y, -0.5 / parameters.nuisance**2), float(parameters.nuisance.mean())
        return Evidence(shape.log_chance if shape else _log_chance, constants, spread)

    def log_density(self, tables: Tables, parameters: Parameters) -> Matrix:
        return _log_chance(tables.linear(parameters.beta), self.y, -0.5 / parameters.nuisance**2)

    def resume(self, tables: Tables, beta: Matrix) -> Estimates:
        return self.fit(tables, Penalty("ridge", draw_settings(beta)[0]))

    def contributions(self, tables: Tables, parameters: Parameters) -> Contributions:
        residuals, precisions = self.y - tables.linear(parameters.beta), parameters.nuisance**-2
        return Contributions.of_canonical_link(tables.x, residuals * precisions, precisions)

    def draw(self, tables: Tables, estimates: Estimates, rng: np.random.Generator) -> Parameters:
        """From the exact posterior: the spread, and then the coefficients given it."""
        beta, spreads = estimates.parameters
        df = self.degrees_of_freedom(beta.shape[1] - 1)
        widening = np.sqrt(df / rng.chisquare(df, spreads.shape))
        drawn = super().draw(tables, estimates, rng).beta
        return Parameters(beta + widening * (drawn - beta), widening * spreads)


class Linear(RegressionLearner):
    """Linear regression.

    Args:
        penalty: None for least squares, or `"ridge"`.
        strength: This times each squared standardised coefficient is added to the sum of squares.
            By default it is tuned in every fit.

    Example:
        >>> import gapfit as gf
        >>> model = gf.Model("Temp ~ Wind", learner=gf.Linear())
        >>> model.fit(gf.example("airquality")).coefficients.round(2).tolist()
        [90.13, -1.23]
    """

    kind: ClassVar[str] = "continuous"
    name = "linear"
    likelihood = NormalLikelihood
