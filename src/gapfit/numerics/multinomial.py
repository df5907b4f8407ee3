"""A multinomial model that follows the working tables of imputation chains.

Chains differ only in their gaps, so one Hessian serves many chains and visits: for the steps that
resume from each one's last estimate, and as the precision of its draw. It is built again when the
predictors' spreads or the coefficients have moved from where it was built, or steps stall.
"""

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.numerics.compiler import helper, kernel
from gapfit.numerics.elementary import exp, log
from gapfit.numerics.linalg import (
    add_scaled,
    cholesky,
    copy,
    dot,
    fill,
    gather,
    solve_lower,
    solve_upper,
)
from gapfit.numerics.newton import MOST_STEPS
from gapfit.numerics.products import (
    FIRST_ROW,
    ROWS_AT_ONCE,
    add_products,
    add_weighted_products,
    clear,
    combine,
    every,
)
from gapfit.numerics.quasi_newton import (
    LAST_LENGTH,
    MEMORY,
    PARTS,
    correct_step,
    largest_difference,
)

_LAST_MOVE = 0.5  # of any coefficient, in the last step
_STALE_MOVE = 2.0  # of any coefficient
_STALE_MEAN_MOVE = 0.35  # the root mean square
_STALE_SPREAD = 0.15  # the relative change in any predictor's spread, given those before it
_HESSIAN_ROWS = 150  # for each predictor and level, beyond which rows are sampled
_NO_STEPS = FIRST_ROW  # a 0 that is not compiled as a constant
_GOLDEN = 0.6180339887498949


@helper
def _chances(x: Matrix, columns: Indices, start: int, size: int, beta: Matrix, out: Matrix) -> None:
    """Of each class, in `size` rows from `start` on. `out` needs a spare row."""
    classes = len(beta) + 1
    combine(x, columns, start, size, beta, out[1:classes])
    totals = out[classes]
    fill(out[0], 1.0)
    fill(totals, 1.0)
    for k in range(1, classes):
        own = out[k]
        for i in range(size):
            own[i] = exp(own[i])
            totals[i] += own[i]
    shares = out[0]
    for i in range(size):
        shares[i] = 1.0 / totals[i]
    for k in range(1, classes):
        own = out[k]
        for i in range(size):
            own[i] *= shares[i]


@helper
def _gradient(
    x: Matrix, columns: Indices, classes: Vector, beta: Matrix, gradient: Matrix, work: Matrix
) -> float:
    """Write the log-likelihood's gradient. Returns the negative log-likelihood."""
    others = len(beta)
    likelihoods, ones = work[0], work[others + 1]
    clear(gradient)
    loss = 0.0
    for start in range(0, classes.size, ROWS_AT_ONCE):
        found = classes[start : start + ROWS_AT_ONCE]
        _chances(x, columns, start, found.size, beta, work)
        for k in range(1, others + 1):
            own = work[k]
            for i in range(found.size):
                likelihoods[i] = own[i] if found[i] == k else likelihoods[i]
                own[i] = (1.0 if found[i] == k else 0.0) - (own[i] if found[i] >= 0.0 else 0.0)
        for i in range(found.size):
            likelihoods[i] = log(likelihoods[i] + 1e-300)
            ones[i] = 1.0 if found[i] >= 0.0 else 0.0
        loss -= dot(likelihoods[: found.size], ones)
        add_products(x, columns, start, found.size, work[1 : others + 1], gradient)
    return loss


@helper
def _sample(x: Matrix, columns: Indices, classes: Vector, counts: Vector) -> tuple[Indices, Vector]:
    """Rows enough for a Hessian, and their weights. Those of rare levels and outliers all count."""
    chances, rows, size = np.empty(classes.size), np.empty(classes.size, np.int64), 0
    for i in range(classes.size):
        chances[i] = _HESSIAN_ROWS / counts[int(classes[i])] if classes[i] >= 0.0 else -np.inf
    for column in columns:
        values = x[column]
        scale = _HESSIAN_ROWS / (dot(values, values) + 1e-300)
        for i in range(classes.size):
            chances[i] += scale * values[i] * values[i]
    for i in range(classes.size):
        if i * _GOLDEN - np.floor(i * _GOLDEN) < chances[i]:
            rows[size], chances[size] = i, 1.0 / chances[i] if chances[i] < 1.0 else 1.0
            size += 1
    return rows[:size], chances[:size]


@helper
def _information(
    x: Matrix, columns: Indices, rows: Indices, weights: Vector, beta: Matrix, out: Matrix
) -> None:
    others, size = beta.shape
    part, places = np.empty((size, ROWS_AT_ONCE)), every(size)
    chances = np.empty((others + 2, ROWS_AT_ONCE))
    blocks, variances = np.empty((others, others, size, size)), chances[others + 1]
    fill(blocks.reshape(blocks.size), 0.0)
    for start in range(0, rows.size, ROWS_AT_ONCE):
        some = rows[start : start + ROWS_AT_ONCE]
        for a in range(size):
            gather(x[columns[a]], some, part[a])
        _chances(part, places, FIRST_ROW, some.size, beta, chances)
        for k in range(others):
            for other in range(k + 1):
                same = 1.0 if other == k else 0.0
                for i in range(some.size):
                    variance = chances[k + 1, i] * (same - chances[other + 1, i])
                    variances[i] = weights[start + i] * variance
                add_weighted_products(part, variances[: some.size], blocks[k, other])
    for k in range(others):
        for other in range(k + 1):
            for a in range(size):
                copy(blocks[k, other, a], out[k * size + a][other * size :])


