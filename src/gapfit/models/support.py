"""How few patients each part of a fitted model rests on, which decides whether it may be shared."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Mask, Matrix, Vector
from gapfit.data.schema import Column
from gapfit.models.design import Design
from gapfit.models.predictors import Predictors
from gapfit.sharing import inner_range, outer_range

_MERGE = "merge that level with another, or leave the column out"


class Support(NamedTuple):
    """The patients behind one part of a model."""

    patients: int
    part: str  # completes "Fewer than five patients ..."
    remedy: str


def with_round_range(column: Column, values: Vector) -> Column:
    known = np.sort(values[~np.isnan(values)])
    if column.levels or not known.size:
        return column
    low, high = outer_range(known)
    return replace(column, low=low, high=high)


def with_round_ranges(predictors: Predictors, values: Matrix) -> Predictors:
    """The same predictors, with no patient's value as the end of a range."""
    columns = list(map(with_round_range, predictors.columns, values))
    for basis in predictors.design.bases:
        column, row = columns[basis.place], values[basis.place]
        if basis.factor.steps and not column.levels:
            # Draws are kept within the range, so every transform must be defined at its ends.
            ends = np.array([column.low, column.high])
            with np.errstate(all="ignore"):
                defined = np.isfinite(basis.numbers(ends))
            low, high = np.where(defined, ends, inner_range(np.sort(row[~np.isnan(row)]))).tolist()
            columns[basis.place] = replace(column, low=low, high=high)
    terms = tuple(
        tuple(replace(basis, column=columns[basis.place]) for basis in term)
        for term in predictors.design.terms
    )
    design = replace(predictors.design, terms=terms)
    return replace(predictors, columns=tuple(columns), design=design)


def of_columns(columns: Sequence[Column], values: Matrix) -> Iterator[Support]:
    """Each column's measured patients and levels, and the levels that nearly coincide."""
    levels: dict[str, tuple[Mask, Mask]] = {}
    for column, row in zip(columns, values, strict=True):
        known = ~np.isnan(row)
        yield Support(int(known.sum()), f"have a value of {column.name!r}", "leave the column out")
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
    """Each term's rarest combination of levels."""
    for term, label in zip(design.terms, design.labels, strict=True):
        codes = values[[basis.place for basis in term if basis.column.levels]]
        codes = codes[:, ~np.isnan(values[[basis.place for basis in term]]).any(axis=0)]
        if codes.size:
            count = int(np.unique(codes, axis=1, return_counts=True)[1].min())
            yield Support(count, f"share some level of {label}", "merge levels, or drop that term")


def of_knots(design: Design, values: Matrix) -> Iterator[Support]:
    """The fewest patients between or beyond the knots that were placed by the data."""
    for basis in design.bases:
        if basis.knots and not isinstance(basis.factor.knots, tuple):
            x = basis.numbers(values[basis.place])
            spans = itertools.pairwise([-np.inf, *basis.knots, np.inf])
            counts = [np.count_nonzero((x >= low) & (x <= high)) for low, high in spans]
            yield Support(
                max(int(min(counts)), 1),
                f"lie between or beyond some knots of {basis.label}",
                "use fewer knots, or list round ones as in rcs(x, [40, 55, 70])",
            )
