"""From a formula's text to its terms. The only module that uses formulaic, as a parser alone."""

import ast
import itertools
import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from gapfit.data.column_names import find_name
from gapfit.data.names import MaskedText
from gapfit.data.trees import Operation, Value
from gapfit.errors import FormulaError
from gapfit.models.factors import parse_factor, parse_term
from gapfit.models.terms import Factor, Term

MOST_TERMS = 2000


class Response(NamedTuple):
    """The left of a formula: one column, or any entry time, a time and a status."""

    columns: tuple[str, ...]
    condition: str = ""  # for the event, with the status called `status`
    has_exposure: bool = False  # whether the right has offset(log(...)), as a model of rates does

    @classmethod
    def named(cls, outcome: Hashable) -> "Response":
        """From a column's name, or from `Surv(time, status)`."""
        name = str(outcome)
        return Formula(f"{name} ~ 1").outcome if name.startswith("Surv(") else cls((name,))


class Formula:
    """A parsed formula, whose names are not yet matched with columns."""

    def __init__(self, text: str) -> None:
        from formulaic.errors import FormulaicError
        from formulaic.parser import DefaultFormulaParser

        if not isinstance(text, str) or "~" not in text:
            raise FormulaError(f"{text!r} is no formula; write one like 'died ~ age + sex'.")
        self._source = MaskedText(text)
        self.text = self._source.text
        self.has_exposure = bool(re.search(r"\boffset\(\s*log\(", self._source.masked))
        skeleton, self._arguments = _without_arguments(self._source.masked)
        # The parser would merge two signs into one, which R does not.
        if re.search(r"-\s*[-+]|\+\s*-", skeleton):
            raise FormulaError(f"{self.text!r} has two signs in a row; remove one.")
        if re.search(r"[<>]|[=!]=|%in%", skeleton.partition("~")[2]):
            raise FormulaError(
                f"In {self.text!r}, a comparison must stand inside I(); write it like "
                "I(age > 50) or I(stage %in% c(3, 4)), and put `backticks` around odd names."
            )
        try:
            tree = DefaultFormulaParser(include_intercept=False).get_ast(skeleton)
        except (FormulaicError, SyntaxError, RecursionError, AttributeError):  # as in "[ )"
            remedy = self._source.hint or (
                "check its brackets and operators, "
                "and put `backticks` around names that hold spaces or signs"
            )
            raise FormulaError(f"Cannot read the formula {self.text!r}; {remedy}.") from None
        two_sided = _symbol(tree) == "~" and len(tree.args) == 2
        if not two_sided or not _is_factor(tree.args[0]):
            raise self._no_outcome()
        self._left, self._right = self._syntax(tree.args[0].token), tree.args[1]
        self.survival: Response | None = None
        match self._left:
            case ast.Call(ast.Name("Surv"), [ast.Name(time), event], []):
                self.survival = self._times_and_event([time], event)
            case ast.Call(ast.Name("Surv"), [ast.Name(entry), ast.Name(time), event], []):
                self.survival = self._times_and_event([entry, time], event)
            case ast.Call(ast.Name("Surv" | "rcs" | "offset")):
                raise self._no_outcome()
            case _ if self.response.other_columns or self.response.is_condition:
                raise self._no_outcome()

    def _syntax(self, token: str) -> ast.expr:
        code = re.sub(r"(?<=\w)\((\d+)\)", lambda call: self._arguments[int(call[1])], token)
        return self._source.syntax(code)

    def _times_and_event(self, times: list[str], event: ast.expr) -> Response:
        status = parse_factor(event, self._source, str)
        if status.other_columns or not (status.is_plain or status.is_condition):
            raise FormulaError(
                f"In {self.text!r}, the event must be one column or a condition on one, as in "
                "Surv(days, status == 2)."
            )
        columns = *map(self._source.unmask, times), status.column
        if status.is_plain:
            return Response(columns)
        return Response(columns, self._source.spell(ast.unparse(event), lambda _: "status"))

    @property
    def response(self) -> Factor:
        return parse_factor(self._left, self._source, str)

    @property
    def left(self) -> Response | Factor:
        return self.survival or self.response

    @property
    def is_transformed(self) -> bool:
        """Whether the left is an expression, such as log(y)."""
        return self.survival is None and self.response.is_computed

    @property
    def outcome(self) -> Response:
        """The column on the left, which must stand there as it is, or a time and a status."""
        if self.is_transformed:
            raise self._no_outcome()
        return self.survival or Response((self.response.column,), has_exposure=self.has_exposure)

    def _no_outcome(self) -> FormulaError:
        return FormulaError(
            f"The left of {self.text!r} must be one outcome column, as in 'died ~ age + sex', "
            "or be like Surv(days, died) or Surv(entry, days, died)."
        )

    def terms(self, columns: Sequence[str], others: Callable[[set[str]], list[str]]) -> list[Term]:
        """The terms, main effects first. `others(removed)` gives the columns that `.` means."""

        def term_of(token: str) -> Term:
            return parse_term(self._syntax(token), self._source, partial(find_name, columns))

        def expand(node: Any, removed: frozenset[str] = frozenset()) -> list[Term]:
            """`removed` names the columns that the enclosing sum goes on to subtract."""
            symbol, parts = _symbol(node), getattr(node, "args", [])
            if _is_factor(node):
                return [term_of(node.token)]
            if _is_one(node):
                return []
            if symbol == ".":
                return [(Factor(name, name),) for name in others(set(removed))]
            if symbol == "+":
                return _distinct([t for part in _summands(node) for t in expand(part, removed)])
            if symbol == "-":
                if _holds_one(parts[-1]):
                    raise FormulaError("A risk model needs its intercept; remove the -1 or 0.")
                if len(parts) == 1:
                    raise FormulaError("A minus needs terms on its left, as in '. - id'.")
                unwanted = expand(parts[1])
                names = {f.column for f, *rest in unwanted if not rest and _is_bare(f)}
                return _subtract(expand(parts[0], removed | names), unwanted)
            if symbol in (":", "*"):
                left, right = (expand(part) for part in parts)
                if not left or not right:
                    raise FormulaError(f"Each side of {symbol!r} needs a term; remove the other.")
                return _distinct([*(left + right if symbol == "*" else []), *_cross(left, right)])
            if symbol == "**" and re.fullmatch(r"\d+\.?\d*|\.\d+", getattr(parts[1], "token", "")):
                terms, exponent = expand(parts[0]), parts[1].token
                if _is_raised_column(parts[0]):
                    return [(_raised(terms[0][0], exponent),)]
                if len(terms) == 1 and _symbol(parts[0]) != ".":
                    raise FormulaError(
                        f"In {self.text!r}, ^ after brackets crosses terms, and there is only one; "
                        "for arithmetic, wrap it in I()."
                    )
                return _interactions(terms, exponent)
            raise FormulaError(
                f"{symbol or node.token!r} has no meaning in {self.text!r}; join terms with "
                "+ - : or *, wrap arithmetic in I(), and put `backticks` around odd names."
            )

        terms = sorted(expand(self._right), key=len)
        if any(factor.is_offset for term in terms if len(term) > 1 for factor in term):
            raise FormulaError("An offset cannot be in an interaction; add it with + alone.")
        return terms


