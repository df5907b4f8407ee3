"""Who is served worse: corrected scores within groups, and without a predictor."""

import itertools
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gapfit.arrays import Indices, Vector
from gapfit.data.column_names import column_names, find_column, find_name
from gapfit.data.inference import infer_column
from gapfit.data.limits import is_censored, is_plain_gap, spelled
from gapfit.data.patterns import split_by_pattern
from gapfit.data.table import Table
from gapfit.errors import SettingError, some
from gapfit.models.families.survival.at_risk import enters_too_late
from gapfit.notices import Log
from gapfit.scoring.scorer import DISTANCES, Scorer
from gapfit.sharing import rounded_quartiles
from gapfit.validation.assessment import assess
from gapfit.validation.intervals import Interval
from gapfit.validation.limits import IntervalDraws
from gapfit.validation.performance import ScoringTask
from gapfit.validation.predicted import Predicted
from gapfit.validation.splits import informative_rows

SMALL = 50  # cases of the rarer outcome, under which a group's scores are mostly noise
FEWEST_EVENTS = 5  # of the rarer outcome, under which a group is not scored
_FEWEST_ROWS = 10  # under this, scores would give away a few patients' outcomes
_MOST_PATTERNS = 8


def patterns(table: Table) -> dict[str, Indices]:
    groups: dict[str, Indices] = {}
    others = []
    found = split_by_pattern(is_plain_gap(table.values))
    for pattern, rows in sorted(found.items(), key=lambda item: (any(item[0]), -item[1].size)):
        lacking = list(itertools.compress(table.names, pattern))
        name = f"without {some(lacking)}" if lacking else "complete"
        if rows.size >= _FEWEST_ROWS and len(groups) < _MOST_PATTERNS and name not in groups:
            groups[name] = rows
        else:
            others.append(rows)
    return groups | ({"other patterns": np.sort(np.concatenate(others))} if others else {})


def levels(
    frame: pd.DataFrame, wanted: Hashable, fewest_rows: int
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
    censored = np.flatnonzero(is_censored(values))
    limits = np.array([spelled(value) for value in values[censored]])
    groups |= {limit: censored[limits == limit] for limit in np.unique(limits).tolist()}
    groups["(missing)"] = np.flatnonzero(is_plain_gap(values))
    return name, {label: rows for label, rows in groups.items() if rows.size}


def _spans(cuts: Vector) -> list[str]:
    if not cuts.size:
        return ["any value"]
    between = [f"over {low:g} to {high:g}" for low, high in itertools.pairwise(cuts)]
    return [f"up to {cuts[0]:g}", *between, f"over {cuts[-1]:g}"]


def assess_groups(
    task: ScoringTask,
    interval: Interval,
    groups: Mapping[str, Indices],
    level: float,
    fewest_rows: int,
) -> pd.DataFrame:
    outcome, y = task.predicted.outcome, task.predicted.y
    scorer = task.scorer.without_curve()
    found = {}
    for label, rows in groups.items():
        scored = rows[~np.isnan(task.apparent[rows])]
        events = outcome.cases(y[rows]) if rows.size >= _FEWEST_ROWS else None
        rarer = outcome.effective_events(y[scored])
        if outcome.has_events:  # events after a horizon say nothing of it
            rarer = min(rarer, int(informative_rows(outcome, y[scored]).sum()))
        found[label] = {"rows": rows.size, "events": events, "small": rarer < SMALL}
        is_enough = scored.size >= _FEWEST_ROWS and rarer >= max(FEWEST_EVENTS, fewest_rows)
        if is_enough and not enters_too_late(outcome, y, scored):
            draws = interval.draw(assess(task.predicted, scorer, scored)).scores
            found[label] |= _with_limits(scorer, draws, level)
    table = pd.DataFrame.from_dict(found, "index")
    columns = ["rows", "events", *_columns(scorer), "small"]
    table = table.reindex(columns=columns).astype({"events": "Int64"})
    return table.drop(columns="events") if outcome.events(y) is None else table


def assess_without(
    tasks: Sequence[ScoringTask],
    interval: Interval,
    lacking: Iterable[tuple[str, Predicted]],
    level: float,
) -> list[pd.DataFrame]:
    """A table for each task, all from the same refits.

    `lacking` names each column, with what is predicted for patients who never have it.
    """

    def draw(predicted: Predicted, task: ScoringTask) -> IntervalDraws:
        scorer = task.scorer.without_curve()
        return interval.draw(assess(predicted.scored_as(task.predicted), scorer)).scores

    usual = [draw(task.predicted, task) for task in tasks]
    tables: list[dict[str, Any]] = [{} for _ in tasks]
    for name, predicted in lacking:
        if np.isnan(predicted.apparent).all():
            raise SettingError(f"This model gives nobody without {name!r} a prediction.")
        for found, task, with_it in zip(tables, tasks, usual, strict=True):
            draws = draw(predicted, task)
            found[name] = _with_limits(task.scorer, draws, level)
            found[name] |= _with_limits(task.scorer, draws - with_it, level, "_change")
    return [pd.DataFrame.from_dict(found, "index").rename_axis("without") for found in tables]


def _columns(scorer: Scorer, suffix: str = "") -> dict[str, tuple[int, int]]:
    """Each heading, with its row among the estimate and two limits, and its score's index."""
    return {
        measure.name + suffix + end: (row, index)
        for index, measure in enumerate(scorer.measures)
        for row, end in enumerate(("", "_lower", "_upper"))
        if measure not in DISTANCES
    }


def _with_limits(
    scorer: Scorer, draws: IntervalDraws, level: float, suffix: str = ""
) -> dict[str, Any]:
    values = np.vstack([draws.estimate, draws.limits(level)])
    return {heading: values[at] for heading, at in _columns(scorer, suffix).items()}
