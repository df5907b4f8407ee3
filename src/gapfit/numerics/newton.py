"""One damped Newton step. Each likelihood alternates its own derivatives with this."""

import numpy as np

from gapfit.arrays import Indices, Matrix, Vector
from gapfit.numerics.compiler import helper
from gapfit.numerics.linalg import add_scaled, cholesky, copy, dot, solve_lower, solve_upper

MOST_STEPS = 100
# Tolerances bound the squared length of the last step, in standard errors. What is left after
# that step is of the same size as its square.
EXACT = 1e-8
ENOUGH_FOR_A_DRAW = 0.1


@helper
def newton_step(
    loss: float,
    best: float,
    gradient: Vector,
    hessian: Matrix,
    penalty: Matrix,
    beta: Vector,
    step: Vector,
) -> tuple[float, float]:
    """Move beta towards the minimum of loss + beta' penalty beta / 2.

    `gradient` is that of the log-likelihood, so it points downhill, and `hessian` is left as its
    Cholesky factor. Returns the best objective so far and the squared length of the step, which
    is infinite when the previous step overshot and has been halved instead.
    """
    for a in range(beta.size):
        pull = dot(penalty[a], beta)
        loss += 0.5 * pull * beta[a]
        gradient[a] -= pull
        add_scaled(penalty[a], 1.0, hessian[a])
    cholesky(hessian)
    if not loss <= best + 1e-11 * (1.0 + abs(best)):
        for a in range(beta.size):
            step[a] *= 0.5
            beta[a] -= step[a]
        return best, np.inf
    copy(gradient, step)
    solve_lower(hessian, step)
    length = dot(step, step)
    solve_upper(hessian, step)
    add_scaled(step, 1.0, beta)
    return loss, length


def drifting_terms(drift: Matrix, tables: Indices) -> set[int]:
    """The terms whose estimates are infinite, in those tables whose likelihood has no maximum."""
    terms: set[int] = set()
    for table in tables:
        terms.update(np.flatnonzero(~(drift[table] < 0.1 * drift[table].max())).tolist())
    return terms