def _without_arguments(code: str) -> tuple[str, list[str]]:
    """The text that joins terms, where `log(0)` stands for a call, and each call's brackets."""
    kept, depth = "", 0
    arguments: list[str] = []
    for character in code:
        if not depth and character == "(" and kept[-1:].isalnum():
            kept += f"({len(arguments)})"
            arguments.append("")
        elif not depth:
            kept += character
            continue
        depth += {"(": 1, ")": -1}.get(character, 0)
        arguments[-1] += character
    return kept, arguments


def _symbol(node: Any) -> str | None:
    return node.operator.symbol if hasattr(node, "operator") else None


def _kind(node: Any) -> str | None:
    return node.kind.name if hasattr(node, "kind") else None


def _is_factor(node: Any) -> bool:
    return _kind(node) in ("NAME", "PYTHON")


def _is_raised_column(node: Any) -> bool:
    """Whether it is one factor, perhaps under powers already."""
    return _is_raised_column(node.args[0]) if _symbol(node) == "**" else _is_factor(node)


def _is_one(node: Any) -> bool:
    return _kind(node) == "VALUE" and node.token == "1"


def _holds_one(node: Any) -> bool:
    if _symbol(node) == "**":
        return _holds_one(node.args[0])
    return _is_one(node) or any(map(_holds_one, getattr(node, "args", [])))


def _is_bare(factor: Factor) -> bool:
    return factor == Factor(factor.column, factor.column) and factor.label == factor.column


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


def _subtract(terms: list[Term], unwanted: list[Term]) -> list[Term]:
    gone = {frozenset(term): {factor.label for factor in term} for term in unwanted}
    for term in terms:
        labels = {factor.label for factor in term}
        # R would keep a term that is spelt another way, which can hardly be what is wanted.
        if gone.get(frozenset(term), labels) != labels:
            spelt = ":".join(factor.label for factor in term)
            raise FormulaError(f"To remove {spelt!r}, write it the same way after the minus.")
    return [term for term in terms if frozenset(term) not in gone]


def _raised(factor: Factor, exponent: str) -> Factor:
    """`x^2` is the square of x."""
    if factor.knots or factor.as_levels or factor.is_offset or factor.is_stratum:
        raise FormulaError(
            f"Cannot raise rcs(), C(), offset() or strata() to a power; remove ^{exponent}."
        )
    tree = Operation("^", (factor.tree, Value(float(exponent))))
    return replace(factor, tree=tree, label=f"{factor.label}^{exponent}")


def _interactions(terms: list[Term], exponent: str) -> list[Term]:
    """`(a + b + c)^2` is every interaction of up to two."""
    if not (order := float(exponent)).is_integer() or order < 1:
        raise FormulaError(f"Cannot raise these terms to the power {exponent}; raise one column.")
    crossed = terms
    for _ in range(min(int(order), len(terms)) - 1):
        crossed = _distinct(_cross(terms, crossed))
    return crossed
