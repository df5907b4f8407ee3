"""Cox regression with Efron's handling of ties. Rows come sorted from the longest time down."""

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.numerics.compiler import helper, kernel
from gapfit.numerics.elementary import exp, log
from gapfit.numerics.linalg import add_scaled, cholesky, copy, cross_products, dot, fill
from gapfit.numerics.logistic import still_drifting
from gapfit.numerics.newton import MOST_STEPS, newton_step


@helper
def _derivatives(
    x: Matrix,
    offset: Vector,
    times: Vector,
    events: Vector,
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

    # Tied events leave the risk set by equal shares. Each has a mean of x over what is left.
    means, left, share = np.empty((size, rows)), np.empty(rows), np.empty(rows)
    at_risk, dying = np.empty(size + 1), np.empty(size + 1)
    fill(at_risk, 0.0)
    start = found = 0
    while start < rows:
        stop, deaths = start, 0
        fill(dying, 0.0)
        while stop < rows and times[stop] == times[start]:
            at_risk[size] += risk[stop]
            dying[size] += risk[stop] * events[stop]
            for a in range(size):
                at_risk[a] += risk[stop] * x[a, stop]
                dying[a] += risk[stop] * x[a, stop] * events[stop]
            deaths += int(events[stop])
            stop += 1
        step = spared = 0.0
        for k in range(deaths):
            left[found] = at_risk[size] - k / deaths * dying[size]
            inverse = 1.0 / left[found]
            for a in range(size):
                means[a, found] = (at_risk[a] - k / deaths * dying[a]) * inverse
            step += inverse
            spared += k / deaths * inverse
            found += 1
        for i in range(start, stop):
            hazard[i], share[i] = step if i == stop - 1 else 0.0, spared * events[i]
        start = stop
    for i in range(rows - 2, -1, -1):
        hazard[i] += hazard[i + 1]
    for k in range(found):
        loss += log(left[k])
        left[k] = 1.0

    for i in range(rows):
        risk[i] *= hazard[i] - share[i]
        work[i] = events[i] - risk[i]
    between = np.empty((size, size))
    cross_products(x, risk, hessian)
    cross_products(means, left[:found], between)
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
    for t in range(tables):
        table, own, step, best = x[t][1:], beta[t][1:], drift[t], np.inf
        fill(step, 0.0)
        length = 0.0 if tolerance == np.inf else np.inf
        for _ in range(MOST_STEPS):
            losses[t] = _derivatives(
                table, offsets[t], times, events, own, gradient, hessian, hazards[t]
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
