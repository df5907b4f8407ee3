"""The caller's `na=`: which codes belong to which columns, and blanking them."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa

from gapfit.arrays import Mask, Vector
from gapfit.data.cells import as_numbers_or_text
from gapfit.data.codebook import Declaration, attach
from gapfit.data.codes import holds_code, is_usual_code, likely_codes, na_option
from gapfit.data.column_names import find_name
from gapfit.data.identifiers import numbers_identify
from gapfit.data.values import Level, is_numeric, numbers_among, parse_number, plain
from gapfit.errors import DataError, SettingError, listed, some

_ByColumn: TypeAlias = Mapping[Hashable, Level | Iterable[Level]]
Codes: TypeAlias = Level | _ByColumn | Iterable[Level | _ByColumn]


@dataclass
class MissingCodes:
    everywhere: list[Level] = field(default_factory=list)
    by_column: dict[str, list[Level]] = field(default_factory=dict)
    vouched_for: set[str] = field(default_factory=set)  # columns that were given an empty list

    @classmethod
    def of(cls, na: Codes, names: Sequence[str]) -> "MissingCodes":
        found = cls()
        for entry in _as_list(na):
            if not isinstance(entry, Mapping):
                found.everywhere.append(_as_code(entry))
                continue
            for wanted, given in entry.items():
                name = find_name(names, wanted)
                if codes := [_as_code(code) for code in _as_list(given)]:
                    found.by_column.setdefault(name, []).extend(codes)
                else:
                    found.vouched_for.add(name)
        return found

    def apply(
        self, given: pd.DataFrame, codebook: Mapping[str, Declaration]
    ) -> tuple[pd.DataFrame, list[str]]:
        """A frame with gaps for the codes and with its codebook, and what each code blanked."""
        frame, columns = given.copy(deep=False), {str(n): series for n, series in given.items()}
        declared = self._declare(columns, codebook)
        blanked: dict[Level, list[str]] = {code: [] for code in self.everywhere}
        most_rows: dict[Level, int] = {}  # in any one column
        for place, (name, series) in enumerate(given.items()):
            entry = declared[str(name)]
            for code in entry.missing_codes:
                spellings = msgspec.structs.replace(entry, missing_codes=(code,)).spellings_of_gaps
                if count := (coded := holds_code(series, spellings)).sum():
                    blanked.setdefault(code, []).append(f"{count:,} in {str(name)!r}")
                    most_rows[code] = max(int(count), most_rows.get(code, 0))
                    frame.isetitem(place, series := _blanked(series, coded))
                elif code in self.by_column.get(str(name), ()):
                    blanked.setdefault(code, [])
        attach(frame, {name: entry.counting(most_rows) for name, entry in declared.items()})
        return frame, [
            f"Cells blanked by the code {code!r}: {some(counts) or 'none'}."
            for code, counts in blanked.items()
        ]

    def _declare(
        self, columns: Mapping[str, pd.Series], codebook: Mapping[str, Declaration]
    ) -> dict[str, Declaration]:
        """Each column's declaration, with the codes that apply to it."""
        declared = {}
        for name in columns:
            entry = codebook.get(name, Declaration()).with_codes(*self.by_column.get(name, ()))
            if name in self.vouched_for:
                entry = msgspec.structs.replace(entry, values_are_real=True)
            declared[name] = entry
        for code in self.everywhere:
            for name in self._columns_of(code, columns, declared):
                declared[name] = declared[name].with_codes(code)
        return declared

    def _columns_of(
        self, code: Level, columns: Mapping[str, pd.Series], declared: Mapping[str, Declaration]
    ) -> list[str]:
        """Where a bare code cannot be a real value. Meeting it anywhere else is an error."""
        open_ = [name for name in columns if name not in self.vouched_for]
        if isinstance(code, str):
            return open_
        apart, doubtful = list[str](), list[str]()
        for name in open_:
            numbers, entry = numbers_among(columns[name]), declared[name]
            numbers = numbers[np.isfinite(numbers)]
            others = numbers[~holds_code(numbers, [*self.everywhere, *entry.missing_codes])]
            if not _is_ordinary(code, others) or _says_missing(entry, code):
                apart.append(name)
            elif holds_code(numbers, [code]).any() and not numbers_identify(name, numbers, True):
                (apart if code in likely_codes(numbers) else doubtful).append(name)
        if doubtful:
            as_gap = na_option(dict.fromkeys(doubtful, (code,)), code)
            raise DataError(
                f"The missing code {code!r} lies among the ordinary values of {listed(doubtful)}; "
                f"if it means missing there, give {as_gap}, "
                f"and if it is real there, {na_option(dict.fromkeys(doubtful, ()), code)}."
            )
        return apart


def _says_missing(entry: Declaration, code: Level) -> bool:
    """Declared for this column already, or one of its labels' codes that is usual for a gap."""
    labelled = code in dict(entry.value_labels) and is_usual_code(float(code))
    return code in entry.missing_codes or labelled


def _is_ordinary(code: float, others: Vector) -> bool:
    """Within the other values, or no further past them than the next one might be."""
    if not others.size or code < 0 <= others.min():
        return False
    reach = max(np.ptp(others) / 10, float((others % 1 == 0).all()))
    return bool(others.min() - reach <= code <= others.max() + reach)


def _as_list(given: Any) -> list[Any]:
    several = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
    return list(given) if several else [given]


def _as_code(given: object) -> Level:
    if not isinstance(given, str | int | float | np.number):
        raise SettingError(f"na cannot hold {given!r}; write it like na={{'copper': [999]}}.")
    code = plain(given)
    if isinstance(code, str):
        number = parse_number(re.sub(r"^(-?\d+),(\d{1,2})$", r"\1.\2", code))
        return code if number is None else plain(number)
    return code


def _blanked(series: pd.Series, coded: Mask) -> pd.Series:
    if is_numeric(series):
        return series.mask(coded)
    if isinstance(series.dtype, pd.CategoricalDtype):
        return series.cat.remove_categories(series[coded].unique().tolist())
    # Without its codes, a column of text may be one of numbers.
    rest = series.mask(coded)
    text = pa.array(rest.map(str, na_action="ignore"), pa.string(), from_pandas=True)
    numbers = as_numbers_or_text(str(series.name), pa.chunked_array([text]))
    return numbers.set_axis(series.index) if is_numeric(numbers) else rest
