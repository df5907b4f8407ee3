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
from gapfit.numerics.newton import ENOUGH_FOR_A_DRAW, EXACT, MOST_STEPS, newton_step
from gapfit.numerics.risk_sets import AtRisk

# The rows of `deaths`, which has a column for each row with an event,
_ROW, _FIRST_TIED = range(2)
# and of `sets`, with one for each step: its last row at risk, and its first and last tied deaths.
_LAST_AT_RISK, _TIED_FROM, _TIED_TO = range(3)
_NO_EVENT = 1e-9  # what is left by rounding, when fractions add up to a whole number
_LOST_TO_ROUNDING = 1e-14  # of the risks that are added to a sum and taken out again


class CoxFit(NamedTuple):
    """A row for each table."""

    roots: Cube  # Cholesky factors of the information
    hazards: Matrix  # the baseline's sum up to each row's time, in its stratum
    losses: Vector
    drift: Matrix
    endless: (
        Indices  # the tables whose likelihood has no maximum, if the fit was exact and unpenalised
    )
    gradients: Matrix


@helper
def _risk_sets(
    times: Vector,
    events: Vector,
    carries: Vector,
    deaths: Indices,
    sets: Indices,
    sizes: Vector,
    gone: Vector,
) -> int:
    """Fill the last four, and return the number of steps.

    A step's size is how much of an event it is, and `gone` the share of the tied who left before.
    """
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
                sizes[steps] = tied - k if tied - k < 1.0 else 1.0
                gone[steps] = k / tied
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
    factors: Vector,
    totals: Vector,
    tied: Vector,
    leaving: Vector,
    out: Vector,
) -> None:
    """Of a column times the risks, over those who are left at each step, times its factor.

    `totals`, `tied` and `leaving` are room to work in. The last comes and goes as zeros.
    """
    for j in range(late.size):
        row = np.uintp(late[j])
        leaving[np.uintp(exits[j])] += column[row] * risk[row]
    total = 0.0
    for i in range(risk.size):
        total = total * carries[i] + (column[i] * risk[i] - leaving[i])
        totals[i] = total
    if late.size:
        fill(leaving, 0.0)
    for d in range(deaths.shape[1]):
        row = np.uintp(deaths[_ROW, d])
        total = total * (deaths[_FIRST_TIED, d] != d) + column[row] * risk[row]
        tied[d] = total
    for k in range(gone.size):
        dying = tied[np.uintp(sets[_TIED_TO, k])]
        out[k] = (totals[np.uintp(sets[_LAST_AT_RISK, k])] - gone[k] * dying) * factors[k]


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

    left, inverses = np.empty(gone.size), np.empty(gone.size)
    means = np.empty((size, gone.size))
    tied, leaving = np.empty(rows), np.empty(rows)
    fill(leaving, 0.0)
    fill(work, 1.0)
    fill(inverses, 1.0)
    sums = risk, carries, late, exits, deaths, sets, gone, inverses, hazard, tied, leaving
    _sum_at_risk(work, *sums, left)
    rounding = 0.0
    for j in range(late.size):
        rounding += _LOST_TO_ROUNDING * risk[np.uintp(late[j])]
    for k in range(gone.size):
        inverses[k] = 1.0 / left[k]
        left[k] = log(left[k]) if left[k] > rounding else np.inf  # which halves Newton's step
    loss += dot(left, sizes)
    for a in range(size):
        _sum_at_risk(x[a], *sums, means[a])

    # Tied deaths leave the risk set by equal shares, and so are spared part of their own step.
    spared = leaving
    fill(hazard, 0.0)
    for k in range(gone.size):
        rise = sizes[k] * inverses[k]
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
    tables, size, rows = x.shape
    found = CoxFit(
        roots=np.zeros((tables, size, size)),
        hazards=np.empty((tables, rows)),
        losses=np.empty(tables),
        drift=np.zeros((tables, size - 1)),
        endless=np.empty(tables, np.int64),
        gradients=np.empty((tables, size - 1)),
    )
    at_risk, penalty = at_risk or AtRisk.of(times), np.zeros((size - 1, size - 1))
    penalty.flat[::size] = ridge
    arguments = x, offsets, times, events, *at_risk, penalty, tolerance, beta, *found
    count = _fit_cox(*arguments)
    return CoxFit(*found[:4], found.endless[: 0 if ridge else count], found.gradients)


@kernel
def _fit_cox(
    x: Cube,
    offsets: Matrix,
    times: Vector,
    events: Vector,
    carries: Vector,
    late: Indices,
    exits: Indices,
    penalty: Matrix,
    tolerance: float,
    beta: Matrix,
    roots: Cube,
    hazards: Matrix,
    losses: Vector,
    drift: Matrix,
    endless: Indices,
    gradients: Matrix,
) -> int:
    """Returns how many tables are endless. Making its results here would be slower to compile."""
    tables, size, rows = x.shape
    hessian = np.empty((size - 1, size - 1))
    dead = most = found = 0
    for i in range(rows):
        dead += events[i] > 0.0
        most += math.ceil(events[i])
    deaths, sets = np.empty((2, dead), np.int64), np.empty((3, most), np.int64)
    sizes, gone = np.empty(most), np.empty(most)
    steps = _risk_sets(times, events, carries, deaths, sets, sizes, gone)
    sample = events, carries, late, exits, deaths, sets, sizes[:steps], gone[:steps]
    for t in range(tables):
        table, own, step, gradient = x[t][1:], beta[t][1:], drift[t], gradients[t]
        best, length = np.inf, 0.0 if tolerance == np.inf else np.inf
        for _ in range(MOST_STEPS):
            losses[t] = _derivatives(table, offsets[t], *sample, own, gradient, hessian, hazards[t])
            if length < tolerance:  # one pass more, so that the hazard is that of the final beta
                cholesky(hessian)
                break
            best, length = newton_step(losses[t], best, gradient, hessian, penalty, own, step)
            if length < tolerance and tolerance >= ENOUGH_FOR_A_DRAW:
                break
        for a in range(size - 1):
            for b in range(a + 1):
                roots[t, a + 1, b + 1] = hessian[a, b]
        loss = 0.0 if length < tolerance else np.inf
        if tolerance <= EXACT and still_drifting(table, own, hessian, loss, step):
            endless[found] = t
            found += 1
    return found
