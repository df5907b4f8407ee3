"""A linear mixed model by Gibbs sampling, with the priors of R's pan, on a standardised response.

Fixed effects are drawn with the random ones integrated out, so a few iterations are enough.
"""

from typing import NamedTuple

import numpy as np

from gapfit.arrays import Cube, Matrix, Vector

PRIOR_VARIANCE = 0.25  # of the residual and of each random effect, each worth one patient


class CrossProducts(NamedTuple):
    """Sums over the observed rows, with x holding the fixed effects and then the response."""

    rows: int
    xx: Matrix
    zx: Cube  # (random effects, columns of x, patients)
    zz: Cube  # (random effects, random effects, patients)


class Mixed(NamedTuple):
    beta: Vector
    effects: Matrix  # (random effects, patients)
    residual: float  # variance
    covariance: Matrix  # of the random effects


def gibbs(
    moments: CrossProducts,
    ridge: float,
    iterations: int,
    start: Mixed | None,
    rng: np.random.Generator,
) -> Mixed:
    from scipy.linalg.lapack import dpotrs

    size, width, patients = moments.zx.shape
    residual, covariance = (
        (start.residual, start.covariance) if start else (0.2, 0.2 * np.eye(size))
    )
    seen, penalty = moments.zz[0, 0] > 0, ridge * np.eye(width - 1)
    for _ in range(iterations):
        root = _cholesky(moments.zz + residual * np.linalg.inv(covariance)[:, :, None])
        whitened = np.empty(moments.zx.shape)
        for a in range(size):
            rest = moments.zx[a]
            for b in range(a):
                rest = rest - root[a, b] * whitened[b]
            np.multiply(rest, 1 / root[a, a], out=whitened[a])
        marginal = moments.xx - sum(part @ part.T for part in whitened)
        factor = np.linalg.cholesky(marginal[:-1, :-1] + penalty)
        noise = residual**0.5 * rng.standard_normal(width - 1)
        beta = dpotrs(factor, marginal[:-1, -1] + factor @ noise, lower=1)[0]

        less_fixed = np.append(-beta, 1.0)
        effects = less_fixed @ whitened + residual**0.5 * rng.standard_normal((size, patients))
        for a in reversed(range(size)):
            effects[a] -= sum(root[b, a] * effects[b] for b in range(a + 1, size))
            effects[a] /= root[a, a]

        squares = less_fixed @ moments.xx @ less_fixed - 2 * np.vdot(
            effects, less_fixed @ moments.zx
        )
        squares += np.einsum("an,abn,bn->", effects, moments.zz, effects)
        residual = (PRIOR_VARIANCE + squares) / rng.chisquare(1 + moments.rows)
        scatter = size * PRIOR_VARIANCE * np.eye(size) + effects[:, seen] @ effects[:, seen].T
        normals = np.linalg.cholesky(np.linalg.inv(scatter)) @ rng.standard_normal(
            (size, size + seen.sum())
        )
        covariance = np.linalg.inv(normals @ normals.T).astype(float)
    return Mixed(beta, effects, float(residual), covariance)


def _cholesky(matrices: Cube) -> Cube:
    """Of tiny matrices, with the patients on the last axis."""
    root = np.zeros(matrices.shape)
    for a in range(len(root)):
        for b in range(a + 1):
            rest = matrices[a, b] - (root[a, :b] * root[b, :b]).sum(axis=0)
            root[a, b] = np.sqrt(rest) if a == b else rest / root[b, b]
    return root
