"""Maximum likelihood for the general location model by EM (Little and Schluchter 1985).

A row with missing categories stands once for each combination that they could take, weighted by
its posterior probability, so no level is ever rounded. With no categories, this is EM for the
multivariate normal. Continuous columns should come standardised.
"""

import math
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Indices, Matrix, Vector
from gapfit.numerics.category_chain import chain_indicators, chain_log_chances, fit_chain
from gapfit.numerics.cells import number_cells
from gapfit.numerics.compiler import kernel
from gapfit.numerics.linalg import dot, factor_observed_first, fill, solve_lower

MOST_ITERATIONS = 2000
_FLOOR = 1e-9  # added to variances, so that an exact copy of a column has a finite likelihood

_RIDGE = 1e-7  # keeps the logits finite when a combination of levels never occurs
# An iteration need only raise the likelihood, so the categories' models stop after a Newton step
# that is shorter than a standard error. The next iteration goes on from there.
_PARTIAL_FIT = 1.0


class Estimate(NamedTuple):
    logits: Matrix
    means: Matrix  # of the continuous columns, over the intercept and the indicators
    covariance: Matrix  # around those means
    overall_means: Vector
    overall_covariance: Matrix
    shares: Vector  # of each indicator
    log_likelihoods: Vector  # after each iteration
    converged: bool


@kernel
def _expect(
    z: Matrix, means: Matrix, covariance: Matrix, shares: Vector
) -> tuple[Matrix, Vector, Matrix]:
    """For (rows, columns) sorted by pattern: the expected values and each row's log-density.

    Also returns the sum, weighted by `shares`, of the covariances that the gaps are left with.
    """
    rows, size = z.shape
    filled, densities, left = np.empty((rows, size)), np.empty(rows), np.empty((size, size))
    order, factor, residual = np.empty(size, np.int64), np.empty((size, size)), np.empty(size)
    for a in range(size):
        fill(left[a], 0.0)
    start = 0
    while start < rows:
        seen = factor_observed_first(z[start], covariance, order, factor)
        constant, weight, row = 0.5 * seen * math.log(2 * math.pi), 0.0, start
        for a in range(seen):
            constant += math.log(factor[a, a])
        while row < rows:
            same = True
            for j in range(size):
                same &= (z[row, j] == z[row, j]) == (z[start, j] == z[start, j])
            if not same:
                break
            known = residual[:seen]
            for a in range(seen):
                filled[row, order[a]] = z[row, order[a]]
                known[a] = z[row, order[a]] - means[row, order[a]]
            solve_lower(factor, known)
            densities[row] = -constant - 0.5 * dot(known, known)
            for a in range(seen, size):
                filled[row, order[a]] = means[row, order[a]] + dot(known, factor[a])
            weight += shares[row]
            row += 1
        for a in range(seen, size):
            for b in range(seen, a + 1):
                shared = weight * dot(factor[b][seen : b + 1], factor[a][seen:])
                left[order[a], order[b]] += shared
                left[order[b], order[a]] += shared if b < a else 0.0
        start = row
    return filled, densities, left


def combinations(codes: Matrix, levels: Indices) -> Vector:
    """How many times each row must stand."""
    return np.prod(np.where(np.isnan(codes), levels[:, None], 1.0), axis=0)


