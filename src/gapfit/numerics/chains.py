"""Kernels on the working tables of parallel imputation chains, shaped (chains, columns, rows).

Each chain keeps the cross-products of its completed table. A regression then costs only the rows
that it leaves out, and a new imputation only the columns that it changes.
"""

import math

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.numerics.compiler import helper, kernel
from gapfit.numerics.elementary import exp
from gapfit.numerics.linalg import (
    add_scaled,
    cholesky,
    copy,
    cross_products,
    dot,
    fill,
    gather,
    solve_upper,
)


@kernel
def start_chains(table: Matrix, chains: int) -> tuple[Cube, Cube]:
    """Copies of a working table, and their cross-products."""
    size, rows = table.shape
    x, products = np.empty((chains, size, rows)), np.empty((chains, size, size))
    cross_products(table, table[0], products[0])  # the intercept serves as unit weights
    for chain in range(chains):
        for a in range(size):
            copy(table[a], x[chain, a])
            copy(products[0, a], products[chain, a])
    return x, products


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
        for a in range(first, first + (levels - 1 if levels else 1)):
            column = x[chain, a]
            for i in range(rows.size):
                if levels:
                    column[rows[i]] = 1.0 if draws[chain, i] == a - first + 1 else 0.0
                elif draws[chain, i] == draws[chain, i]:
                    column[rows[i]] = (draws[chain, i] - centre) / scale
                else:
                    column[rows[i]] = 0.0
            for b in range(x.shape[1]):
                products[chain, a, b] = products[chain, b, a] = dot(column, x[chain, b])


@kernel
def select(x: Cube, columns: Indices, rows: Indices) -> Cube:
    out = np.empty((x.shape[0], columns.size, rows.size))
    for chain in range(x.shape[0]):
        for a in range(columns.size):
            gather(x[chain, columns[a]], rows, out[chain, a])
    return out


@helper
def combine_rows(x: Matrix, columns: Indices, beta: Vector, rows: Indices, out: Vector) -> None:
    """The linear predictor of some rows."""
    fill(out, 0.0)
    for a in range(columns.size):
        column, coefficient = x[columns[a]], beta[a]
        for i in range(rows.size):
            out[i] += coefficient * column[np.uintp(rows[i])]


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
    part, factor = np.empty((size + 1, left_out.size)), np.empty((size + 1, size + 1))
    for chain in range(chains):
        for a in range(size + 1):
            gather(x[chain, predictors[a] if a < size else target], left_out, part[a])
        cross_products(part, part[0], factor)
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


@kernel
def draw_classes(
    x: Cube, columns: Indices, beta: Matrix, rows: Indices, uniforms: Matrix, labels: Vector
) -> Matrix:
    """Draw from a multinomial logistic model by inverting its distribution function."""
    out, logits = np.empty(uniforms.shape), np.empty((labels.size, rows.size))
    odds = np.empty(labels.size)
    fill(logits[0], 0.0)
    for chain in range(x.shape[0]):
        for k in range(1, labels.size):
            combine_rows(x[chain], columns, beta[chain][(k - 1) * columns.size :], rows, logits[k])
        for i in range(rows.size):
            top = total = 0.0
            for k in range(labels.size):
                top = logits[k, i] if logits[k, i] > top else top
            for k in range(labels.size):
                total += exp(logits[k, i] - top)
                odds[k] = total
            chosen = 0
            for k in range(labels.size - 1):
                chosen += odds[k] <= uniforms[chain, i] * total
            out[chain, i] = labels[chosen]
    return out
