"""What the text of a cell means: a gap, a number in either decimal convention, or just text."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gapfit.errors import DataError

# `None` is absent on purpose: it is a common category, and among numbers it may mean zero.
GAPS = frozenset(["", ".", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"])

_SPACES = " \u00a0\u202f'\u2019"  # these only ever separate thousands


def _number(mark: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands}{_SPACES}][0-9]{{3}})+)"
    return re.compile(rf"[-+\u2212]?(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?\d+)?")


_NUMBER = {".": _number(".", ","), ",": _number(",", ".")}
_TO_PLAIN = {
    ".": str.maketrans("\u2212", "-", "," + _SPACES),
    ",": str.maketrans("\u2212,", "-.", "." + _SPACES),
}
_UNUSUAL = re.compile(r"[^-+.0-9eE]")
_CODE = re.compile(r"0[0-9]+|[0-9]{16,}")  # as a number it would lose zeros or digits


def is_number(text: str) -> bool:
    """Whether the text is a number in either convention."""
    return any(pattern.fullmatch(text) for pattern in _NUMBER.values())


@dataclass(frozen=True)
class CellReader:
    decimal: str
    gaps: frozenset[str]
    numeric_gaps: tuple[float, ...]

    @classmethod
    def for_table(
        cls,
        columns: Mapping[str, Sequence[str]],
        delimiter: str,
        na: Iterable[str | float] | str | float,
        decimal: str | None,
    ) -> "CellReader":
        codes = [str(code) for code in ([na] if np.isscalar(na) else na)]  # type: ignore[union-attr]
        numeric = tuple(float(code) for code in codes if _NUMBER["."].fullmatch(code))
        return cls(decimal or _decimal_mark(columns, delimiter), GAPS.union(codes), numeric)

    def convert(self, cells: Sequence[str]) -> pd.Series:
        column = np.array(cells, object)
        present = ~pd.Series(column, dtype=object).isin(self.gaps).to_numpy()
        text = column[present]
        joined = "".join(text)
        if _UNUSUAL.search(joined) or (self.decimal == "," and "." in joined):
            pattern, plain = _NUMBER[self.decimal], _TO_PLAIN[self.decimal]
            respelt = {t: t.translate(plain) if pattern.fullmatch(t) else t for t in set(text)}
            text = np.array([respelt[cell] for cell in text], object)
            joined = "".join(respelt.values())
        numbers = np.full(column.size, np.nan)
        try:
            if _UNUSUAL.search(joined) or any(map(_CODE.fullmatch, text)):
                raise ValueError
            numbers[present] = text.astype(float)
        except ValueError:
            column[present], column[~present] = text, np.nan
            return pd.Series(column)
        numbers[np.isin(numbers, self.numeric_gaps)] = np.nan
        whole = (np.abs(numbers) < 2**53).all() and (numbers == np.rint(numbers)).all()
        return pd.Series(numbers.astype(np.int64) if whole else numbers)


def _decimal_mark(columns: Mapping[str, Sequence[str]], delimiter: str) -> str:
    """The mark that most columns can only be read with. `1,234` alone settles nothing."""
    votes = {".": 0, ",": 0}
    doubtful = None
    for name, cells in columns.items():
        for row, cell in enumerate(cells):
            if "." in cell or "," in cell:
                marks = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell)]
                if len(marks) == 1:
                    votes[marks[0]] += 1
                    break
                if marks and not doubtful and (delimiter != "," or "," in cell):
                    doubtful = f"{cell!r} in column {name!r}, row {row + 1},"
    if doubtful and votes["."] == votes[","]:
        raise DataError(
            f"{doubtful} may hold a decimal mark or a thousands separator; "
            "give the decimal mark with decimal='.' or decimal=',' (--decimal)."
        )
    return "," if votes[","] > votes["."] else "."