class LocationLikelihood:
    def __init__(self, z: Matrix, codes: Matrix, levels: Indices) -> None:
        self.patients, self.levels = z.shape[1], levels
        owner = np.lexsort(np.packbits(np.isnan(z), axis=0)) if len(z) else np.arange(self.patients)
        codes, ranks = codes[:, owner], np.arange(self.patients)
        for k in range(len(codes)):
            gaps = np.isnan(codes[k])
            options = np.unique(codes[k, ~gaps]) if not gaps.all() else np.zeros(1)
            copies = np.where(gaps, options.size, 1)
            codes, ranks = codes.repeat(copies, axis=1), ranks.repeat(copies)
            codes[k, gaps.repeat(copies)] = np.tile(options, np.count_nonzero(gaps))
        self.owner, self.firsts = ranks, np.flatnonzero(np.diff(ranks, prepend=-1))
        self.z = np.ascontiguousarray(z.T[owner[ranks]])
        self.even = 1 / np.bincount(ranks)[ranks]
        # The models of the categories need only the distinct combinations, or cells.
        self.cell = number_cells(codes)
        self.cells = np.empty((len(codes), self.cell.max() + 1))
        self.cells[:, self.cell] = codes
        self.indicators = chain_indicators(self.cells, levels)

    def maximise(self, tolerance: float, rng: np.random.Generator | None = None) -> Estimate:
        """Iterate from independence or, given a generator, from a random start."""
        size, weights = self.z.shape[1], self.even
        means, covariance = np.zeros((size, len(self.indicators))), np.eye(size)
        if rng is not None:
            means, root = rng.standard_normal(means.shape), rng.standard_normal((size, 2 * size))
            covariance = root @ root.T / max(2 * size, 1) + 0.1 * covariance
            weights = self._normalised(rng.standard_normal(weights.size))[0]
        levels_are_known = weights.size == self.patients
        logits = self._fit_categories(
            weights, None, tolerance if levels_are_known else _PARTIAL_FIT
        )
        chances = chain_log_chances(self.cells, self.levels, self.indicators, logits)
        trace: list[float] = []
        converged = False
        while not converged and len(trace) < MOST_ITERATIONS:
            centres = (self.indicators.T @ means.T)[self.cell]
            filled, densities, left = _expect(self.z, centres, covariance, self.even)
            before = means, covariance, weights
            weights, log_likelihood = self._normalised(densities + chances[self.cell])
            trace.append(log_likelihood)
            if not levels_are_known:
                logits = self._fit_categories(weights, logits, _PARTIAL_FIT)
                chances = chain_log_chances(self.cells, self.levels, self.indicators, logits)
            means, covariance = self._fit_normal(weights, filled, left)
            after = means, covariance, weights
            moves = (np.abs(a - b).max(initial=0) for a, b in zip(after, before, strict=True))
            converged = len(trace) > 1 and max(moves) < tolerance
        if not levels_are_known:
            logits = self._fit_categories(weights, logits, tolerance)
        mass = self._mass(weights) / self.patients
        shares = self.indicators @ mass
        spread = means @ (self.indicators - shares[:, None])
        overall = covariance + (spread * mass) @ spread.T
        return Estimate(
            logits, means, covariance, means @ shares, overall, shares, np.array(trace), converged
        )

    def _normalised(self, log_weights: Vector) -> tuple[Vector, float]:
        top = np.maximum.reduceat(log_weights, self.firsts)
        weights = np.exp(log_weights - top[self.owner])
        totals = np.add.reduceat(weights, self.firsts)
        return weights / totals[self.owner], float((top + np.log(totals)).sum())

    def _mass(self, weights: Vector) -> Vector:
        return np.bincount(self.cell, weights).astype(float)

    def _fit_categories(self, weights: Vector, start: Matrix | None, tolerance: float) -> Matrix:
        mass = self._mass(weights)
        return fit_chain(self.cells, self.levels, self.indicators, mass, _RIDGE, tolerance, start)

    def _fit_normal(self, weights: Vector, filled: Matrix, left: Matrix) -> tuple[Matrix, Matrix]:
        size, mass = filled.shape[1], self._mass(weights)
        sums = np.array([self._mass(weights * column) for column in filled.T]).reshape(
            size, mass.size
        )
        gram = (self.indicators * mass) @ self.indicators.T
        means = np.linalg.solve(gram + _FLOOR * np.eye(len(gram)), self.indicators @ sums.T).T
        residuals = filled - (self.indicators.T @ means.T)[self.cell]
        squares = (residuals.T * weights) @ residuals + left
        covariance = squares / self.patients + _FLOOR * np.eye(size)
        return np.asarray(means, float), np.ascontiguousarray(covariance)
