"""Cells as values: which spellings mean the same, and which mean nothing."""

import unicodedata
from string import ascii_lowercase
from typing import TypeAlias

import numpy as np
import pandas as pd

from gapfit.arrays import Mask, Vector
from gapfit.data.limit_text import limit_key

Cells: TypeAlias = pd.Series | np.ndarray  # one column, as the caller gave it
Level: TypeAlias = str | float | bool

# In lower case. `None` is absent on purpose: it is a common category, and may mean zero.
_SPREADSHEET_ERRORS = ("#n/a", "#ref!", "#value!", "#name?", "#null!", "#spill!", "#calc!")
_SPECIAL_MISSING = tuple(f".{letter}" for letter in ascii_lowercase + "_")  # Stata's and SAS's
GAPS = frozenset(["", ".", "?", "n/a", "<na>", "nan", *_SPREADSHEET_ERRORS, *_SPECIAL_MISSING])


def loose(text: str) -> str:
    """Text without the differences of case and spacing that people do not mean."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def level_key(value: Level) -> str | float:
    """What two spellings of one level share: `Male`, `male ` and `male.`; 1, `1.0` and true."""
    if not isinstance(value, str):
        return float(value)
    text = loose(value).removesuffix(".")
    if text in ("true", "false"):
        return float(text == "true")
    number = parse_number(text)
    return limit_key(text) if number is None else number


def parse_number(value: Level) -> float | None:
    try:
        number = float(value)
    except ValueError:
        return None
    return None if number != number or "_" in str(value) else number


def plain(value: object) -> Level:
    """A cell as a built-in value, with whole numbers as integers."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if isinstance(value, int | float) else str(value).strip()


def distinct_values(series: Cells, gaps: frozenset[str] = GAPS) -> tuple[np.ndarray, list[Level]]:
    """The values that occur, and each row's place among them: -1 for a gap."""
    try:
        codes, uniques = pd.factorize(series)
    except TypeError:  # lists or dicts, which are then text that no column accepts
        codes, uniques = pd.factorize(pd.Series(series).map(str, na_action="ignore"))
    distinct = [plain(value) for value in uniques]
    kept = [not (isinstance(value, str) and value.lower() in gaps) for value in distinct]
    places = np.where([*kept, False], np.cumsum([*kept, False]) - 1, -1)
    return places[codes], [value for value, keep in zip(distinct, kept, strict=True) if keep]


def is_numeric(series: Cells) -> bool:
    return series.dtype.kind in "iuf"


def numbers_among(series: Cells) -> Vector:
    """Each cell's number, or NaN for a gap or for text."""
    if is_numeric(series):
        return np.array(series, float)
    codes, distinct = distinct_values(series)
    numbers = [None if isinstance(value, bool) else parse_number(value) for value in distinct]
    return np.array([*numbers, None], float)[codes]


def locate(name: str, series: Cells, wrong: Mask) -> str:
    """Name the first wrong cell. The series is indexed by its rows' places in the caller's data."""
    first, series = int(wrong.argmax()), pd.Series(series)
    return f"Column {name!r} holds {plain(series.iloc[first])!r} in row {series.index[first] + 1}"
