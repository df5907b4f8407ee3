"""Hiding names and levels from Python's grammar, which would rewrite or refuse many of them."""

import ast
import re
from collections.abc import Callable

from gapfit.errors import FormulaError

_WORD = re.compile(
    r"""(?P<level>'[^']*'|"[^"]*")|`(?P<quoted>[^`]+)`"""
    r"|(?P<number>\d+\.?\d*(?:[eE][-+]?\d+)?)L?"  # R's 10L is 10
    r"|(?:TRUE|FALSE|True|False|as\.factor)(?![\w.])"
    r"|(?:and|or|not|in)(?![\w.]|\s*(?:$|[)+*/:^~,<>=&|%]|!=|- ))"  # unless placed as a column is
    r"|(?P<bare>[^\W\d][\w.]*+)(?!\s*(?:\(|=(?!=)))"  # no function, and no keyword argument
    r"|%in%|\w+|\^|\n"
)
_RESPELT = {"^": "**", "\n": " ", "TRUE": "True", "FALSE": "False", "as.factor": "factor"}
# As in R, `@` binds more tightly than a sum, and the other three more loosely than a comparison.
_R_OPERATORS = {"%in%": " @ ", "&&?": " and ", r"\|\|?": " or ", "!(?!=)": " not "}
_NOT_FROM_R = {
    r"%in%[\s(c]*\d+\s*:": "list the values in place of a range, as in I(stage %in% c(3, 4))",
    r"\bas\.(numeric|integer)\(": "leave out the conversion to numbers, as in I(age > 50)",
}


class MaskedText:
    """Text with `_0` and so on for each name, `'_1'` for each quoted level, and `**` for `^`."""

    def __init__(self, text: str) -> None:
        self.text = " ".join(text.split())
        self._hidden: dict[str, str] = {}
        self.masked = _WORD.sub(self._mask, text).strip()

    def _mask(self, word: re.Match[str]) -> str:
        hidden = word["level"] or word["quoted"] or word["bare"]
        if not (hidden or word["number"]):
            return _RESPELT.get(word[0], word[0])
        # Python would read a number and a placeholder that touch, as in 10_2, as one word.
        if not word["level"] and (touching := re.match(r"[\w`.]+", word.string[word.end() :])):
            raise FormulaError(
                f"Cannot read {word[0] + touching[0]!r} in {self.text!r}; put an operator between "
                "a number and a name, and `backticks` around odd names."
            )
        if not hidden:
            return word["number"]
        placeholder = f"_{len(self._hidden)}"
        self._hidden[placeholder] = hidden
        return repr(placeholder) if word["level"] else placeholder

    def unmask(self, placeholder: str) -> str:
        """A name, or a level with its quotes."""
        if placeholder not in self._hidden:
            raise FormulaError(f"Cannot read {self.text!r}; put `backticks` around odd names.")
        return self._hidden[placeholder]

    def spell(self, code: str, rename: Callable[[str], str]) -> str:
        """Masked code as a user would write it."""

        def shown(word: re.Match[str]) -> str:
            return self.unmask(word[1]) if word[1] else rename(self.unmask(word[0]))

        code = code.replace(" ** ", "^").replace(" @ ", " %in% ")
        return re.sub(r"'(_\d+)'|\b_\d+\b", shown, code)

    @property
    def hint(self) -> str | None:
        """What to write, where the text has a habit from R that cannot be read."""
        hints = (hint for habit, hint in _NOT_FROM_R.items() if re.search(habit, self.text))
        return next(hints, None)

    def syntax(self, code: str) -> ast.expr:
        """The syntax of some of the masked code, which may use R's operators."""
        for pattern, python in _R_OPERATORS.items():
            code = re.sub(pattern, python, code)
        try:
            return ast.parse(code.strip(), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            remedy = self.hint or "check its brackets and operators"
            raise FormulaError(f"Cannot read {self.text!r}; {remedy}.") from None
