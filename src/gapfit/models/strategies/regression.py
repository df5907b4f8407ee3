"""Regression imputation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gapfit.arrays import Matrix
from gapfit.data.fields import Columns
from gapfit.data.schema import Column
from gapfit.errors import SettingError
from gapfit.imputation.joint import fit_joint
from gapfit.models.strategies.em import TOLERANCE
from gapfit.models.strategies.filling import Expected, FillingStrategy
from gapfit.models.strategies.multiple import MultipleImputation
from gapfit.models.strategies.protocol import Blueprint, Filler, Fitter
from gapfit.models.strategies.uncensored import require_uncensored
from gapfit.notices import Log
from gapfit.numerics.em import combinations
from gapfit.sharing import MIN_CELL

WORTH_LISTING = 100_000  # rows that combinations of missing levels add, beyond which EM crawls


@dataclass(frozen=True)
class RegressionImputation(FillingStrategy):
    """Fill each gap with its regression on the row's other predictors, or its likeliest level.

    The regressions come from one joint model, so they serve any pattern of gaps. It is fitted by
    EM or, where the missing categories have over 100,000 combinations, by chained equations.

    Args:
        noise: Draw one random value instead. Development then uses the outcome, as random
            imputation must, and a new patient's risk is averaged over draws without it.

    Example:
        >>> import gapfit as gf
        >>> strategy = gf.RegressionImputation()
        >>> fitted = gf.Model("dead_4y ~ age + chol", missing=strategy).fit(gf.example("pbc"))
        >>> round(fitted.predict({"age": 63, "chol": None}).item(), 1)
        0.4
    """

    noise: bool = False

    @property
    def label(self) -> str:
        return "regression imputation with noise" if self.noise else "regression imputation"

    @property
    def methods_text(self) -> str:
        if self.noise:
            return (
                "Each missing predictor in the development data was replaced by one random draw, "
                "given the other predictors and the outcome: by linear regression for numbers, and "
                "logistic, multinomial or proportional-odds regression for categories. For an "
                f"incomplete patient, predictions were averaged over {MultipleImputation().source}"
                ", without using that patient's outcome."
            )
        return (
            "Missing predictors were replaced by their expected value, or their likeliest level, "
            "given the other predictors and not the outcome."
        )

    def prepare(self, blueprint: Blueprint) -> Fitter:
        if not self.noise:
            return super().prepare(blueprint)
        linear = {column.name: "linear" for column in blueprint.columns if not column.levels}
        return MultipleImputation(m=1, methods=linear).prepare(blueprint)  # type: ignore[arg-type]

    def filler(
        self, columns: Sequence[Column], values: Matrix, rng: np.random.Generator, log: Log
    ) -> Filler:
        if self.noise:
            raise SettingError(
                "With noise, a row would not get the same values on every call; "
                "drop noise=True, or use gapfit.impute for random values."
            )
        return self._filler_to_share(columns, values, rng, log, MIN_CELL)

    def _filler_to_share(
        self,
        columns: Sequence[Column],
        values: Matrix,
        rng: np.random.Generator,
        log: Log,
        fewest_rows: int,
    ) -> Filler:
        require_uncensored(columns, values, self.label)
        widths = np.array([len(column.levels) for column in columns])
        if (combinations(values[widths > 0], widths[widths > 0]) - 1).sum() > WORTH_LISTING:
            message = (
                "The missing categories had too many combinations for EM, so the regressions "
                "were fitted to imputations by chained equations, without the outcome."
            )
            log.add("regression-from-chains", message)
            return MultipleImputation(5).filler(columns, values, rng, log, fewest_rows)
        estimate = fit_joint(columns, values, 0, TOLERANCE, rng, log)
        return Expected(Columns(columns), estimate.imputer(64))
