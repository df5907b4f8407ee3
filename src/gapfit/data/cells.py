"""What the text of a cell means: a gap, a number in either decimal convention, or just text."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gapfit.data.identifiers import names_an_identifier
from gapfit.data.limit_text import SIGN
from gapfit.data.values import GAPS

Text: TypeAlias = pa.ChunkedArray  # a column of cells

# These may also be real levels, such as sodium, so in a frame they are left alone.
_GAP_WORDS = frozenset(["na", "null"])
_SURE_GAPS, _ALL_GAPS = pa.array(GAPS), pa.array(GAPS | _GAP_WORDS)
_BESIDE_SODIUM = pa.array(["K", "Cl", "Ca"])
# Among numbers these may hide a real zero or an infinity, so there they are left to be refused.
_FAILED_SUMS = pa.array(["#div/0!", "#num!"])
_EVERYDAY_GAPS = ("", ".", "NA", "N/A", "NaN", "nan", "NULL", "null")
_SPACES = " \u00a0\u202f'\u2019"  # these only ever separate thousands
_MINUS = "\u2212"
_DIAGNOSIS = re.compile(r"(?i)icd|code|diag|\bdx")
_PERCENT = "[ \u00a0\u202f]?%$"


def _number(mark: str, thousands: str) -> str:
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands}{_SPACES}][0-9]{{3}})+)"
    return f"^[-+{_MINUS}]?(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?$"


NUMBER = {".": _number(".", ","), ",": _number(",", ".")}
ANY_NUMBER = re.compile("|".join(NUMBER.values()))
_LIMIT = {mark: f"^{SIGN}{number.removeprefix('^')}" for mark, number in NUMBER.items()}
_ANY_LIMIT = "|".join(_LIMIT.values())
_NUMBER_OR_LIMIT = f"{ANY_NUMBER.pattern}|{_ANY_LIMIT}"
_PLAIN = r"^[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?$"
_CODE = "^(?:0[0-9]+|[0-9]{16,})$"  # as a number it would lose zeros or digits


def is_number(text: str) -> bool:
    """Whether the text is a number or a percentage, in either convention."""
    return bool(ANY_NUMBER.fullmatch(re.sub(_PERCENT, "", text)))


def is_gap(text: str) -> bool:
    return text.lower() in GAPS or text.lower() in _GAP_WORDS


def anywhere(text: Text, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(text, pattern)).as_py())


def without_gaps(cells: Text, keep_words: bool, unusual: Counter[str]) -> Text:
    """Nulls in place of gaps. Those that are spelt in an unusual way are counted."""
    lower = pc.ascii_lower(cells)
    gaps, failed = pc.is_in(lower, _ALL_GAPS), pc.is_in(lower, _FAILED_SUMS)
    if keep_words or pc.any(failed).as_py():
        rest = cells.filter(pc.invert(pc.or_(gaps, failed)))
        if pc.any(pc.invert(pc.match_substring_regex(rest, _NUMBER_OR_LIMIT))).as_py():
            gaps = pc.or_(pc.is_in(lower, _SURE_GAPS) if keep_words else gaps, failed)
    if pc.any(pc.is_in(cells, _BESIDE_SODIUM)).as_py():
        gaps = pc.and_not(gaps, pc.equal(cells, "Na"))
    for spelling in pc.value_counts(cells.filter(gaps)).to_pylist():
        if spelling["values"] not in _EVERYDAY_GAPS:
            unusual[spelling["values"]] += spelling["counts"]
    return pc.if_else(gaps, None, cells)


def with_ascii_digits(cells: Text) -> Text:
    """East Asian keyboards type numbers at full width."""
    if pc.all(pc.string_is_ascii(cells)).as_py():
        return cells
    narrow = pc.utf8_normalize(cells, "NFKC")
    is_wide = pc.match_substring_regex(cells, "[\uff10-\uff19]")
    return pc.if_else(
        pc.and_(is_wide, pc.match_substring_regex(narrow, ANY_NUMBER.pattern)), narrow, cells
    )


def without_percent_signs(text: Text) -> Text | None:
    """None unless every number has one: among others, 0.5 might be 50%."""
    if not pc.any(pc.ends_with(text, "%")).as_py() or anywhere(text, ANY_NUMBER.pattern):
        return None
    bare = pc.replace_substring_regex(text, _PERCENT, "")
    signed = bare.filter(pc.ends_with(text, "%"))
    are_amounts = pc.all(pc.match_substring_regex(signed, _NUMBER_OR_LIMIT)).as_py()
    return bare if are_amounts and anywhere(signed, ANY_NUMBER.pattern) else None


def with_plain_numbers(text: Text, mark: str | None) -> Text:
    """Numbers with a decimal point and no separator. With no mark, the text is left as it is."""
    thousands = f"[{_SPACES}{'.,'.replace(mark or '.', '')}]"
    if mark is None or not (mark == "," or anywhere(text, f"{thousands}|{_MINUS}")):
        return text
    plain = pc.replace_substring_regex(text, thousands, "")
    plain = pc.replace_substring(pc.replace_substring(plain, ",", "."), _MINUS, "-")
    numbers, limits = (pc.match_substring_regex(text, shape[mark]) for shape in (NUMBER, _LIMIT))
    # Beside only such levels as `1,000-2,000`, a limit is one more level, and keeps its spelling.
    if pc.any(numbers).as_py() or pc.all(limits).as_py():
        numbers = pc.or_(numbers, limits)
    return pc.if_else(numbers, plain, text)


def as_numbers_or_text(name: str, text: Text) -> pd.Series:
    numeric = pc.all(pc.match_substring_regex(text, _PLAIN), min_count=0).as_py()
    if not numeric or anywhere(text, _CODE):
        return text.to_pandas().rename(name)
    numbers = pc.cast(text, pa.float64())
    is_code = names_an_identifier(name) or _DIAGNOSIS.search(name)
    if is_code and len(numbers.unique()) < len(text.unique()):
        return text.to_pandas().rename(name)  # 1.1 and 1.10 are two patients, or two diagnoses
    values = np.array(numbers.to_numpy())
    whole = (np.abs(values) < 2**53).all() and (values == np.rint(values)).all()
    return pd.Series(values.astype(np.int64) if whole else values, name=name, copy=False)


def as_numbers(cells: Text, mark: str | None) -> np.ndarray:
    """NaN wherever a cell is no number."""
    text = with_plain_numbers(pc.replace_substring_regex(cells, _PERCENT, ""), mark)
    numeric = pc.if_else(pc.match_substring_regex(text, _PLAIN), text, None)
    return np.array(pc.cast(numeric, pa.float64()).to_numpy())


def height(cells: Mapping[str, Text]) -> int:
    return len(next(iter(cells.values())))
