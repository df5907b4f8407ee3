"""Terms for a column that does not apply to every patient.

Where it does not apply, the column takes a placeholder. The fit does not depend on which, so long
as each term that holds the column has a twin with the condition in its place: the twin's
coefficient takes up whatever the placeholder adds. A natural value, such as no cigarettes, needs no
twin.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from gapfit.arrays import Matrix, Vector
from gapfit.data.expressions import Expression
from gapfit.data.patterns import complete_rows
from gapfit.data.schema import Column
from gapfit.data.values import plain
from gapfit.errors import FormulaError
from gapfit.models.basis import Basis
from gapfit.models.design import Design
from gapfit.models.terms import Factor, Term
from gapfit.notices import Log
from gapfit.sharing import MIN_CELL, rounded_quartiles


def placeholder(column: Column, values: Vector, fewest_rows: int) -> float:
    """The first level that occurs, or a round median, for which every term is defined."""
    known = np.sort(values[~np.isnan(values)])
    if column.levels:
        return float(known[0]) if known.size else 0.0
    quartiles = rounded_quartiles(known, fewest_rows)
    middle = (column.low + column.high) / 2
    return float(np.clip(quartiles[1], column.low, column.high)) if quartiles else middle


def with_conditions(
    design: Design,
    columns: Sequence[Column],
    values: Matrix,
    conditions: Mapping[int, Expression],
    log: Log,
) -> Design:
    """With the twins that it lacks. `conditions` are those of the columns with placeholders."""
    terms, position = [*design.terms], 0
    while position < len(terms):  # a twin may hold another such column
        term = terms[position]
        position += 1
        for index in (i for i in conditions if any(i in basis.column_indices for basis in term)):
            truth = conditions[index](values.__getitem__)
            rest = [basis for basis in term if index not in basis.column_indices]
            if _has_twin(terms, rest, truth, values):
                continue
            twin = (_as_factor(conditions[index], columns), *(basis.factor for basis in rest))
            terms = [*Design.of([*map(_factors, terms), twin], columns).terms]
            message = "Added {} to the model, for the patients to whom a column does not apply."
            log.add("condition-added", message, [Design((terms[-1],)).labels[0]])
    return replace(design, terms=tuple(terms)) if terms[len(design.terms) :] else design


def placeholders_for(
    design: Design, columns: Sequence[Column], values: Matrix, log: Log
) -> dict[int, float]:
    """For an analysis of a completed table, whose blanks are values that do not apply.

    A column gets one if the formula has its twins. Otherwise the analysis is of the rows to which
    it applies.
    """
    blank = np.isnan(values)
    found = {
        i: placeholder(columns[i], values[i], MIN_CELL)
        for i in np.flatnonzero(blank.any(axis=1)).tolist()
    }
    coded = with_placeholders(values, found)
    for index in list(found):
        others = [t for t in design.terms if not any(index in b.column_indices for b in t)]
        rests = [
            [basis for basis in term if index not in basis.column_indices]
            for term in design.terms
            if term not in others
        ]
        twinned = [_has_twin(others, rest, 1.0 - blank[index], coded) for rest in rests]
        name = columns[index].name
        if all(twinned):
            value = columns[index].labels(np.array([found[index]]))[0]
            message = (
                f"Where {{}} does not apply, rows were kept, and it counts as {plain(value)!r}."
            )
            log.add("rows-nested", message, [name])
        elif any(twinned):
            raise FormulaError(
                f"{name!r} does not apply to every row, so each term that has it needs a twin with "
                "its condition in its place; add those terms, or leave the condition out."
            )
        else:
            del found[index]
    return found


def with_placeholders(values: Matrix, placeholders: Mapping[int, float]) -> Matrix:
    values = values.copy()
    for index, value in placeholders.items():
        values[index, np.isnan(values[index])] = value
    return values


def _factors(term: Sequence[Basis]) -> Term:
    return tuple(basis.factor for basis in term)


def _as_factor(condition: Expression, columns: Sequence[Column]) -> Factor:
    first, *others = (columns[index].name for index in condition.indices)
    return Factor(first, f"I({condition.text})", condition.tree, tuple(others))


def _has_twin(
    terms: Sequence[Sequence[Basis]], rest: Sequence[Basis], truth: Vector, values: Matrix
) -> bool:
    """Whether the categories that the rest of a term is, or is crossed with, give the condition."""
    bases = list(rest)
    for term in terms:
        others = [basis for basis in term if basis.factor not in _factors(rest)]
        if len(others) == 1 and len(term) == len(rest) + 1:
            bases += others
    with np.errstate(all="ignore"):
        blocks = [basis.expand(values) for basis in bases if _is_category(basis)]
    # Each has a try alone too, since the others' gaps may leave too few rows to judge by.
    return any(_spans(chosen, truth) for chosen in [blocks, *([block] for block in blocks)])


def _is_category(basis: Basis) -> bool:
    is_binary = basis.factor.is_plain and len(basis.columns[0].levels) == 2
    return is_binary or basis.first_level is not None


def _spans(blocks: Sequence[Matrix], truth: Vector) -> bool:
    table = np.vstack([np.ones(truth.size), *blocks, truth])
    table = np.unique(table[:, complete_rows(table)], axis=1)
    if np.unique(table[-1]).size < np.unique(truth[~np.isnan(truth)]).size:
        return False
    return bool(np.linalg.matrix_rank(table) == np.linalg.matrix_rank(table[:-1]))
