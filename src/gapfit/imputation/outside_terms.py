"""What the coefficients of another library's fit are made of."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from gapfit.imputation.origins import Origin, Part


def origins_of(names: Sequence[str], designs: Iterable[Any] = ()) -> tuple[Origin, ...]:
    """From patsy's or formulaic's designs, or without one, from the names that they would give."""
    known: dict[str, Origin] = {}
    designs = [design for design in designs if hasattr(design, "term_slices")]
    if not designs:
        return tuple(tuple(map(_part_named, _factor_names(name))) for name in names)
    for design in designs:
        for term, span in design.term_slices.items():
            origin = tuple(map(_part, term.factors))
            known |= dict.fromkeys(design.column_names[span], origin)
    return tuple(known.get(name, ()) for name in names)


def _part(factor: Any) -> Part:
    if hasattr(factor, "code"):  # patsy's
        return Part(_columns(factor.code), frozenset({factor.code}))
    is_column = factor.eval_method.value == "lookup"
    columns = frozenset({factor.expr}) if is_column else _columns(factor.expr)
    return Part(columns, frozenset({factor.expr}))


def _factor_names(name: str) -> list[str]:
    """Cut at the colons that are outside brackets."""
    factors, depth = [""], 0
    for character in name:
        depth += (character in "([") - (character in ")]")
        if character == ":" and not depth:
            factors.append("")
        else:
            factors[-1] += character
    return factors


def _part_named(name: str) -> Part:
    code = re.sub(r"\[[^\[]*\]$|'+$|=[^()]*$", "", name)  # without its level or spline's primes
    is_call = re.fullmatch(r"[\w.]+\(.*\)", code)
    return Part(_columns(code) if is_call else frozenset({code}), frozenset({code, name}))


def _columns(code: str) -> frozenset[str]:
    quoted = re.sub(r"`([^`]+)`", lambda name: f"Q({name[1]!r})", code)
    try:
        return frozenset(_variables(ast.parse(quoted, mode="eval")))
    except SyntaxError:
        return frozenset({code})


def _variables(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Call(ast.Name("Q"), [ast.Constant(str(name))]) | ast.Name(name):
            yield name
        case ast.Attribute():
            yield ast.unparse(node)
        case ast.Call(function, arguments, keywords):
            owner = [function.value] if isinstance(function, ast.Attribute) else []  # x.clip(0)
            for inner in (*owner, *arguments, *keywords):
                yield from _variables(inner)
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _variables(child)
