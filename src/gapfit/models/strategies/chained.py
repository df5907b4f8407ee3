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
from gapfit.imputation.dependencies import Dependencies, settle_rules
from gapfit.imputation.methods import ImputationMethod, choose_method, describe_method
from gapfit.imputation.options import OnlyIf
from gapfit.imputation.sampler import Sampler
from gapfit.imputation.stored import StoredImputer
from gapfit.models.compatibility import development_analysis
from gapfit.models.families.outcome import Cases
from gapfit.models.rules import ModelRules
from gapfit.models.strategies.averaging import AVERAGES, Average, AveragingFit, Completer
from gapfit.models.strategies.chained_table import ChainedTable
from gapfit.models.strategies.complete_case import CompleteFit
from gapfit.models.strategies.filling import Expected
from gapfit.models.strategies.indicators import LEVEL, Indicators, informative_gaps
from gapfit.models.strategies.protocol import Blueprint, Equation, Fit, Fitter, Strategy, Terms
from gapfit.models.strategies.ruled import as_if_applicable, require_defined
from gapfit.notices import Log
from gapfit.sharing import MIN_CELL

_MANY_GAPS = 0.15  # of a column that bends, from which straight imputation clearly biases the fit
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
    indicators: bool = False
    only_if: Mapping[Hashable, str | OnlyIf | None] = field(default_factory=dict)
    derived: Mapping[Hashable, str] = field(default_factory=dict)
    bounds: Mapping[Hashable, tuple[float | None, float | None]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for setting in ("m", "iterations", "draws", "donors"):
            require_count(setting, getattr(self, setting))
        require_choice("average", self.average, AVERAGES)
        for setting in ("only_if", "derived", "bounds"):
            settle_rules(self, setting)
        for setting in ("indicators", "derived", "bounds") if self.reruns_chains else ():
            if getattr(self, setting):
                raise SettingError(f"Stacking cannot follow {setting}=; use missing='multiple'.")

    @property
    def reruns_chains(self) -> bool:
        """Whether new patients go through the development chains, with all of their columns."""
        return self.keeps_extra_columns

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
        marked = ""
        if self.indicators:
            marked = (
                " An indicator was added for each predictor whose gaps were related to the outcome "
                f"(score test, p < {LEVEL}), chosen anew in each fit (Sisk 2023)."
            )
        return (
            f"Missing predictors in the development data were imputed by chained equations (van "
            f"Buuren 2011), with m = {self.m} and {self.iterations} iterations, from the other "
            f"predictors{auxiliary} and the outcome. The methods were {chosen}predictive "
            f"mean matching with {self.donors} donors for numbers, and logistic, multinomial or "
            f"proportional-odds regression for categories. For an incomplete patient, {averaged} "
            f"were averaged over {self.source}, without using that patient's outcome.{marked}"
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
        if self.indicators or self.only_if or self.derived or self.bounds:
            raise SettingError(
                "Rules and indicators are for a model; use gapfit.RiskClassifier or gapfit.impute."
            )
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
        predictors_bend: bool = False,
    ) -> Fit:
        size, rows = values.shape
        rules = None if self.reruns_chains else blueprint.rules
        observed = blueprint.rules.blanked(values) if blueprint.rules else values
        design = blueprint.design.with_knots(observed, log)
        if not cases.meets_gaps and self.average == "risk":  # nothing is ever imputed
            return CompleteFit(blueprint.learn_complete(design, values, cases, log))
        offsets = blueprint.design.offset_values(values)
        outcomes = blueprint.outcome.auxiliary_values(cases.y, offsets)
        known = np.concatenate([values, cases.extra, outcomes])
        dependencies = Dependencies() if self.reruns_chains else blueprint.dependencies
        table = ChainedTable(columns, methods, known, dependencies, {})
        final_design, indicators = design, None
        if self.indicators and (marked := informative_gaps(design, values, outcomes, cases)):
            indicators, first = Indicators.of(marked, columns), size + len(cases.extra)
            names = [column.name for column in indicators.added]
            log.add("indicators-added", "Added {}, since those gaps tell of the outcome.", names)
            table = table.with_indicators(indicators, first)
            final_design = indicators.extend(design, columns[:size])  # a new patient has no extras
            design = indicators.extend(design, columns[:first])
        analysis = None
        if self.compatible:
            analysis = development_analysis(
                table.columns, design, blueprint.learner, cases, predictors_bend, log
            )
        sampler = table.sampler(log, analysis, cases.clusters, cases.groups)
        imputing = any(variable.column_index < size for variable in sampler.incomplete)
        m = self.m if imputing else 1
        stored = [*range(size), *table.indicator_of.values()]
        width = stored[-1] + 1
        kept: list[Cube] = []
        # Any other learner is slower than the chains, and has the cores for itself.
        threads = cases.cores if blueprint.learner.is_regression and self.runs_in_threads else 1

        def tables() -> Iterator[Cube]:
            batches = sampler.complete(m, self.iterations, rng, threads)
            for batch in batches if sampler.incomplete else [table.values[:, None]]:
                if rules:
                    require_defined(rules, batch)
                if sum(earlier[0].size for earlier in kept) < _ROWS_WORTH_KEEPING:
                    kept.append(batch)
                matrix = design.build(batch[:width].reshape(width, -1))
                yield matrix.reshape(len(matrix), batch.shape[1], rows)

        batches = tables()
        predictor = blueprint.learner.learn(batches, design, cases, log)
        if not kept:  # the learner had no use for them
            next(batches)
        completed = np.concatenate(kept, axis=1)
        if rules or indicators:
            imputer = self._imputer_of(stored, rules, sampler, completed, cases, rng)
        else:
            imputer = self.imputer(size, sampler, completed, cases.seed, cases.fewest_rows)
        could_differ = self.compatible and not (predictors_bend or sampler.compatible)
        if could_differ and _bends_with_gaps(imputer, values):
            return self._fit(blueprint, columns, methods, values, cases, rng, log, True)
        equation = Equation(Terms(final_design), predictor, has_errors=self.m > 1 or not imputing)
        return AveragingFit(equation, imputer, self.average, rules, indicators)

    def _imputer_of(
        self,
        indices: list[int],
        rules: ModelRules | None,
        sampler: Sampler,
        completed: Cube,
        cases: Cases,
        rng: np.random.Generator,
    ) -> Completer:
        """Of some of the sampler's columns, as they would be if they applied to everyone."""
        columns = [sampler.variables[index].column for index in indices]
        observed, completed = sampler.values[indices], completed[indices]
        if rules:
            observed = rules.blanked(observed)
            completed = as_if_applicable(rules, columns, completed, rng)
        methods = [sampler.methods[index] for index in indices]
        theirs = Sampler(columns, methods, observed, Log(), groups=cases.groups)
        return self.imputer(len(columns), theirs, completed, cases.seed, cases.fewest_rows)


def _bends_with_gaps(imputer: Completer, values: Matrix) -> bool:
    """Whether a curve or a product relates the predictors, and one of them is often missing."""
    bent = imputer.bent_columns if isinstance(imputer, StoredImputer) else []
    return any(
        np.isnan(values[index]).mean() >= _MANY_GAPS for index in bent if index < len(values)
    )
