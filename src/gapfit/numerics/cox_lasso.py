"""Cox regression with an L1 penalty, by Newton steps with coordinate descent inside."""

from collections.abc import Callable

import numpy as np

from gapfit.arrays import Matrix, Vector
from gapfit.numerics.compiler import kernel
from gapfit.numerics.cox import CoxFit
from gapfit.numerics.lasso import descend
from gapfit.numerics.newton import MOST_STEPS


@kernel
def _descend(
    hessian: Matrix, gradient: Vector, strength: float, tolerance: float, beta: Vector
) -> None:
    descend(hessian, gradient, strength, tolerance, beta)


def fit_cox_lasso(
    evaluate: Callable[[Matrix], CoxFit], strength: float, tolerance: float, beta: Matrix
) -> CoxFit:
    """Overwrite one table's beta with the minimum of the loss plus strength times its sizes.

    The steps are taken here, since compiling the partial likelihood again would take seconds.
    """
    own, previous, best, length = beta[0], beta[0].copy(), np.inf, np.inf
    for _ in range(MOST_STEPS):
        found = evaluate(beta)
        if length < tolerance:
            break
        loss = found.losses[0] + strength * np.abs(own[1:]).sum()
        if not loss <= best + 1e-11 * (1.0 + abs(best)):  # the step overshot
            own[:] = (own + previous) / 2
            continue
        best, previous, root = loss, own.copy(), np.tril(found.roots[0])
        _descend(root @ root.T, np.append(0.0, found.gradients[0]), strength, tolerance, own)
        length = np.square((own - previous) @ root).sum()
    return found
