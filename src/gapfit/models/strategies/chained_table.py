"""The table that chained equations complete in one fit of a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gapfit.arrays import Indices, Matrix
from gapfit.data.patterns import incomplete_columns
from gapfit.data.schema import Column
from gapfit.imputation.constraints import Constraints
from gapfit.imputation.dependencies import Dependencies
from gapfit.imputation.methods import ImputationMethod
from gapfit.imputation.methods.protocol import Constant
from gapfit.imputation.sampler import Analysis, Sampler
from gapfit.models.strategies.indicators import Indicators
from gapfit.notices import Log


@dataclass(frozen=True)
class ChainedTable:
    """The predictors, any extra columns, any indicators, and then what stands for the outcome."""

    columns: Sequence[Column]
    methods: Sequence[ImputationMethod]
    values: Matrix
    dependencies: Dependencies
    indicator_of: dict[int, int]  # from a predictor's index to that of its indicator

    def with_indicators(self, indicators: Indicators, first: int) -> "ChainedTable":
        """They are inserted there, after every column that a rule can name."""
        marks = indicators.values(self.values)
        return replace(
            self,
            columns=[*self.columns[:first], *indicators.added, *self.columns[first:]],
            methods=[*self.methods[:first], *[Constant(0)] * len(marks), *self.methods[first:]],
            values=np.concatenate([self.values[:first], marks, self.values[first:]]),
            indicator_of={index: first + n for n, index in enumerate(indicators.marked.tolist())},
        )

    def sampler(
        self,
        log: Log,
        analysis: Analysis | None = None,
        clusters: Indices | None = None,
        groups: Indices | None = None,
    ) -> Sampler:
        columns, values, dependencies = self.columns, self.values, self.dependencies
        if not (dependencies.dependent or dependencies.bounds or self.indicator_of):
            return Sampler(
                columns,
                self.methods,
                values,
                log,
                analysis=analysis,
                clusters=clusters,
                groups=groups,
            )
        visits = np.flatnonzero(incomplete_columns(values)).tolist()
        constraints = Constraints(columns, dependencies, values, values, visits)
        methods = list(self.methods)
        for index in dependencies.derived:
            methods[index] = Constant(np.nan)
        # A column's own indicator is 0 in every row that its model learns from.
        everything = set(range(len(columns)))
        chosen = {i: everything - {self.indicator_of.get(i, i)} for i in constraints.drawn}
        sampler = Sampler(
            columns,
            methods,
            values,
            log,
            constraints.predictors(chosen),
            constraints.training_values,
            constraints.rules(),
            analysis=analysis,
            clusters=clusters,
            groups=groups,
        )
        constraints.arrange(sampler)
        return sampler
