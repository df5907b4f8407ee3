"""Limited-memory BFGS (Nocedal 1980), which corrects the steps of a Hessian that is only rough."""

from gapfit.arrays import Cube, Vector
from gapfit.numerics.compiler import helper
from gapfit.numerics.linalg import add_scaled, copy, dot

MEMORY = 12  # steps, after which the Hessian is built again
PARTS = 3  # of each step's memory
# A draw has a squared length of 1 for each coefficient, in standard errors. The last step of a fit
# that is only drawn from may have this much, since it leaves a small part of it.
LAST_LENGTH = 0.25


@helper
def correct_step(
    memory: Cube, taken: int, beta: Vector, gradient: Vector, step: Vector, shares: Vector
) -> float:
    """Correct the rough Hessian's step by the `taken` before it. Returns its squared length.

    `gradient` points downhill, and is spent. `memory` is shaped (PARTS, MEMORY, coefficients).
    """
    moves, slopes, rough = memory[0], memory[1], memory[2]
    copy(beta, moves[taken])
    copy(gradient, slopes[taken])
    copy(step, rough[taken])
    if taken:  # the last point's record becomes the change since then
        for a in range(beta.size):
            moves[taken - 1, a] = beta[a] - moves[taken - 1, a]
            slopes[taken - 1, a] -= gradient[a]
            rough[taken - 1, a] -= step[a]
    for j in range(taken - 1, -1, -1):
        shares[j] = dot(moves[j], gradient) / (dot(moves[j], slopes[j]) + 1e-300)
        add_scaled(slopes[j], -shares[j], gradient)
        add_scaled(rough[j], -shares[j], step)
    for j in range(taken):
        back = dot(slopes[j], step) / (dot(moves[j], slopes[j]) + 1e-300)
        add_scaled(moves[j], shares[j] - back, step)
    return dot(step, slopes[taken])


@helper
def largest_difference(a: Vector, b: Vector) -> float:
    largest = 0.0
    for i in range(a.size):
        largest = max(largest, abs(a[i] - b[i]))
    return largest
