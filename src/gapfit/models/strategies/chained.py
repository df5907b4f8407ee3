"""What `multiple` and `stacked` share: imputation at development, and averaging over draws."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Literal, Protocol

import numpy as np

from gapfit.arrays import Cube, Indices, Mask, Matrix, Vector
from gapfit.data.frames import find_name
from gapfit.data.patterns import complete_rows
from gapfit.errors import require_choice, require_count
from gapfit.imputation.methods import Method, choose_method
from gapfit.imputation.sampler import Sampler
from gapfit.models.learners import Cases
from gapfit.models.strategies.protocol import (
    Blueprint,
    Equation,
    Fit,
    Fitter,
    OneEquation,
    Strategy,
)
from gapfit.notices import Log

_ROWS_WORTH_KEEPING = 20_000  # of completed data, for models of the predictors themselves
_CELLS_PER_CHUNK = 1 << 20


def _logit(risks: Matrix) -> Matrix:
    held = np.clip(risks, 1e-15, 1 - 1e-15)
    return np.log(held / (1 - held))


# Each way of averaging is a scale to average on, and the way back from it.
_AVERAGES: dict[str, tuple[Callable[[Matrix], Matrix], Callable[[Vector], Vector]]] = {
    "risk": (np.asarray, np.asarray),
    "logit": (_logit, lambda logits: 1 / (1 + np.exp(-logits))),
    "vote": (lambda risks: (risks > 0.5).astype(float), np.asarray),
}


class Imputer(Protocol):
    """Completes new patients, knowing nothing of their outcomes."""

    @property
    def draws(self) -> int: ...

    @property
    def fewest_rows_at_once(self) -> int:
        """How many rows a call must be given to repay its fixed cost."""

    def complete(self, values: Matrix) -> Cube:
        """Equally likely completions, shaped (columns, rows, draws)."""


@dataclass(frozen=True)
class ChainedStrategy(Strategy):
    m: int = 20
    iterations: int = 5
    _: KW_ONLY
    draws: int = 64
    average: Literal["risk", "logit", "vote"] = "risk"
    methods: Mapping[Hashable, str] = field(default_factory=dict)
    donors: int = 5

    def __post_init__(self) -> None:
        for setting in ("m", "iterations", "draws", "donors"):
            require_count(setting, getattr(self, setting))
        require_choice("average", self.average, _AVERAGES)

    @abstractmethod
    def imputer(
        self, blueprint: Blueprint, sampler: Sampler, completed: Cube, seed: int
    ) -> Imputer:
        """How new patients are completed. `completed` holds some imputations of the predictors."""

    def prepare(self, blueprint: Blueprint) -> Fitter:
        names = [column.name for column in blueprint.columns]
        chosen = {find_name(names, name): method for name, method in self.methods.items()}
        transformed = {basis.column for basis in blueprint.design.bases if basis.factor.steps}
        methods = [
            choose_method(column, chosen.get(column.name), int(self.donors), column in transformed)
            for column in blueprint.columns + blueprint.outcome.auxiliaries
        ]
        return partial(self._fit, blueprint, methods)

    def _fit(
        self,
        blueprint: Blueprint,
        methods: Sequence[Method],
        values: Matrix,
        cases: Cases,
        rng: np.random.Generator,
        log: Log,
    ) -> Fit:
        (size, rows), outcome = values.shape, blueprint.outcome
        with_outcome = np.concatenate([values, outcome.auxiliary_values(cases.y)])
        sampler = Sampler(blueprint.columns + outcome.auxiliaries, methods, with_outcome, log)
        design = blueprint.design.with_knots(values, log)
        kept: list[Cube] = []

        def tables() -> Iterator[Cube]:
            imputing = bool(sampler.incomplete)
            batches = sampler.complete(self.m, self.iterations, rng)
            for batch in batches if imputing else [values[:, None]]:
                if sum(earlier[0].size for earlier in kept) < _ROWS_WORTH_KEEPING:
                    kept.append(batch[:size])
                matrix = design.build(batch[:size].reshape(size, -1))
                yield matrix.reshape(len(matrix), batch.shape[1], rows)

        batches = tables()
        predictor = blueprint.learner.learn(batches, design, cases, log)
        if not kept:  # the learner had no use for them
            next(batches)
        imputer = self.imputer(blueprint, sampler, np.concatenate(kept, axis=1), cases.seed)
        return AveragingFit(Equation(design, predictor), imputer, self.average)


@dataclass(frozen=True)
class AveragingFit(OneEquation):
    imputer: Imputer
    average: str

    def predict(self, values: Matrix, log: Log) -> Vector:
        risks, complete = np.empty(values.shape[1]), complete_rows(values)
        width = max(len(values), len(self.equation.design.names))
        for rows in _chunks(complete, _CELLS_PER_CHUNK // width):
            risks[rows] = self._averaged(values.take(rows, axis=1)[:, :, None], log)
        at_once = _CELLS_PER_CHUNK // (width * self.imputer.draws)
        for rows in _chunks(~complete, max(at_once, self.imputer.fewest_rows_at_once)):
            risks[rows] = self._averaged(self.imputer.complete(values.take(rows, axis=1)), log)
        return risks

    def _averaged(self, completed: Cube, log: Log) -> Vector:
        columns, rows, draws = completed.shape
        to_scale, from_scale = _AVERAGES[self.average]
        first, *others = to_scale(self.equation.predict(completed.reshape(columns, -1), log))
        # Members are added one by one, so that rounding is the same for a batch of any size.
        total = sum(others, first).reshape(rows, draws).sum(axis=1)
        return from_scale(total / (draws * (1 + len(others))))


def _chunks(wanted: Mask, size: int) -> Iterator[Indices]:
    rows = wanted.nonzero()[0]
    return (rows[start : start + size] for start in range(0, rows.size, size))
