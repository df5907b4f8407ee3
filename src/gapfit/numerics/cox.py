"""Cox regression with Efron's handling of ties.

Rows come sorted by any stratum, and then from the longest time down.
A row counts so many times if its event is that number and its offset includes that number's log.

Only `_risk_sets` reads the times. It cuts the events at each time into steps of one event, and a
last one of any fraction that is left.
"""

import math
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.numerics.compiler import helper, kernel
from gapfit.numerics.elementary import exp, log
from gapfit.numerics.linalg import add_scaled, cholesky, copy, cross_products, dot, fill
from gapfit.numerics.logistic import still_drifting
from gapfit.numerics.newton import ENOUGH_FOR_A_DRAW, MOST_STEPS, newton_step
from gapfit.numerics.risk_sets import AtRisk

# The rows of `deaths`, which has a column for each row with an event,
_ROW, _FIRST_TIED = range(2)
# of `sets`, which has one for each step: its last row at risk, and its first and last tied deaths,
_LAST_AT_RISK, _TIED_FROM, _TIED_TO = range(3)
# and of `shares`: how much of an event a step is, and how much of those tied has left before it.
_SIZE, _GONE = range(2)
_NO_EVENT = 1e-9  # what is left by rounding, when fractions add up to a whole number
_LOST_TO_ROUNDING = 1e-14  # of the risks that are added to a sum and taken out again


class CoxFit(NamedTuple):
    """A row for each table."""

    roots: Cube  # Cholesky factors of the information
    hazards: Matrix  # the baseline's sum up to each row's time, in its stratum
    losses: Vector
    drift: Matrix
    endless: Indices  # the tables whose likelihood has no maximum
    gradients: Matrix


@helper
def _risk_sets(
    times: Vector, events: Vector, carries: Vector, deaths: Indices, sets: Indices, shares: Matrix
) -> int:
    """Fill the three tables, and return the number of steps."""
    first = dead = steps = 0
    tied = 0.0
    for i in range(times.size):
        if events[i] > 0.0:
            deaths[_ROW, dead], deaths[_FIRST_TIED, dead] = i, first
            dead += 1
            tied += events[i]
        if i + 1 == times.size or times[i + 1] != times[i] or carries[i + 1] == 0.0:
            for k in range(math.ceil(tied - _NO_EVENT)):
                sets[_LAST_AT_RISK, steps] = i
                sets[_TIED_FROM, steps], sets[_TIED_TO, steps] = first, dead - 1
                shares[_SIZE, steps] = tied - k if tied - k < 1.0 else 1.0
                shares[_GONE, steps] = k / tied
                steps += 1
            first, tied = dead, 0.0
    return steps


@helper
def _sum_at_risk(
    column: Vector,
    risk: Vector,
    carries: Vector,
    late: Indices,
    exits: Indices,
    deaths: Indices,
    sets: Indices,
    gone: Vector,
    work: Matrix,
    out: Vector,
) -> None:
    """Of a column times the risks, over those who are left at each step.

    The last row of `work` is for what leaves the sum. It comes and goes as zeros.
    """
    for j in range(late.size):
        row = np.uintp(late[j])
        work[2, np.uintp(exits[j])] += column[row] * risk[row]
    total = 0.0
    for i in range(risk.size):
        change = column[i] * risk[i] - work[2, i]
        total = total * carries[i] + change
        work[0, i] = total
    if late.size:
        fill(work[2], 0.0)
    for d in range(deaths.shape[1]):
        row = np.uintp(deaths[_ROW, d])
        own = column[row] * risk[row]
        total = total * (deaths[_FIRST_TIED, d] != d) + own
        work[1, d] = total
    for k in range(gone.size):
        tied = work[1, np.uintp(sets[_TIED_TO, k])]
        out[k] = work[0, np.uintp(sets[_LAST_AT_RISK, k])] - gone[k] * tied


