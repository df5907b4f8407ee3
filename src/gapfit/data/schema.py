"""A column's type and levels, and its values as numbers: level codes, with NaN for a gap."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from gapfit.arrays import Mask, Matrix, Vector
from gapfit.data.frames import Cells, loose
from gapfit.errors import DataError, listed

Kind: TypeAlias = Literal["continuous", "binary", "unordered", "ordered"]
Level: TypeAlias = str | float | bool


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    levels: tuple[Level, ...] = ()
    low: float = 0.0  # the range of a continuous column at development
    high: float = 0.0

    @property
    def has_numeric_levels(self) -> bool:
        return bool(self.levels) and all(type(level) in (int, float) for level in self.levels)

    def encode(self, series: Cells) -> Vector:
        if self.kind == "continuous":
            return to_numbers(self.name, series)
        codes, distinct = distinct_values(series)
        found = [-1 if (code := self.code_of(value)) is None else code for value in distinct]
        encoded = np.array([*found, np.nan])[codes]
        if (unknown := encoded == -1).any():
            raise DataError(
                f"{locate(self.name, series, unknown)}, which is not one of its levels; "
                f"use {listed(self.levels, 12)}, or leave it blank if unknown."
            )
        return encoded

    def code_of(self, value: Level) -> int | None:
        # Exact spellings come first, since declared levels may differ only in case.
        if value in self.levels:
            return self.levels.index(value)
        keys = [level_key(level) for level in self.levels]
        return keys.index(level_key(value)) if level_key(value) in keys else None

    def numbers(self, values: Matrix) -> Matrix:
        """Encoded values as the numbers that they stand for."""
        if not self.levels:
            return values
        numbers = np.interp(values, np.arange(len(self.levels)), np.array(self.levels, float))
        return np.where(np.isnan(values), np.nan, numbers)

    def labels(self, values: Vector) -> Vector | pd.Categorical:
        """Encoded values as a user would write them."""
        if not self.levels:
            return values
        codes = np.nan_to_num(values, nan=-1).astype(int)
        return pd.Categorical.from_codes(codes, self.levels, ordered=self.kind == "ordered")

    def indicators(self, codes: Vector, first: int = 1) -> Matrix:
        """A row for each level from `first` on. A gap is 0 in all of them."""
        return (codes == np.arange(first, len(self.levels))[:, None]).astype(float)


def level_key(value: Level) -> str | float:
    """What two spellings of one level share: `Male`, `male ` and `male.`; 1, `1.0` and true."""
    if not isinstance(value, str):
        return float(value)
    text = loose(value).removesuffix(".")
    if text in ("true", "false"):
        return float(text == "true")
    number = parse_number(text)
    return text if number is None else number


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


def distinct_values(series: Cells) -> tuple[np.ndarray, list[Level]]:
    """The values that occur, and each row's place among them: -1 for a gap or a blank."""
    codes, uniques = pd.factorize(series)
    distinct = [plain(value) for value in uniques]
    kept = np.array([value != "" for value in distinct] + [False])
    places = np.where(kept, np.cumsum(kept) - 1, -1)
    return places[codes], [value for value in distinct if value != ""]


def is_numeric(series: Cells) -> bool:
    return series.dtype.kind in "iuf"


def to_numbers(name: str, series: Cells) -> Vector:
    if is_numeric(series):
        numbers = np.array(series, float)
    else:
        codes, distinct = distinct_values(series)
        parsed = [parse_number(value) for value in distinct]
        if None in parsed:
            raise DataError(
                f"{locate(name, series, codes == parsed.index(None))}, where a number belongs; "
                "correct it, declare it missing when reading (na=, --na), "
                "or mark the column as categories with C() in the formula."
            )
        numbers = np.array([*parsed, np.nan])[codes]
    if (infinite := np.isinf(numbers)).any():
        raise DataError(f"{locate(name, series, infinite)}; correct it or leave it blank.")
    return numbers


def locate(name: str, series: Cells, wrong: Mask) -> str:
    """Name the first wrong cell. The series is indexed by its rows' places in the caller's data."""
    first, series = int(wrong.argmax()), pd.Series(series)
    return f"Column {name!r} holds {plain(series.iloc[first])!r} in row {series.index[first] + 1}"
