"""Score residuals of a Cox model, with Efron's ties (Therneau and Grambsch 2000, section 4.5)."""

import numpy as np

from gapfit.arrays import Matrix, Vector


def score_residuals(
    x: Matrix, risks: Vector, times: Vector, events: Vector
) -> tuple[Matrix, Matrix]:
    """Each row's score, and a root of its information, for rows from the longest time down.

    The root is the row's distance from the mean at an event, times the root of its expected
    events. It leaves out how that mean moves with time, and is for leverage alone.
    Both start with a row for the level of the baseline, whose score is the martingale residual.
    """
    is_new = np.diff(times, prepend=np.inf) != 0
    firsts, time_of_row = np.flatnonzero(is_new), is_new.cumsum() - 1
    weighted = np.vstack([risks, x * risks])
    at_risk = np.add.reduceat(weighted, firsts, axis=1).cumsum(axis=1)
    dying = np.add.reduceat(weighted * events, firsts, axis=1)
    deaths = np.add.reduceat(events, firsts)

    # Each death is a step, by which a share of those who died at that time has left the risk set.
    time_of_step = time_of_row[events > 0]
    earlier = np.arange(time_of_step.size) - time_of_step.searchsorted(time_of_step)
    gone = earlier / deaths[time_of_step]
    left = at_risk[:, time_of_step] - gone * dying[:, time_of_step]
    means = left / left[0]  # of 1, and of each term

    def by_time(steps: Matrix) -> Matrix:
        return np.array([np.bincount(time_of_step, row, firsts.size) for row in steps])

    hazards = means / left[0]
    so_far = by_time(hazards)[:, ::-1].cumsum(axis=1)[:, ::-1]
    exposure = risks * (so_far[:, time_of_row] - events * by_time(hazards * gone)[:, time_of_row])
    expected = x * exposure[0] - exposure[1:]
    mean_at_death = (by_time(means)[1:] / np.maximum(deaths, 1))[:, time_of_row]
    scores = np.vstack([events - exposure[0], events * (x - mean_at_death) - expected])
    centred = x - (x @ events / max(events.sum(), 1))[:, None]
    return scores, np.vstack([np.ones_like(risks), centred]) * np.sqrt(exposure[0])
