"""Residuals of a Cox model, with Efron's ties (Therneau and Grambsch 2000, section 4.5)."""

import numpy as np

from gapfit.arrays import Matrix, Vector
from gapfit.models.families.survival.sorted_rows import SortedRows


class Deaths:
    """Those at risk at each event. Each is a step, by which a share of the tied have left.

    The terms and the risks are those of the sorted rows.
    """

    def __init__(self, rows: SortedRows, x: Matrix, risks: Vector) -> None:
        self._at_risk, self._risks = rows.at_risk, risks
        self.rows = np.flatnonzero(rows.events)
        self._lasts = rows.ties()[1][self.rows]
        is_first = np.diff(self._lasts, prepend=-1) != 0
        self._firsts, self._tie = np.flatnonzero(is_first), is_first.cumsum() - 1
        earlier = np.arange(self.rows.size) - self._firsts[self._tie]
        self._sizes = np.bincount(self._tie)[self._tie]
        self._gone = earlier / self._sizes
        weighted = np.vstack([risks, x * risks])
        left = rows.at_risk.totals(weighted)[:, self._lasts]
        left -= self._gone * self._tied_sums(weighted[:, self.rows])
        self._left = left[0]
        self.means = left[1:] / left[0]  # of each term, at each step
        self.schoenfeld = x[:, self.rows] - self._tied_sums(self.means) / self._sizes

    def _tied_sums(self, by_step: Matrix) -> Matrix:
        return np.add.reduceat(by_step, self._firsts, axis=1)[:, self._tie]

    def expected(self, by_step: Matrix) -> Matrix:
        """Each row's expected events, with each step's share of them weighted."""
        hazards = by_step / self._left
        steps = np.zeros((len(by_step), self._risks.size))
        steps[:, self._lasts] = self._tied_sums(hazards)
        exposure = self._at_risk.since_entry(self._at_risk.accumulated(steps))
        exposure[:, self.rows] -= self._tied_sums(hazards * self._gone)
        return exposure * self._risks


def score_residuals(rows: SortedRows, x: Matrix, risks: Vector) -> tuple[Matrix, Matrix]:
    """Each sorted row's score, and a root of its information.

    The root is the row's distance from its stratum's mean at an event, times the root of its
    expected events. It leaves out how that mean moves with time, and is for leverage alone.
    Both start with a row for the level of the baseline, whose score is the martingale residual.
    """
    deaths = Deaths(rows, x, risks)
    weighted = deaths.expected(np.vstack([np.ones(deaths.rows.size), deaths.means]))
    expected = np.maximum(weighted[0], 0.0)
    scores = np.vstack([rows.events - expected, weighted[1:] - x * expected])
    scores[1:, deaths.rows] += deaths.schoenfeld
    roots = np.vstack([np.ones_like(risks), x])
    for stratum in rows.at_risk.strata:
        shares = expected[stratum] / (expected[stratum].sum() or 1.0)
        roots[1:, stratum] -= (x[:, stratum] @ shares)[:, None]
    return scores, roots * np.sqrt(expected)
