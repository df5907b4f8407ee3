"""Hiding column names from Python's grammar, which would rewrite or refuse many of them."""

import re

from gapfit.errors import FormulaError

# A string, a quoted name, a number, or a bare name that is no function or keyword argument.
_WORD = re.compile(
    r"""'[^']*'|"[^"]*"|`([^`]+)`|\d+\.?\d*(?:[eE][-+]?\d+)?"""
    r"|([^\W\d][\w.]*+)(?!\s*(?:\(|=(?!=)))|\w+|\^|\n"
)
_RESPELT = {"^": "**", "\n": " "}


class MaskedText:
    """Text with a placeholder such as `_0` for each name, and `**` for `^`."""

    def __init__(self, text: str, keywords: frozenset[str] = frozenset()) -> None:
        self.text = " ".join(text.split())
        self._names: list[str] = []
        self._keywords = keywords
        self.masked = _WORD.sub(self._mask, text).strip()

    def _mask(self, word: re.Match[str]) -> str:
        if not (name := word[1] or word[2]) or word[2] in self._keywords:
            return _RESPELT.get(word[0], word[0])
        self._names.append(name)
        return f"_{len(self._names) - 1}"

    def unmask(self, word: str) -> str:
        if not re.fullmatch(r"_\d+", word):
            raise FormulaError(f"Cannot read {self.text!r}; put `backticks` around odd names.")
        return self._names[int(word[1:])]
