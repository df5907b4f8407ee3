"""From a file's bytes to text."""

import codecs
import re
from collections.abc import Iterable
from pathlib import Path

from gapfit.errors import DataError, SettingError

WESTERN = "cp1252"
_NAMES = {"utf-8": "UTF-8", "utf-8-sig": "UTF-8", "utf-16": "UTF-16", WESTERN: "Windows-1252"}
_ACCENTED_WORD = re.compile(r"\w{0,20}[^\x00-\x7f]\w{0,20}")


def checked_encoding(encoding: str | None) -> str | None:
    try:
        "".encode(encoding or "utf-8")
    except (LookupError, TypeError):
        raise SettingError(
            f"encoding cannot be {encoding!r}; give one such as 'utf-8' or 'cp1250'."
        ) from None
    return encoding and codecs.lookup(encoding).name


def read_text(file: Path, encoding: str | None) -> tuple[str, str]:
    """The text, and its encoding."""
    import chardet

    raw = file.read_bytes()
    # Unlimited guessing garbles Western text.
    known = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", WESTERN]
    found = (
        encoding
        or chardet.detect(raw, include_encodings=known, max_bytes=len(raw) + 1, compat_names=False)[
            "encoding"
        ]
    )
    try:
        text = raw.decode(found or "utf-8").removeprefix("\ufeff")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise DataError(
            f"{str(file)!r} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}; name its "
            "encoding, as in encoding='cp1250' (--encoding cp1250), or end its name as its format "
            "does, such as .xlsx."
        )
    return text, codecs.lookup(found or "utf-8").name


def encoding_in_words(encoding: str, given: str | None, texts: Iterable[str]) -> str:
    """Any single-byte text reads as Windows-1252, so the user is shown a word to judge it by."""
    name = _NAMES.get(encoding.removesuffix("-le").removesuffix("-be"), encoding)
    if given or encoding != WESTERN:
        return name
    for text in texts:
        if not text.isascii() and (accent := re.search(r"[^\x00-\x7f]", text)):
            word = _ACCENTED_WORD.search(text, max(accent.start() - 20, 0))
            return f"{name} (if {word and word[0]!r} is misspelt, give encoding= or --encoding)"
    return "UTF-8"  # plain ASCII
