"""The regression that one column of a trial is drawn from, in each imputation."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.data.schema import Column
from gapfit.errors import DataError
from gapfit.imputation.methods import named_method
from gapfit.imputation.methods.protocol import PRIOR_PRECISION, Conditional, Constant, Training
from gapfit.imputation.variables import CodedVariable
from gapfit.numerics.chains import draw_regression, select
from gapfit.trials.cluster_effects import draw_cluster_effects
from gapfit.trials.layout import Layout
from gapfit.trials.predictors import Predictors
from gapfit.trials.scaled_matching import ScaledMatching
from gapfit.trials.scales import SCALED_MATCHING, Scale, VariableModel
from gapfit.trials.shrinkage import Prior, shrink

_DONORS = 5
_FEWEST_RESIDUALS = 30  # for their own distribution to stand in for the normal
_LOG_ODDS_PER_SD = 2.0  # a slope in residual SDs, as one in log-odds, at even odds
_NO_ROWS = np.empty(0, np.int64)


class _Linear(NamedTuple):
    beta: Matrix
    spread: Vector
    errors: Matrix | None  # standardised residuals, sorted; None for normal errors
    scale: Scale

    def means(self, x: Cube) -> Matrix:
        return (self.beta[:, None] @ x)[:, 0]

    def draw(self, x: Cube, rows: Indices, uniforms: Matrix) -> Matrix:
        from scipy.special import ndtri

        if self.errors is None:
            errors = ndtri(np.clip(uniforms, 1e-16, 1 - 1e-16))
        else:
            ranks = (uniforms * self.errors.shape[1]).astype(np.int64)
            errors = np.take_along_axis(self.errors, ranks, axis=1)
        return self.scale.restore(self.means(x)[:, rows] + self.spread[:, None] * errors)


class _Regression(NamedTuple):
    """A method's model, and how to make its table from the predictors."""

    model: Conditional
    columns: Indices  # those that it uses, starting with the intercept and the response's slot
    weights: Vector  # of those columns. Every slope has one prior, so a small weight shrinks it
    effects: Cube | None = None  # (imputations, responses, patients): their clusters'

    def table(self, predictors: Predictors, rows: Indices) -> Cube:
        x = select(predictors.x, self.columns, rows)
        x *= self.weights[:, None]
        if self.effects is None:
            return x
        return np.concatenate([x, self.effects.take(predictors.patients[rows], axis=2)], axis=1)


@dataclass(frozen=True)
class Fitted:
    """One regression for everyone, or one for each arm, with its parameters drawn."""

    regressions: dict[int | None, _Regression]

    def draw(self, predictors: Predictors, rows: Indices, uniforms: Matrix) -> Matrix:
        draws = np.empty(uniforms.shape)
        for regression, places in self._serving(predictors, rows):
            x, own = regression.table(predictors, rows[places]), uniforms.take(places, axis=1)
            draws[:, places] = regression.model.draw(x, np.arange(places.size), own)
        return draws

    def means(self, predictors: Predictors, rows: Indices) -> Matrix:
        """Of a linear model, standardised."""
        means = np.empty((len(predictors.x), rows.size))
        for regression, places in self._serving(predictors, rows):
            assert isinstance(regression.model, _Linear)
            means[:, places] = regression.model.means(regression.table(predictors, rows[places]))
        return means

    def _serving(self, predictors: Predictors, rows: Indices) -> list[tuple[_Regression, Indices]]:
        """Each regression, with the places among the rows that it serves."""
        if None in self.regressions:
            return [(self.regressions[None], np.arange(rows.size))]
        arms = predictors.arms[rows]
        return [(each, np.flatnonzero(arms == arm)) for arm, each in self.regressions.items()]


def fit(
    layout: Layout,
    column: Column,
    variable: VariableModel,
    predictors: Predictors,
    y: Vector,
    rng: np.random.Generator,
) -> Fitted:
    """Learn from the rows where y is known, which are the same in every imputation."""
    arms = np.unique(layout.arms).tolist() if layout.design.imputation.by_arm else [None]
    regressions = {}
    for arm in arms:
        known = ~np.isnan(y) if arm is None else ~np.isnan(y) & (predictors.arms == arm)
        if not known.any():
            where = "" if arm is None else f" in the arm {layout.arm_names[arm]!r}"
            remedy = "take it out of the design" if arm is None else "do not impute by arm"
            raise DataError(
                f"No value of {column.name!r} was observed{where} to learn from; {remedy}."
            )
        rows = np.flatnonzero(known)
        regressions[arm] = _regress(layout, column, variable, predictors, rows, y[rows], rng)
    return Fitted(regressions)


