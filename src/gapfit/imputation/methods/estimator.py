"""Any scikit-learn estimator, fitted to a bootstrap sample to carry the model's uncertainty.

A classifier's probabilities are drawn from. A regressor's predictions are matched to donors that
it was not fitted on, since its predictions for its own rows may be far too good.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.data.schema import Column
from gapfit.errors import SettingError, UserCodeError
from gapfit.imputation.methods.protocol import Training, features
from gapfit.imputation.variables import CodedVariable
from gapfit.numerics.matching import match_donors
from gapfit.user_code import call, seeded_clone


class _Classifier(NamedTuple):
    estimator: Any

    def draw(self, x: Matrix, uniforms: Vector) -> Vector:
        chances = _finite(self.estimator, "predict_proba", x)
        chosen = (np.cumsum(chances, axis=1)[:, :-1] <= uniforms[:, None]).sum(axis=1)
        return self.estimator.classes_[chosen]


class _Matcher(NamedTuple):
    estimator: Any
    means: Matrix
    values: Matrix
    donors: int

    def draw(self, x: Matrix, uniforms: Vector) -> Vector:
        wanted = _finite(self.estimator, "predict", x).reshape(1, 1, -1)
        as_it_is = np.zeros(1, np.int64), np.ones((1, 1)), np.arange(len(x))
        return match_donors(wanted, *as_it_is, uniforms[None], *self[1:])[0]


def _finite(estimator: Any, method: str, x: Matrix) -> Matrix:
    name = type(estimator).__name__
    returned = np.array(call(name, getattr(estimator, method), x), float)
    if not np.isfinite(returned).all():
        raise UserCodeError(f"{name} predicted NaN or infinity; use another estimator.")
    return returned


class _Fits(NamedTuple):
    predictors: Indices
    fits: list[_Classifier | _Matcher]

    def draw(self, x: Cube, rows: Indices, uniforms: Matrix) -> Matrix:
        draws = np.empty(uniforms.shape)
        for chain, fit in enumerate(self.fits):
            draws[chain] = fit.draw(features(x[chain], self.predictors, rows), uniforms[chain])
        return draws


@dataclass(frozen=True)
class Estimator:
    estimator: Any
    donors: int

    @classmethod
    def for_column(cls, estimator: Any, column: Column, donors: int) -> "Estimator":
        if hasattr(estimator, "predict_proba") != bool(column.levels):
            wanted = "a classifier with predict_proba" if column.levels else "a regressor"
            raise SettingError(
                f"{type(estimator).__name__} cannot impute the {column.kind} column "
                f"{column.name!r}; use {wanted}."
            )
        return cls(estimator, donors)

    def fit(self, data: Training, previous: object, rng: np.random.Generator) -> _Fits:
        tables = (features(table, data.predictors, data.target.observed) for table in data.x)
        return _Fits(data.predictors, [self._fit_one(x, data.target, rng) for x in tables])

    def _fit_one(
        self, x: Matrix, target: CodedVariable, rng: np.random.Generator
    ) -> _Classifier | _Matcher:
        estimator, name = seeded_clone(self.estimator, rng), type(self.estimator).__name__
        sample = rng.integers(len(x), size=len(x))
        if target.column.levels:
            while np.ptp(target.values[sample]) == 0:  # classifiers refuse a single class
                sample = rng.integers(len(x), size=len(x))
            call(name, estimator.fit, x[sample], target.values[sample].astype(int))
            return _Classifier(estimator)
        call(name, estimator.fit, x[sample], (target.values[sample] - target.centre) / target.scale)
        donors = np.setdiff1d(np.arange(len(x)), sample)
        donors = donors if donors.size >= self.donors else np.arange(len(x))
        means = _finite(estimator, "predict", x[donors]).ravel()
        order = np.argsort(means, kind="stable")
        return _Matcher(
            estimator, means[None, order], target.values[None, donors[order]], self.donors
        )
