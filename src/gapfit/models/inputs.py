"""The columns that a model reads: those of its formula, and those that its rules bring in."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from gapfit.arrays import Matrix
from gapfit.data.column_names import column_names, find_column, find_name
from gapfit.data.expressions import read_tree
from gapfit.data.inference import Declared
from gapfit.data.schema import Column
from gapfit.data.table import Table, encode_columns
from gapfit.data.trees import is_condition
from gapfit.data.values import distinct_values, loose
from gapfit.errors import FormulaError, SettingError
from gapfit.imputation.dependencies import Dependencies, RuleSettings, derived_column
from gapfit.imputation.options import OnlyIf
from gapfit.models import support
from gapfit.models.cohort import Cohort
from gapfit.models.formula import Formula
from gapfit.models.predictors import (
    Predictors,
    choose_predictors,
    describe_predictors,
    infer_columns,
)
from gapfit.models.ruling import note_outside_conditions, under_rules, with_derived
from gapfit.models.terms import Factor
from gapfit.notices import Log


@dataclass(frozen=True)
class GivenRules:
    derived: Mapping[Hashable, str]
    only_if: Mapping[Hashable, str | OnlyIf | None]
    bounds: Mapping[Hashable, tuple[float | None, float | None]]


class Inputs(NamedTuple):
    predictors: Predictors
    values: Matrix  # as they were given, with whatever is derived from them
    extra_columns: tuple[Column, ...]  # known at development only
    extra: Matrix
    dependencies: Dependencies  # of the predictors, and then the extra columns


def read_inputs(
    formula: Formula,
    cohort: Cohort,
    extra: Sequence[Hashable],
    given: RuleSettings,
    types: Mapping[Hashable, Declared],
    fewest_rows: int,
    log: Log,
) -> Inputs:
    outcome = cohort.outcome.columns
    links = _Links(given, cohort.frame)
    frame = cohort.frame.assign(**dict.fromkeys(links.made, np.nan)) if links.made else cohort.frame
    names = column_names(frame)
    extra_names = [find_name(names, name) for name in extra]
    reserved = [cohort.cluster, cohort.model_cluster, *extra_names, *links.made]
    predictors = choose_predictors(formula, frame, outcome, reserved, types, log, links.made)
    if not predictors.columns:
        raise FormulaError("The formula leaves no predictor; name at least one usable column.")

    def columns_for(wanted: Sequence[str], taken: Collection[str]) -> tuple[Column, ...]:
        factors = [Factor(name, name) for name in wanted if name not in taken]
        declared = {find_name(names, name): kind for name, kind in types.items()}
        return infer_columns(factors, frame, declared, log, links.made)

    in_formula = [column.name for column in predictors.columns]
    read = links.reach(in_formula, outcome)
    predictors = replace(predictors, columns=predictors.columns + columns_for(read, in_formula))
    also_read = links.reach([name for name in extra_names if name not in outcome], outcome)
    size, columns = len(read), predictors.columns + columns_for(also_read, read)
    values = np.vstack([predictors.encode(frame), encode_columns(columns[size:], frame)])

    table, rules = Table(frame, columns, values), links.rules_for(read + also_read)
    dependencies = Dependencies.of(table, rules, log)
    table = with_derived(table, dependencies)
    describe_predictors(table.columns[:size], table.values[:size], log)
    # A column outside the formula may be unknown when a patient is seen, and may leak the outcome.
    for count, first in ((size, 0), (len(columns), size)):
        targets, sources = range(first, count), range(count)
        clusters = cohort.model_clusters
        dependencies.add_apparent_conditions(table, rules, targets, sources, clusters, log)
    note_outside_conditions(table, size, rules, dependencies, cohort, log)

    predictors = support.with_round_ranges(predictors, table.values[:size], fewest_rows)
    predictors = under_rules(predictors, table, dependencies, fewest_rows, log)
    extra_columns = tuple(
        support.with_round_range(column, row, fewest_rows)
        for column, row in zip(columns[size:], values[size:], strict=True)
    )
    values, extra_values = values[:size], table.values[size:]
    if predictors.rules:
        values = predictors.encode(frame)
    return Inputs(predictors, values, extra_columns, extra_values, dependencies)


class _Links:
    """Which columns each rule names, as the data spell them."""

    def __init__(self, given: RuleSettings, frame: pd.DataFrame) -> None:
        present = column_names(frame)
        spellings = set(map(loose, present)) if given.derived else set()
        new = [str(name) for name in given.derived if loose(str(name)) not in spellings]
        names = present + new
        self._derived = {find_name(names, name): text for name, text in given.derived.items()}
        self._only_if = {find_name(names, name): rule for name, rule in given.only_if.items()}
        self._bounds = {find_name(names, name): ends for name, ends in given.bounds.items()}
        self.made: dict[str, Column] = {}  # the derived columns that the data hold no value of
        self._sources: dict[str, list[str]] = {}
        self._conditions: dict[str, list[str]] = {}
        for name, text in self._derived.items():
            tree, self._sources[name] = read_tree(text, names)
            if name in new or not distinct_values(find_column(frame, name))[1]:
                self.made[name] = derived_column(name, is_condition(tree))
        for name, rule in self._only_if.items():
            if rule:
                text = rule.condition if isinstance(rule, OnlyIf) else rule
                self._conditions[name] = read_tree(text, names)[1]

    def reach(self, start: Sequence[str], outcome: Collection[str]) -> list[str]:
        """These columns, those that they follow from, and recorded values derived from them."""
        found = list(dict.fromkeys(start))
        for name in found:
            named = [*self._sources.get(name, ()), *self._conditions.get(name, ())]
            if leaks := [other for other in named if other in outcome]:
                raise SettingError(
                    f"The rule for {name!r} uses the outcome {leaks[0]!r}, which a new patient "
                    f"lacks; change the rule, or leave {name!r} out."
                )
            named += [
                derived
                for derived, sources in self._sources.items()
                if name in sources and derived not in self.made
                if not {derived, *sources} & set(outcome)
            ]
            found += [other for other in dict.fromkeys(named) if other not in found]
        return found

    def rules_for(self, names: Collection[str]) -> GivenRules:
        """One set of rules may serve several formulas, so the others are no error."""
        return GivenRules(
            {name: text for name, text in self._derived.items() if name in names},
            {name: rule for name, rule in self._only_if.items() if name in names},
            {name: ends for name, ends in self._bounds.items() if name in names},
        )
