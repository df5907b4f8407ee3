"""From the settings of `impute` to a sampler: methods, rules, predictors and visit order."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gapfit.arrays import Indices, Mask
from gapfit.data.clusters import cluster_codes
from gapfit.data.column_names import column_names, find_column
from gapfit.data.expressions import Expression
from gapfit.data.frames import as_series
from gapfit.data.table import Table, as_names
from gapfit.errors import DataError, SettingError
from gapfit.imputation.constraints import Constraints
from gapfit.imputation.delta import Shifts, read_shifts
from gapfit.imputation.dependencies import Dependencies, with_derived_columns
from gapfit.imputation.methods import (
    ImputationMethod,
    choose_method,
    default_method,
    describe_method,
)
from gapfit.imputation.methods.protocol import Constant
from gapfit.imputation.options import Options
from gapfit.imputation.sampler import Analysis, Sampler
from gapfit.imputation.selection import choose_predictors
from gapfit.notices import Log


@dataclass(frozen=True)
class ImputationPlan:
    table: Table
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
) -> ImputationPlan:
    """None of an analysis's `outcomes` is taken for another column's condition."""
    table = with_derived_columns(table, options)
    ignored = _ignored(table, options.ignore)
    clusters = cluster_codes(table.frame, options.cluster)
    dependencies = Dependencies.of(table, options, log)
    targets = range(len(table.columns))
    sources = [index for index in targets if table.names[index] not in outcomes]
    dependencies.add_apparent_conditions(table, options, targets, sources, clusters, log)
    informing = np.ascontiguousarray(table.values[:, ~ignored]) if ignored.any() else table.values
    visits = _visit_order(table, options.order)
    choices = _choices(table, options.methods)
    rounded = [index for index in visits if _needs_rounding(table, index, choices[index])]
    constraints = Constraints(table.columns, dependencies, table.values, informing, visits, rounded)

    order, drawn = constraints.order, constraints.drawn
    predictors = choose_predictors(table, informing, drawn, options, log)
    methods: list[ImputationMethod] = [Constant(np.nan)] * len(table.columns)
    for index in drawn:
        if np.isnan(constraints.known(index)).all():
            raise DataError(
                f"No row that may inform a model has {table.names[index]!r}; "
                "exclude the column, or loosen ignore= or only_if=."
            )
        methods[index] = choose_method(table.columns[index], choices[index], int(options.donors))
    sampler = Sampler(
        table.columns,
        methods,
        informing,
        Log(),
        constraints.predictors(predictors),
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
    asked = read_shifts(table, options.delta, choices, dependencies)
    shifts = Shifts(asked, dependencies, constraints.supports, sampler.rules)
    return ImputationPlan(
        table, options, ignored, order, names, threaded, dependencies, sampler, shifts, clusters
    )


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