def _regress(
    layout: Layout,
    column: Column,
    variable: VariableModel,
    predictors: Predictors,
    rows: Indices,
    y: Vector,
    rng: np.random.Generator,
) -> _Regression:
    count, scale = len(predictors.x), variable.scale
    is_linear = not column.levels and variable.method in (None, "linear")
    if np.ptp(y) == 0:
        level = np.full((count, 1), scale.standardise(y[0]))
        model = _Linear(level, np.zeros(count), None, scale) if is_linear else Constant(y[0])
        return _Regression(model, np.arange(1), np.ones(1))
    # A predictor that is 0 in every training row would add only the prior's noise.
    ends = predictors.x[:: max(count - 1, 1), 2:].take(rows, axis=2)
    used = np.flatnonzero(ends.any(axis=(0, 2)))
    terms, responses = predictors.terms[used], _responses(column, y, scale)
    variances, parameters = shrink(ends[0, used], responses, terms, predictors.priors)
    weights = np.sqrt(variances * PRIOR_PRECISION)
    if not is_linear:  # a flatter prior would let perfect prediction scatter the draws
        weights = np.minimum(weights * (_LOG_ODDS_PER_SD if column.levels else 1), 1)
    regression = _Regression(Constant(0), np.append([0, 1], used + 2), np.append([1, 1], weights))
    x = regression.table(predictors, rows)
    if layout.clusters is not None:
        contextual = np.array([False, *(predictors.priors[t] is Prior.WEAK for t in terms)])
        patients, fixed = predictors.patients[rows], np.delete(x, 1, axis=1)
        effects = draw_cluster_effects(layout, fixed, contextual, responses, patients, rng)
        regression = regression._replace(effects=effects.take(layout.clusters, axis=2))
        x = regression.table(predictors, rows)
    x[:, 1] = scale.standardise(y)
    slots = np.delete(np.arange(x.shape[1]), 1)
    if is_linear:
        return regression._replace(model=_linear(x, slots, parameters, variable, rng))
    if variable.method == SCALED_MATCHING:
        return regression._replace(model=ScaledMatching.fit(x, slots, y, rng))
    target = CodedVariable(column, 0, range(1, 2), 0.0, 1.0, np.arange(rows.size), _NO_ROWS, y)
    method = named_method(column, variable.method, _DONORS)
    return regression._replace(model=method.fit(Training(x, target, slots), None, rng))


def _responses(column: Column, y: Vector, scale: Scale) -> Matrix:
    """What stands for the column in a linear model, with a variance of about 1."""
    if not column.levels:
        return scale.standardise(y)[None]
    found = 1.0 * (y == np.unique(y)[1:, None]) if column.kind == "unordered" else y[None]
    return (found - found.mean(axis=1, keepdims=True)) / found.std(axis=1, keepdims=True)


def _linear(
    x: Cube, slots: Indices, parameters: float, variable: VariableModel, rng: np.random.Generator
) -> _Linear:
    """Unless the design names the method, errors keep the residuals' shape, such as their skew."""
    count, rows = len(x), x.shape[2]
    normals = rng.standard_normal((count, slots.size))
    chi_squares = rng.chisquare(max(rows - parameters, 1), count)
    products = x @ x.swapaxes(1, 2)
    estimate, drawn, spread = draw_regression(
        x, products, slots, 1, _NO_ROWS, PRIOR_PRECISION, normals, chi_squares
    )
    beta, errors = np.zeros(x.shape[:2]), None
    if variable.method is None and rows >= _FEWEST_RESIDUALS:
        beta[:, slots] = estimate
        errors = np.sort(x[:, 1] - (beta[:, None] @ x)[:, 0])
        errors /= errors.std(axis=1, keepdims=True).clip(1e-300)
    beta[:, slots] = drawn
    return _Linear(beta, spread, errors, variable.scale)
