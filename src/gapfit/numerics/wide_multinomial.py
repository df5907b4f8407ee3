"""Multinomial models with too many coefficients for a Hessian, as when categories have many levels.

Every class has its own coefficients, so the prior favours no reference, and the classes are nearly
independent given the rows' totals. A rough Hessian then needs only a small block for each class,
over the dense predictors, and a diagonal over the sparse ones. Quasi-Newton steps correct it.
"""

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.numerics.compiler import kernel
from gapfit.numerics.newton import MOST_STEPS
from gapfit.numerics.quasi_newton import PARTS, correct_step

# The most coefficients that a Hessian is built for. Within these limits, long tables repay more.
_NARROW, _NARROW_IF_LONG, _ROWS_PER_COEFFICIENT = 300, 1000, 20
_DENSE = 0.1  # the share of a predictor's values that are not zero
_MEMORY = 6  # steps, after which the rough Hessian is built again
_LONGEST_MOVE = 2.0  # of a rough step in a sparse coefficient, whose curvature changes quickly
_FLAT = 1e-4  # the intercepts' ridge, since only their differences matter


def is_wide(classes: int, predictors: int, rows: int) -> bool:
    most = min(max(rows // _ROWS_PER_COEFFICIENT, _NARROW), _NARROW_IF_LONG)
    return classes > 2 and (classes - 1) * predictors > most


@kernel
def _correct_step(
    memory: Cube, taken: int, beta: Vector, gradient: Vector, step: Vector, shares: Vector
) -> float:
    return correct_step(memory, taken, beta, gradient, step, shares)


class WideModel:
    """Coefficients are shaped (predictors, classes). The first predictor is the intercept.

    Rows are worked on in single precision, which is far finer than the coefficients' errors.
    """

    def __init__(self, x: Matrix, classes: Indices, weights: Vector, ridge: float) -> None:
        """The prior gives the difference between two classes' slopes the precision `ridge`."""
        from scipy.sparse import csr_array

        is_nonzero = x != 0
        is_dense = np.count_nonzero(is_nonzero, axis=1) > _DENSE * classes.size
        self.dense, self.sparse = is_dense.nonzero()[0], (~is_dense).nonzero()[0]
        self.dense_x = x[self.dense].astype(np.float32)
        places, rows = np.divmod(np.flatnonzero(is_nonzero[self.sparse]), classes.size)
        starts = np.searchsorted(places, np.arange(self.sparse.size + 1))
        values = x[self.sparse[places], rows].astype(np.float32)
        self.sparse_x = csr_array((values, rows, starts), (self.sparse.size, classes.size))
        self.sparse_rows, self.sparse_squares = self.sparse_x.T, self.sparse_x.power(2)
        self.found = np.arange(classes.size), classes
        self.weights = weights.astype(np.float32)
        self.ridges = np.full((len(x), 1), 2 * ridge)
        self.ridges[0] = _FLAT

    def maximise(self, start: Matrix, centre: Matrix | float, tolerance: float) -> Matrix:
        """The mode under a prior about `centre`.

        `tolerance` bounds the last step's squared length in standard errors, for each coefficient.
        """
        beta, step = start.copy(), np.zeros(start.shape)
        memory, shares = np.empty((PARTS, _MEMORY, beta.size)), np.empty(_MEMORY)
        best, taken = np.inf, 0
        for _ in range(MOST_STEPS):
            loss, chances = self._chances(beta)
            away = beta - centre
            pull = self.ridges * away
            loss += 0.5 * float(np.vdot(pull, away))
            if not loss <= best + 1e-6 * abs(best):
                step *= 0.5
                beta -= step
                continue
            best = loss
            if taken == 0:
                inverses, diagonal = self._rough_hessian(chances)
            gradient = self._gradient(chances) - pull
            step[self.dense] = (inverses @ gradient[self.dense].T[:, :, None])[:, :, 0].T
            own = gradient[self.sparse]
            if taken == 0:
                diagonal = np.maximum(diagonal, np.abs(own) / _LONGEST_MOVE)
            step[self.sparse] = own / diagonal
            parts = beta.ravel(), gradient.ravel(), step.ravel()
            length = _correct_step(memory, taken, *parts, shares)
            if length < tolerance * beta.size:
                break
            beta += step
            taken = (taken + 1) % _MEMORY
        return beta

    def _chances(self, beta: Matrix) -> tuple[float, Matrix]:
        """The negative log-likelihood, and the chances shaped (rows, classes)."""
        logits = self.dense_x.T @ beta[self.dense].astype(np.float32)
        logits += self.sparse_rows @ beta[self.sparse].astype(np.float32)
        logits -= logits.max(axis=1, keepdims=True)
        own = logits[self.found]
        # Numbers too small for single precision would slow every product that they enter.
        odds = np.exp(np.maximum(logits, -40.0, out=logits), out=logits)
        totals = odds @ np.ones(odds.shape[1], np.float32)
        odds *= 1 / totals[:, None]
        return float((np.log(totals) - own).astype(float) @ self.weights), odds

    def _gradient(self, chances: Matrix) -> Matrix:
        """The chances are spent."""
        chances[self.found] -= 1.0
        chances *= -self.weights[:, None]
        gradient = np.empty((len(self.ridges), chances.shape[1]))
        gradient[self.dense], gradient[self.sparse] = (
            self.dense_x @ chances,
            self.sparse_x @ chances,
        )
        return gradient

    def _rough_hessian(self, chances: Matrix) -> tuple[Cube, Matrix]:
        """The inverse of each class's dense block, and the diagonal of the rest."""
        variances = chances * (1 - chances)
        # A row whose own class is unlikely meets more curvature on the way, and would overshoot.
        variances[self.found] += 0.5 * (1 - chances[self.found]) ** 2
        variances *= self.weights[:, None]
        size = self.dense.size
        blocks = np.empty((chances.shape[1], size, size))
        for a, column in enumerate(self.dense_x):
            products = (self.dense_x[: a + 1] * column) @ variances
            blocks[:, a, : a + 1] = blocks[:, : a + 1, a] = products.T
        diagonal = np.arange(size)
        blocks[:, diagonal, diagonal] *= 1 + _FLAT  # outweighs rounding, should predictors repeat
        blocks[:, diagonal, diagonal] += self.ridges[self.dense, 0]
        return np.linalg.inv(blocks), self.sparse_squares @ variances + self.ridges[self.sparse]


def start_from_shares(counts: Vector, predictors: int) -> Matrix:
    start = np.zeros((predictors, counts.size))
    start[0] = np.log(counts / counts.mean())
    return start


def against_first_class(beta: Matrix) -> Matrix:
    """As other models have them: a row for each later class."""
    return np.ascontiguousarray((beta[:, 1:] - beta[:, :1]).T)
