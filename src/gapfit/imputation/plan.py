"""From the settings of `impute` to a sampler: methods, rules, predictors and visit order."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from gapfit.arrays import Indices, Mask
from gapfit.data.clusters import cluster_codes
from gapfit.data.column_names import column_names, find_column
from gapfit.data.expressions import Expression
from gapfit.data.frames import as_series
from gapfit.data.table import Table, as_names
from gapfit.errors import DataError, SettingError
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
from gapfit.imputation.rules import UNBOUNDED, Derived, PossibleValues, Rejection
from gapfit.imputation.sampler import Analysis, Sampler
from gapfit.imputation.selection import choose_predictors
from gapfit.imputation.steps import Rule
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
    table: Table, options: Options, log: Log, analysis: Analysis | None = None
) -> ImputationPlan:
    table = with_derived_columns(table, options)
    ignored = _ignored(table, options.ignore)
    dependencies = Dependencies.of(table, options, log)
    informing = np.ascontiguousarray(table.values[:, ~ignored]) if ignored.any() else table.values
    order = dependencies.after_sources(_visit_order(table, options.order))
    choices = _choices(table, options.methods)
    bounds = _bounds(table, options, log)

    drawn = [index for index in order if index not in dependencies.derived]
    predictors = choose_predictors(table, informing, drawn, options, log)
    for index, chosen in predictors.items():
        predictors[index] = _without_feedback(index, chosen, dependencies)
    training = {index: row[~ignored] for index, row in dependencies.training_values.items()}
    methods: list[ImputationMethod] = [Constant(np.nan)] * len(table.columns)
    rules: dict[int, list[Rule]] = {p: [Derived(e)] for p, e in dependencies.derived.items()}
    supports = {}
    for index in drawn:
        known = training.get(index, informing[index])
        if np.isnan(known).all():
            raise DataError(
                f"No row that may inform a model has {table.names[index]!r}; "
                "exclude the column, or loosen ignore= or only_if=."
            )
        column = table.columns[index]
        methods[index] = choose_method(column, choices[index], int(options.donors))
        rules[index] = []
        if not column.levels:
            support = supports[index] = PossibleValues(known, bounds.get(index, UNBOUNDED))
            if support.passed != UNBOUNDED:  # the bounds describe the gaps, and not the column
                rules[index].append(Rejection(support.chance_within, column, known))
            if index in bounds or _needs_rounding(table, index, choices[index]):
                rules[index].append(support)
        rules[index] += dependencies.constraints(table, index, known, order)
    for index, applies in dependencies.applies.items():
        rules.setdefault(index, []).append(applies)
    clusters = cluster_codes(table.frame, options.cluster)
    sampler = Sampler(
        table.columns,
        methods,
        informing,
        Log(),
        predictors,
        training,
        rules,
        analysis=analysis,
        clusters=None if clusters is None else clusters[~ignored],
    )

    names = {index: describe_method(choices[index]) for index in drawn}
    names |= {index: f"= {formula.text}" for index, formula in dependencies.derived.items()}
    threaded = all(isinstance(choices[index], str) for index in drawn)
    shifts = Shifts(
        read_shifts(table, options.delta, choices, dependencies), dependencies, supports
    )
    return ImputationPlan(
        table, options, ignored, order, names, threaded, dependencies, sampler, shifts, clusters
    )


def _without_feedback(index: int, chosen: list[int], dependencies: Dependencies) -> list[int]:
    """Nothing predicts what it follows from, and a conditional column brings its condition."""
    conditions = (dependencies.applies[p].condition for p in chosen if p in dependencies.applies)
    indices = set(chosen).union(*(condition.column_indices for condition in conditions))
    return sorted(indices - {index} - dependencies.downstream(index))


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


def _bounds(table: Table, options: Options, log: Log) -> dict[int, tuple[float, float]]:
    found = {}
    for name, given in options.bounds.items():
        index, ends = table.column_index(name), as_names(given)
        usable = len(ends) == 2 and all(end is None or isinstance(end, Real) for end in ends)
        low, high = given if usable else (np.nan, np.nan)
        low, high = -np.inf if low is None else low, np.inf if high is None else high
        if table.columns[index].levels or not low < high:
            raise SettingError(
                f"Cannot bound {name!r} by {given!r}; give a continuous column (low, high), "
                "with None for an open end."
            )
        if ((table.values[index] < low) | (table.values[index] > high)).any():
            message = "Observed values of {} lie outside its bounds, and were kept."
            log.add("outside-bounds", message, [table.names[index]])
        found[index] = low, high
    return found


def _needs_rounding(table: Table, index: int, choice: Any) -> bool:
    """Other methods copy observed values. A user's own draws stand, if the column can hold them."""
    name = table.names[index]
    if callable(choice) and name in column_names(table.frame):
        return find_column(table.frame, name).dtype.kind in "iu"
    return bool(choice == "linear")