@helper
def _derivatives(
    x: Matrix,
    offset: Vector,
    events: Vector,
    carries: Vector,
    late: Indices,
    exits: Indices,
    deaths: Indices,
    sets: Indices,
    sizes: Vector,
    gone: Vector,
    beta: Vector,
    gradient: Vector,
    hessian: Matrix,
    hazard: Vector,
) -> float:
    """The negative log partial likelihood. `hazard` is the baseline's sum up to each row."""
    size, rows = x.shape
    risk, work = np.empty(rows), np.empty(rows)
    copy(offset, work)
    for a in range(size):
        add_scaled(x[a], beta[a], work)
    loss = -dot(work, events)
    for i in range(rows):
        risk[i] = exp(work[i])

    left, logs, means = np.empty(gone.size), np.empty(gone.size), np.empty((size, gone.size))
    sums = np.empty((3, rows))
    fill(sums[2], 0.0)
    fill(work, 1.0)
    _sum_at_risk(work, risk, carries, late, exits, deaths, sets, gone, sums, left)
    rounding = 0.0
    for j in range(late.size):
        rounding += _LOST_TO_ROUNDING * risk[np.uintp(late[j])]
    for k in range(gone.size):
        logs[k] = log(left[k]) if left[k] > rounding else np.inf  # which halves Newton's step
    loss += dot(logs, sizes)
    for a in range(size):
        _sum_at_risk(x[a], risk, carries, late, exits, deaths, sets, gone, sums, means[a])
        for k in range(gone.size):
            means[a, k] /= left[k]

    # Tied deaths leave the risk set by equal shares, and so are spared part of their own step.
    spared = sums[0]
    fill(spared, 0.0)
    fill(hazard, 0.0)
    for k in range(gone.size):
        rise = sizes[k] / left[k]
        hazard[np.uintp(sets[_LAST_AT_RISK, k])] += rise
        spared[np.uintp(sets[_TIED_FROM, k])] += gone[k] * rise
    total = 0.0
    for i in range(rows):
        row = np.uintp(rows - 1 - i)
        total += hazard[row]
        hazard[row] = work[row] = total
        total *= carries[row]
    for j in range(late.size):
        work[np.uintp(late[j])] -= hazard[np.uintp(exits[j])]
    for d in range(deaths.shape[1]):
        work[np.uintp(deaths[_ROW, d])] -= spared[np.uintp(deaths[_FIRST_TIED, d])]

    for i in range(rows):
        risk[i] *= work[i]
        work[i] = events[i] - risk[i]
    between = np.empty((size, size))
    cross_products(x, risk, hessian)
    cross_products(means, sizes, between)
    for a in range(size):
        gradient[a] = dot(x[a], work)
        # What is left of a column that is constant within every risk set is only rounding.
        flat = hessian[a, a] - between[a, a] < 1e-13 * hessian[a, a]
        add_scaled(between[a], -1.0, hessian[a])
        hessian[a, a] = 0.0 if flat else hessian[a, a]
    return loss


def fit_cox(
    x: Cube,
    offsets: Matrix,
    times: Vector,
    events: Vector,
    ridge: float,
    tolerance: float,
    beta: Matrix,
    at_risk: AtRisk | None = None,
) -> CoxFit:
    """Fit each table from beta, overwriting it. The first column and coefficient are passed over.

    An infinite tolerance leaves beta. With one that is only enough for a draw, all but beta is
    from before the last step. Strata and delayed entry come in through `at_risk`.
    """
    at_risk = at_risk or AtRisk.of(times)
    return CoxFit(*_fit_cox(x, offsets, times, events, *at_risk, ridge, tolerance, beta))


@kernel
def _fit_cox(
    x: Cube,
    offsets: Matrix,
    times: Vector,
    events: Vector,
    carries: Vector,
    late: Indices,
    exits: Indices,
    ridge: float,
    tolerance: float,
    beta: Matrix,
) -> tuple[Cube, Matrix, Vector, Matrix, Indices, Matrix]:
    tables, size, rows = x.shape
    factors, hazards, losses = (
        np.empty((tables, size, size)),
        np.empty((tables, rows)),
        np.empty(tables),
    )
    drift, endless, found = np.empty((tables, size - 1)), np.empty(tables, np.int64), 0
    gradients, hessian, penalty = (
        np.empty((tables, size - 1)),
        np.empty((size - 1, size - 1)),
        np.empty((size - 1, size - 1)),
    )
    for a in range(size - 1):
        fill(penalty[a], 0.0)
        penalty[a, a] = ridge
    dead = most = 0
    for i in range(rows):
        dead += events[i] > 0.0
        most += math.ceil(events[i])
    deaths, sets = np.empty((2, dead), np.int64), np.empty((3, most), np.int64)
    shares = np.empty((2, most))
    steps = _risk_sets(times, events, carries, deaths, sets, shares)
    sizes, gone = shares[_SIZE][:steps], shares[_GONE][:steps]
    for t in range(tables):
        table, own, step, best = x[t][1:], beta[t][1:], drift[t], np.inf
        gradient = gradients[t]
        fill(step, 0.0)
        length = 0.0 if tolerance == np.inf else np.inf
        for _ in range(MOST_STEPS):
            losses[t] = _derivatives(
                table,
                offsets[t],
                events,
                carries,
                late,
                exits,
                deaths,
                sets,
                sizes,
                gone,
                own,
                gradient,
                hessian,
                hazards[t],
            )
            if length < tolerance:  # one pass more, so that the hazard is that of the final beta
                cholesky(hessian)
                break
            best, length = newton_step(losses[t], best, gradient, hessian, penalty, own, step)
            if length < tolerance and tolerance >= ENOUGH_FOR_A_DRAW:
                break
        for a in range(size):
            fill(factors[t, a], 0.0)
            if a:
                copy(hessian[a - 1], factors[t, a][1:])
        if ridge == 0.0 and still_drifting(
            table, own, hessian, 0.0 if length < tolerance else np.inf, step
        ):
            endless[found] = t
            found += 1
    return factors, hazards, losses, drift, endless[:found], gradients
