"""What the text of a cell means: a gap, a number in either decimal convention, or just text."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gapfit.errors import DataError

Text: TypeAlias = pa.ChunkedArray  # a column of cells
Codes: TypeAlias = Iterable[str | float] | str | float

# `None` is absent on purpose: it is a common category, and among numbers it may mean zero.
GAPS = frozenset(["", ".", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"])

_SPACES = " \u00a0\u202f'\u2019"  # these only ever separate thousands
_MINUS = "\u2212"


def _number(mark: str, thousands: str) -> str:
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands}{_SPACES}][0-9]{{3}})+)"
    return f"^[-+{_MINUS}]?(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?$"


_NUMBER = {".": _number(".", ","), ",": _number(",", ".")}
ANY_NUMBER = re.compile("|".join(_NUMBER.values()))
_PLAIN = r"^[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?$"
_CODE = "^(?:0[0-9]+|[0-9]{16,})$"  # as a number it would lose zeros or digits


def is_number(text: str) -> bool:
    """Whether the text is a number in either convention."""
    return bool(ANY_NUMBER.fullmatch(text))


@dataclass(frozen=True)
class CellReader:
    decimal: str | None  # None takes only plain numbers
    gaps: frozenset[str]
    numeric_gaps: tuple[float, ...]

    @classmethod
    def for_table(
        cls, columns: Mapping[str, Text], delimiter: str | None, na: Codes, decimal: str | None
    ) -> "CellReader":
        """A file with no delimiter has its own numbers, which say nothing of those in its text."""
        codes = [str(code) for code in ([na] if np.isscalar(na) else na)]  # type: ignore[union-attr]
        numeric = tuple(float(code) for code in codes if re.match(r"-?[0-9]+\.?[0-9]*$", code))
        mark = decimal or (_decimal_mark(columns, delimiter) if delimiter else None)
        return cls(mark, GAPS.union(codes), numeric)

    def convert(self, cells: Text) -> pd.Series:
        text = pc.if_else(pc.is_in(cells, pa.array(self.gaps)), None, cells)
        numeric = pc.match_substring_regex(text, _NUMBER[self.decimal] if self.decimal else _PLAIN)
        thousands = f"[{_SPACES}{'.,'.replace(self.decimal or '.', '')}]"
        if self.decimal == "," or _anywhere(text, f"{thousands}|{_MINUS}"):
            plain = pc.replace_substring_regex(text, thousands, "")
            plain = pc.replace_substring(pc.replace_substring(plain, ",", "."), _MINUS, "-")
            text = pc.if_else(numeric, plain, text)
        if not pc.all(numeric, min_count=0).as_py() or _anywhere(text, _CODE):
            return text.to_pandas()
        numbers = np.array(pc.cast(text, pa.float64()).to_numpy())
        numbers[np.isin(numbers, self.numeric_gaps)] = np.nan
        whole = (np.abs(numbers) < 2**53).all() and (numbers == np.rint(numbers)).all()
        return pd.Series(numbers.astype(np.int64) if whole else numbers, copy=False)


def _anywhere(text: Text, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(text, pattern)).as_py())


def _decimal_mark(columns: Mapping[str, Text], delimiter: str) -> str:
    """The mark that most columns can only be read with. `1,234` alone settles nothing."""
    votes, doubtful = {".": 0, ",": 0}, None
    for name, cells in columns.items():
        first_row = 1
        for chunk in cells.chunks:
            point, comma = (
                pc.match_substring_regex(chunk, pattern).to_numpy(False)
                for pattern in _NUMBER.values()
            )
            if (settling := point != comma).any():
                votes["." if point[settling.argmax()] else ","] += 1
                break
            marked = pc.match_substring_regex(chunk, "," if delimiter == "," else "[.,]")
            if not doubtful and (either := point & marked.to_numpy(False)).any():
                row = int(either.argmax())
                doubtful = f"{chunk[row].as_py()!r} in column {name!r}, row {first_row + row},"
            first_row += len(chunk)
    if doubtful and votes["."] == votes[","]:
        raise DataError(
            f"{doubtful} may hold a decimal mark or a thousands separator; "
            "give the decimal mark with decimal='.' or decimal=',' (--decimal)."
        )
    return "," if votes[","] > votes["."] else "."