@helper
def _information_without_slopes(products: Matrix, counts: Vector, out: Matrix) -> None:
    """Where every row has the levels' shares as its chances, no row need be read."""
    size, total = len(products), 0.0
    for count in counts:
        total += count
    for a in range(len(out)):
        k = a // size + 1
        for other in range(1, k + 1):
            weight = counts[k] * ((1.0 if other == k else 0.0) - counts[other] / total)
            for b in range(size):
                out[a, (other - 1) * size + b] = weight * products[a % size, b] / products[0, 0]


@helper
def _factorise(information: Matrix, ridges: Vector) -> None:
    for a in range(ridges.size):
        information[a, a] += ridges[a]
    cholesky(information)


@helper
def _has_moved(beta: Vector, built_at: Vector) -> bool:
    squares = 0.0
    for a in range(beta.size):
        squares += (beta[a] - built_at[a]) * (beta[a] - built_at[a])
    is_far = largest_difference(beta, built_at) > _STALE_MOVE
    return is_far or squares > beta.size * _STALE_MEAN_MOVE * _STALE_MEAN_MOVE


@kernel
def draw_multinomial(
    x: Cube,
    products: Cube,
    columns: Indices,
    classes: Vector,
    counts: Vector,
    ridge: float,
    beta: Cube,
    factor: Matrix,
    built_at: Vector,
    spreads: Vector,
    normals: Cube,
) -> Cube:
    """Bring each chain's beta up to date, and turn its normals into a draw around it.

    `classes` is negative in the rows that inform nothing, and class 0 is the reference. `factor`
    is that of the kept Hessian, which was built at the coefficients `built_at` and the predictors'
    `spreads`. Those are infinite at first. Without `products`, each chain builds its own.
    """
    chains, others, size = beta.shape
    count, is_first_fit = others * size, built_at[0] == np.inf
    flat, drawn = beta.reshape(chains, count), normals.reshape(chains, count)
    by_class, work = np.empty((others, size)), np.empty((others + 2, ROWS_AT_ONCE))
    gradient, step, ridges = by_class.reshape(count), np.empty(count), np.empty(count)
    memory, shares, root = (
        np.empty((PARTS, MEMORY, count)),
        np.empty(MEMORY),
        np.empty((size, size)),
    )
    for a in range(count):
        ridges[a] = ridge if a % size else 0.0
    for chain in range(chains):
        own, is_stale = flat[chain], len(products) == 0
        if is_first_fit and chain:
            copy(flat[chain - 1], own)
        if len(products):
            for a in range(size):
                gather(products[chain, columns[a]], columns, root[a])
            if built_at[0] == np.inf:
                _information_without_slopes(root, counts, factor)
                _factorise(factor, ridges)
            _factorise(root, ridges[:size])
            for a in range(size):
                is_stale |= abs(root[a, a] - spreads[a]) > _STALE_SPREAD * spreads[a]
        best, taken = np.inf, _NO_STEPS
        fill(step, 0.0)
        for _ in range(MOST_STEPS):
            loss = _gradient(x[chain], columns, classes, beta[chain], by_class, work)
            for a in range(count):
                loss += 0.5 * ridges[a] * own[a] * own[a]
                gradient[a] -= ridges[a] * own[a]
            if not loss <= best + 1e-11 * (1.0 + abs(best)):
                for a in range(count):
                    step[a] *= 0.5
                    own[a] -= step[a]
                continue
            best = loss
            if is_stale or taken == MEMORY:
                rows, weights = _sample(x[chain], columns, classes, counts)
                _information(x[chain], columns, rows, weights, beta[chain], factor)
                _factorise(factor, ridges)
                copy(own, built_at)
                for a in range(size if len(products) else 0):
                    spreads[a] = root[a, a]
                is_stale, taken = False, _NO_STEPS
            copy(gradient, step)
            solve_lower(factor, step)
            solve_upper(factor, step)
            length = correct_step(memory, taken, own, gradient, step, shares)
            add_scaled(step, 1.0, own)
            if length < LAST_LENGTH * count:
                is_stale = _has_moved(own, built_at)
                if not is_stale and largest_difference(own, memory[0, taken]) < _LAST_MOVE:
                    break
            taken += 1
        solve_upper(factor, drawn[chain])
        add_scaled(own, 1.0, drawn[chain])
    return normals


@kernel
def draw_classes(
    x: Cube, columns: Indices, beta: Cube, rows: Indices, uniforms: Matrix, labels: Vector
) -> Matrix:
    """Draw from a multinomial logistic model by inverting its distribution function."""
    out, chances = np.empty(uniforms.shape), np.empty((labels.size + 1, ROWS_AT_ONCE))
    part, places = np.empty((columns.size, ROWS_AT_ONCE)), every(columns.size)
    for chain in range(x.shape[0]):
        for start in range(0, rows.size, ROWS_AT_ONCE):
            some = rows[start : start + ROWS_AT_ONCE]
            for a in range(columns.size):
                gather(x[chain, columns[a]], some, part[a])
            _chances(part, places, FIRST_ROW, some.size, beta[chain], chances)
            for i in range(some.size):
                chosen, below = 0, 0.0
                for k in range(labels.size - 1):
                    below += chances[k, i]
                    chosen += below <= uniforms[chain, start + i]
                out[chain, start + i] = labels[chosen]
    return out
