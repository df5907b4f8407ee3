"""What `multiple` and `stacked` share: chained equations at development."""

from abc import abstractmethod
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Any

import numpy as np

from gapfit.arrays import Cube, Matrix
from gapfit.data.column_names import find_name
from gapfit.data.fields import Columns
from gapfit.data.schema import Column
from gapfit.data.table import as_names
from gapfit.errors import SettingError, require_choice, require_count
from gapfit.imputation.methods import ImputationMethod, choose_method, describe_method
from gapfit.imputation.sampler import Sampler
from gapfit.models.compatibility import development_analysis
from gapfit.models.families.outcome import Cases
from gapfit.models.strategies.averaging import AVERAGES, Average, AveragingFit, Completer
from gapfit.models.strategies.complete_case import CompleteFit
from gapfit.models.strategies.filling import Expected
from gapfit.models.strategies.protocol import Blueprint, Equation, Fit, Fitter, Strategy, Terms
from gapfit.notices import Log
from gapfit.sharing import MIN_CELL

_ROWS_WORTH_KEEPING = 20_000  # of completed data, for models of the predictors themselves


@dataclass(frozen=True)
class ChainedStrategy(Strategy):
    m: int = 20
    iterations: int = 5
    _: KW_ONLY
    draws: int = 64
    average: Average = "risk"
    methods: Mapping[Hashable, Any] = field(default_factory=dict)
    donors: int = 5
    auxiliary: Sequence[Hashable] = ()
    compatible: bool = True

    def __post_init__(self) -> None:
        for setting in ("m", "iterations", "draws", "donors"):
            require_count(setting, getattr(self, setting))
        require_choice("average", self.average, AVERAGES)

    @property
    def runs_in_threads(self) -> bool:
        return all(isinstance(method, str) for method in self.methods.values())

    @property
    def extra_columns(self) -> Sequence[Hashable]:
        return self.auxiliary

    @property
    def methods_text(self) -> str:
        chosen = "".join(
            f"{describe_method(how)} for {name}, " for name, how in self.methods.items()
        )
        if chosen:
            chosen += "and otherwise "
        auxiliary = "".join(f", {name}" for name in as_names(self.auxiliary))
        averaged = {"risk": "predictions", "logit": "logits", "vote": "votes"}[self.average]
        return (
            f"Missing predictors in the development data were imputed by chained equations (van "
            f"Buuren 2011), with m = {self.m} and {self.iterations} iterations, from the other "
            f"predictors{auxiliary} and the outcome. The methods were {chosen}predictive "
            f"mean matching with {self.donors} donors for numbers, and logistic, multinomial or "
            f"proportional-odds regression for categories. For an incomplete patient, {averaged} "
            f"were averaged over {self.source}, without using that patient's outcome."
        )

    @property
    @abstractmethod
    def source(self) -> str:
        """Where a new patient's draws come from, in words."""

    @abstractmethod
    def imputer(
        self, predictors: int, sampler: Sampler, completed: Cube, seed: int, fewest_rows: int
    ) -> Completer:
        """How new patients are completed. They have the first `predictors` of the columns."""

    def filler(
        self,
        columns: Sequence[Column],
        values: Matrix,
        rng: np.random.Generator,
        log: Log,
        fewest_rows: int = MIN_CELL,
    ) -> Expected:
        sampler = Sampler(columns, self._methods(columns, ()), values, log)
        enough = min(self.m, -(-_ROWS_WORTH_KEEPING // values.shape[1]))
        completed = np.concatenate(list(sampler.complete(enough, self.iterations, rng)), axis=1)
        seed = int(rng.integers(2**63))
        imputer = self.imputer(len(columns), sampler, completed, seed, fewest_rows)
        return Expected(Columns(columns), imputer)

    def prepare(self, blueprint: Blueprint) -> Fitter:
        outcome = blueprint.outcome
        if self.average != "risk" and not outcome.has_events:
            raise SettingError(
                f"A {outcome.kind} outcome has no {self.average} to average; drop average=."
            )
        columns = blueprint.columns + blueprint.extra_columns + outcome.auxiliaries
        return partial(
            self._fit, blueprint, columns, self._methods(columns, blueprint.design.transformed)
        )

    def choices(self, columns: Sequence[Column]) -> dict[str, Any]:
        names = [column.name for column in columns]
        return {find_name(names, name): method for name, method in self.methods.items()}

    def _methods(
        self, columns: Sequence[Column], bounded: Sequence[Column]
    ) -> list[ImputationMethod]:
        chosen = self.choices(columns)
        return [
            choose_method(column, chosen.get(column.name), int(self.donors), column in bounded)
            for column in columns
        ]

    def _fit(
        self,
        blueprint: Blueprint,
        columns: Sequence[Column],
        methods: Sequence[ImputationMethod],
        values: Matrix,
        cases: Cases,
        rng: np.random.Generator,
        log: Log,
    ) -> Fit:
        size, rows = values.shape
        design = blueprint.design.with_knots(values, log)
        if not cases.meets_gaps and self.average == "risk":  # nothing is ever imputed
            return CompleteFit(blueprint.learn_complete(design, values, cases, log))
        offsets = blueprint.design.offset_values(values)
        outcomes = blueprint.outcome.auxiliary_values(cases.y, offsets)
        known = np.concatenate([values, cases.extra, outcomes])
        analysis = None
        if self.compatible:
            analysis = development_analysis(
                columns, design, blueprint.learner, cases, self.choices(columns)
            )
        sampler = Sampler(
            columns,
            methods,
            known,
            log,
            analysis=analysis,
            clusters=cases.clusters,
            groups=cases.groups,
        )
        imputing = any(variable.column_index < size for variable in sampler.incomplete)
        m = self.m if imputing else 1
        kept: list[Cube] = []

        def tables() -> Iterator[Cube]:
            batches = sampler.complete(m, self.iterations, rng)
            for batch in batches if sampler.incomplete else [known[:, None]]:
                if sum(earlier[0].size for earlier in kept) < _ROWS_WORTH_KEEPING:
                    kept.append(batch)
                matrix = design.build(batch[:size].reshape(size, -1))
                yield matrix.reshape(len(matrix), batch.shape[1], rows)

        batches = tables()
        predictor = blueprint.learner.learn(batches, design, cases, log)
        if not kept:  # the learner had no use for them
            next(batches)
        completed = np.concatenate(kept, axis=1)
        imputer = self.imputer(size, sampler, completed, cases.seed, cases.fewest_rows)
        equation = Equation(Terms(design), predictor, has_errors=self.m > 1 or not imputing)
        return AveragingFit(equation, imputer, self.average)
