"""How few patients each part of a fitted model rests on, which decides whether it may be shared."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Mask, Matrix, Vector
from gapfit.data.patterns import complete_rows
from gapfit.data.schema import Column
from gapfit.data.trees import Operation, Tree, is_condition
from gapfit.models.basis import Basis
from gapfit.models.design import Design
from gapfit.models.predictors import Predictors
from gapfit.numerics.cells import number_cells
from gapfit.sharing import inner_range, outer_range

_MERGE = "merge that level with another, or leave the column out"


class Support(NamedTuple):
    """The rows behind one part of a model."""

    rows: int
    part: str  # completes "Fewer than five patients ..."
    remedy: str


def with_round_range(column: Column, values: Vector, fewest_rows: int) -> Column:
    known = np.sort(values[~np.isnan(values)])
    if column.levels or not known.size:
        return column
    low, high = outer_range(known, fewest_rows)
    return replace(column, low=low, high=high)


def with_round_ranges(predictors: Predictors, values: Matrix, fewest_rows: int) -> Predictors:
    """The same predictors, with no patient's value as the end of a range."""
    columns = [
        with_round_range(column, row, fewest_rows)
        for column, row in zip(predictors.columns, values, strict=True)
    ]
    rows = dict(enumerate(values))
    for basis in predictors.design.computed:
        for place in basis.column_indices:
            column, row = columns[place], values[place]
            if column.levels:
                continue
            # Draws are kept within the range, so every expression must be defined at its ends.
            ends = column.low, column.high
            undefined = [basis.undefined(rows | {place: np.full_like(row, e)}).any() for e in ends]
            inner = inner_range(np.sort(row[~np.isnan(row)]), fewest_rows)
            low, high = np.where(undefined, inner, ends).tolist()
            columns[place] = replace(column, low=low, high=high)
    terms = tuple(
        tuple(
            replace(basis, columns=tuple(columns[p] for p in basis.column_indices))
            for basis in term
        )
        for term in predictors.design.terms
    )
    design = replace(predictors.design, terms=terms)
    return replace(predictors, columns=tuple(columns), design=design)


def _of_exceptions(known: Vector, name: str) -> Iterator[Support]:
    """Where most values are the same, the mean and the slope are those of the other patients."""
    if known.size and (others := int(np.count_nonzero(known != np.median(known)))) < known.size / 2:
        yield Support(others, f"differ from the commonest value of {name}", "leave the column out")


def of_columns(columns: Sequence[Column], values: Matrix) -> Iterator[Support]:
    """Each column's measured patients and levels, and the levels that nearly coincide."""
    levels: dict[str, tuple[Mask, Mask]] = {}
    for column, row in zip(columns, values, strict=True):
        known = ~np.isnan(row)
        yield Support(int(known.sum()), f"have a value of {column.name!r}", "leave the column out")
        if not column.levels:
            yield from _of_exceptions(row[known], repr(column.name))
        for code, level in enumerate(column.levels):
            name, has = f"{column.name}={level}", row == code
            levels[name] = has, known
            yield Support(int(has.sum()), f"have {name}", _MERGE)
    if not levels:
        return
    # Subtracting the estimates for two such levels leaves the patients who have only one.
    has_level, is_known = (np.array(masks, float) for masks in zip(*levels.values(), strict=True))
    only_first = has_level @ (is_known - has_level).T
    apart = only_first + only_first.T
    apart[(apart == 0) | (has_level @ has_level.T == 0)] = np.inf
    first, second = np.unravel_index(apart.argmin(), apart.shape)
    if np.isfinite(count := apart[first, second]):
        names = list(levels)
        part = f"have one of {names[first]} and {names[second]} without the other"
        yield Support(int(count), part, "leave one of those columns out")


def of_terms(design: Design, values: Matrix) -> Iterator[Support]:
    """Each term's rarest combination of levels, and what its slopes rest on in each one."""
    for term, label in zip(design.terms, design.labels, strict=True):
        used = [p for basis in term for p in basis.column_indices]
        complete = complete_rows(values[used])
        known = {place: values[place, complete] for place in used}
        codes = [row for basis in term for row in _categories(basis, known)]
        cells = number_cells(np.reshape(codes, (len(codes), np.count_nonzero(complete))))
        sizes = np.bincount(cells)
        if codes and cells.size:
            count = int(sizes.min())
            yield Support(count, f"share some level of {label}", "merge levels, or drop that term")
        for basis, cell in itertools.product(term, range(sizes.size)):
            if basis.first_level is None and not all(column.levels for column in basis.columns):
                name = repr(basis.factor.label)
                within = f"{name} at some level of {label}" if codes else name
                yield from _of_exceptions(basis.numbers(known)[cells == cell], within)
    for rows, part, _ in _of_comparisons(design, values):
        yield Support(rows, part, "move the cut-off, merge levels, or drop that term")


def _categories(basis: Basis, values: Mapping[int, Vector]) -> list[Vector]:
    if basis.factor.is_condition:
        return [basis.numbers(values)]
    columns = zip(basis.column_indices, basis.columns, strict=True)
    return [values[place] for place, column in columns if column.levels]


def _of_comparisons(design: Design, values: Matrix) -> Iterator[Support]:
    """Each comparison is a category, which may be rare or nearly coincide with another."""
    found: dict[Column, Vector] = {}
    for basis in design.computed:
        for node in _operations(basis.factor.tree):
            if is_condition(node):
                inside = "" if basis.factor.is_condition else f"comparison {len(found) + 1}, in "
                column = Column(inside + basis.label, "binary", (False, True))
                found[column] = _numbers_of(node, basis, values)
            elif node.name in ("pmin", "pmax", "abs"):
                for argument, truth in itertools.product(node.arguments, (0, 1)):
                    differs = _numbers_of(Operation("!=", (node, argument)), basis, values)
                    part = f"lie on one side of the bend in {basis.label}"
                    yield Support(int((differs == truth).sum()), part, "")
    if found:
        found |= {
            b.columns[0]: values[b.column_indices[0]] for b in design.bases if b.columns[0].levels
        }
        yield from of_columns(list(found), np.array(list(found.values())))


def _numbers_of(tree: Tree, basis: Basis, values: Matrix) -> Vector:
    return replace(basis, factor=replace(basis.factor, tree=tree)).numbers(values)


def _operations(tree: Tree) -> Iterator[Operation]:
    """All but those inside a condition, whose effect is only through it."""
    if isinstance(tree, Operation):
        yield tree
        for argument in () if is_condition(tree) else tree.arguments:
            yield from _operations(argument)


def of_knots(design: Design, values: Matrix) -> Iterator[Support]:
    """The fewest patients between or beyond the knots that were placed by the data."""
    for basis in design.bases:
        if basis.knots and not isinstance(basis.factor.knots, tuple):
            x = basis.numbers(values)
            spans = itertools.pairwise([-np.inf, *basis.knots, np.inf])
            counts = [np.count_nonzero((x >= low) & (x <= high)) for low, high in spans]
            yield Support(
                max(int(min(counts)), 1),
                f"lie between or beyond some knots of {basis.label}",
                "use fewer knots, or list round ones as in rcs(x, [40, 55, 70])",
            )
