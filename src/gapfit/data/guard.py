"""The leading quote that stops a spreadsheet from running a text file's cell as a formula."""

from typing import TypeVar

import pyarrow as pa
import pyarrow.compute as pc

Strings = TypeVar("Strings", pa.Array, pa.ChunkedArray)

# Grades such as + and -- are no formulas, and neither is a number with a sign.
_FORMULA = r"(?:[=@\t\r][\s\S]|[-+]+[^-+])"
_SIGNED_NUMBER = "[-+][.,]?[0-9][0-9.,' \u00a0\u202f\u2019]*(?:[eE][-+]?[0-9]+)?%?$"


def guarded(cells: Strings) -> Strings:
    """Put a quote before each formula. One that has quotes already gets another."""
    needs_quote = _formulas_after(cells, "'*")
    if not pc.any(needs_quote).as_py():
        return cells
    return pc.if_else(needs_quote, pc.utf8_replace_slice(cells, 0, 0, "'"), cells)


def unguarded(cells: Strings) -> Strings:
    """Take off exactly the quotes that `guarded` puts on."""
    if not pc.any(pc.starts_with(cells, "'")).as_py():
        return cells
    return pc.if_else(_formulas_after(cells, "'+"), pc.utf8_slice_codeunits(cells, 1), cells)


def _formulas_after(cells: Strings, quotes: str) -> Strings:
    return pc.and_not(
        pc.match_substring_regex(cells, f"^{quotes}{_FORMULA}"),
        pc.match_substring_regex(cells, f"^{quotes}{_SIGNED_NUMBER}"),
    )
