"""Linear regression, plain or with a ridge."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from gapfit.arrays import Cube, Mask, Vector
from gapfit.errors import require_choice
from gapfit.models.design import Design
from gapfit.models.learners import Cases
from gapfit.models.learners.regression import (
    RIDGES_PER_ROW,
    TUNING_TABLES,
    Fits,
    Regression,
    WaldErrors,
    penalty_account,
    require_strength,
    tune,
)
from gapfit.notices import Log
from gapfit.numerics.least_squares import fit_linear
from gapfit.numerics.logistic import standardize


@dataclass(frozen=True)
class Linear:
    """Linear regression.

    Args:
        penalty: None for least squares, or `"ridge"`.
        strength: This times each squared standardised coefficient is added to the sum of squares.
            By default it is tuned in every fit.
    """

    penalty: Literal["ridge"] | None = None
    strength: float | None = None
    kind: ClassVar[str] = "continuous"
    built_in: ClassVar[bool] = True
    selects: ClassVar[bool] = False

    def __post_init__(self) -> None:
        require_choice("A linear model's penalty", self.penalty, [None, "ridge"])
        require_strength(self.strength, self.penalty, ["ridge"])

    @property
    def label(self) -> str:
        return "ridge regression" if self.penalty else "linear regression"

    @property
    def account(self) -> str:
        return self.label + penalty_account(self.penalty, self.strength)

    def learn(self, tables: Iterable[Cube], design: Design, cases: Cases, log: Log) -> Regression:
        batches, strength, df = [], self.strength, cases.y.size - len(design.names) - 1
        centre = cases.y.mean()  # taken out first, so that a large one costs no digits
        for batch in tables:
            x, means, factors = standardize(batch)
            if self.penalty and strength is None:
                strength = _tune(x[:TUNING_TABLES], cases.y - centre, cases)
            beta, roots, residuals = fit_linear(x, cases.y - centre, x[0, 0], float(strength or 0))
            beta[:, 0] += centre
            spreads = np.sqrt((residuals**2).sum(axis=1) / max(df, 1)).clip(1e-150)
            batches.append(Fits(beta, roots / spreads[:, None, None], means, factors))
        fits = Fits.joined(batches)
        errors = None if strength else WaldErrors(fits, df, None)
        return Regression(fits.mean(design, log), cases.outcome.link, errors)


def _tune(x: Cube, y: Vector, cases: Cases) -> float:
    def squares(strength: float, fold: int, held_out: Mask) -> float:
        return float(
            np.square(fit_linear(x, y, (~held_out).astype(float), strength)[2][:, held_out]).sum()
        )

    return tune(y.size * RIDGES_PER_ROW, cases, squares)
