"""A joint model of the predictors and the outcome, fitted by EM."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from gapfit.arrays import Cube, Matrix
from gapfit.data.fields import Columns, Integers
from gapfit.data.patterns import complete_rows
from gapfit.data.records import Context, Record, require, require_within
from gapfit.data.schema import Column
from gapfit.errors import require_count
from gapfit.imputation.joint import fit_joint
from gapfit.imputation.stored import StoredImputer
from gapfit.models.families.outcome import Cases
from gapfit.models.strategies.averaging import AveragingFit, chunks_to_complete
from gapfit.models.strategies.filling import Expected
from gapfit.models.strategies.protocol import (
    Blueprint,
    Equation,
    Filler,
    Fit,
    Fitter,
    Strategy,
    Terms,
)
from gapfit.models.strategies.uncensored import require_uncensored
from gapfit.notices import Log

TOLERANCE = 1e-4  # on standardised parameters: far inside their sampling error


@dataclass(frozen=True)
class JointModel(Strategy):
    """The learner is fitted to draws from the joint model, and risks are integrated over it.

    For a new patient the outcome is summed out, along with the missing predictors.

    Args:
        m: Completions of the development data.
        draws: Completions of a new patient to average over.
        restarts: Further runs of EM from random starts. The highest likelihood is kept.

    Example:
        >>> import gapfit as gf
        >>> strategy = gf.JointModel(m=5)
        >>> fitted = gf.Model("dead_4y ~ age + chol", missing=strategy).fit(gf.example("pbc"))
        >>> round(fitted.predict({"age": 63, "chol": None}).item(), 1)
        0.4
    """

    m: int = 20
    _: KW_ONLY
    draws: int = 64
    restarts: int = 1
    label: ClassVar[str] = "a joint model by EM"

    @property
    def methods_text(self) -> str:
        return (
            "A general location model of the predictors and the outcome was fitted by EM (Little "
            f"1985), and the development data were completed {self.m} times from it. For an "
            f"incomplete patient, predictions were averaged over {self.draws} draws from that "
            "model, made without their outcome."
        )

    def __post_init__(self) -> None:
        require_count("m", self.m)
        require_count("draws", self.draws)
        require_count("restarts", self.restarts, least=0)

    def filler(
        self, columns: Sequence[Column], values: Matrix, rng: np.random.Generator, log: Log
    ) -> Filler:
        require_uncensored(columns, values, self.label)
        estimate = fit_joint(columns, values, self.restarts, TOLERANCE, rng, log)
        return Expected(Columns(columns), estimate.imputer(int(self.draws)))

    def prepare(self, blueprint: Blueprint) -> Fitter:
        return partial(self._fit, blueprint)

    def _fit(
        self, blueprint: Blueprint, values: Matrix, cases: Cases, rng: np.random.Generator, log: Log
    ) -> Fit:
        columns, outcome = blueprint.columns, blueprint.outcome
        require_uncensored(columns, values, self.label)
        # A column that the formula transforms is likely to be skewed, and must keep its support.
        transformed = [c for c in blueprint.design.transformed if not c.levels]
        bounded = np.array([columns.index(column) for column in transformed], np.int64)
        logged = bounded[[column.low > 0 for column in transformed]]
        offsets = blueprint.design.offset_values(values)
        known = np.vstack([values, outcome.auxiliary_values(cases.y, offsets)])
        scaled = known.copy()
        scaled[logged] = np.log(scaled[logged])
        estimate = fit_joint(
            columns + outcome.auxiliaries, scaled, self.restarts, TOLERANCE, rng, log
        )

        def imputer(draws: int) -> Marginal:
            return Marginal(estimate.imputer(draws), Columns(columns), logged, bounded)

        design = blueprint.design.with_knots(values, log)
        completed = self._completions(known, imputer(max(64, 2 * int(self.m))), rng)
        tables = (design.build(table)[:, None] for table in completed)
        predictor = blueprint.learner.learn(tables, design, cases, log)
        return AveragingFit(Equation(Terms(design), predictor), imputer(int(self.draws)), "risk")

    def _completions(self, known: Matrix, imputer: "Marginal", rng: np.random.Generator) -> Cube:
        """(tables, columns, rows). All rows share their draws, so each takes its own few."""
        incomplete = ~complete_rows(known)
        tables = np.tile(known, (self.m if incomplete.any() else 1, 1, 1))
        for rows in chunks_to_complete(incomplete, imputer, len(known)):
            picks = rng.random((rows.size, imputer.draws)).argsort(axis=1)[None, :, : self.m]
            drawn = np.take_along_axis(imputer.complete(known.take(rows, axis=1)), picks, axis=2)
            tables[:, :, rows] = drawn.transpose(2, 0, 1)
        return tables


class Marginal(Record, tag="marginal", frozen=True):
    """A joint model with the outcome as further columns, which are gaps for a new patient.

    Attributes:
        logged: The columns whose logarithms the joint model is of.
        bounded: The columns whose draws are kept from `low` to `high`.
    """

    joint: StoredImputer
    columns: Columns
    logged: Integers
    bounded: Integers
    fewest_rows_at_once: ClassVar[int] = 1

    @property
    def draws(self) -> int:
        return self.joint.draws

    def complete(self, values: Matrix) -> Cube:
        require_uncensored(self.columns, values, JointModel.label)
        size = self.joint.categorical.size + self.joint.continuous.size
        padded = np.full((size, values.shape[1]), np.nan)
        padded[: len(values)] = values
        padded[self.logged] = np.log(np.maximum(padded[self.logged], 1e-300))
        completed = self.joint.complete(padded)[: len(values)]
        completed[self.logged] = np.exp(completed[self.logged])
        for index in self.bounded.tolist():
            column, given = self.columns[index], values[index, :, None]
            drawn = np.clip(completed[index], column.low, column.high)
            completed[index] = np.where(np.isnan(given), drawn, given)
        return completed

    def check(self, context: Context) -> None:
        require(self.columns == context.columns, "a joint model has the wrong columns")
        require_within([*self.logged, *self.bounded], len(self.columns), "a bound or a logarithm")
        require(not any(self.columns[i].levels for i in self.logged), "a category is logged")
        self.joint.check(context._replace(columns=[*self.columns, *context.auxiliaries]))
