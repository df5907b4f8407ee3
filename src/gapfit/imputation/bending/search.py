"""Finding the squares and products that predictors show.

Linear imputation dilutes them, so each is judged in the rows where its own columns were observed.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Indices, Mask, Matrix
from gapfit.numerics.third_moments import largest_third_moments, try_terms

_FALSE_ALARMS = 0.01  # the chance of any term where there is none, by Bonferroni's bound
_LEAST_SHARE = 0.04  # of a column's remaining variance; less changes no risk enough to matter
_MOST_MOMENTS = 24
_MOST_TERMS = 8
_FEWEST_GROUPS = 10
_FEWEST_ROWS_PER_COEFFICIENT = 3
_LEAST_SPREAD_MOMENT = 0.3  # which a share of 0.04 about implies
_LEAST_ARM = 0.15  # the share of patients on each side of a U
_FLAT = 0.3  # the scores on each side of a U's bottom that count for neither arm


class Term(NamedTuple):
    """A score's dependence on a product, or a level's on a square.

    All three count along the indicators, then the scores.
    """

    target: int
    first: int
    second: int


@dataclass(frozen=True)
class ScoredTables:
    """The development data, as the stored model sees them."""

    indicators: Matrix  # of the completed tables end to end, after the intercept
    z: Matrix  # the scores, likewise
    observed: Matrix  # one table, with its gaps
    columns: Indices  # the place there of each indicator and score
    groups: Indices  # copies of a row, and rows of a cluster, share a group
    fewest_rows: int

    @property
    def known(self) -> int:
        return len(self.indicators)

    @cached_property
    def units(self) -> Indices:
        """What a test takes as independent: the groups, or distinct rows if the groups are few."""
        sizes = np.bincount(self.groups)
        if sizes.sum() ** 2 >= _FEWEST_GROUPS * (sizes @ sizes):  # their effective number
            return self.groups
        return np.unique(np.nan_to_num(self.observed), axis=1, return_inverse=True)[1].ravel()

    def rows_for(self, terms: list[Term]) -> Mask:
        """The rows that one score's terms are fitted in. No level or cell has too few of them."""
        rows = ~np.isnan(self.observed[self.columns[np.ravel(terms)]]).any(axis=0)
        indicators, columns = self.indicators[:, : rows.size], self.columns[: self.known]
        codes = {
            column: np.flatnonzero(columns == column) @ indicators[columns == column]
            for column in set(columns[1:].tolist())
        }
        partitions = list(codes.values())
        for _, first, second in terms:
            if max(first, second) < self.known:
                partitions.append(codes[columns[first]] * self.known + codes[columns[second]])
        cells = [partition.astype(np.int64) for partition in partitions]
        while True:
            kept = rows.copy()
            for cell in cells:
                kept &= np.bincount(cell, rows)[cell] >= self.fewest_rows
            if np.array_equal(kept, rows):
                return rows
            rows = kept


def find_terms(data: ScoredTables, means: Matrix) -> list[Term]:
    """Forward selection among the terms that a rough screen picks out.

    A product of two columns also predicts each of them, times its target, but less well. So the
    strongest comes first, and no score is both a target and a factor.
    """
    factors, moments = largest_third_moments(
        data.indicators, data.z, means, data.observed, data.columns, _MOST_MOMENTS
    )
    if not moments[0, 0]:
        return []
    triples = moments[moments[:, 0] > 0, 1:].astype(np.int64).tolist()
    turns = chain.from_iterable([(a, b, c), (b, a, c), (c, a, b)] for a, b, c in triples)
    known = data.known
    candidates = [Term(t, a, b) for t, a, b in turns if t >= known and t not in (a, b)]
    size = len(factors) - 1
    tests = len(data.z) * size * (size - 1) / 2
    least_deviate = -NormalDist().inv_cdf(_FALSE_ALARMS / tests / 2)

    chosen: list[Term] = []
    while candidates and len(chosen) < _MOST_TERMS:
        slopes, shares, deviates, rows = try_terms(
            factors, data.observed, data.columns, data.units, np.ravel(candidates)
        ).T
        holds = (shares >= _LEAST_SHARE) & (deviates >= least_deviate) & (rows >= data.fewest_rows)
        if not holds.any():
            break
        best = int(np.argmax(shares * holds))
        term = candidates[best]
        candidates = [c for c, held in zip(candidates, holds, strict=True) if held and c != term]
        together = [each for each in (*chosen, term) if each.target == term.target]
        if data.rows_for(together).sum() >= _FEWEST_ROWS_PER_COEFFICIENT * (size + len(together)):
            chosen.append(term)
            factors[term.target] -= slopes[best] * factors[term.first] * factors[term.second]
            candidates = [
                each
                for each in candidates
                if each.target not in term[1:] and term.target not in each[1:]
            ]

    for moment, score, second, level in moments.tolist():
        if score == second and level < data.known and moment >= _LEAST_SPREAD_MOMENT:
            term = Term(int(level), int(score), int(score))
            if _is_free(data, term, chosen) and _is_u(data, term, factors, least_deviate):
                chosen.append(term)
    return chosen


def _is_free(data: ScoredTables, term: Term, chosen: list[Term]) -> bool:
    """Whether a level's term shares no column with another's, and its factor is no target."""
    taken = {each.target for each in chosen} | {e.first for e in chosen if e.target < data.known}
    return not set(data.columns[list(taken)]) & set(data.columns[list(term)])


def _is_u(data: ScoredTables, term: Term, factors: Matrix, least_deviate: float) -> bool:
    """Whether a level is commonest, or rarest, at both ends of a score.

    The score's spread then differs at that level, which Levene's test shows: it is that of the
    level times the score's sign. Spreads also differ along a one-way trend, so the log odds that
    two normal curves give must turn among the patients.
    """
    level, score, _ = term
    signed = np.array([factors[score], factors[level], np.sign(factors[score])])
    _, share, deviate, _ = try_terms(
        signed, data.observed, data.columns[[score, level, score]], data.units, np.arange(3)
    )[0]
    if share < _LEAST_SHARE or deviate < least_deviate:
        return False
    rows = np.flatnonzero(data.rows_for([term]))
    z, has_level = data.z[score - data.known, rows], data.indicators[level, rows] > 0
    inside, outside = z[has_level], z[~has_level]
    if min(inside.size, outside.size) < data.fewest_rows or inside.var() == outside.var():
        return False
    bottom = inside.mean() * outside.var() - outside.mean() * inside.var()
    bottom /= outside.var() - inside.var()
    return bool(min(np.mean(z < bottom - _FLAT), np.mean(z > bottom + _FLAT)) >= _LEAST_ARM)
