"""Imputing each group of rows apart, so that every relation may differ between the groups."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from gapfit.arrays import Cube, Mask
from gapfit.data.column_names import column_names, find_column, find_name
from gapfit.data.limits import is_plain_gap
from gapfit.data.table import Table, as_names
from gapfit.data.values import distinct_values, level_key
from gapfit.errors import DataError
from gapfit.imputation.draws import Draws, run_chains
from gapfit.imputation.options import OnlyIf
from gapfit.imputation.plan import ImputationPlan, make_plan
from gapfit.imputation.sampler import Analysis
from gapfit.notices import Log
from gapfit.seeds import generator
from gapfit.workers import Workers

_FEWEST_ROWS = 10


def run_by_group(
    plan: ImputationPlan, analysis: Analysis | None, workers: Workers, log: Log
) -> Draws:
    """The plan is that for all rows. Each group gets its own, under the same rules."""
    rows = {index: np.isnan(plan.table.values[index]).nonzero()[0] for index in plan.order}
    values = {index: np.empty((plan.options.m, gaps.size)) for index, gaps in rows.items()}
    traces: dict[int, list[tuple[int, Cube]]] = {index: [] for index in rows}
    for number, (label, members) in enumerate(_groups(plan).items()):
        table = replace(
            plan.table,
            frame=plan.table.frame[members],
            values=plan.table.values.compress(members, axis=1),
        )
        if not np.isnan(table.values).any():
            continue
        if np.count_nonzero(~plan.ignored[members]) < _FEWEST_ROWS:
            raise DataError(
                f"Fewer than {_FEWEST_ROWS} rows that may inform a model have {label}, too few to "
                "impute them apart; merge groups, loosen any ignore=, or give cluster= for by=."
            )
        unused = _not_applying(plan, table)
        for index in unused:
            values[index][:, members[rows[index]]] = plan.dependencies.applies[index].otherwise
            table.values[index] = plan.table.columns[index].low
        try:
            own = _plan_of_group(plan, table, members, unused, number, analysis)
        except DataError as error:
            raise DataError(f"Where {label}: {error}") from None
        draws = run_chains(own, workers, log)
        for index, drawn in draws.values.items():
            values[index][:, members[rows[index]]] = drawn
            traces[index].append((drawn.shape[1], draws.trace[index]))
    shape = plan.options.m, plan.options.iterations, 2
    return Draws(rows, values, {index: _mean(parts, shape) for index, parts in traces.items()})


def _groups(plan: ImputationPlan) -> dict[str, Mask]:
    frame, codes, labels = plan.table.frame, [], []
    for given in as_names(plan.options.by):
        name = find_name(column_names(frame), given)
        by_spelling, distinct = distinct_values(find_column(frame, name))
        if (by_spelling < 0).any():
            row = by_spelling.argmin() + 1
            raise DataError(f"by= needs a group for every row, but {name!r} is blank in row {row}.")
        keys = [level_key(value) for value in distinct]
        codes.append(np.array([keys.index(key) for key in keys])[by_spelling])
        labels.append([f"{name} = {value}" for value in distinct])
    combinations, group_of_row = np.unique(codes, axis=1, return_inverse=True)
    groups = {}
    for number, combination in enumerate(combinations.T):
        label = " and ".join(own[code] for own, code in zip(labels, combination, strict=True))
        groups[label] = group_of_row.ravel() == number
    return dict(sorted(groups.items()))


def _not_applying(plan: ImputationPlan, table: Table) -> list[int]:
    """The incomplete columns that apply to no row of a group."""
    return [
        index
        for index, rule in plan.dependencies.applies.items()
        if index in plan.order and (rule.condition(table.values.__getitem__) == 0).all()
    ]


def _plan_of_group(
    plan: ImputationPlan,
    table: Table,
    members: Mask,
    unused: list[int],
    number: int,
    analysis: Analysis | None,
) -> ImputationPlan:
    conditions: dict[Hashable, OnlyIf | None] = dict.fromkeys(table.names)  # none is inferred anew
    for index, rule in plan.dependencies.applies.items():
        if index not in unused:
            column = table.columns[index]
            otherwise = (
                None if np.isnan(rule.otherwise) else column.labels(np.array([rule.otherwise]))[0]
            )
            conditions[column.name] = OnlyIf(rule.condition.text, otherwise=otherwise)
    has_gaps = [is_plain_gap(row).any() for row in table.values]
    options = replace(
        plan.options,
        seed=int(generator(plan.options.seed, 4, number).integers(2**63)),
        ignore=plan.ignored[members],
        only_if=conditions,
        delta=[d for d in plan.options.delta if has_gaps[table.column_index(d.column)]],
    )
    return make_plan(table, options, Log(), analysis, modelled=plan.modelled)


def _mean(traces: list[tuple[int, Cube]], shape: tuple[int, ...]) -> Cube:
    """Of the groups' traces, weighted by their gaps."""
    total, weight = np.zeros(shape), np.zeros(shape)
    for gaps, trace in traces:
        total += gaps * np.nan_to_num(trace)
        weight += gaps * ~np.isnan(trace)
    return total / np.where(weight > 0, weight, np.nan)
