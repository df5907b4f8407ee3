"""Whether each column of a text file has decimal points or decimal commas."""

import re
import shlex
from collections.abc import Hashable, Iterable, Mapping
from typing import TypeAlias

import pyarrow.compute as pc

from gapfit.data.cells import NUMBER, Text, anywhere
from gapfit.data.column_names import find_name
from gapfit.data.limit_text import SIGN
from gapfit.errors import DataError, require_choice

_ByColumn: TypeAlias = Mapping[Hashable, str]
Decimal: TypeAlias = str | _ByColumn | Iterable[str | _ByColumn] | None

_OTHER = {".": ",", ",": "."}
_START = f"^(?:{SIGN})?"
_EITHER = _START + r"[-+]?[1-9][0-9]{0,2}[%s][0-9]{3}(?: ?%%)?$"  # such as 1,234
_HUNDREDS = r"^[-+]?[1-9][0-9]{1,2}$"


def _only(mark: str) -> str:
    """Text that is a number only if this is the decimal mark, since no thousands look like it."""
    own, other = re.escape(mark), re.escape(_OTHER[mark])
    groups = f"[1-9][0-9]{{0,2}}(?:{other}[0-9]{{3}})"
    shapes = (
        f"[0-9]*{own}(?:[0-9]{{1,2}}|[0-9]{{4,}}|[0-9]+[eE][-+]?[0-9]+)",
        f"(?:0?|[0-9]{{4,}}){own}[0-9]{{3}}",
        f"{groups}+{own}[0-9]*",
        f"{groups}{{2,}}",
        f"[0-9]{{1,3}}(?:[ \u00a0\u202f'\u2019][0-9]{{3}})+{own}[0-9]+",
    )
    return f"{_START}[-+\u2212]?(?:{'|'.join(shapes)})(?: ?%)?$"


def given_marks(decimal: Decimal) -> tuple[str | None, dict[Hashable, str]]:
    """The caller's mark for the whole file, and those for single columns."""
    entries = [decimal] if isinstance(decimal, str | Mapping) else list(decimal or ())
    whole, by_column = None, dict[Hashable, str]()
    for entry in entries:
        if isinstance(entry, Mapping):
            by_column |= entry
        else:
            whole = entry
    for mark in [whole, *by_column.values()]:
        require_choice("decimal", mark, [*NUMBER, None])
    return whole, by_column


def decimal_marks(
    cells: Mapping[str, Text], delimiter: str | None, decimal: Decimal
) -> dict[str, str | None]:
    """A column with None is left as typed. A file with no delimiter has numbers of its own, which
    say nothing of those in its text.
    """
    whole, by_column = given_marks(decimal)
    given = {find_name(list(cells), name): mark for name, mark in by_column.items()}
    if delimiter is None:
        return {name: given.get(name, whole) for name in cells}
    shown = {name: _marks_shown(text) for name, text in cells.items() if name not in given}
    votes = {mark: sum(mark in marks for marks in shown.values()) for mark in NUMBER}
    usual = whole or (None if votes["."] == votes[","] else max(votes, key=votes.__getitem__))
    marks: dict[str, str | None] = dict(given)
    for name, own in shown.items():
        if len(own) > 1 or (own == [","] and usual == "."):
            marks[name] = None  # among points, 1,2 is as likely to be a list
        elif own or whole:
            marks[name] = own[0] if own else whole
        else:
            marks[name] = _by_other_columns(name, cells[name], usual, delimiter)
    return marks


def _marks_shown(text: Text) -> list[str]:
    points, commas = (pc.max(pc.count_substring(text, mark)).as_py() for mark in ".,")
    possible = {".": points or commas > 1, ",": commas or points > 1}
    return [mark for mark in NUMBER if possible[mark] and anywhere(text, _only(mark))]


def _by_other_columns(name: str, text: Text, usual: str | None, delimiter: str) -> str:
    """Nothing in the column settles its mark, which matters only for the likes of `1,234`."""
    if usual:
        # Beside smaller whole numbers, or between commas, these are surely thousands.
        trusted = anywhere(text, _HUNDREDS) or (usual, delimiter) == (".", ",")
        doubtful = "" if trusted else _OTHER[usual]
    else:
        doubtful = "," if delimiter == "," else ".,"
    either = pc.match_substring_regex(text, _EITHER % doubtful) if doubtful else None
    if either is None or (row := pc.index(either, True).as_py()) < 0:
        return usual or "."
    cell = text[row].as_py()
    own = "." if "." in cell else ","
    ways = (
        f"decimal={ {name: mark} } (--decimal {shlex.quote(f'{name}={mark}')})"
        if usual
        else f"decimal={mark!r} (--decimal {mark})"
        for mark in (own, _OTHER[own])
    )
    raise DataError(
        f"{cell!r} in column {name!r}, row {row + 1}, may hold a decimal mark or a thousands "
        f"separator; for the first give {next(ways)}, and for the second {next(ways)}."
    )
