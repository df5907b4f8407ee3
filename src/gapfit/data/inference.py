"""Deciding a column's type and levels, once, from the development data."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias, cast, get_args

import numpy as np
import pandas as pd

from gapfit.arrays import Mask
from gapfit.data.cells import is_number
from gapfit.data.checks import check_numbers
from gapfit.data.codebook import declaration_of
from gapfit.data.identifiers import names_an_identifier, numbers_are_clusters, numbers_identify
from gapfit.data.limit_text import is_limit
from gapfit.data.limits import at_limits, is_censored
from gapfit.data.schema import Column, Kind, to_measurements
from gapfit.data.value_labels import merged_labels
from gapfit.data.values import (
    Level,
    distinct_values,
    is_numeric,
    level_key,
    locate,
    numbers_among,
    parse_number,
    plain,
)
from gapfit.errors import DataError, SettingError, listed, require_choice
from gapfit.notices import Log

Declared: TypeAlias = str | Sequence[Level]  # a kind, or the levels in rising order

MOST_LEVELS = 100
_FEWEST_BESIDE_LIMITS = 10  # different numbers; with fewer, `>3` may well be a category
_DATE = re.compile(r"\d{1,4}([-/.])(\d{1,2}|[A-Za-z]{3})\1\d{1,4}([ T].*)?")


def unusable(name: str, series: pd.Series, named: bool) -> str | None:
    """Why a column cannot be modelled, if it cannot. A `named` one gets the benefit of doubt."""
    if series.dtype.kind in "mM":
        return "a date or time"
    if is_numeric(series):
        return _unusable_numbers(name, series.dropna().to_numpy(float), named)
    codes, distinct = distinct_values(series)
    if not distinct or _mostly_numbers(distinct):
        numbers = np.array([parse_number(value) for value in distinct], float)[codes[codes >= 0]]
        if (
            isinstance(series.dtype, pd.CategoricalDtype)
            and named
            and numbers_are_clusters(name, numbers)
        ):
            return None
        return _unusable_numbers(name, numbers, named)
    if 2 * sum(bool(_DATE.fullmatch(str(value))) for value in distinct) > len(distinct):
        return "a date or time"
    levels = len({level_key(value) for value in distinct})
    if _too_many_levels(levels, int((codes >= 0).sum())):
        return f"an identifier or free text, with {levels} different values"
    return "an identifier" if not named and levels > 2 and names_an_identifier(name) else None


def _too_many_levels(levels: int, rows: int) -> bool:
    return levels > MOST_LEVELS or (levels > 10 and 2 * levels > rows)


def _unusable_numbers(name: str, numbers: np.ndarray, named: bool) -> str | None:
    if not numbers.size:
        return "empty"
    if numbers_are_clusters(name, numbers) and (
        names_an_identifier(name) or _too_many_levels(np.unique(numbers).size, numbers.size)
    ):
        return "an identifier that repeats, which belongs in cluster= (--cluster)"
    return "an identifier" if numbers_identify(name, numbers, named) else None


def infer_column(
    name: str, series: pd.Series, declared: Declared | None, log: Log, parts: Sequence[str] = ()
) -> Column:
    """Type a column and check its values. `parts` names the columns that it joins, if any."""
    column = type_column(name, series, declared, log)
    # Among levels that were listed, or that have no order, a code is only one more level.
    as_levels = declared == "unordered" or not isinstance(declared, str | None)
    as_levels |= isinstance(series.dtype, pd.CategoricalDtype)
    if column.kind == "continuous" or (column.has_numeric_levels and not as_levels):
        check_numbers(name, series, numbers_among(series), parts)
    return column


def type_column(name: str, series: pd.Series, declared: Declared | None, log: Log) -> Column:
    declaration = declaration_of(name, series)
    column = replace(_typed(name, series, declared, log), declared=declaration)
    labels = {
        c: label for c, label in declaration.value_labels if c not in declaration.missing_codes
    }
    if merged := [label for label in merged_labels(labels) if label in column.levels]:
        message = "Several codes share one label, and were merged: {}."
        log.add("levels-merged", message, [f"{name}={label}" for label in merged])
    return column


def text_among_numbers(series: pd.Series, is_continuous: bool = False) -> list[Level]:
    """The cells that keep a column from being read as numbers, commonest first."""
    if is_numeric(series) or isinstance(series.dtype, pd.CategoricalDtype):
        return []
    codes, distinct = distinct_values(series)
    counts = np.bincount(codes[codes >= 0], minlength=len(distinct))
    by_count = (distinct[place] for place in np.argsort(-counts, kind="stable"))
    odd = [value for value in by_count if (n := parse_number(value)) is None or np.isinf(n)]
    if is_continuous or _is_measurement(distinct):
        odd = [value for value in odd if not is_limit(value)]
    return odd if _mostly_numbers(distinct) else []


def _typed(name: str, series: pd.Series, declared: Declared | None, log: Log) -> Column:
    if declared is not None and not isinstance(declared, str):
        return _with_levels(name, [plain(level) for level in declared], "ordered")
    if declared is not None:
        require_choice(f"The type of {name!r}", declared, get_args(Kind))
    if isinstance(series.dtype, pd.CategoricalDtype) and declared is None:
        declared = "ordered" if series.cat.ordered else "unordered"
    if declared == "continuous" or (declared is None and _holds_numbers(series)):
        numbers = to_measurements(name, series)
        if (censored := is_censored(numbers)).any():
            if not declared:
                _require_measurement(name, series, censored)
            counted = f"{censored.sum():,} values" if censored.sum() > 1 else "1 value"
            log.add("censored", f"Read {counted} of {{}} as beyond a detection limit.", [name])
            numbers = at_limits(numbers)
        low, high = float(np.nanmin(numbers)), float(np.nanmax(numbers))
        if not declared and numbers_are_clusters(name, numbers[~np.isnan(numbers)]):
            message = (
                "Took the numbers in {} for labels, and gave them no slope. To allow for sites or "
                "schools, give cluster= (--cluster); for a measurement, give types= (--type)."
            )
            log.add("cluster-codes", message, [name])
            return _with_levels(name, _levels(name, series, log), "unordered")
        if declared or low == high or ((numbers > low) & (numbers < high)).any():
            return Column(name, "continuous", low=low, high=high)
        return Column(name, "binary", (plain(low), plain(high)))
    levels = _levels(name, series, log)
    if declared == "binary" and len(levels) > 2:
        raise DataError(f"Column {name!r} holds {listed(levels)}, so it cannot be binary.")
    in_text = any(isinstance(level_key(level), str) for level in levels)
    if declared == "ordered" and in_text and not isinstance(series.dtype, pd.CategoricalDtype):
        raise SettingError(
            f"The order of {listed(levels)} in column {name!r} is unknown; "
            "give its levels from lowest to highest as its type."
        )
    return _with_levels(name, levels, cast(Kind, declared or "unordered"))


def _with_levels(name: str, levels: Sequence[Level], kind: Kind) -> Column:
    if len(levels) > MOST_LEVELS:
        raise DataError(
            f"Column {name!r} has {len(levels)} levels, and the limit is {MOST_LEVELS}; "
            "merge the rare ones."
        )
    if not levels or len(set(levels)) < len(levels):
        raise SettingError(f"The levels of {name!r} are empty or repeat; list each level once.")
    return Column(name, "binary" if len(levels) == 2 else kind, tuple(levels))


def _holds_numbers(series: pd.Series) -> bool:
    return is_numeric(series) or _mostly_numbers(distinct_values(series)[1])


def _mostly_numbers(distinct: Sequence[Level]) -> bool:
    numbers = sum(is_number(str(value)) for value in distinct)
    if 2 * numbers > len(distinct) or numbers >= 20:
        return True
    return _is_measurement(distinct) and 2 * numbers > len(distinct) - sum(map(is_limit, distinct))


def _is_measurement(distinct: Sequence[Level]) -> bool:
    return sum(is_number(str(value)) for value in distinct) >= _FEWEST_BESIDE_LIMITS


def _require_measurement(name: str, series: pd.Series, censored: Mask) -> None:
    if not _is_measurement(distinct_values(series)[1]):
        raise DataError(
            f"{locate(name, series, censored)}, among only a few different numbers; for a "
            f"detection limit, give types={ {name: 'continuous'} } (--type), and for categories, "
            "'unordered' or their levels from lowest to highest."
        )


def _levels(name: str, series: pd.Series, log: Log) -> list[Level]:
    """The levels that occur, each in its commonest spelling."""
    codes, distinct = distinct_values(series)
    counts = np.bincount(codes[codes >= 0], minlength=len(distinct))
    spelling: dict[str | float, Level] = {}
    for place in sorted(range(len(distinct)), key=lambda at: (-counts[at], str(distinct[at]))):
        spelling.setdefault(level_key(distinct[place]), distinct[place])
    if len(spelling) < len(distinct):
        log.add(
            "levels-merged",
            "Levels that differ only in case, spacing or a full stop were merged in {}.",
            [name],
        )
    if isinstance(series.dtype, pd.CategoricalDtype):
        order = list(dict.fromkeys(level_key(plain(level)) for level in series.cat.categories))
    else:
        order = sorted(spelling, key=lambda key: (isinstance(key, str), key))
    return [spelling[key] for key in order if key in spelling]
