"""The cumulative incidence of the first of several causes, and series that stand in for it."""

import numpy as np

from gapfit.arrays import Indices, Matrix, Vector
from gapfit.numerics.compiler import kernel

_BLOCK = 256  # points whose polynomials stay in the cache together


@kernel
def product_limit_incidence(steps: Matrix, hazards: Matrix) -> Vector:
    """Aalen and Johansen's sum, for each column of (causes, points).

    A cause's hazard at each time is the point's value times its entry in (times, causes).
    """
    causes, points = hazards.shape
    incidence, surviving, left = np.zeros(points), np.empty(points), np.empty(points)
    for i in range(points):
        surviving[i] = 1.0
    for j in range(steps.shape[0]):
        step = steps[j, 0]
        for i in range(points):
            leaving = surviving[i] * hazards[0, i] * step
            incidence[i] += leaving
            left[i] = surviving[i] - leaving
        for k in range(1, causes):
            step = steps[j, k]
            if step > 0.0:
                for i in range(points):
                    left[i] -= surviving[i] * hazards[k, i] * step
        surviving, left = left, surviving
    return incidence


@kernel
def chebyshev_series(points: Matrix, degrees: Indices, coefficients: Vector) -> Vector:
    """For (dimensions, points) within -1 to 1, a sum of products of Chebyshev polynomials.

    `degrees` is (terms, dimensions). Neighbours that differ only in the first share their work.
    """
    dimensions, count = points.shape
    highest = 1
    for term in range(coefficients.size):
        for k in range(dimensions):
            highest = degrees[term, k] if degrees[term, k] > highest else highest
    total, run = np.zeros(count), np.zeros(_BLOCK)
    polynomials = np.empty((dimensions, highest + 1, _BLOCK))
    for start in range(0, count, _BLOCK):
        size = _BLOCK if count - start > _BLOCK else count - start
        for k in range(dimensions):
            own, x = polynomials[k], points[k][start:]
            for i in range(size):
                own[0, i], own[1, i] = 1.0, x[i]
            for degree in range(2, highest + 1):
                new, last, earlier = own[degree], own[degree - 1], own[degree - 2]
                for i in range(size):
                    new[i] = 2.0 * x[i] * last[i] - earlier[i]
        part = total[start:]
        for term in range(coefficients.size):
            coefficient, factor = coefficients[term], polynomials[0, degrees[term, 0]]
            for i in range(size):
                run[i] += coefficient * factor[i]
            ends_run = term + 1 == coefficients.size
            for k in range(1, dimensions):
                ends_run = ends_run or degrees[term + 1, k] != degrees[term, k]
            if ends_run:
                for k in range(1, dimensions):
                    factor = polynomials[k, degrees[term, k]]
                    for i in range(size):
                        run[i] *= factor[i]
                for i in range(size):
                    part[i] += run[i]
                    run[i] = 0.0
    return total
