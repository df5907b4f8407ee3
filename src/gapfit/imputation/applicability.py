"""Finding the columns that are blank because they do not apply.

A column that is blank for every row at one level of another, and mostly known elsewhere, was
skipped by design. The data cannot say why: either there is no such value, as with the previous
births of a woman in her first pregnancy, or there is one that nobody measured, as at a site without
the assay. Only the first is not applicable. So the pattern must be beyond chance, and must not look
like the second, by the other column's name and levels, or by how much goes blank with it.
"""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Indices, Mask, Matrix, Vector
from gapfit.data.column_names import column_names
from gapfit.data.expressions import Expression, all_of
from gapfit.data.limits import is_plain_gap
from gapfit.data.schema import Column
from gapfit.data.table import Table
from gapfit.data.trees import ColumnReference, Operation, Value
from gapfit.data.values import level_key
from gapfit.notices import Log

FEWEST_ROWS = 10  # at the level, and with a value elsewhere
_CHANCE = 1e-4  # of any coincidence in a whole table
_MOST_GAPS = 0.5  # as a share of the rows where the column applies
_PANEL = 3  # measurements that go blank together in a part of a study
_MEASUREMENT = 20  # distinct values
SITE_ROWS = 10  # a cluster's mean size, from which it is no single patient

# Names for how data were gathered, and for how patients fared. Stems match a word's start.
_STEMS = (
    "site cent(er|re) hospital clinic institut cluster school countr region stud(y|ie) substud "
    "trial cohort subcohort survey source dataset batch group treat random allocat assign placebo "
    "interven visit wave period phase round session version enrol consent eligib particip "
    "includ exclu select sampl subsampl measur test assay screen exam observ miss avail record "
    "known valid complet respon nonrespon attend follow drop withdr lost attrit censor outcome "
    "event status death surviv mortal"
)
_WORDS = (
    "arm trt tx rx grp ctr lab labs ward unit city state form time year month week day rct fu "
    "done seen obs y died dead alive case control era before after"
)
_OF_THE_STUDY = re.compile(
    rf"(in|is|has|was|un|not)?({'|'.join(_STEMS.split())})\w*|{'|'.join(_WORDS.split())}"
)
_A_YEAR = re.compile(r"(?i)(y|yr|d)\d\d|.*(19|20)\d\d")
_OF_THE_PATIENT = re.compile(r"(?i)smok|marital|employ|menopaus|diabet")  # as in smoking_status
_NEGATIVE = re.compile(r"(no|not|none|never|absent|single)\b.*|(non|nulli|unmarr|unempl).*")


class Skip(NamedTuple):
    """The rows at one level of a column, or at zero of a count."""

    source: int
    value: float
    rows: Mask
    log_chance: float


def find_conditions(
    table: Table,
    targets: Collection[int],
    sources: Collection[int],
    earlier: Mapping[int, Collection[int]],
    clusters: Indices | None,
    log: Log,
) -> dict[int, Expression]:
    """The condition, on some of the sources, under which each such target applies.

    `earlier` has the columns that any column already follows from.
    """
    columns, values = table.columns, table.values
    blank = is_plain_gap(values)
    targets = [index for index in targets if np.count_nonzero(blank[index]) >= FEWEST_ROWS]
    if not targets:
        return {}
    levels = [(s, value) for s in sources for value in _levels(columns[s], values[s])]
    found: dict[int, Expression] = {}
    follows = dict(earlier)
    candidates = _blank_levels(values, blank, targets, levels)
    for target, skipped in candidates.items():
        limit = math.log(_CHANCE / (len(levels) * len(targets)))
        skips = _skips(columns, values, blank[target], skipped, limit)
        trusted = [skip for skip in skips if _is_of_the_patient(columns, values, skip, clusters)]
        sound = [skip for skip in trusted if not _is_a_panel(table, blank, skip)]
        sound = [skip for skip in sound if not _leads_to(target, skip.source, follows)]
        if sound and _mostly_known(blank[target], sound):
            found[target] = _condition(columns, sound)
            follows[target] = found[target].column_indices
            message = (
                f"Took {{}} to apply only if {found[target].text}, since it is "
                "blank elsewhere, and did not impute it there. If it was just not measured, "
                "overrule that with only_if={column: None} (--only-if COLUMN=)."
            )
            log.add("not-applicable", message, [columns[target].name])
        elif skips and _mostly_known(blank[target], skips):
            message = (
                f"There is no value of {{}} unless {_condition(columns, skips).text}, which was "
                "taken to mean that it was not measured. If it does not apply, say so with "
                "only_if= (--only-if)."
            )
            log.add("not-measured", message, [columns[target].name])
    return found


def _levels(column: Column, row: Vector) -> list[float]:
    if column.levels:
        return [float(code) for code in range(len(column.levels))]
    is_count = np.fmin.reduce(row) == 0 and not np.nansum(row % 1)
    return [0.0] if is_count else []


