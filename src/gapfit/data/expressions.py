"""Reading arithmetic and conditions, such as `weight / height^2` or `sex == 'f' and age > 50`.

This is the one grammar of formulas' terms, derived columns, conditions and trial designs. The text
is parsed into a tree, and never run as code.
"""

import ast
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from gapfit.arrays import Matrix
from gapfit.data import trees
from gapfit.data.column_names import find_name
from gapfit.data.names import MaskedText
from gapfit.data.schema import Column
from gapfit.data.trees import ColumnReference, Operation, Tree, Value
from gapfit.data.trees import Lookup as Lookup
from gapfit.errors import FormulaError

_ARITHMETIC = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^"}
_SIGNS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}


class Expression:
    """An expression tied to a table's columns. Where it is undefined, its value is NaN."""

    def __init__(
        self, text: str, columns: Sequence[Column], parsed: tuple[Tree, Sequence[int]] | None = None
    ) -> None:
        """`parsed` has its tree and the indices of that tree's columns, if it was read before."""
        if parsed is None:
            names = [column.name for column in columns]
            tree, named = read_tree(text, names)
            parsed = tree, [names.index(name) for name in named]
            text = MaskedText(text).text
        self.text = text
        self.tree, self.indices = parsed
        self.column_indices = set(self.indices)
        self.is_condition = trees.is_condition(self.tree)
        used = [columns[index] for index in self.indices]
        self._evaluate = trees.evaluator(self.tree, used, self.indices, text, knows_limits=True)

    @classmethod
    def condition(cls, text: str, columns: Sequence[Column]) -> "Expression":
        expression = cls(text, columns)
        if not expression.is_condition:
            raise FormulaError(f"{text!r} is no condition; compare it, as in \"smoker == 'yes'\".")
        return expression

    def __call__(self, lookup: Lookup) -> Matrix:
        with np.errstate(all="ignore"):
            values = self._evaluate(lookup)
        return np.where(np.isfinite(values), values, np.nan)  # arithmetic copies a gap's limit


def all_of(conditions: Sequence[Expression], columns: Sequence[Column]) -> Expression:
    """The condition that each of these holds."""
    if not conditions[1:]:
        return conditions[0]
    indices: list[int] = []
    tree = Operation("and", tuple(_grafted(each, {}, indices) for each in conditions))
    text = " and ".join(f"({each.text})" for each in conditions)
    return Expression(text, columns, (tree, indices))


def substituted(
    expression: Expression, formulas: Mapping[int, Expression], columns: Sequence[Column]
) -> Expression:
    """With the formulas in place of the columns that they give."""
    indices: list[int] = []
    return Expression(expression.text, columns, (_grafted(expression, formulas, indices), indices))


def _grafted(
    expression: Expression, formulas: Mapping[int, Expression], indices: list[int]
) -> Tree:
    """Its tree, with variables that count along `indices`, which gains those that it lacks."""

    def renumbered(node: Tree) -> Tree:
        if isinstance(node, Operation):
            return Operation(node.name, tuple(map(renumbered, node.arguments)))
        if isinstance(node, Value):
            return node
        if (index := expression.indices[node.index]) in formulas:
            return _grafted(formulas[index], formulas, indices)
        if index not in indices:
            indices.append(index)
        return ColumnReference(indices.index(index))

    return renumbered(expression.tree)


def read_tree(text: str, names: Sequence[str]) -> tuple[Tree, list[str]]:
    """The tree, and those of the names that its variables stand for."""
    if not isinstance(text, str):
        raise FormulaError(f"{text!r} is no expression; write it as text, like 'a / b'.")
    source = MaskedText(text)
    parser = Parser(source, lambda name: find_name(names, name), f"Cannot read {source.text!r}")
    return parser.parse(source.syntax(source.masked)), parser.columns


