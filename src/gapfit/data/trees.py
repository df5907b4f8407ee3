"""An expression as a tree of plain records over a closed set of operations, and its values.

A condition is 1 where true, 0 where false, and NaN where gaps leave it open.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from typing import Any, TypeAlias

import numpy as np
from msgspec import Struct

from gapfit.arrays import Matrix
from gapfit.data.limits import ends_of, is_censored
from gapfit.data.schema import Column
from gapfit.errors import FormulaError, listed

Lookup: TypeAlias = Callable[[int], Matrix]  # a column's values, by its index
Evaluator: TypeAlias = Callable[[Lookup], Any]

MOST_DEPTH = 100
MOST_NODES = 2000


def _compare(comparison: np.ufunc, a: Matrix, b: Matrix) -> Matrix:
    return np.where(np.isnan(a) | np.isnan(b), np.nan, comparison(a, b))


def _both(a: Matrix, b: Matrix) -> Matrix:
    return np.where((a == 0) | (b == 0), 0.0, a * b)


_COMPARISONS = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}
FUNCTIONS = ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs")
_OF_ONE = {name: getattr(np, name) for name in (*FUNCTIONS, "negative")} | {"not": lambda a: 1 - a}
_OF_SEVERAL: dict[str, Callable[[Any, Any], Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": lambda a, b: np.asarray(a) ** b,  # np.power is slower for squares, and may round otherwise
    "pmin": np.minimum,
    "pmax": np.maximum,
    "and": _both,
    "or": lambda a, b: 1 - _both(1 - a, 1 - b),
    **{sign: partial(_compare, comparison) for sign, comparison in _COMPARISONS.items()},
}


class _Node(Struct, frozen=True, forbid_unknown_fields=True, tag_field="kind"):
    pass


class ColumnReference(_Node, frozen=True, tag="variable"):
    """One of the expression's columns, counted from 0."""

    index: int


class Value(_Node, frozen=True, tag="constant"):
    """A number, or a level that a column is compared with."""

    value: bool | float | str


class Operation(_Node, frozen=True, tag="operation"):
    """A function of one argument, or an operator that joins its arguments from left to right."""

    name: str
    arguments: "tuple[Tree, ...]"

    def __post_init__(self) -> None:
        if not self.arguments or self.name not in (_OF_SEVERAL if self.arguments[1:] else _OF_ONE):
            raise ValueError(f"{self.name!r} is no operation of {len(self.arguments)} arguments")


Tree: TypeAlias = ColumnReference | Value | Operation


def is_condition(tree: Tree) -> bool:
    return isinstance(tree, Operation) and tree.name in (*_COMPARISONS, "and", "or", "not")


def is_small(tree: Tree) -> bool:
    """Whether a model file may hold it."""
    layer, size = [tree], 1
    for _ in range(MOST_DEPTH):
        layer = [part for node in layer if isinstance(node, Operation) for part in node.arguments]
        size += len(layer)
        if not layer or size > MOST_NODES:
            return not layer
    return False


def evaluator(
    tree: Tree,
    columns: Sequence[Column],
    indices: Sequence[int],
    text: str,
    knows_limits: bool = False,
) -> Evaluator:
    """Check a tree against its columns, whose values will be looked up at `indices`.

    If it `knows_limits`, `x > 10` is false for a value of `<4`. A formula's terms have no need to.
    The result is made of partial functions, so that it can be pickled for a worker.
    """
    variables = dict(enumerate(zip(columns, indices, strict=True)))

    def bind(node: Tree) -> Evaluator:
        match node:
            case Value(bool(value) | float(value)):
                return partial(_constant, float(value))
            case ColumnReference(index) if index in variables:
                column = variables[index][0]
                if any(isinstance(level, str) for level in column.levels):
                    raise FormulaError(
                        f"{text!r} needs numbers, but {column.name!r} holds text; compare it with "
                        f"a quoted level, as in {column.name} == {column.levels[-1]!r}."
                    )
                return partial(_numbers, *variables[index])
            case Operation(name, arguments):
                parts = _level_comparison(node, variables, text) or [*map(bind, arguments)]
                if knows_limits and name in _COMPARISONS and len(parts) == 2:
                    for side, argument in enumerate(arguments):
                        if isinstance(argument, ColumnReference):
                            return partial(_compare_within_limits, name, parts, side)
                return partial(_operate, name, parts)
        raise FormulaError(f"Cannot read {text!r}; only a category can be compared with text.")

    return bind(tree)


def level_code(column: Column, level: bool | float | str) -> int:
    if (code := column.code_of(level)) is None:
        raise FormulaError(
            f"{level!r} is no level of {column.name!r}; use {listed(column.levels, 12)}."
        )
    return code


def _level_comparison(
    node: Operation, variables: Mapping[int, tuple[Column, int]], text: str
) -> list[Evaluator] | None:
    """Where a category is compared with one of its levels, the two sides as codes."""
    match node.arguments:
        case (ColumnReference(index), Value(level)) | (Value(level), ColumnReference(index)) if (
            node.name in _COMPARISONS and index in variables
        ):
            column, column_index = variables[index]
        case _:
            return None
    equality = node.name in ("==", "!=")
    if not column.levels or (column.has_numeric_levels and not equality):
        return None
    if not equality and column.kind != "ordered":
        raise FormulaError(f"{column.name!r} has no order, so {text!r} needs == or !=.")
    codes, code = partial(_codes, column_index), partial(_constant, level_code(column, level))
    return [codes, code] if isinstance(node.arguments[0], ColumnReference) else [code, codes]


def _constant(value: float, lookup: Lookup) -> float:
    return value


def _codes(column_index: int, lookup: Lookup) -> Matrix:
    return lookup(column_index)


def _numbers(column: Column, column_index: int, lookup: Lookup) -> Matrix:
    return column.numbers(lookup(column_index))


def _compare_within_limits(
    sign: str, parts: Sequence[Evaluator], side: int, lookup: Lookup
) -> Matrix:
    """One `side` is a bare column. Its limit settles whatever all the values beyond it agree on."""
    comparison, sides = _COMPARISONS[sign], [part(lookup) for part in parts]
    truth = _compare(comparison, *sides)
    own, other = np.asarray(sides[side], float), sides[1 - side]
    if not np.isnan(truth).any() or not (censored := is_censored(own)).any():
        return truth
    low, high = ends_of(own)
    at_low, at_high = (
        comparison(other, end) if side else comparison(end, other) for end in (low, high)
    )
    if sign in ("==", "!="):
        settled = (other < low) | (other > high)
    else:
        settled = (at_low == at_high) & ~np.isnan(other)
    return np.where(censored & settled, at_low, truth)


def _operate(name: str, parts: Sequence[Evaluator], lookup: Lookup) -> Any:
    if len(parts) == 1:
        return _OF_ONE[name](parts[0](lookup))
    return reduce(_OF_SEVERAL[name], [part(lookup) for part in parts])
