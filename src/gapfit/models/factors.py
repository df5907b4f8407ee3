"""Reading one factor of a formula, such as `rcs(log(bili + 1), 4)`, into a record."""

import ast
import math
import re
from collections.abc import Callable
from dataclasses import replace

from gapfit.errors import FormulaError
from gapfit.models.terms import Factor, Step

DEFAULT_KNOTS = 5
_FUNCTIONS: dict[str, tuple[Step, ...]] = {
    "I": (),
    "log": (("log", 0.0),),
    "log2": (("log", 0.0), ("multiply", 1 / math.log(2))),
    "log10": (("log", 0.0), ("multiply", 1 / math.log(10))),
    "log1p": (("add", 1.0), ("log", 0.0)),
    "sqrt": (("power", 0.5),),
    "exp": (("exp", 0.0),),
}


class _NotUnderstoodError(Exception):
    pass


def parse_factor(code: str, column_of: Callable[[str], str]) -> Factor:
    """`code` has a placeholder for each name, which `column_of` turns into a column's name."""
    label = re.sub(r"\b_\d+\b", lambda word: column_of(word[0]), code.replace(" ** ", "^"))
    try:
        match ast.parse(code, mode="eval").body:
            case ast.Call(ast.Name("C" | "factor"), [ast.Name(word)], []):
                return Factor(column_of(word), column_of(word), as_levels=True)
            case ast.Call(ast.Name("offset"), [inner], []):
                word, steps = _steps(inner)
                return Factor(column_of(word), label, steps, is_offset=True)
            case ast.Call(ast.Name("rcs"), [inner, *rest], keywords):
                given = rest + [keyword.value for keyword in keywords]
                if len(given) > 1 or any(k.arg not in ("knots", "parms") for k in keywords):
                    raise _NotUnderstoodError
                _steps(inner)  # refuses C() and rcs() inside
                spline = parse_factor(ast.unparse(inner), column_of)
                return replace(spline, knots=_knots(given[0], label) if given else DEFAULT_KNOTS)
            case expression:
                word, steps = _steps(expression)
                return Factor(column_of(word), label, steps)
    except (_NotUnderstoodError, SyntaxError, ZeroDivisionError):
        raise FormulaError(
            f"Cannot use {label!r} in a formula; a term may be C(x), rcs(x, knots), or one column "
            f"with arithmetic and {', '.join(_FUNCTIONS)}. Compute anything else as a new column."
        ) from None


def _steps(node: ast.expr) -> tuple[str, tuple[Step, ...]]:
    more: tuple[Step, ...]
    match node:
        case ast.Name(word):
            return word, ()
        case ast.Call(ast.Name(function), [inner], []) if function in _FUNCTIONS:
            more = _FUNCTIONS[function]
        case ast.UnaryOp(ast.USub(), inner):
            more = (("multiply", -1.0),)
        case ast.BinOp(inner, operator, right) if _is_constant(right):
            more = _arithmetic(operator, _number(right), column_first=True)
        case ast.BinOp(left, operator, inner) if _is_constant(left):
            more = _arithmetic(operator, _number(left), column_first=False)
        case _:
            raise _NotUnderstoodError
    word, steps = _steps(inner)
    return word, steps + more


def _arithmetic(operator: ast.operator, number: float, column_first: bool) -> tuple[Step, ...]:
    match operator, column_first:
        case ast.Add(), _:
            return (("add", number),)
        case ast.Mult(), _:
            return (("multiply", number),)
        case ast.Sub(), True:
            return (("add", -number),)
        case ast.Sub(), False:
            return ("multiply", -1.0), ("add", number)
        case ast.Div(), True:
            return (("multiply", 1 / number),)
        case ast.Div(), False:
            return ("power", -1.0), ("multiply", number)
        case ast.Pow(), True:
            return (("power", number),)
    raise _NotUnderstoodError


def _is_constant(node: ast.expr) -> bool:
    return not any(isinstance(part, ast.Name) for part in ast.walk(node))


def _number(node: ast.expr) -> float:
    match node:
        case ast.Constant(int(value) | float(value)):
            return float(value)
        case ast.UnaryOp(ast.USub(), inner):
            return -_number(inner)
        case ast.BinOp(top, ast.Div(), bottom):
            return _number(top) / _number(bottom)
    raise _NotUnderstoodError


def _knots(node: ast.expr, label: str) -> int | tuple[float, ...]:
    match node:
        case ast.Constant(int(count)) if 3 <= count <= 12:
            return count
        case ast.List(items) | ast.Tuple(items) | ast.Call(ast.Name("c"), items, []):
            if len(places := sorted({_number(item) for item in items})) >= 3:
                return tuple(places)
    raise FormulaError(f"{label!r} needs a count of 3 to 12 knots, or a list of three or more.")
