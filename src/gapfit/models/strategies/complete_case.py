"""Listwise deletion."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from gapfit.arrays import Mask, Matrix
from gapfit.data.patterns import complete_rows
from gapfit.errors import DataError
from gapfit.models.families.outcome import Cases, Outcome
from gapfit.models.strategies.protocol import Blueprint, Fit, Fitter, OneEquation, Strategy
from gapfit.notices import Log


@dataclass(frozen=True)
class CompleteCase(Strategy):
    """Fit to the complete rows. An incomplete patient gets no risk.

    Its name for `missing=` is `"complete-case"`. Validation scores only the complete rows.

    Example:
        >>> import gapfit as gf
        >>> strategy = gf.CompleteCase()
        >>> fitted = gf.Model("dead_4y ~ age + chol", missing=strategy).fit(gf.example("pbc"))
        >>> fitted.predict({"age": 60, "chol": None}).item()
        nan
    """

    label: ClassVar[str] = "complete cases"
    methods_text: ClassVar[str] = (
        "Patients with a missing predictor were left out, both of development and of validation."
    )

    def covers(self, values: Matrix) -> Mask:
        return complete_rows(values)

    def prepare(self, blueprint: Blueprint) -> Fitter:
        return partial(_fit, blueprint)


def _fit(
    blueprint: Blueprint, values: Matrix, cases: Cases, rng: np.random.Generator, log: Log
) -> Fit:
    rows = complete_rows(values).nonzero()[0]
    if not rows.size:
        raise DataError("No row is complete; use missing='multiple', or fewer predictors.")
    values = values[:, rows]
    design = blueprint.design.with_knots(values, log)
    equation = blueprint.learn_complete(design, values, cases.subset(rows), log, has_errors=True)
    return CompleteFit(equation)


class CompleteFit(OneEquation, tag="complete", frozen=True):
    """An incomplete patient gets no prediction."""

    def predict(self, values: Matrix, outcome: Outcome, log: Log) -> Matrix:
        risks, complete = np.full((outcome.outputs, values.shape[1]), np.nan), complete_rows(values)
        risks[:, complete] = super().predict(values[:, complete], outcome, log)
        return risks
