"""Cox regression with Efron's handling of ties. Rows come sorted from the longest time down.

Only `_risk_sets` reads the times. It gives each death a column of four places: its row, the last
row at risk then, and the first and one past the last of the deaths that are tied with it.
"""

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.numerics.compiler import helper, kernel
from gapfit.numerics.elementary import exp, log
from gapfit.numerics.linalg import add_scaled, cholesky, copy, cross_products, dot, fill
from gapfit.numerics.logistic import still_drifting
from gapfit.numerics.newton import MOST_STEPS, newton_step

_ROW, _LAST_AT_RISK, _TIED_FROM, _TIED_TO = range(4)


@helper
def _risk_sets(times: Vector, events: Vector) -> tuple[Indices, Vector]:
    """The places, and for each death the share of those tied with it that has left by then."""
    sets, gone = np.empty((4, times.size), np.int64), np.empty(times.size)
    first = deaths = 0
    for i in range(times.size):
        sets[_ROW, deaths] = i
        deaths += events[i] > 0.0
        if i + 1 == times.size or times[i + 1] != times[i]:
            for k in range(first, deaths):
                sets[_LAST_AT_RISK, k], sets[_TIED_FROM, k], sets[_TIED_TO, k] = i, first, deaths
                gone[k] = (k - first) / (deaths - first)
            first = deaths
    return sets, gone[:deaths]


@helper
def _sum_at_risk(
    column: Vector, risk: Vector, sets: Indices, gone: Vector, work: Matrix, out: Vector
) -> None:
    """Of a column times the risks, over those who are left at each death."""
    total = 0.0
    for i in range(risk.size):
        total += column[i] * risk[i]
        work[0, i] = total
    total = work[1, 0] = 0.0
    for k in range(gone.size):
        row = np.uintp(sets[_ROW, k])
        total += column[row] * risk[row]
        work[1, k + 1] = total
    for k in range(gone.size):
        tied = work[1, np.uintp(sets[_TIED_TO, k])] - work[1, np.uintp(sets[_TIED_FROM, k])]
        out[k] = work[0, np.uintp(sets[_LAST_AT_RISK, k])] - gone[k] * tied


@helper
def _derivatives(
    x: Matrix,
    offset: Vector,
    events: Vector,
    sets: Indices,
    gone: Vector,
    beta: Vector,
    gradient: Vector,
    hessian: Matrix,
    hazard: Vector,
) -> float:
    """The negative log partial likelihood. `hazard` is the baseline's sum up to each row."""
    (size, rows), deaths = x.shape, gone.size
    risk, work, ones = np.empty(rows), np.empty(rows), np.empty(rows)
    copy(offset, work)
    for a in range(size):
        add_scaled(x[a], beta[a], work)
    loss = -dot(work, events)
    for i in range(rows):
        risk[i] = exp(work[i])

    steps, means, sums = np.empty(deaths), np.empty((size, deaths)), np.empty((2, rows + 1))
    fill(ones, 1.0)
    _sum_at_risk(ones, risk, sets, gone, sums, steps)
    for k in range(deaths):
        work[k] = log(steps[k])
        steps[k] = 1.0 / steps[k]
    loss += dot(work[:deaths], ones)
    for a in range(size):
        _sum_at_risk(x[a], risk, sets, gone, sums, means[a])
        for k in range(deaths):
            means[a, k] *= steps[k]

    # Tied deaths leave the risk set by equal shares, and so are spared part of their own step.
    spared = sums[0]
    fill(spared, 0.0)
    fill(hazard, 0.0)
    for k in range(deaths):
        hazard[np.uintp(sets[_LAST_AT_RISK, k])] += steps[k]
        spared[np.uintp(sets[_TIED_FROM, k])] += gone[k] * steps[k]
    total = 0.0
    for i in range(rows):
        row = np.uintp(rows - 1 - i)
        total += hazard[row]
        hazard[row] = work[row] = total
    for k in range(deaths):
        work[np.uintp(sets[_ROW, k])] -= spared[np.uintp(sets[_TIED_FROM, k])]

    for i in range(rows):
        risk[i] *= work[i]
        work[i] = events[i] - risk[i]
    between = np.empty((size, size))
    cross_products(x, risk, hessian)
    cross_products(means, ones[:deaths], between)
    for a in range(size):
        gradient[a] = dot(x[a], work)
        # What is left of a column that is constant within every risk set is only rounding.
        flat = hessian[a, a] - between[a, a] < 1e-13 * hessian[a, a]
        add_scaled(between[a], -1.0, hessian[a])
        hessian[a, a] = 0.0 if flat else hessian[a, a]
    return loss


@kernel
def fit_cox(
    x: Cube,
    offsets: Matrix,
    times: Vector,
    events: Vector,
    ridge: float,
    tolerance: float,
    beta: Matrix,
) -> tuple[Cube, Matrix, Vector, Matrix, Indices]:
    """Fit each table from beta, overwriting it. The first column and coefficient are passed over.

    Returns the Cholesky factors of the information, the cumulative baseline hazards, the losses,
    the drifts, and the tables whose likelihood has no maximum. An infinite tolerance leaves beta.
    """
    tables, size, rows = x.shape
    factors, hazards, losses = (
        np.empty((tables, size, size)),
        np.empty((tables, rows)),
        np.empty(tables),
    )
    drift, endless, found = np.empty((tables, size - 1)), np.empty(tables, np.int64), 0
    gradient, hessian, penalty = (
        np.empty(size - 1),
        np.empty((size - 1, size - 1)),
        np.empty((size - 1, size - 1)),
    )
    for a in range(size - 1):
        fill(penalty[a], 0.0)
        penalty[a, a] = ridge
    sets, gone = _risk_sets(times, events)
    for t in range(tables):
        table, own, step, best = x[t][1:], beta[t][1:], drift[t], np.inf
        fill(step, 0.0)
        length = 0.0 if tolerance == np.inf else np.inf
        for _ in range(MOST_STEPS):
            losses[t] = _derivatives(
                table, offsets[t], events, sets, gone, own, gradient, hessian, hazards[t]
            )
            if length < tolerance:  # one pass more, so that the hazard is that of the final beta
                break
            best, length = newton_step(losses[t], best, gradient, hessian, penalty, own, step)
        cholesky(hessian)
        for a in range(size):
            fill(factors[t, a], 0.0)
            if a:
                copy(hessian[a - 1], factors[t, a][1:])
        if ridge == 0.0 and still_drifting(
            table, own, hessian, 0.0 if length < tolerance else np.inf, step
        ):
            endless[found] = t
            found += 1
    return factors, hazards, losses, drift, endless[:found]
