"""From the settings of `impute` to a sampler: methods, rules, predictors and visit order."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gapfit.arrays import Indices, Mask, Vector
from gapfit.data.clusters import cluster_codes, cluster_column
from gapfit.data.column_names import column_names, find_column
from gapfit.data.expressions import Expression
from gapfit.data.frames import as_series
from gapfit.data.limits import is_censored
from gapfit.data.patients import clusters_of
from gapfit.data.schema import Column
from gapfit.data.table import Table, as_names
from gapfit.errors import DataError, SettingError
from gapfit.imputation.constraints import Constraints
from gapfit.imputation.delta import Shifts, read_shifts
from gapfit.imputation.dependencies import Dependencies, columns_named, with_derived_columns
from gapfit.imputation.methods import (
    ImputationMethod,
    choose_method,
    default_method,
    describe_method,
)
from gapfit.imputation.methods.protocol import Constant
from gapfit.imputation.options import OnlyIf, Options
from gapfit.imputation.sampler import Analysis, Sampler
from gapfit.imputation.selection import choose_predictors
from gapfit.notices import Log


@dataclass(frozen=True)
class ImputationPlan:
    table: Table  # with the clusters last, if a condition names them
    modelled: int  # how many of its columns come before those
    options: Options
    ignored: Mask
    order: list[int]  # the incomplete columns, as they are visited
    method_names: dict[int, str]
    runs_in_threads: bool  # none of the user's code runs
    dependencies: Dependencies
    sampler: Sampler
    shifts: Shifts
    clusters: Indices | None  # of every row, ignored or not


def make_plan(
    table: Table,
    options: Options,
    log: Log,
    analysis: Analysis | None = None,
    outcomes: Collection[str] = (),
    modelled: int | None = None,
) -> ImputationPlan:
    """None of an analysis's `outcomes` is taken for another column's condition.

    `modelled` is for a table that comes from another plan.
    """
    if modelled is None:
        table = with_derived_columns(table, options)
        modelled = len(table.columns)
    readable = _with_named_clusters(table, options)
    table = replace(table, columns=table.columns[:modelled], values=table.values[:modelled])
    # A single level takes no slot in the working tables, so nothing can be predicted from it.
    unmodelled = [Column(c.name, "unordered", c.levels[:1]) for c in readable.columns[modelled:]]
    columns, values = [*table.columns, *unmodelled], readable.values
    ignored = _ignored(readable, options.ignore)
    clusters = cluster_codes(table.frame, options.cluster)
    dependencies = Dependencies.of(readable, options, log)
    targets = range(len(table.columns))
    sources = [index for index in targets if table.names[index] not in outcomes]
    dependencies.add_apparent_conditions(table, options, targets, sources, clusters, log)
    informing = np.ascontiguousarray(values[:, ~ignored]) if ignored.any() else values
    visits = _visit_order(table, options.order)
    choices = _choices(table, options.methods)
    rounded = [index for index in visits if _needs_rounding(table, index, choices[index])]
    constraints = Constraints(columns, dependencies, values, informing, visits, rounded)

    order, drawn = constraints.order, constraints.drawn
    chosen = constraints.predictors(
        choose_predictors(table, informing[:modelled], drawn, options, log)
    )
    predictors = {index: [p for p in others if p < modelled] for index, others in chosen.items()}
    methods: list[ImputationMethod] = [Constant(np.nan)] * len(columns)
    for index in drawn:
        if np.isnan(constraints.known(index)).all():
            settings = {"ignore=": ignored.any(), "only_if=": index in dependencies.applies}
            narrowing = [setting for setting, is_given in settings.items() if is_given]
            raise _nothing_to_learn(table.names[index], informing[index], narrowing, options)
        methods[index] = choose_method(table.columns[index], choices[index], int(options.donors))
    sampler = Sampler(
        columns,
        methods,
        informing,
        Log(),
        predictors,
        constraints.training_values,
        constraints.rules(),
        analysis=analysis,
        clusters=None if clusters is None else clusters[~ignored],
    )
    constraints.arrange(sampler)

    names = {index: describe_method(choices[index]) for index in drawn}
    names |= dict.fromkeys(sampler.compatible, "compatible")
    names |= {index: f"= {formula.text}" for index, formula in dependencies.derived.items()}
    threaded = all(isinstance(choices[index], str) for index in drawn)
    asked = read_shifts(readable, options.delta, choices, dependencies)
    shifts = Shifts(asked, dependencies, constraints.supports, sampler.rules)
    return ImputationPlan(
        readable,
        modelled,
        options,
        ignored,
        order,
        names,
        threaded,
        dependencies,
        sampler,
        shifts,
        clusters,
    )


def _with_named_clusters(table: Table, options: Options) -> Table:
    """With the clusters if a condition names them. Any other column that it names must be there."""
    rules = (r.condition if isinstance(r, OnlyIf) else r for r in options.only_if.values() if r)
    conditions = [*rules, *(delta.where for delta in options.delta if delta.where is not None)]
    if isinstance(options.ignore, str):
        conditions.append(options.ignore)
    for name in (name for text in conditions for name in columns_named(text, table, options)):
        if name == options.cluster and name not in table.names:
            columns = (*table.columns, cluster_column(table.frame, name))
            codes = clusters_of(find_column(table.frame, name))
            table = replace(table, columns=columns, values=np.vstack([table.values, codes]))
        table.column_index(name)
    return table


def _nothing_to_learn(
    name: str, values: Vector, narrowing: list[str], options: Options
) -> DataError:
    """`narrowing` lists the settings that keep rows from the column's model."""
    problem = f"No row that may inform a model has {name!r}"
    if is_censored(values).any():
        problem += " as an exact number, and detection limits alone cannot be imputed from"
    remedies = ["exclude the column"]
    if narrowing:
        remedies.append(f"loosen {' or '.join(narrowing)}")
    if options.by:
        remedies += ["merge groups", "give cluster= in place of by="]
    return DataError(f"{problem}; {', or '.join(remedies)}.")


