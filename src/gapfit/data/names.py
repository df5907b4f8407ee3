"""Hiding column names from Python's grammar, which would rewrite or refuse many of them."""

import re

from gapfit.errors import FormulaError

# A string, a quoted name, a number (R's 10L is 10), or a bare name that is no function or
# keyword argument.
_WORD = re.compile(
    r"""'[^']*'|"[^"]*"|`(?P<quoted>[^`]+)`|(?P<number>\d+\.?\d*(?:[eE][-+]?\d+)?)L?"""
    r"|(?P<bare>[^\W\d][\w.]*+)(?!\s*(?:\(|=(?!=)))|\w+|\^|\n"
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
        name = word["quoted"] or word["bare"]
        if word["bare"] in self._keywords or not (name or word["number"]):
            return _RESPELT.get(word[0], word[0])
        # Python would read a number and a placeholder that touch, as in 10_2, as one word.
        if touching := re.match(r"[\w`.]+", word.string[word.end() :]):
            raise FormulaError(
                f"Cannot read {word[0] + touching[0]!r} in {self.text!r}; put an operator between "
                "a number and a name, and `backticks` around odd names."
            )
        if not name:
            return word["number"]
        self._names.append(name)
        return f"_{len(self._names) - 1}"

    def unmask(self, word: str) -> str:
        if not re.fullmatch(r"_\d+", word):
            raise FormulaError(f"Cannot read {self.text!r}; put `backticks` around odd names.")
        return self._names[int(word[1:])]
