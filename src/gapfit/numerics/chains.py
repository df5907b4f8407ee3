"""Kernels on the working tables of parallel imputation chains, shaped (chains, columns, rows).

Each chain keeps the cross-products of its completed table. A regression then costs only the rows
that it leaves out, and a new imputation only the columns that it changes.
"""

import math

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.numerics.compiler import helper, kernel
from gapfit.numerics.linalg import (
    add_scaled,
    cholesky,
    dot,
    fill,
    gather,
    solve_upper,
)
from gapfit.numerics.products import (
    FIRST_ROW,
    ROWS_AT_ONCE,
    add_products,
    add_weighted_products,
    clear,
    combine_rows,
    every,
)


def start_chains(table: Matrix, chains: int) -> tuple[Cube, Cube]:
    """Copies of a working table, and their cross-products. One chain takes the table itself."""
    x = table[None].repeat(chains, axis=0) if chains > 1 else table[None]
    return x, (table @ table.T)[None].repeat(chains, axis=0)


@helper
def _store_levels(
    x: Matrix, products: Matrix, rows: Indices, codes: Vector, first: int, levels: int
) -> None:
    """A row that changes level takes its values from one level's sums to another's."""
    moved, count = np.empty((3, rows.size), np.int64), 0
    changed, old, new = moved[0], moved[1], moved[2]
    for i in range(rows.size):
        level = 0.0
        for k in range(1, levels):
            level += k * x[first + k - 1, rows[i]]
        changed[count], old[count] = rows[i], int(level)
        new[count] = int(codes[i]) if 0 < codes[i] < levels else 0
        count += old[count] != new[count]
    gains = np.empty(levels)
    for b in range(len(x)):
        if first <= b < first + levels - 1:
            continue
        column = x[b]
        fill(gains, 0.0)
        for i in range(count):
            value = column[np.uintp(changed[i])]
            gains[np.uintp(old[i])] -= value
            gains[np.uintp(new[i])] += value
        for k in range(1, levels):
            a = first + k - 1
            products[a, b] = products[b, a] = products[a, b] + gains[k]
    for i in range(count):
        if old[i]:
            x[first + old[i] - 1, changed[i]] = 0.0
        if new[i]:
            x[first + new[i] - 1, changed[i]] = 1.0
    for a in range(first, first + levels - 1):
        products[a, a] = products[a, 0]


@kernel
def store_draws(
    x: Cube,
    products: Cube,
    rows: Indices,
    draws: Matrix,
    first: int,
    levels: int,
    centre: float,
    scale: float,
) -> None:
    """Write one variable's draws: as indicators of its levels, or standardised if it has none."""
    for chain in range(x.shape[0]):
        if levels:
            _store_levels(x[chain], products[chain], rows, draws[chain], first, levels)
            continue
        column = x[chain, first]
        for i in range(rows.size):
            value = draws[chain, i]
            column[rows[i]] = (value - centre) / scale if value == value else 0.0
        fill(products[chain, first], 0.0)
        own, out = x[chain][first : first + 1], products[chain][first : first + 1]
        add_products(x[chain], every(x.shape[1]), FIRST_ROW, column.size, own, out)
        for b in range(x.shape[1]):
            products[chain, b, first] = products[chain, first, b]


@kernel
def means_and_spreads(draws: Matrix) -> Matrix:
    """Each chain's mean and standard deviation, of the draws that apply."""
    out = np.empty((len(draws), 2))
    applies, values = np.empty(draws.shape[1]), np.empty(draws.shape[1])
    for chain in range(len(draws)):
        own = draws[chain]
        for i in range(own.size):
            applies[i] = 1.0 if own[i] == own[i] else 0.0
            values[i] = own[i] if own[i] == own[i] else 0.0
        count = dot(applies, applies)
        out[chain, 0] = dot(values, applies) / count
        add_scaled(applies, -out[chain, 0], values)
        out[chain, 1] = math.sqrt(dot(values, values) / (count - 1)) if count > 1 else np.nan
    return out


@kernel
def select(x: Cube, columns: Indices, rows: Indices) -> Cube:
    out = np.empty((x.shape[0], columns.size, rows.size))
    for chain in range(x.shape[0]):
        for a in range(columns.size):
            gather(x[chain, columns[a]], rows, out[chain, a])
    return out


@kernel
def linear_predictors(x: Cube, columns: Indices, beta: Matrix, rows: Indices) -> Matrix:
    out = np.empty((x.shape[0], rows.size))
    for chain in range(x.shape[0]):
        combine_rows(x[chain], columns, beta[chain], rows, out[chain])
    return out


@kernel
def perturb(beta: Matrix, factors: Cube, normals: Matrix) -> Matrix:
    """Turn standard normals, in place, into draws around beta with the factors' precision."""
    for chain in range(beta.shape[0]):
        solve_upper(factors[chain], normals[chain])
        add_scaled(beta[chain], 1.0, normals[chain])
    return normals


@kernel
def draw_regression(
    x: Cube,
    products: Cube,
    predictors: Indices,
    target: int,
    left_out: Indices,
    ridge: float,
    normals: Matrix,
    chi_squares: Vector,
) -> tuple[Matrix, Matrix, Vector]:
    """Bayesian linear regression: the estimate, a posterior draw, and the drawn residual spread.

    The first predictor is the intercept, which is not penalised.
    """
    chains, size = x.shape[0], predictors.size
    estimate, drawn, spread = np.empty((chains, size)), np.empty((chains, size)), np.empty(chains)
    part, factor = np.empty((size + 1, ROWS_AT_ONCE)), np.empty((size + 1, size + 1))
    for chain in range(chains):
        clear(factor)
        for start in range(0, left_out.size, ROWS_AT_ONCE):
            some = left_out[start : start + ROWS_AT_ONCE]
            for a in range(size + 1):
                gather(x[chain, predictors[a] if a < size else target], some, part[a])
            add_weighted_products(part, part[0][: some.size], factor)
        for a in range(size + 1):
            whole = products[chain, predictors[a] if a < size else target]
            for b in range(a + 1):
                factor[a, b] = whole[predictors[b] if b < size else target] - factor[a, b]
            if 0 < a < size:
                factor[a, a] += ridge
        # With the target last, the factor's last row holds the fit and its residual.
        cholesky(factor)
        spread[chain] = factor[size, size] / math.sqrt(chi_squares[chain])
        for a in range(size):
            estimate[chain, a] = factor[size, a]
            drawn[chain, a] = factor[size, a] + spread[chain] * normals[chain, a]
        solve_upper(factor, estimate[chain])
        solve_upper(factor, drawn[chain])
    return estimate, drawn, spread