def _blank_levels(
    values: Matrix, blank: Mask, targets: Sequence[int], levels: Sequence[tuple[int, float]]
) -> dict[int, list[tuple[int, float]]]:
    """For each target, the common levels at which it never has a value."""
    found: dict[int, list[tuple[int, float]]] = {}
    gaps = blank[targets]
    for source, value in levels:
        if (rows := np.flatnonzero(values[source] == value)).size >= FEWEST_ROWS:
            for place in np.flatnonzero(gaps[:, rows[:FEWEST_ROWS]].all(axis=1)).tolist():
                if gaps[place, rows].all():
                    found.setdefault(targets[place], []).append((source, value))
    return found


def _skips(
    columns: Sequence[Column],
    values: Matrix,
    blank: Mask,
    levels: Sequence[tuple[int, float]],
    log_limit: float,
) -> list[Skip]:
    """Those levels that are beyond chance, each among the rows that the earlier ones leave."""
    sources = [source for source, _ in levels]
    lone = [level for level in levels if sources.count(level[0]) == 1]
    skips: list[Skip] = []
    left = np.ones(blank.size, bool)
    while lone:
        options = []
        for source, value in lone:
            rows = values[source] == value
            judged = left & ~np.isnan(values[source])
            options.append(Skip(source, value, rows, _log_chance(blank[judged], rows[judged])))
        # Of two levels with the same rows, a site's shows what the other is.
        best = max(options, key=lambda s: (-s.log_chance, _is_of_a_study(columns[s.source])))
        if best.log_chance > log_limit:
            break
        skips.append(best)
        left &= ~best.rows
        lone.remove((best.source, best.value))
    return skips


def _log_chance(blank: Mask, at_level: Mask) -> float:
    """That gaps dealt at random would cover the level: Fisher's exact test."""
    rows, gaps, size = blank.size, int(blank.sum()), int(at_level.sum())
    if size < FEWEST_ROWS or rows - gaps < FEWEST_ROWS:
        return 0.0
    return float(np.log((gaps - np.arange(size)) / (rows - np.arange(size))).sum())


def _mostly_known(blank: Mask, skips: Sequence[Skip]) -> bool:
    applies = ~np.any([skip.rows for skip in skips], axis=0)
    return bool(blank[applies].mean() <= _MOST_GAPS)


def _is_of_a_study(column: Column) -> bool:
    if _OF_THE_PATIENT.search(column.name):
        return False
    texts = [column.name, *(level for level in column.levels if isinstance(level, str))]
    words = (word for text in texts for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", text))
    # Y is a level's way to say yes, as well as an outcome's name.
    words = (word.lower() for word in words if word.lower() != "y" or column.name == word)
    return any(map(_OF_THE_STUDY.fullmatch, words)) or bool(_A_YEAR.fullmatch(column.name))


def _is_of_the_patient(
    columns: Sequence[Column], values: Matrix, skip: Skip, clusters: Indices | None
) -> bool:
    """Whether the level says what a patient is or lacks, and not where or when they were seen."""
    column = columns[skip.source]
    if _is_of_a_study(column):
        return False
    if clusters is not None and clusters.size >= SITE_ROWS * np.unique(clusters).size:
        known = ~np.isnan(values[skip.source])
        if not np.intersect1d(clusters[skip.rows], clusters[known & ~skip.rows]).size:
            return False
    if len(column.levels) <= 2:
        return True
    key = level_key(column.levels[int(skip.value)])
    return key == 0 or (isinstance(key, str) and bool(_NEGATIVE.fullmatch(key)))


def _is_a_panel(table: Table, blank: Mask, skip: Skip) -> bool:
    """Whether many measurements go blank together, as for those outside a trial.

    A model may read only one of them, so the rest of the data count too.
    """
    together = table.values[blank[:, skip.rows].all(axis=1)]
    distinct = [np.unique(row[~np.isnan(row)]).size for row in together]
    unread = table.frame.loc[:, [name not in table.names for name in column_names(table.frame)]]
    numbers = unread.select_dtypes("number")
    distinct += numbers.loc[:, numbers[skip.rows].isna().all().to_numpy()].nunique().tolist()
    return sum(count > _MEASUREMENT for count in distinct) >= _PANEL


def _leads_to(target: int, index: int, follows: Mapping[int, Collection[int]]) -> bool:
    return index == target or any(_leads_to(target, i, follows) for i in follows.get(index, ()))


def _condition(columns: Sequence[Column], skips: Sequence[Skip]) -> Expression:
    return all_of([_other_than(columns, skip) for skip in skips], columns)


def _other_than(columns: Sequence[Column], skip: Skip) -> Expression:
    column, code = columns[skip.source], int(skip.value)
    sign, level = "!=", (column.levels[code] if column.levels else 0)
    if len(column.levels) == 2:
        sign, level = "==", column.levels[1 - code]
    value = Value(level if isinstance(level, str | bool) else float(level))
    name = column.name if column.name.replace(".", "_").isidentifier() else f"`{column.name}`"
    tree = Operation(sign, (ColumnReference(0), value))
    return Expression(f"{name} {sign} {level!r}", columns, (tree, [skip.source]))
