"""A column's type and levels, and its values as numbers: level codes, with NaN for a gap."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from gapfit.arrays import Matrix, Vector
from gapfit.data.codebook import NOTHING, Declaration, declaration_of
from gapfit.data.codes import holds_code, na_option
from gapfit.data.limit_text import parse_limit
from gapfit.data.limits import is_censored, without_limits
from gapfit.data.values import (
    GAPS,
    Cells,
    Level,
    distinct_values,
    is_numeric,
    level_key,
    locate,
    parse_number,
)
from gapfit.errors import DataError, listed

Kind: TypeAlias = Literal["continuous", "binary", "unordered", "ordered"]


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    levels: tuple[Level, ...] = ()
    low: float = 0.0  # the range of a continuous column at development
    high: float = 0.0
    declared: Declaration = field(default=NOTHING, compare=False)

    @property
    def has_numeric_levels(self) -> bool:
        return bool(self.levels) and all(type(level) in (int, float) for level in self.levels)

    def encode(self, series: Cells) -> Vector:
        series = without_codes(self.name, series, self.declared)
        if self.kind == "continuous" or self.has_numeric_levels:
            series = _as_codes(self.name, series)
        if self.kind == "continuous":
            return to_measurements(self.name, series)
        own = {level.lower() for level in self.levels if isinstance(level, str)}
        codes, distinct = distinct_values(series, GAPS - own)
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
        if level_key(value) in keys:
            return keys.index(level_key(value))
        # A file without labels has their codes. Labels that are numbers would leave that in doubt.
        labels = {level_key(code): level_key(label) for code, label in self.declared.value_labels}
        label = labels.get(level_key(value))
        in_words = all(isinstance(each, str) for each in labels.values())
        return keys.index(label) if in_words and label in keys else None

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


def _as_codes(name: str, series: Cells) -> Cells:
    """Labelled categories as the numbers that their file holds, unless labels are shared."""
    if isinstance(series, pd.Series) and isinstance(series.dtype, pd.CategoricalDtype):
        labels = declaration_of(name, series).value_labels
        codes = {label: code for code, label in labels if isinstance(level_key(label), str)}
        if labels and len(codes) == len(labels):
            return series.cat.rename_categories(lambda level: codes.get(level, level))
    return series


def without_codes(name: str, series: Cells, declared: Declaration) -> Cells:
    """With gaps for the codes that development had, unless these data were vouched for."""
    if not declared.missing_codes or declaration_of(name, series).values_are_real:
        return series
    coded = holds_code(series, declared.spellings_of_gaps)
    return pd.Series(series).astype(object).mask(coded) if coded.any() else series


def to_numbers(name: str, series: Cells) -> Vector:
    """For what is never imputed, such as an outcome or a time, and so cannot be censored."""
    numbers = to_measurements(name, series)
    if (censored := is_censored(numbers)).any():
        raise DataError(
            f"{locate(name, series, censored)}, a censored value, where an exact number belongs; "
            "correct it, or for a measured outcome, use gapfit.impute and then its analyse."
        )
    return numbers


def to_measurements(name: str, series: Cells) -> Vector:
    """Numbers, gaps, and for the likes of `<5`, gaps that carry their limits."""
    if is_numeric(series):
        numbers = without_limits(np.asarray(series, float))
    else:
        codes, distinct = distinct_values(series)
        parsed = [parse_limit(v) if (n := parse_number(v)) is None else n for v in distinct]
        if None in parsed:
            first = parsed.index(None)
            raise DataError(
                f"{locate(name, series, codes == first)}, where a number belongs; correct it, "
                f"declare it missing with {na_option({name: [distinct[first]]})}, "
                f"or if they are categories, give types={ {name: 'unordered'} } (--type)."
            )
        numbers = np.array([*parsed, np.nan])[codes]
    if (infinite := np.isinf(numbers)).any():
        raise DataError(f"{locate(name, series, infinite)}; correct it or leave it blank.")
    return numbers
