"""Who is served worse: corrected scores within groups, and without a predictor."""

import itertools
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gapfit.arrays import Indices, Vector
from gapfit.data.column_names import column_names, find_column, find_name
from gapfit.data.inference import infer_column
from gapfit.data.patterns import split_by_pattern
from gapfit.data.table import Table, as_names
from gapfit.errors import SettingError, some
from gapfit.models.recipe import Development
from gapfit.notices import Log
from gapfit.sharing import MIN_CELL, rounded_quartiles
from gapfit.validation.assessment import Assessment, assess
from gapfit.validation.intervals import cheap_kind, draw_intervals
from gapfit.validation.limits import IntervalDraws
from gapfit.validation.refits import refit

SMALL = 50  # cases of the rarer outcome, under which a group's scores are mostly noise
FEWEST_EVENTS = 5  # of the rarer outcome, under which a group is not scored
_FEWEST_ROWS = 10  # under this, scores would give away a few patients' outcomes
_MOST_PATTERNS = 8


def patterns(table: Table) -> dict[str, Indices]:
    groups, others = dict[str, Indices](), []
    found = split_by_pattern(np.isnan(table.values))
    for pattern, rows in sorted(found.items(), key=lambda item: (any(item[0]), -item[1].size)):
        lacking = list(itertools.compress(table.names, pattern))
        name = f"without {some(lacking)}" if lacking else "complete"
        if rows.size >= _FEWEST_ROWS and len(groups) < _MOST_PATTERNS and name not in groups:
            groups[name] = rows
        else:
            others.append(rows)
    return groups | ({"other patterns": np.sort(np.concatenate(others))} if others else {})


def levels(
    frame: pd.DataFrame, wanted: Hashable, fewest_rows: int = MIN_CELL
) -> tuple[str, dict[str, Indices]]:
    name = find_name(column_names(frame), wanted)
    series = find_column(frame, name)
    if series.isna().all():
        raise SettingError(f"Column {name!r} is empty, so it makes no groups; name another.")
    column = infer_column(name, series, None, Log())
    values = column.encode(series)
    codes, labels = values, [str(level) for level in column.levels]
    if not labels:
        distinct = np.unique(values[~np.isnan(values)])
        cuts, labels = distinct[:-1], [f"{value:g}" for value in distinct]
        if distinct.size > _MOST_PATTERNS:
            cuts = np.unique(rounded_quartiles(np.sort(values[~np.isnan(values)]), fewest_rows))
            labels = _spans(cuts)
        codes = np.where(np.isnan(values), np.nan, np.searchsorted(cuts, values))
    groups = {label: np.flatnonzero(codes == code) for code, label in enumerate(labels)}
    groups["(missing)"] = np.flatnonzero(np.isnan(codes))
    return name, {label: rows for label, rows in groups.items() if rows.size}


def _spans(cuts: Vector) -> list[str]:
    if not cuts.size:
        return ["any value"]
    between = [f"over {low:g} to {high:g}" for low, high in itertools.pairwise(cuts)]
    return [f"up to {cuts[0]:g}", *between, f"over {cuts[-1]:g}"]


def assess_groups(
    main: Assessment,
    kind: str,
    groups: Mapping[str, Indices],
    name: str,
    level: float,
    fewest_rows: int = MIN_CELL,
) -> pd.DataFrame:
    refits, scorer = main.subject.refits, main.subject.scorer.without_curve()
    cohort, found = refits.experiment.development.cohort, {}
    for label, rows in groups.items():
        scored = rows[~np.isnan(refits.experiment.apparent[rows])]
        events = cohort.outcome.events(cohort.y[rows]) if rows.size >= _FEWEST_ROWS else None
        rarer = cohort.outcome.effective_events(cohort.y[scored])
        found[label] = {"rows": rows.size, "events": events, "small": rarer < SMALL}
        if scored.size >= _FEWEST_ROWS and rarer >= max(FEWEST_EVENTS, fewest_rows):
            draws = draw_intervals(assess(refits, scorer, scored), cheap_kind(kind))
            found[label] |= _with_limits(scorer.names, draws, level)
    names = [name + end for name in scorer.names for end in ("", "_lower", "_upper")]
    table = pd.DataFrame.from_dict(found, "index").rename_axis(name)
    return table.reindex(columns=["rows", "events", *names, "small"]).astype({"events": "Int64"})


def assess_without(
    main: Assessment,
    kind: str,
    development: Development,
    fit: Any,
    columns: Hashable | Sequence[Hashable],
    level: float,
) -> pd.DataFrame:
    refits, scorer = main.subject.refits, main.subject.scorer.without_curve()
    names, everyone = development.table.names, np.arange(refits.experiment.apparent.size)
    usual, found = draw_intervals(assess(refits, scorer), cheap_kind(kind)), {}
    for name in [find_name(names, column) for column in as_names(columns)] or names:
        blind = development.hiding(name)
        risks = blind.predict(fit, everyone, Log())[0]
        if np.isnan(risks).all():
            raise SettingError(f"With {development.label}, nobody without {name!r} gets a risk.")
        again = refit(replace(refits.experiment, development=blind, apparent=risks))
        draws = draw_intervals(assess(again, scorer), cheap_kind(kind))
        changes = [f"{score}_change" for score in scorer.names]
        found[name] = _with_limits(scorer.names, draws, level)
        found[name] |= _with_limits(changes, draws - usual, level)
    return pd.DataFrame.from_dict(found, "index").rename_axis("without")


def _with_limits(names: Sequence[str], draws: IntervalDraws, level: float) -> dict[str, Any]:
    parts = dict(zip(("", "_lower", "_upper"), (draws.estimate, *draws.limits(level)), strict=True))
    return {name + end: part[at] for at, name in enumerate(names) for end, part in parts.items()}
