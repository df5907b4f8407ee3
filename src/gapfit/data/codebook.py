"""What a file, or its reader, declared about each column. It travels in a frame's `attrs`."""

import re
from collections.abc import Mapping
from functools import lru_cache

import msgspec
import pandas as pd

from gapfit.data.codes import reads_as_missing
from gapfit.data.values import Cells, Level, level_key

KEY = "codebook"
Code = bool | int | float | str
_STOCK_PHRASE = re.compile(
    r"(?i)\W*([a-z]?|n[/.]?[adk]|dk|nan|null|none|unk|unknown|missing|refused|declined|pending"
    r"|no (answer|data)|don.?t know|not (known|done|recorded|measured|applicable|available))\W*"
)


class Declaration(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What was declared about a column, besides its type and levels."""

    label: str = ""
    unit: str = ""
    missing_codes: tuple[Code, ...] = ()
    value_labels: tuple[tuple[Code, str], ...] = ()
    values_are_real: bool = False  # the caller vouched for those that look like codes
    rows_with_text: tuple[tuple[str, int], ...] = ()  # for codes that may be a patient's own words

    def with_codes(self, *codes: Level) -> "Declaration":
        united = tuple(dict.fromkeys([*self.missing_codes, *codes]))
        return msgspec.structs.replace(self, missing_codes=united)

    def counting(self, rows: Mapping[Level, int]) -> "Declaration":
        """With how many rows had each text code, unless it is a stock phrase or a value's label."""
        before = dict(self.rows_with_text)
        labelled = {level_key(each) for pair in self.value_labels for each in pair}
        counts = tuple(
            (code, max(rows.get(code, 0), before.get(code, 0)))
            for code in self.missing_codes
            if isinstance(code, str)
            and isinstance(level_key(code), str)
            and not (_STOCK_PHRASE.fullmatch(code) or level_key(code) in labelled)
        )
        return msgspec.structs.replace(self, rows_with_text=counts)

    def shared(self, fewest_rows: int) -> "Declaration":
        """For a model file: without the text that too few rows had."""
        rare = {code for code, rows in self.rows_with_text if max(rows, 1) < fewest_rows}
        kept = tuple(code for code in self.missing_codes if code not in rare)
        return msgspec.structs.replace(self, missing_codes=kept, rows_with_text=())

    @property
    def spellings_of_gaps(self) -> list[Level]:
        """Its missing codes, with the label of each, and the code of each that is a label."""
        keys = set(map(level_key, self.missing_codes))
        spellings: list[Level] = list(self.missing_codes)
        for code, label in self.value_labels:
            if isinstance(level_key(label), str) and level_key(label) in keys:
                spellings.append(code)
            elif level_key(code) in keys and reads_as_missing(label):
                spellings.append(label)
        return spellings


NOTHING = Declaration()


def codebook_of(data: pd.DataFrame | Cells) -> Mapping[str, Declaration]:
    """A frame's, which each of its columns carries too."""
    return decode(getattr(data, "attrs", {}).get(KEY, "{}"))


def declaration_of(name: str, series: Cells) -> Declaration:
    own = getattr(series, "name", None)
    return codebook_of(series).get(name if own is None else str(own), NOTHING)


def attach(frame: pd.DataFrame, codebook: Mapping[str, Declaration]) -> None:
    # As text, since pandas copies `attrs` deeply at every step, and writes them to Parquet as JSON.
    if declared := {name: entry for name, entry in codebook.items() if entry != NOTHING}:
        frame.attrs[KEY] = msgspec.json.encode(declared).decode()


@lru_cache(16)
def _decoded(text: str) -> Mapping[str, Declaration]:
    try:
        return msgspec.json.decode(text, type=dict[str, Declaration])
    except msgspec.DecodeError:  # another program's attribute of the same name
        return {}


def decode(text: object) -> Mapping[str, Declaration]:
    return _decoded(text) if isinstance(text, str) else {}
