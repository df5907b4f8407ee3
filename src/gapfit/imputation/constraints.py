"""Laying the rules about columns on a sampler, for `impute` and for models alike."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from gapfit.arrays import Indices, Matrix, Vector
from gapfit.data.expressions import Expression
from gapfit.data.limits import is_censored
from gapfit.data.schema import Column
from gapfit.imputation.clusters.multilevel import Multilevel
from gapfit.imputation.dependencies import Dependencies
from gapfit.imputation.identities import (
    BootstrapMatching,
    GivenDerived,
    Identity,
    LeavesRoom,
    Solves,
    pull,
)
from gapfit.imputation.methods.pmm import PredictiveMeanMatching
from gapfit.imputation.rules import (
    UNBOUNDED,
    Agrees,
    Derived,
    KeepsWithin,
    PossibleValues,
    Rejection,
)
from gapfit.imputation.sampler import ByMethod, Sampler
from gapfit.imputation.steps import ColumnModel, Rule


@dataclass(frozen=True)
class Constraints:
    """What the rules ask of the draws for one table. It needs arrays alone."""

    columns: Sequence[Column]
    dependencies: Dependencies
    values: Matrix  # of every row to impute
    informing: Matrix  # of those that inform the models
    visits: Sequence[int]  # the incomplete columns, in the order asked for
    rounded: Collection[int] = ()  # unbounded columns whose draws are whole if their values are

    @cached_property
    def training_values(self) -> dict[int, Vector]:
        return self.dependencies.training_values(self.informing)

    @cached_property
    def _formulas(self) -> dict[int, Expression]:
        return self.dependencies.derived | self.dependencies.expanded

    def known(self, index: int) -> Vector:
        """The values that a column's model learns from, with gaps."""
        return self.training_values.get(index, self.informing[index])

    @cached_property
    def order(self) -> list[int]:
        """The visits, with each column after its sources, and last the source best solved for."""
        order = list(self.visits)
        for derived, expression in self._formulas.items():
            places = [p for p, index in enumerate(order) if self._constrains(derived, index)]
            if places[1:] and not expression.is_condition:
                ranked = sorted((order[p] for p in places), key=partial(self._pull, derived))
                for place, index in zip(places, ranked, strict=True):
                    order[place] = index
        return self.dependencies.after_sources(order)

    @property
    def drawn(self) -> list[int]:
        return [index for index in self.order if index not in self.dependencies.derived]

    @cached_property
    def supports(self) -> dict[int, PossibleValues]:
        bounds = self.dependencies.bounds
        return {
            index: PossibleValues(self.known(index), bounds.get(index, UNBOUNDED))
            for index in self.drawn
            if not self.columns[index].levels
        }

    def rules(self) -> dict[int, list[Rule]]:
        dependencies = self.dependencies
        rules: dict[int, list[Rule]] = {i: [Derived(e)] for i, e in dependencies.derived.items()}
        for index in self.drawn:
            rules[index] = self._bounding(index) + self._agreeing(index)
        for index, applies in dependencies.applies.items():
            rules.setdefault(index, []).append(applies)
        return rules

    def predictors(self, chosen: Mapping[int, Collection[int]]) -> dict[int, list[int]]:
        """Nothing predicts what it follows from, and a conditional column brings its condition."""
        applies, found = self.dependencies.applies, {}
        for index, others in chosen.items():
            conditions = (applies[p].condition.column_indices for p in others if p in applies)
            indices = set(others).union(*conditions)
            found[index] = sorted(indices - {index} - self.dependencies.downstream(index))
        return found

    def arrange(self, sampler: Sampler) -> None:
        """Give the sampler its order, and the models for rows whose derived value is known."""
        sampler.incomplete.sort(key=lambda variable: self.order.index(variable.column_index))
        for index in self.drawn:
            method = sampler.methods[index]
            if isinstance(method, PredictiveMeanMatching):
                method = BootstrapMatching(method.donors)
            plain = method if isinstance(method, ColumnModel) else ByMethod(method)
            if isinstance(own := sampler.models[index], Multilevel):
                plain = replace(own, inner=plain)
            gaps = np.flatnonzero(np.isnan(self.values[index]))
            for identity in self._identities(index):
                last = set(identity.last_source(self.values, gaps).tolist()) - {-1, index}
                displaced = {source: self._slots_from(source, sampler) for source in sorted(last)}
                if displaced and not is_censored(self.values[index]).any():
                    always = identity.derived not in self.dependencies.applies
                    sampler.models[index] = GivenDerived(
                        sampler.models[index], plain, identity, displaced, always
                    )

    def _slots_from(self, source: int, sampler: Sampler) -> Indices:
        following = {source, *self.dependencies.downstream(source)}
        return np.array([slot for index in following for slot in sampler.variables[index].slots])

    def _constrains(self, derived: int, index: int) -> bool:
        """Whether the column is a source, and is missing where the derived value is known."""
        return (
            index in self._formulas[derived].column_indices
            and index not in self.dependencies.derived
            and bool((np.isnan(self.values[index]) & ~np.isnan(self.values[derived])).any())
        )

    def _pull(self, derived: int, index: int) -> float:
        """A category cannot be solved for, so it comes first."""
        return -1.0 if self.columns[index].levels else pull(self.known(derived), self.known(index))

    def _identities(self, index: int) -> list[Identity]:
        after = self.order[self.order.index(index) + 1 :]
        return [
            Identity(derived, formula, index, [p for p in after if p in formula.column_indices])
            for derived, formula in self._formulas.items()
            if not formula.is_condition and self._constrains(derived, index)
        ]

    def _bounding(self, index: int) -> list[Rule]:
        if index not in self.dependencies.bounds and index not in self.rounded:
            return []
        if (support := self.supports.get(index)) is None:
            return []
        if support.passed == UNBOUNDED:
            return [support]
        # The bounds describe the gaps, and not the column.
        return [Rejection(support.chance_within, self.columns[index], self.known(index)), support]

    def _agreeing(self, index: int) -> list[Rule]:
        """The rules that observed values of dependent columns lay on this one's draws."""
        column, known = self.columns[index], self.known(index)
        chances = [
            Agrees(index, formula, derived, np.asarray).chance
            for derived, formula in self._formulas.items()
            if formula.is_condition and self._constrains(derived, index)
        ]
        chances += [
            Agrees(index, rule.condition, witness, rule.proved_by).chance
            for witness, rule in self.dependencies.applies.items()
            if index in rule.condition.column_indices
        ]
        bounds = self.dependencies.bounds
        chances += [
            KeepsWithin(index, formula, derived, bounds.get(derived, UNBOUNDED)).chance
            for derived, formula in self._formulas.items()
            if index in formula.column_indices
            and (derived in bounds or is_censored(self.values[derived]).any())
        ]
        rules: list[Rule] = [Rejection(chance, column, known) for chance in chances]
        for identity in self._identities(index):
            if identity.later or column.levels:
                room = LeavesRoom(identity, {p: self._extremes(p) for p in identity.later})
                rules.append(
                    Rejection(room.chance, column, np.append(known, self._extremes(index)))
                )
            if not column.levels:
                rules.append(Solves(identity, self.dependencies.bounds.get(index, UNBOUNDED)))
        return rules

    def _extremes(self, index: int) -> Vector:
        """A category's levels. A number's bounds, or where they are open, its observed range."""
        if levels := self.columns[index].levels:
            return np.arange(len(levels), dtype=float)
        known = self.known(index)
        bounds = np.array(self.dependencies.bounds.get(index, UNBOUNDED))
        return np.where(np.isinf(bounds), [np.fmin.reduce(known), np.fmax.reduce(known)], bounds)