class Parser:
    """Turns one expression's syntax into a tree, whose variables index `columns`."""

    def __init__(self, source: MaskedText, column_of: Callable[[str], str], refusal: str) -> None:
        self.columns: list[str] = []
        self._source = source
        self._column_of = column_of
        self._refusal = refusal

    def parse(self, syntax: ast.expr) -> Tree:
        try:
            tree = self.tree(syntax)
        except RecursionError:
            raise self.unreadable() from None
        if not self.columns:
            raise FormulaError(f"{self._refusal}, which names no column; use at least one.")
        return tree

    def tree(self, node: ast.expr) -> Tree:
        match node:
            case ast.Constant(str(placeholder)):
                return Value(self._source.unmask(placeholder)[1:-1])
            case ast.Constant(int(value) | float(value)) if value < 1e308:
                return Value(value if isinstance(value, bool) else float(value))
            case ast.Name(placeholder):
                if (name := self._column_of(self._source.unmask(placeholder))) not in self.columns:
                    self.columns.append(name)
                return ColumnReference(self.columns.index(name))
            case ast.Call(ast.Name("I"), [inner], []):
                return self.tree(inner)
            case ast.Call(ast.Name(name), [inner], []) if name in trees.FUNCTIONS:
                return Operation(name, (self.tree(inner),))
            case ast.Call(ast.Name("pmin" | "pmax" | "min" | "max" as name), [_, _, *_], []):
                return Operation("p" + name.removeprefix("p"), tuple(map(self.tree, node.args)))
            case ast.UnaryOp(ast.USub(), inner):
                return Operation("negative", (self.tree(inner),))
            case ast.UnaryOp(ast.Not(), inner):
                return Operation("not", (self._truth(inner),))
            case ast.BinOp(ast.BinOp(op=ast.Mult() | ast.Div()), ast.MatMult()):
                pass  # R reads a * b %in% c as a * (b %in% c), and Python does not
            case ast.BinOp(left, ast.MatMult(), right):
                return self._compare(left, ast.In(), right)
            case ast.BinOp(left, sign, right) if type(sign) in _ARITHMETIC:
                return Operation(_ARITHMETIC[type(sign)], (self.tree(left), self.tree(right)))
            case ast.BoolOp(word, parts):
                return _joined(type(word).__name__.lower(), [*map(self._truth, parts)])
            case ast.Compare(first, signs, others):
                return _joined("and", [*map(self._compare, [first, *others], signs, others)])
        raise self.unreadable()

    def _truth(self, node: ast.expr) -> Tree:
        """As in R, a column standing alone is true where it is not 0."""
        if isinstance(tree := self.tree(node), ColumnReference):
            return Operation("!=", (tree, Value(False)))
        if not trees.is_condition(tree):
            raise self.unreadable()
        return tree

    def _compare(self, left: ast.expr, sign: ast.cmpop, right: ast.expr) -> Tree:
        if isinstance(sign, ast.In | ast.NotIn) and (options := items_of(right)):
            found = _joined("or", [self._compare(left, ast.Eq(), option) for option in options])
            return found if isinstance(sign, ast.In) else Operation("not", (found,))
        if type(sign) not in _SIGNS:
            raise self.unreadable()
        return Operation(_SIGNS[type(sign)], (self.tree(left), self.tree(right)))

    def unreadable(self) -> FormulaError:
        return FormulaError(
            f"{self._refusal}; use columns, numbers, + - * / ^, comparisons such as ==, in, and, "
            f"or, not, and the functions {', '.join(trees.FUNCTIONS)}, pmin and pmax."
        )


def items_of(node: ast.expr) -> list[ast.expr]:
    """Those of `[1, 2]`, `(1, 2)` or `c(1, 2)`. Anything else has none."""
    match node:
        case ast.List(items) | ast.Tuple(items) | ast.Call(ast.Name("c"), items, []):
            return items
    return []


def _joined(word: str, conditions: list[Tree]) -> Tree:
    return Operation(word, tuple(conditions)) if conditions[1:] else conditions[0]
