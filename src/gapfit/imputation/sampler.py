"""The schedule of chained equations (van Buuren and Groothuis-Oudshoorn 2011).

1. A first pass fills each incomplete column from those that are complete or already filled. Unlike
   a random start, this keeps columns that are missing together tied to the rest from the outset.
2. Each iteration then refits every incomplete column's model on its predictors, draws the model's
   parameters from their posterior, and redraws the column's gaps.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.data.limits import is_censored
from gapfit.data.patterns import incomplete_columns
from gapfit.data.schema import Column
from gapfit.imputation.chains import Chains
from gapfit.imputation.clusters.absent_category import AbsentCategory
from gapfit.imputation.clusters.cluster_level import (
    ClusterLevel,
    is_cluster_level,
    with_one_per_cluster,
)
from gapfit.imputation.clusters.compatible_level import CompatibleClusterLevel, UnderRegression
from gapfit.imputation.clusters.means import renumbered
from gapfit.imputation.clusters.multilevel import Multilevel, contrasts_of, lacking_clusters
from gapfit.imputation.limits.censored import CensoredNormal
from gapfit.imputation.limits.within import WithinLimits
from gapfit.imputation.methods import ImputationMethod
from gapfit.imputation.methods.multinomial import Multinomial
from gapfit.imputation.methods.protocol import ArrayMethod, Constant, Training
from gapfit.imputation.steps import ColumnModel, Draw, Rule, Step, any_observed, run_schedule
from gapfit.imputation.variables import CodedVariable, lay_out, with_intercept
from gapfit.notices import Log
from gapfit.side_by_side import side_by_side

_CELLS_PER_BATCH = 1 << 20  # chains advance together while their tables fit in the cache
_COMPATIBLE_COPIES = 3  # of the tables, that compatible chains work on
_FEWEST_CHAINS = 5  # that start afresh
_BATCHES_PER_PLAIN_RUN = 10


@dataclass(frozen=True)
class ByMethod(ColumnModel):
    """A method, fitted to the step's slots of the chains' working tables."""

    method: ArrayMethod

    def fit(self, chains: Chains, step: Step) -> Draw:
        data = Training(chains.x, chains.variables[step.target], step.predictors, chains.products)
        model = self.method.fit(data, chains.fits.get(step.target), step.rng)
        chains.fits[step.target] = model
        return lambda state, rows, uniforms: model.draw(state.x, rows, uniforms)


class Analysis(Protocol):
    """A regression that the imputations must be compatible with."""

    def models_for(self, sampler: "Sampler") -> list[ColumnModel]:
        """Each column's model, in place of the sampler's plain ones."""


class Sampler:
    def __init__(
        self,
        columns: Sequence[Column],
        methods: Sequence[ImputationMethod],
        values: Matrix,
        log: Log,
        predictors: Mapping[int, Sequence[int]] | None = None,
        training_values: Mapping[int, Vector] | None = None,
        rules: Mapping[int, Sequence[Rule]] | None = None,
        *,
        analysis: Analysis | None = None,
        clusters: Indices | None = None,
        groups: Indices | None = None,
    ) -> None:
        """A column is predicted from all the others, unless `predictors` lists its own.

        `clusters` numbers each row's, if it has any. Copies of a row share their `groups`, as do
        the rows of a cluster.
        """
        self.values = values
        self.clusters = None if clusters is None else renumbered(clusters)
        self.groups = groups
        self.predictors = predictors or {}
        self.rules = dict(rules or {})
        self.variables = lay_out(columns, values, training_values or {})
        gaps = incomplete_columns(values)
        self.incomplete = [variable for variable in self.variables if gaps[variable.column_index]]
        self.methods = list(methods)
        for index, variable in enumerate(self.variables):
            known = variable.values
            if not known.size:
                message = "No value of {} was observed, so it had no effect."
                log.add("column-empty", message, [variable.column.name])
                self.methods[index] = Constant(variable.column.low)
            elif variable.column.levels and known.min() == known.max():
                self.methods[index] = Constant(float(known[0]))
        self.models = [m if isinstance(m, ColumnModel) else ByMethod(m) for m in self.methods]
        self.censored = {
            index: CensoredNormal(self.variables[index], values[index])
            for index in np.flatnonzero(is_censored(values).any(axis=1)).tolist()
        }
        for index, censored in self.censored.items():
            self.models[index] = censored
            self.rules[index] = [*self.rules.get(index, ()), WithinLimits(censored)]
        plain = self.models
        if analysis and self.incomplete:
            self.models = analysis.models_for(self)
        self.compatible = [
            index for index, own in enumerate(plain) if own is not self.models[index]
        ]
        self.spare_slots = 0
        if self.clusters is not None:
            self._allow_for_clusters(self.clusters)

    def _allow_for_clusters(self, clusters: Indices) -> None:
        """Complete columns too, since rows that follow the chains may have gaps in them."""
        for index, variable in enumerate(self.variables):
            method, model = self.methods[index], self.models[index]
            if isinstance(method, Constant):
                continue
            if is_cluster_level(variable, clusters):
                self.rules[index] = with_one_per_cluster(self.rules.get(index, ()), index)
                if isinstance(method, ColumnModel):
                    continue  # it draws for rows, and one row's draw serves its cluster
                if isinstance(model, UnderRegression) and index in model.regression.predictors:
                    own = self.censored.get(index, method)
                    self.models[index] = CompatibleClusterLevel(own, model.regression)
                elif index not in self.censored:
                    self.models[index] = ClusterLevel(method)
            elif np.ptp(clusters[variable.observed]):  # one cluster cannot say how others differ
                contrasts = contrasts_of(variable, clusters)
                if variable.column.levels and lacking_clusters(variable, clusters).size:
                    model = self._for_absent_category(index, model)
                self.models[index] = Multilevel(model, contrasts)
                self.spare_slots = max(self.spare_slots, len(contrasts))

    def _for_absent_category(self, index: int, model: ColumnModel) -> ColumnModel:
        """The usual model stays where a rule, an auxiliary or the user's method has a say."""
        is_usual = isinstance(getattr(model, "method", None), Multinomial)
        if not isinstance(model, UnderRegression) or not is_usual or self.rules.get(index):
            return model
        inside, outcome = {*model.regression.predictors}, model.regression.outcome_columns
        used = {*self.predictors.get(index, range(len(self.variables)))}
        if index not in inside or {index, *used} != {*inside, *outcome}:
            return model
        slots = [slot for other in outcome for slot in self.variables[other].slots]
        return AbsentCategory(model, model.regression, slots)

    def start(self, count: int) -> Chains:
        return Chains(self.variables, self.values, count, self.clusters, self.spare_slots)

    def batch_sizes(self, m: int, most_cells: int = _CELLS_PER_BATCH) -> list[int]:
        cells = self.variables[-1].slots.stop * self.values.shape[1]
        size = max(1, most_cells // (cells * (_COMPATIBLE_COPIES if self.compatible else 1)))
        return [min(size, m - done) for done in range(0, m, size)]

    def runs(self, m: int) -> list[list[int]]:
        """The sizes of the batches, in a list for each set of chains that starts afresh.

        Chains that have settled go on to give further batches, where the data are too large for
        one. Clusters' effects move too slowly for that. Plain models learn nothing from their own
        draws, so their chains forget soonest and give the most.
        """
        sizes, length = self.batch_sizes(m), 1
        if self.compatible and self.clusters is None:
            length = max(m // _FEWEST_CHAINS, 1)
        elif sizes[0] < _FEWEST_CHAINS and all(isinstance(each, ByMethod) for each in self.models):
            length = _BATCHES_PER_PLAIN_RUN
        return [sizes[first : first + length] for first in range(0, len(sizes), length)]

    def run(
        self, sizes: Sequence[int], iterations: int, rng: np.random.Generator
    ) -> Iterator[Cube]:
        """The batches of one of the `runs`, each shaped (columns, tables, rows)."""
        streams, chains = [rng] * len(self.variables), self.start(sizes[0])
        first, last = 0, iterations
        for count in sizes:
            steps = self.schedule(chains, self.incomplete, last, streams, first=first)
            for _ in run_schedule(chains, steps):
                pass
            yield np.ascontiguousarray(chains.completed()[:, :count])
            first, last = last + 1, last + max(iterations // 2, 2)

    def complete(
        self, m: int, iterations: int, rng: np.random.Generator, threads: int = 1
    ) -> Iterator[Cube]:
        """m completed tables, in batches shaped (columns, tables, rows)."""
        runs = self.runs(m)
        if len(runs) == 1:
            return self.run(runs[0], iterations, rng)
        streams = zip(runs, rng.spawn(len(runs)), strict=True)
        return side_by_side((self.run(sizes, iterations, own) for sizes, own in streams), threads)

    def schedule(
        self,
        chains: Chains,
        visits: Sequence[CodedVariable],
        iterations: int,
        streams: Sequence[np.random.Generator],
        followed: bool = False,
        first: int = 0,
    ) -> Iterator[Step]:
        """Each column has its stream. Chains that have run before resume at `first`.

        Where the chains are `followed`, by rows that take their models and inform none, the first
        steps give those rows a start and leave the chains alone.
        """
        for variable in visits if followed else ():
            known = variable.values if variable.values.size else np.array([variable.column.low])
            no_rows = np.empty(0, np.int64)
            yield Step(
                variable.column_index, no_rows, any_observed(known), streams[variable.column_index]
            )
        slots: dict[int, Indices] = {}
        unfilled = set() if first else {variable.column_index for variable in self.incomplete}
        for iteration in range(first, iterations + 1):
            for variable in visits:
                index = variable.column_index
                if iteration <= max(first, 1):
                    before, slots[index] = slots.get(index, ()), self._slots(index, unfilled)
                    unfilled.discard(index)
                    is_plain = isinstance(self.models[index], ByMethod) and not followed
                    if iteration <= 1 and not (is_plain and len(before) == len(slots[index])):
                        chains.fits.pop(index, None)  # a model that has changed cannot resume
                gaps, rng, rules = chains.missing[index], streams[index], self.rules.get(index, ())
                yield Step(index, gaps, self.models[index], rng, slots[index], rules, iteration)

    def _slots(self, target: int, unfilled: set[int]) -> Indices:
        indices = self.predictors.get(target, range(len(self.variables)))
        spans = [self.variables[i].slots for i in indices if i != target and i not in unfilled]
        return with_intercept(tuple(spans))
