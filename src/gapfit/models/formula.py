"""From a formula's text to its terms. The only module that uses formulaic, as a parser alone."""

import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from gapfit.data.frames import find_name
from gapfit.data.names import MaskedText
from gapfit.errors import FormulaError
from gapfit.models.factors import parse_factor
from gapfit.models.terms import Factor, Term

MOST_TERMS = 2000


class Formula:
    """A parsed formula, whose names are not yet matched with columns."""

    def __init__(self, text: str) -> None:
        from formulaic.errors import FormulaicError
        from formulaic.parser import DefaultFormulaParser

        if not isinstance(text, str) or "~" not in text:
            raise FormulaError(f"{text!r} is no formula; write one like 'died ~ age + sex'.")
        self._source = MaskedText(text)
        self.text = self._source.text
        try:
            tree = DefaultFormulaParser(include_intercept=False).get_ast(self._source.masked)
        except (FormulaicError, SyntaxError, RecursionError, AttributeError):  # as in "[ )"
            raise FormulaError(
                f"Cannot read the formula {self.text!r}; check its brackets and operators, "
                "and put `backticks` around names that hold spaces or signs."
            ) from None
        two_sided = _symbol(tree) == "~" and len(tree.args) == 2
        if not two_sided or _kind(tree.args[0]) not in ("NAME", "PYTHON"):
            raise self._no_outcome()
        self._left, self._right = tree.args[0].token, tree.args[1]
        self.survival: tuple[str, str] | None = None
        if both := re.fullmatch(r"Surv\((_\d+), ?(_\d+)\)", self._left):
            self.survival = self._source.unmask(both[1]), self._source.unmask(both[2])
        elif self._left.startswith("Surv(") or self.response.knots:
            raise self._no_outcome()

    @property
    def response(self) -> Factor:
        return parse_factor(self._left, self._source.unmask)

    @property
    def outcome(self) -> tuple[str, ...]:
        """The column on the left, which must stand there as it is, or a time and a status."""
        if self.survival is None and self.response.steps:
            raise self._no_outcome()
        return self.survival or (self.response.column,)

    def _no_outcome(self) -> FormulaError:
        return FormulaError(
            f"The left of {self.text!r} must be one outcome column, as in 'died ~ age + sex', "
            "or two as in Surv(days, died)."
        )

    def terms(self, columns: Sequence[str], others: Callable[[set[str]], list[str]]) -> list[Term]:
        """The terms, main effects first. `others(removed)` gives the columns that `.` means."""

        def factor(code: str) -> Factor:
            return parse_factor(code, lambda word: find_name(columns, self._source.unmask(word)))

        def expand(node: Any, removed: frozenset[str] = frozenset()) -> list[Term]:
            symbol, parts = _symbol(node), getattr(node, "args", [])
            if _kind(node) in ("NAME", "PYTHON"):
                return [(factor(node.token),)]
            if _kind(node) == "VALUE" and node.token == "1":
                return []
            if symbol == ".":
                return [(Factor(name, name),) for name in others(set(removed))]
            if symbol == "+":
                return _distinct([t for part in _summands(node) for t in expand(part, removed)])
            if symbol == "-":
                if not (unwanted := expand(parts[-1])) or len(parts) == 1:
                    raise FormulaError("A risk model needs its intercept; remove the -1 or 0.")
                names = {term[0].column for term in unwanted if len(term) == 1}
                gone = {frozenset(term) for term in unwanted}
                return [t for t in expand(parts[0], removed | names) if frozenset(t) not in gone]
            if symbol in (":", "*"):
                left, right = (expand(part, removed) for part in parts)
                return _distinct([*(left + right if symbol == "*" else []), *_cross(left, right)])
            if symbol == "**" and re.fullmatch(r"[\d.]+", getattr(parts[1], "token", "")):
                return _power(expand(parts[0], removed), parts[1].token)
            raise FormulaError(
                f"{symbol or node.token!r} has no meaning in {self.text!r}; join terms with "
                "+ - : or *, wrap arithmetic in I(), and put `backticks` around odd names."
            )

        return sorted(expand(self._right), key=len)


def _symbol(node: Any) -> str | None:
    return node.operator.symbol if hasattr(node, "operator") else None


def _kind(node: Any) -> str | None:
    return node.kind.name if hasattr(node, "kind") else None


def _summands(node: Any) -> list[Any]:
    """The parts of a sum, found without recursion, since sums can be long."""
    parts = []
    while _symbol(node) == "+":
        node, *rest = node.args
        parts += rest
    return [node, *reversed(parts)]


def _distinct(terms: list[Term]) -> list[Term]:
    first: dict[frozenset[Factor], Term] = {}
    for term in terms:
        first.setdefault(frozenset(term), term)
    return list(first.values())


def _cross(left: list[Term], right: list[Term]) -> list[Term]:
    if len(left) * len(right) > 2 * MOST_TERMS:
        raise FormulaError(f"The formula has over {MOST_TERMS} terms; name fewer interactions.")
    return [tuple(dict.fromkeys(a + b)) for a, b in itertools.product(left, right)]


def _power(terms: list[Term], exponent: str) -> list[Term]:
    """`x^2` is the square of x, and `(a + b)^2` is every interaction of up to two."""
    power = float(exponent)
    if len(terms) == 1 and len(terms[0]) == 1:
        (factor,) = terms[0]
        if not factor.knots and not factor.as_levels:
            steps = (*factor.steps, ("power", power))
            return [(replace(factor, steps=steps, label=f"{factor.label}^{exponent}"),)]
    elif power.is_integer() and power >= 1:
        crossed = terms
        for _ in range(min(int(power), len(terms)) - 1):
            crossed = _distinct(crossed + _cross(crossed, terms))
        return crossed
    raise FormulaError(f"Cannot raise these terms to the power {exponent}; raise one column.")
