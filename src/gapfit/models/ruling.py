"""From the rules as they were read to those that a model keeps."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from msgspec import structs

from gapfit.arrays import Matrix, Vector
from gapfit.data.column_names import column_names
from gapfit.data.expressions import Expression, all_of
from gapfit.data.fields import Columns
from gapfit.data.schema import Column
from gapfit.data.table import Table
from gapfit.data.trees import is_small
from gapfit.data.values import loose
from gapfit.errors import DataError, FormulaError
from gapfit.imputation.applicability import FEWEST_ROWS, find_conditions
from gapfit.imputation.dependencies import Dependencies, RuleSettings
from gapfit.imputation.identities import pull
from gapfit.models.cohort import Cohort
from gapfit.models.nesting import placeholder, with_conditions
from gapfit.models.predictors import Predictors
from gapfit.models.rules import Applicability, Bound, Derivation, ModelRules, SavedExpression
from gapfit.notices import Log

_ROWS_TO_GLANCE_AT = 500


def with_derived(table: Table, dependencies: Dependencies) -> Table:
    """With the derived values that can be computed, and ranges that hold them."""
    if not dependencies.derived:
        return table
    columns, values = list(table.columns), table.values.copy()
    for index in dependencies.in_sequence(table.names):
        if index in dependencies.derived:
            dependencies.fill_derived(index, values)
            row = values[index]
            if np.isnan(row).all():
                raise DataError(f"No row has all that {table.names[index]!r} needs; leave it out.")
            if not columns[index].levels:
                columns[index] = replace(columns[index], low=np.nanmin(row), high=np.nanmax(row))
    return replace(table, columns=tuple(columns), values=values)


def under_rules(
    predictors: Predictors, table: Table, dependencies: Dependencies, fewest_rows: int, log: Log
) -> Predictors:
    """With its rules, and the terms that they call for. `dependencies` gains their placeholders."""
    columns, size = predictors.columns, len(predictors.columns)
    if not any(index < size for index in (*dependencies.dependent, *dependencies.bounds)):
        return predictors
    _inherit_conditions(table, dependencies, size, log)
    values, training = table.values[:size], dependencies.training_values(table.values)
    known = [training.get(index, row) for index, row in enumerate(values)]
    typical = np.array(
        [placeholder(c, row, fewest_rows) for c, row in zip(columns, known, strict=True)]
    )
    for index, rule in dependencies.applies.items():
        if index < size and np.isnan(known[index]).all():
            raise DataError(
                f"No row where {columns[index].name!r} applies has a value of it; "
                "correct only_if=, or leave the column out."
            )
        if index < size and np.isnan(rule.otherwise):
            dependencies.applies[index] = replace(
                rule, otherwise=typical[index], is_placeholder=True
            )
    applies = {index: rule for index, rule in dependencies.applies.items() if index < size}
    nested = {index: rule.condition for index, rule in applies.items() if rule.is_placeholder}

    derived = [
        Derivation(index, _saved(formula), _solved_for(index, dependencies, columns, known))
        for index, formula in dependencies.derived.items()
        if index < size
    ]
    only_if = [
        Applicability(index, _saved(rule.condition), float(rule.otherwise), rule.is_placeholder)
        for index, rule in applies.items()
    ]
    bounds = [
        Bound(index, low if np.isfinite(low) else None, high if np.isfinite(high) else None)
        for index, (low, high) in dependencies.bounds.items()
        if index < size
    ]
    rules = ModelRules(Columns(columns), (), typical, tuple(derived), tuple(only_if), tuple(bounds))
    coded = rules.coded(values)
    design = with_conditions(predictors.design, columns, coded, nested, log)
    rules = structs.replace(rules, in_terms=tuple(design.column_indices))
    predictors = replace(predictors, design=design, rules=rules)
    _require_defined(predictors, coded)
    return predictors


def _saved(expression: Expression) -> SavedExpression:
    if not is_small(expression.tree):
        raise FormulaError("A rule is too long; compute it as a new column.")
    return SavedExpression(expression.text, expression.tree, tuple(expression.indices))


def _solved_for(
    index: int, dependencies: Dependencies, columns: Sequence[Column], known: Sequence[Vector]
) -> tuple[int, ...]:
    """The sources that a derived value can be solved for, the closest to it first."""
    formula = dependencies.derived[index]
    if formula.is_condition:
        return ()
    numbers = [
        i for i in formula.indices if not columns[i].levels and i not in dependencies.derived
    ]
    return tuple(sorted(numbers, key=lambda source: -pull(known[index], known[source])))


def _inherit_conditions(table: Table, dependencies: Dependencies, size: int, log: Log) -> None:
    """Whatever follows from a column that has no value does not apply either."""
    applies = dependencies.applies
    for index in dependencies.in_sequence(table.names):
        sources = sorted(dependencies.sources(index) & applies.keys())
        inherited = [applies[i].condition for i in sources if np.isnan(applies[i].otherwise)]
        if index >= size or not inherited:
            continue
        if (own := applies.get(index)) is None:
            dependencies.add_condition(table, index, all_of(inherited, table.columns), None, log)
            continue
        # An `or` may hold without that column.
        holds = own.condition(table.values.__getitem__) == 1
        needed = [
            each for each in inherited if not (each(table.values.__getitem__)[holds] == 0).any()
        ]
        applies[index] = replace(own, condition=all_of([*needed, own.condition], table.columns))


def _require_defined(predictors: Predictors, coded: Matrix) -> None:
    for basis in predictors.design.computed:
        if basis.undefined(coded).any():
            raise DataError(
                f"{basis.factor.label} is undefined for a value that a rule gives; change that "
                "term, or the rule."
            )


def note_outside_conditions(
    table: Table,
    size: int,
    rules: RuleSettings,
    dependencies: Dependencies,
    cohort: Cohort,
    log: Log,
) -> None:
    """Say so where a column that the model does not read seems to be a predictor's condition."""
    spoken_for = {loose(str(name)) for name in rules.only_if}
    gaps = np.isnan(table.values[:size])
    targets = [
        index
        for index in np.flatnonzero(gaps.sum(axis=1) >= FEWEST_ROWS).tolist()
        if index not in dependencies.dependent and loose(table.names[index]) not in spoken_for
    ]
    used = {*table.names, *cohort.outcome.columns, cohort.cluster, cohort.model_cluster}
    names = column_names(cohort.frame)
    places = [place for place, name in enumerate(names) if name not in used]
    if not targets or not places:
        return
    # Typing every column would cost more than the fit, so a glance at some rows comes first.
    step = 1 + len(cohort.frame) // _ROWS_TO_GLANCE_AT
    glanced, known = cohort.frame.iloc[::step, places], ~gaps[targets, ::step]
    suspects = []
    for place, (_, series) in zip(places, glanced.items(), strict=True):
        codes = pd.factorize(series.astype(str) if series.dtype == object else series)[0]
        counts = np.bincount(codes + 1)[1:]
        if any(
            not known[:, codes == c].any(axis=1).all()
            for c in np.flatnonzero(counts >= FEWEST_ROWS)
        ):
            suspects.append(place)
    if not suspects:
        return
    try:
        outside = Table.of(cohort.frame.iloc[:, suspects], None, Log(), checked=False)
    except DataError:  # they cannot be read as categories or counts
        return
    columns, values = table.columns + outside.columns, np.vstack([table.values, outside.values])
    sources = range(len(table.columns), len(columns))
    widened = Table(table.frame, columns, values)
    found = find_conditions(widened, targets, sources, {}, cohort.model_clusters, Log())
    for index, condition in found.items():
        message = (
            f"There is no value of {{}} unless {condition.text}, which the model does not read, so "
            "it was imputed there too. If it does not apply, add that column to the formula."
        )
        log.add("condition-outside", message, [table.names[index]])
