"""Terms for the gaps that tell of the outcome, beside multiple imputation (Sisk et al. 2023).

A gap is informative if it is related to the outcome beyond what the observed terms, and the
indicators already chosen, account for. They are chosen one at a time, anew in each fit, by a score
test. The outcome is as imputation sees it, so that one test serves every family.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np

from gapfit.arrays import Indices, Matrix, Vector
from gapfit.data.fields import Columns, Integers
from gapfit.data.limits import is_plain_gap
from gapfit.data.records import Context, Record, require, require_within
from gapfit.data.schema import Column
from gapfit.imputation.applicability import SITE_ROWS
from gapfit.models.design import Design
from gapfit.models.families.outcome import Cases
from gapfit.models.terms import Factor

LEVEL = 0.01  # stricter than AIC, since a term for a gap fails if the causes of gaps change
_EVENTS_EACH = 20
_FEWEST_ROWS = 10


class Indicators(Record, frozen=True):
    """Columns that follow the predictors, each 1 where one of the `marked` ones is missing."""

    marked: Integers
    added: Columns

    @classmethod
    def of(cls, marked: Sequence[int], columns: Sequence[Column]) -> Self:
        taken, added = {column.name for column in columns}, []
        for index in marked:
            name = f"{columns[index].name}_missing"
            while name in taken:
                name += "_"
            taken.add(name)
            added.append(Column(name, "binary", (0, 1)))
        return cls(np.array(marked, np.int64), Columns(added))

    def values(self, predictors: Matrix) -> Matrix:
        return is_plain_gap(predictors[self.marked]).astype(float)

    def appended_to(self, predictors: Matrix) -> Matrix:
        return np.vstack([predictors, self.values(predictors)])

    def extend(self, design: Design, before: Sequence[Column]) -> Design:
        """With a term for each, where they come after those columns."""
        terms = [(Factor(column.name, column.name),) for column in self.added]
        return Design(design.terms + Design.of(terms, [*before, *self.added]).terms)

    def check(self, context: Context) -> None:
        binary = all(column.levels == (0, 1) for column in self.added)
        require(binary and self.marked.size == len(self.added), "indicators are wrong")
        require_within(self.marked, len(context.columns), "an indicator")


def informative_gaps(design: Design, values: Matrix, outcomes: Matrix, cases: Cases) -> list[int]:
    """The indices of the columns whose gaps get a term."""
    from scipy.special import chdtri

    gaps = is_plain_gap(values)
    candidates = [index for index in design.column_indices if gaps[index].any()]
    if not candidates:
        return []
    terms = design.build(values)
    known = ~np.isnan(terms)
    means = terms.sum(axis=1, where=known) / np.maximum(known.sum(axis=1), 1)
    table = np.vstack([np.where(known, terms - means[:, None], 0.0), outcomes, gaps[candidates]])
    table, units = _centred(table, cases.clusters)
    terms, others = table[: len(terms)], table[len(terms) :]
    terms /= np.maximum(np.linalg.norm(terms, axis=1, keepdims=True), 1e-300)
    others -= np.linalg.lstsq(terms @ terms.T, terms @ others.T)[0].T @ terms
    y, marks = others[: len(outcomes)], others[len(outcomes) :]

    chosen, critical = [], chdtri(len(y), LEVEL)
    # What is left of an indicator's sum of squares counts the rows that set it apart from the rest.
    fewest = max(_FEWEST_ROWS, cases.fewest_rows)
    for _ in range(max(1, cases.outcome.effective_events(cases.y) // _EVENTS_EACH)):
        statistics = [_statistic(mark, y, units) if mark @ mark >= fewest else 0 for mark in marks]
        if statistics[best := int(np.argmax(statistics))] < critical:
            break
        chosen.append(candidates[best])
        others -= np.outer(others @ marks[best], marks[best]) / (marks[best] @ marks[best])
    return sorted(chosen)


def _centred(table: Matrix, clusters: Indices | None) -> tuple[Matrix, Indices | None]:
    """Within sites, so that no indicator stands for one. Small clusters are returned instead."""
    if clusters is not None:
        _, codes, sizes = np.unique(clusters, return_inverse=True, return_counts=True)
        if sizes.mean() >= SITE_ROWS:
            return table - np.array([np.bincount(codes, r) / sizes for r in table])[:, codes], None
    return table - table.mean(axis=1, keepdims=True), clusters


def _statistic(mark: Vector, y: Matrix, units: Indices | None) -> float:
    """The lesser by the model's variance and by the sandwich, which fails for rare outcomes."""
    scores = y * mark
    if units is not None:
        scores = np.array([np.bincount(units, row) for row in scores])
    total = scores.sum(axis=1)
    variances = scores @ scores.T, (y @ y.T) * (mark @ mark) / mark.size
    return min(float(total @ np.linalg.pinv(v, hermitian=True) @ total) for v in variances)
