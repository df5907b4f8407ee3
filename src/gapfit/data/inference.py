"""Deciding a column's type and levels, once, from the development data."""

import re
from collections.abc import Sequence
from typing import TypeAlias, cast, get_args

import numpy as np
import pandas as pd

from gapfit.data.cells import is_number
from gapfit.data.schema import (
    Column,
    Kind,
    Level,
    distinct_values,
    is_numeric,
    level_key,
    parse_number,
    plain,
    to_numbers,
)
from gapfit.errors import DataError, SettingError, listed, require_choice
from gapfit.notices import Log

Declared: TypeAlias = str | Sequence[Level]  # a kind, or the levels in rising order

MOST_LEVELS = 100
_DATE = re.compile(r"\d{1,4}([-/.])(\d{1,2}|[A-Za-z]{3})\1\d{1,4}([ T].*)?")
_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|mrn)|(p|pat|subj|usubj|record|case|study|row)id|(patient|subject)(id)?)"
    r"|.*[a-z]I[Dd]"
)
# These also name real predictors, such as a count of tumours, but those repeat their values.
_SERIAL_NAME = re.compile(r"(?i).*(no|nr|number|code|index|record|row|case|unnamed: \d+)")


def unusable(name: str, series: pd.Series, named: bool) -> str | None:
    """Why a column cannot be modelled, if it cannot. A `named` one gets the benefit of doubt."""
    if series.dtype.kind in "mM":
        return "a date or time"
    if is_numeric(series):
        return _unusable_numbers(name, series.dropna().to_numpy(float), named)
    codes, distinct = distinct_values(series)
    if not distinct or _mostly_numbers(distinct):
        numbers = np.array([parse_number(value) for value in distinct], float)[codes[codes >= 0]]
        return _unusable_numbers(name, numbers, named)
    if 2 * sum(bool(_DATE.fullmatch(str(value))) for value in distinct) > len(distinct):
        return "a date or time"
    levels = len({level_key(value) for value in distinct})
    if levels > MOST_LEVELS or (levels > 10 and 2 * levels > (codes >= 0).sum()):
        return f"an identifier or free text, with {levels} different values"
    return (
        "an identifier" if not named and levels > 2 and _IDENTIFIER_NAME.fullmatch(name) else None
    )


def _unusable_numbers(name: str, numbers: np.ndarray, named: bool) -> str | None:
    if not numbers.size:
        return "empty"
    if (numbers != np.rint(numbers)).any():
        return None
    distinct = np.unique(numbers).size
    by_name = distinct > 2 and bool(_IDENTIFIER_NAME.fullmatch(name))
    if named:
        return "an identifier" if by_name and distinct == numbers.size else None
    # Measurements this crowded would repeat some value; serial numbers do not.
    serial = distinct == numbers.size >= 30 and (
        np.ptp(numbers) < 2 * distinct or _SERIAL_NAME.fullmatch(name)
    )
    return "an identifier" if by_name or serial else None


def infer_column(name: str, series: pd.Series, declared: Declared | None, log: Log) -> Column:
    if declared is not None and not isinstance(declared, str):
        return _with_levels(name, [plain(level) for level in declared], "ordered")
    if declared is not None:
        require_choice(f"The type of {name!r}", declared, get_args(Kind))
    if isinstance(series.dtype, pd.CategoricalDtype) and declared is None:
        declared = "ordered" if series.cat.ordered else "unordered"
    if declared == "continuous" or (declared is None and _holds_numbers(series)):
        numbers = to_numbers(name, series)
        low, high = float(np.nanmin(numbers)), float(np.nanmax(numbers))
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
    numbers = sum(is_number(str(value).removesuffix("%").strip()) for value in distinct)
    return 2 * numbers > len(distinct) or numbers >= 20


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