def _ignored(table: Table, ignore: Any) -> Mask:
    rows = table.values.shape[1]
    if ignore is None:
        return np.zeros(rows, bool)
    if isinstance(ignore, str):
        truth = Expression.condition(ignore, table.columns)(table.values.__getitem__)
        if np.isnan(truth).any():
            row = np.isnan(truth).argmax() + 1
            raise DataError(f"A gap leaves {ignore!r} open in row {row}; use complete columns.")
        ignore = truth == 1
    mask = as_series(ignore, "ignore")
    if mask.dtype.kind != "b" or len(mask) != rows or mask.isna().any() or mask.all():
        raise SettingError(
            f"ignore must be a condition, or true or false for each of the {rows} rows, "
            "and must leave some rows."
        )
    return mask.to_numpy(bool)


def _visit_order(table: Table, order: Any) -> list[int]:
    gaps = np.isnan(table.values).sum(axis=1)
    first: list[int] = []
    if isinstance(order, str) and order == "monotone":
        first = np.argsort(gaps, kind="stable").tolist()
    elif order is not None:
        first = [table.column_index(name) for name in as_names(order)]
    return [index for index in dict.fromkeys([*first, *range(gaps.size)]) if gaps[index]]


def _choices(table: Table, methods: Any) -> list[Any]:
    """Each column's method. A single one, not in a mapping, goes to every column that it suits."""
    choices: list[Any] = [default_method(column) for column in table.columns]
    if isinstance(methods, Mapping):
        for name, choice in methods.items():
            choose_method(
                table.columns[table.column_index(name)], "" if choice is None else choice, 1
            )
            choices[table.column_index(name)] = choice
    elif methods is not None:
        refusals = []
        for index, column in enumerate(table.columns):
            try:
                choose_method(column, methods, 1)
                choices[index] = methods
            except SettingError as refusal:
                refusals.append(refusal)
        if len(refusals) == len(choices):
            raise refusals[0]
    return choices


def _needs_rounding(table: Table, index: int, choice: Any) -> bool:
    """Other methods copy observed values. A user's own draws stand, if the column can hold them."""
    name = table.names[index]
    if callable(choice) and name in column_names(table.frame):
        return find_column(table.frame, name).dtype.kind in "iu"
    return bool(choice == "linear")
