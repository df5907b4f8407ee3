"""Arithmetic and conditions on columns, such as `weight / height^2` or `sex == 'f' and age > 50`.

The text is parsed into a closed set of operations, and never run as code. A condition is 1 where
true, 0 where false, and NaN where gaps leave it open.
"""

import ast
import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, TypeAlias

import numpy as np

from gapfit.arrays import Matrix
from gapfit.data.column_names import find_name
from gapfit.data.names import MaskedText
from gapfit.data.schema import Column
from gapfit.data.values import Level
from gapfit.errors import FormulaError, listed

Lookup: TypeAlias = Callable[[int], Matrix]  # a column's values, by its place
Node: TypeAlias = Callable[[Lookup], Any]

_KEYWORDS = frozenset(["and", "or", "not", "in", "True", "False"])
_ARITHMETIC: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
}
_COMPARISONS: dict[type, Callable[..., Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_FUNCTIONS: dict[tuple[str, int], Callable[..., Any]] = {
    ("log", 1): np.log,
    ("log10", 1): np.log10,
    ("exp", 1): np.exp,
    ("sqrt", 1): np.sqrt,
    ("abs", 1): np.abs,
    ("min", 2): np.minimum,
    ("max", 2): np.maximum,
}


def _both(a: Matrix, b: Matrix) -> Matrix:
    return np.where((a == 0) | (b == 0), 0.0, a * b)


def _either(a: Matrix, b: Matrix) -> Matrix:
    return 1 - _both(1 - a, 1 - b)


def _apply(function: Callable[..., Any], *parts: Node) -> Node:
    return lambda lookup: function(*(part(lookup) for part in parts))


class Expression:
    def __init__(self, text: str, columns: Sequence[Column]) -> None:
        if not isinstance(text, str):
            raise FormulaError(f"{text!r} is no expression; write it as text, like 'a / b'.")
        self._source, self._columns = MaskedText(text, _KEYWORDS), columns
        self.text = self._source.text
        self.places: set[int] = set()
        try:
            tree = ast.parse(self._source.masked, mode="eval").body
        except (SyntaxError, ValueError, RecursionError):
            raise self._unreadable() from None
        self.is_condition = _is_condition(tree)
        self._evaluate = self._number(tree)
        if not self.places:
            raise FormulaError(f"{self.text!r} names no column; use at least one.")

    @classmethod
    def condition(cls, text: str, columns: Sequence[Column]) -> "Expression":
        expression = cls(text, columns)
        if not expression.is_condition:
            raise FormulaError(f"{text!r} is no condition; compare it, as in \"smoker == 'yes'\".")
        return expression

    def __call__(self, lookup: Lookup) -> Matrix:
        with np.errstate(all="ignore"):
            values = self._evaluate(lookup)
        return np.where(np.isinf(values), np.nan, values)

    def __reduce__(self) -> tuple[Any, ...]:
        return Expression, (self.text, self._columns)

    def _number(self, node: ast.expr) -> Node:
        match node:
            case ast.Constant(int(value) | float(value)):
                return lambda _: np.float64(value)
            case ast.Name(word):
                return self._numeric_column(self._place(word))
            case ast.UnaryOp(ast.USub(), inner):
                return _apply(np.negative, self._number(inner))
            case ast.UnaryOp(ast.Not(), inner) if _is_condition(inner):
                return _apply(lambda truth: 1 - truth, self._number(inner))
            case ast.BinOp(left, sign, right) if type(sign) in _ARITHMETIC:
                return _apply(_ARITHMETIC[type(sign)], self._number(left), self._number(right))
            case ast.Call(ast.Name(name), parts, []) if (name, len(parts)) in _FUNCTIONS:
                return _apply(_FUNCTIONS[name, len(parts)], *map(self._number, parts))
            case ast.BoolOp(word, parts) if all(map(_is_condition, parts)):
                join = _both if isinstance(word, ast.And) else _either
                return _apply(lambda *truths: reduce(join, truths), *map(self._number, parts))
            case ast.Compare(first, signs, others):
                links = map(self._compare, [first, *others], signs, others)
                return _apply(lambda *truths: reduce(_both, truths), *links)
        raise self._unreadable()

    def _compare(self, left: ast.expr, sign: ast.cmpop, right: ast.expr) -> Node:
        if isinstance(sign, ast.In | ast.NotIn) and isinstance(right, ast.List | ast.Tuple):
            options = [self._compare(left, ast.Eq(), option) for option in right.elts]
            found = _apply(lambda *truths: reduce(_either, truths, np.zeros(())), *options)
            return found if isinstance(sign, ast.In) else _apply(lambda truth: 1 - truth, found)
        if type(sign) not in _COMPARISONS:
            raise self._unreadable()
        compare = _COMPARISONS[type(sign)]
        sides = self._levels(left, sign, right) or (self._levels(right, sign, left) or [])[::-1]
        return _apply(
            lambda a, b: np.where(np.isnan(a + b), np.nan, compare(a, b)),
            *(sides or map(self._number, (left, right))),
        )

    def _levels(self, name: ast.expr, sign: ast.cmpop, other: ast.expr) -> list[Node] | None:
        """A category's codes and the code of the level that it is compared with, if it is one."""
        if not (isinstance(name, ast.Name) and isinstance(other, ast.Constant)):
            return None
        column = self._columns[place := self._place(name.id)]
        equality = isinstance(sign, ast.Eq | ast.NotEq)
        if not column.levels or (column.has_numeric_levels and not equality):
            return None
        if not equality and column.kind != "ordered":
            raise FormulaError(f"{column.name!r} has no order, so {self.text!r} needs == or !=.")
        level: Level = other.value  # type: ignore[assignment]
        if (code := column.code_of(level)) is None:
            raise FormulaError(
                f"{level!r} is no level of {column.name!r}; use {listed(column.levels, 12)}."
            )
        return [lambda lookup: lookup(place), lambda _: float(code)]

    def _place(self, word: str) -> int:
        names = [column.name for column in self._columns]
        place = names.index(find_name(names, self._source.unmask(word)))
        self.places.add(place)
        return place

    def _numeric_column(self, place: int) -> Node:
        column = self._columns[place]
        if any(isinstance(level, str) for level in column.levels):
            raise FormulaError(
                f"{column.name!r} holds text, so {self.text!r} must compare it with a quoted "
                f"level, as in {column.name} == {column.levels[-1]!r}."
            )
        return lambda lookup: column.numbers(lookup(place))

    def _unreadable(self) -> FormulaError:
        return FormulaError(
            f"Cannot read {self.text!r}; use columns, numbers, + - * / ^, comparisons such as ==, "
            f"in, and, or, not, and {', '.join(name for name, _ in _FUNCTIONS)}."
        )


def _is_condition(node: ast.expr) -> bool:
    negated = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
    return negated or isinstance(node, ast.Compare | ast.BoolOp)
