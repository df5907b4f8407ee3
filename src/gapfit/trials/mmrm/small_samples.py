"""Errors and degrees of freedom that allow for the covariance having been estimated."""

import numpy as np

from gapfit.arrays import Matrix, Vector
from gapfit.trials.mmrm.fitting import Fit
from gapfit.trials.mmrm.likelihood import kronecker_sum


def estimable(fit: Fit, contrasts: Matrix) -> Matrix:
    """Rows that give the same estimates, but rest on the data alone and not on the penalty."""
    return contrasts - contrasts @ fit.curvature.at.covariance[0] @ fit.curvature.patterns.penalty


def satterthwaite(fit: Fit, contrasts: Matrix) -> Vector:
    """Each row's degrees of freedom. For a single contrast, Kenward and Roger's are the same."""
    weighted = contrasts @ fit.curvature.at.covariance[0]
    variances = (weighted * contrasts).sum(axis=1)
    slopes = (weighted @ fit.information_changes * weighted).sum(axis=2)
    # The parameters' covariance is twice the inverse Hessian, which cancels the formula's 2.
    spread = (slopes * np.linalg.solve(fit.hessian, slopes)).sum(axis=0)
    return np.divide(variances**2, spread, out=np.full(len(spread), np.inf), where=spread > 0)


def kenward_roger(fit: Fit) -> Matrix:
    """The sum of W_ij (Q_ij - P_i Phi P_j) in Kenward and Roger (1997).

    Their term in second derivatives of the covariance is left out, as in SAS's linear form, so the
    result does not depend on how the structure is parametrised.
    """
    curvature, changes = fit.curvature, fit.information_changes
    uncertainty, visits = 2 * np.linalg.inv(fit.hessian), curvature.patterns.visits
    mixed = np.tensordot(uncertainty, changes, 1)
    total = -(changes @ curvature.at.covariance[0] @ mixed).sum(axis=0)
    for own, places, derivatives in curvature.groups():
        flat, weights = derivatives.reshape(len(derivatives), -1), curvature.weights[own]
        pairs = (flat.T @ uncertainty[places, places] @ flat).reshape((visits,) * 4)
        inner = np.tensordot(weights, pairs, ((1, 2), (1, 2)))
        total += kronecker_sum(weights @ inner @ weights, curvature.xx[own])
    return np.asarray(total)


def covariance_of(fit: Fit, contrasts: Matrix, adjustment: Matrix | None) -> Matrix:
    """`adjustment` is Kenward and Roger's, if it is wanted."""
    weighted = contrasts @ fit.curvature.at.covariance[0]
    plain = weighted @ contrasts.T
    return plain if adjustment is None else plain + 2 * weighted @ adjustment @ weighted.T
