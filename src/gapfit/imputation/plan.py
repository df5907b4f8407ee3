"""From the settings of `impute` to a sampler: methods, rules, predictors and visit order."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from gapfit.arrays import Mask
from gapfit.data.column_names import column_names, find_column
from gapfit.data.expressions import Expression
from gapfit.data.frames import as_series
from gapfit.data.table import Table, as_names
from gapfit.errors import DataError, SettingError
from gapfit.imputation.delta import Shifts
from gapfit.imputation.dependencies import Dependencies, with_derived_columns
from gapfit.imputation.methods import Method, choose_method, default_method, describe_method
from gapfit.imputation.options import Options
from gapfit.imputation.rules import Bounds, Derived, Rule, Whole
from gapfit.imputation.sampler import Constant, Sampler
from gapfit.imputation.selection import choose_predictors
from gapfit.notices import Log


@dataclass(frozen=True)
class Plan:
    table: Table
    options: Options
    ignored: Mask
    order: list[int]  # the incomplete columns, as they are visited
    method_names: dict[int, str]
    built_in: bool  # none of the user's code runs
    dependencies: Dependencies
    sampler: Sampler
    shifts: Shifts


def make_plan(table: Table, options: Options, log: Log) -> Plan:
    table = with_derived_columns(table, options)
    ignored, dependencies = _ignored(table, options.ignore), Dependencies.of(table, options, log)
    informing = np.ascontiguousarray(table.values[:, ~ignored]) if ignored.any() else table.values
    order = dependencies.after_sources(_visit_order(table, options.order))
    choices, bounds = _choices(table, options.methods), _bounds(table, options, log)
    whole = {place for place in order if _is_integer(table, place)}

    drawn = [place for place in order if place not in dependencies.derived]
    predictors = choose_predictors(table, informing, drawn, options, log)
    for place, chosen in predictors.items():
        predictors[place] = _without_feedback(place, chosen, dependencies)
    teaching = {place: row[~ignored] for place, row in dependencies.teaching.items()}
    methods: list[Method] = [Constant(np.nan)] * len(table.columns)
    rules: dict[int, list[Rule]] = {p: [Derived(e)] for p, e in dependencies.derived.items()}
    for place in drawn:
        if np.isnan(teaching.get(place, informing[place])).all():
            raise DataError(
                f"No row that may inform a model has {table.names[place]!r}; "
                "exclude the column, or loosen ignore= or only_if=."
            )
        methods[place] = choose_method(table.columns[place], choices[place], int(options.donors))
        rules[place] = [Whole()] if place in whole else []
        rules[place] += [bounds[place]] if place in bounds else []
        rules[place] += dependencies.constraints(table, place, order)
    for place, applies in dependencies.applies.items():
        rules.setdefault(place, []).append(applies)
    sampler = Sampler(table.columns, methods, informing, Log(), predictors, teaching, rules)

    names = {
        place: f"= {dependencies.derived[place].text}"
        if place in dependencies.derived
        else describe_method(choices[place])
        for place in order
    }
    built_in = all(isinstance(choices[place], str) for place in drawn)
    shifts = Shifts.of(table, options.delta, choices, dependencies, bounds, whole)
    return Plan(table, options, ignored, order, names, built_in, dependencies, sampler, shifts)


def _without_feedback(place: int, chosen: list[int], dependencies: Dependencies) -> list[int]:
    """Nothing predicts what it follows from, and a conditional column brings its condition."""
    conditions = (dependencies.applies[p].condition for p in chosen if p in dependencies.applies)
    places = set(chosen).union(*(condition.places for condition in conditions))
    return sorted(places - {place} - dependencies.downstream(place))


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
        first = [table.place(name) for name in as_names(order)]
    return [place for place in dict.fromkeys([*first, *range(gaps.size)]) if gaps[place]]


def _choices(table: Table, methods: Any) -> list[Any]:
    """Each column's method. A single one, not in a mapping, goes to every column that it suits."""
    choices: list[Any] = [default_method(column) for column in table.columns]
    if isinstance(methods, Mapping):
        for name, choice in methods.items():
            choose_method(table.columns[table.place(name)], "" if choice is None else choice, 1)
            choices[table.place(name)] = choice
    elif methods is not None:
        refusals = []
        for place, column in enumerate(table.columns):
            try:
                choose_method(column, methods, 1)
                choices[place] = methods
            except SettingError as refusal:
                refusals.append(refusal)
        if len(refusals) == len(choices):
            raise refusals[0]
    return choices


def _bounds(table: Table, options: Options, log: Log) -> dict[int, Bounds]:
    found = {}
    for name, given in options.bounds.items():
        place, ends = table.place(name), as_names(given)
        usable = len(ends) == 2 and all(end is None or isinstance(end, Real) for end in ends)
        low, high = given if usable else (np.nan, np.nan)
        bounds = Bounds(-np.inf if low is None else low, np.inf if high is None else high)
        if table.columns[place].levels or not bounds.low < bounds.high:
            raise SettingError(
                f"Cannot bound {name!r} by {given!r}; give a continuous column (low, high), "
                "with None for an open end."
            )
        if ((table.values[place] < bounds.low) | (table.values[place] > bounds.high)).any():
            message = "Observed values of {} lie outside its bounds, and were kept."
            log.add("outside-bounds", message, [table.names[place]])
        found[place] = bounds
    return found


def _is_integer(table: Table, place: int) -> bool:
    name = table.names[place]
    return name in column_names(table.frame) and find_column(table.frame, name).dtype.kind in "iu"
