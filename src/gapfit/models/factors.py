"""Reading one factor of a formula, such as `rcs(log(bili + 1), 4)`, into a record."""

import ast
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gapfit.data.expressions import Parser, items_of
from gapfit.data.names import MaskedText
from gapfit.data.trees import Value, evaluator, is_small
from gapfit.errors import FormulaError
from gapfit.models.terms import Factor, Term

DEFAULT_KNOTS = 5


def parse_term(syntax: ast.expr, source: MaskedText, column_of: Callable[[str], str]) -> Term:
    """One factor, or those that `strata(site, sex)` crosses."""
    match syntax:
        case ast.Call(ast.Name("strata"), [_, *_] as arguments, []):
            factors = (parse_factor(argument, source, column_of) for argument in arguments)
            return tuple(dict.fromkeys(map(_as_stratum, factors)))
        case ast.Call(ast.Name("strata")):
            raise FormulaError("strata() takes columns alone, as in strata(site, sex).")
    return (parse_factor(syntax, source, column_of),)


def _as_stratum(factor: Factor) -> Factor:
    if not (factor.is_plain or factor.is_condition):
        raise FormulaError(
            f"Cannot use strata({factor.label}); give a column, or a comparison such as age > 60."
        )
    label = f"strata({factor.label})"
    return replace(factor, label=label, as_levels=factor.is_plain, reference=None, is_stratum=True)


def as_category(factor: Factor) -> Factor:
    """In an interaction, strata are a category like any other."""
    if not factor.is_stratum:
        return factor
    return replace(factor, label=factor.label.removeprefix("strata(")[:-1], is_stratum=False)


def parse_factor(syntax: ast.expr, source: MaskedText, column_of: Callable[[str], str]) -> Factor:
    """`syntax` is part of `source`, and `column_of` gives a name as the data spell it."""
    too_long = FormulaError("A term of the formula is too long; compute it as a new column.")
    try:
        label = source.spell(ast.unparse(syntax), column_of)
    except RecursionError:
        raise too_long from None
    parser = Parser(source, column_of, f"Cannot use {label!r} in a formula")

    def factor_of(expression: ast.expr, label: str) -> Factor:
        if not is_small(tree := parser.parse(expression)):
            raise too_long
        return Factor(parser.columns[0], label, tree, tuple(parser.columns[1:]))

    def by_level(expression: ast.expr, reference: ast.expr | None) -> Factor:
        factor = factor_of(expression, label)
        if factor.is_plain:
            factor = replace(factor, label=factor.column, as_levels=True)
        elif not factor.is_condition:
            raise FormulaError(f"Cannot use {label!r}; only a column or a comparison has levels.")
        return replace(factor, reference=_constant(reference, parser, label) if reference else None)

    match syntax:
        case ast.Call(ast.Name("C" | "factor"), [inner], [] | [ast.keyword("ref")] as keywords):
            return by_level(inner, keywords[0].value if keywords else None)
        case ast.Call(ast.Name("relevel"), [inner, level], []) | ast.Call(
            ast.Name("relevel"), [inner], [ast.keyword("ref", level)]
        ):
            match inner:
                case ast.Call(ast.Name("factor"), [column], []):
                    inner = column
            if not isinstance((factor := by_level(inner, level)).reference, str):
                raise FormulaError(f"In {label!r}, R would take a position; quote the level.")
            return factor
        case ast.Call(ast.Name("offset"), [inner], []):
            return replace(factor_of(inner, label), is_offset=True)
        case ast.Call(ast.Name("rcs"), [inner, *rest], keywords):
            given = rest + [keyword.value for keyword in keywords]
            if len(given) > 1 or any(k.arg not in ("knots", "parms") for k in keywords):
                raise FormulaError(f"Cannot use {label!r}; write rcs(x) or rcs(x, knots).")
            spline = factor_of(inner, source.spell(ast.unparse(inner), column_of))
            knots = _knots(given[0], parser, label) if given else DEFAULT_KNOTS
            return replace(spline, knots=knots)
    return factor_of(syntax, label)


def _constant(node: ast.expr, parser: Parser, label: str) -> bool | float | str:
    """A level, or a number such as -1/3."""
    if any(isinstance(part, ast.Name) for part in ast.walk(node)):
        raise FormulaError(f"Cannot use {label!r}; knots are numbers, and a level needs quotes.")
    if isinstance(tree := parser.tree(node), Value):
        return tree.value
    with np.errstate(all="ignore"):
        return float(evaluator(tree, (), (), label)(np.zeros))


def _knots(node: ast.expr, parser: Parser, label: str) -> int | tuple[float, ...]:
    match node:
        case ast.Constant(int(count)) if 3 <= count <= 12:
            return count
    knots = {_constant(item, parser, label) for item in items_of(node)}
    if len(knots) >= 3 and all(isinstance(knot, float) and np.isfinite(knot) for knot in knots):
        return tuple(sorted(map(float, knots)))
    raise FormulaError(f"{label!r} needs a count of 3 to 12 knots, or a list of three or more.")
