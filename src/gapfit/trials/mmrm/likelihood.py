"""The restricted likelihood and its derivatives (Harville 1977), from patterns' cross-products.

Every visit has the same terms, so X'WX is the sum over patterns of W (x) X'X, where W is the
inverse covariance of the pattern's visits, with zeros for the others.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Cube, Indices, Mask, Matrix, Vector
from gapfit.trials.mmrm.patterns import Patterns
from gapfit.trials.mmrm.structures import Structure

_LEAST_EIGENVALUE = 1e-9
_SMALL_STEP = 1e-5


class Evaluation(NamedTuple):
    """The likelihood at some parameters. Each array has a first axis for samples."""

    deviance: Vector  # -2 log-likelihood, less a constant; infinite if a covariance is singular
    gradient: Matrix
    coefficients: Cube  # (samples, visits, terms)
    covariance: Cube  # of the coefficients
    weights: Cube  # W for each pattern
    term_residuals: Cube  # X'r for each pattern
    spread: Cube  # W (r'r + what fitting took from it) W for each pattern
    slopes: Cube  # of the deviance, by each cell of each group's covariance matrix


def is_positive_definite(matrices: Cube) -> Mask:
    """With room for rounding, whatever the units."""
    diagonals = np.diagonal(matrices, axis1=-2, axis2=-1)
    usable = np.asarray(np.isfinite(matrices).all(axis=(-2, -1)) & (diagonals > 0).all(axis=-1))
    scales = np.sqrt(np.where(usable[..., None], diagonals, 1))
    scaled = (
        np.where(usable[..., None, None], matrices, 0) / scales[..., None] / scales[..., None, :]
    )
    return np.asarray(np.linalg.eigvalsh(scaled)[..., 0] > _LEAST_EIGENVALUE)


def kronecker_sum(by_visit: Cube, by_term: Cube) -> Cube:
    """The sum of Kronecker products over the third axis from the end."""
    *samples, patterns, visits, _ = by_visit.shape
    terms = by_term.shape[-1]
    flat = by_visit.reshape(*samples, patterns, -1).mT @ by_term.reshape(*samples, patterns, -1)
    blocks = flat.reshape(*samples, visits, visits, terms, terms).swapaxes(-3, -2)
    return blocks.reshape(*samples, visits * terms, visits * terms)


def evaluate(patterns: Patterns, structure: Structure, parameters: Cube) -> Evaluation:
    """`parameters` are shaped (samples, groups, parameters of a matrix)."""
    samples, visits, terms = len(parameters), patterns.visits, patterns.terms
    with np.errstate(over="ignore", invalid="ignore"):
        matrices = structure.matrix(parameters)
    usable = np.asarray(is_positive_definite(matrices).all(axis=1))
    matrices[~usable] = np.eye(visits)
    together = patterns.seen[:, :, None] & patterns.seen[:, None, :]
    padded = np.where(together, matrices[:, patterns.groups], np.eye(visits))
    weights = np.linalg.inv(padded) * together

    xx = np.ascontiguousarray(patterns.products[..., :terms, :terms])
    xy, yy = patterns.products[..., :terms, terms:], patterns.products[..., terms:, terms:]
    information = kronecker_sum(weights, xx) + patterns.penalty
    covariance = np.asarray(np.linalg.inv(information), float)
    score = (xy @ weights).sum(axis=1).mT.reshape(samples, -1, 1)
    flat = covariance @ score
    coefficients = flat.reshape(samples, 1, visits, terms)
    term_residuals = xy - xx @ coefficients.mT
    residuals = yy - coefficients @ term_residuals - (coefficients @ xy).mT
    deviance = (
        (patterns.counts * np.linalg.slogdet(padded)[1]).sum(axis=1)
        + np.linalg.slogdet(information)[1]
        + (weights * residuals).sum(axis=(1, 2, 3))
        + (flat.mT @ patterns.penalty @ flat).ravel()
    )

    by_term = covariance.reshape(samples, visits, terms, visits, terms).transpose(0, 2, 4, 1, 3)
    fitted = xx.reshape(samples, -1, terms**2) @ by_term.reshape(samples, terms**2, -1)
    spread = weights @ (residuals + fitted.reshape(residuals.shape)) @ weights
    each = (patterns.counts[..., None, None] * weights - spread).reshape(samples, -1, visits**2)
    in_group = patterns.groups == np.arange(patterns.group_count)[:, None]
    slopes = in_group.astype(float) @ each
    return Evaluation(
        deviance=np.where(usable, deviance, np.inf),
        gradient=_gradient(structure, np.where(usable[:, None, None], parameters, 0), slopes),
        coefficients=coefficients[:, 0],
        covariance=covariance,
        weights=weights,
        term_residuals=term_residuals,
        spread=spread,
        slopes=slopes,
    )


def _gradient(structure: Structure, parameters: Cube, slopes: Cube) -> Matrix:
    derivatives = structure.derivatives(parameters)
    flat = derivatives.reshape(*derivatives.shape[:-2], -1)
    return (flat @ slopes[..., None]).reshape(len(parameters), -1)


class Curvature:
    """Second derivatives of one sample's deviance. E and F are derivatives of a covariance."""

    def __init__(
        self, patterns: Patterns, structure: Structure, parameters: Matrix, at: Evaluation
    ) -> None:
        self.patterns = patterns
        self.structure = structure
        self.parameters = parameters
        self.at = at
        self.weights = at.weights[0]
        self.counted_weights = patterns.counts[0, :, None, None] * self.weights
        self.xx = np.ascontiguousarray(patterns.products[0, :, : patterns.terms, : patterns.terms])

    def groups(self) -> Iterator[tuple[Indices, slice, Cube]]:
        """For each covariance matrix: its patterns, its parameters' places, and its derivatives."""
        size = self.parameters.shape[1]
        for group, own in enumerate(self.parameters):
            places = slice(group * size, (group + 1) * size)
            derivatives = self.structure.derivatives(own)
            yield np.flatnonzero(self.patterns.groups == group), places, derivatives

    def _traces(self, others: Cube) -> Matrix:
        """The sum over patterns of trace(E W F other), for every two parameters."""
        traces = np.zeros((self.parameters.size, self.parameters.size))
        for own, places, derivatives in self.groups():
            flat = derivatives.reshape(len(derivatives), -1)
            traces[places, places] = flat @ kronecker_sum(self.weights[own], others[own]) @ flat.T
        return traces

    def expected(self) -> Matrix:
        """Fisher's, as if the coefficients were known. It is cheap, and never indefinite."""
        return self._traces(self.counted_weights)

    def observed(self) -> tuple[Matrix, Cube]:
        """The Hessian, and X'WEWX for each parameter."""
        covariance, changes, scores = self.at.covariance[0], [], []
        for own, _, derivatives in self.groups():
            weights, xx, residuals = self.weights[own], self.xx[own], self.at.term_residuals[0, own]
            for derivative in derivatives:
                change = weights @ derivative @ weights
                changes.append(kronecker_sum(change, xx))
                scores.append((residuals @ change).sum(axis=0).T.ravel())
        information_changes, score_changes = np.array(changes), np.array(scores)
        relative = covariance @ information_changes
        hessian = (
            self._traces(2 * self.at.spread[0] - self.counted_weights)
            - relative.reshape(len(relative), -1) @ relative.mT.reshape(len(relative), -1).T
            - 2 * score_changes @ covariance @ score_changes.T
            + self._bending()
        )
        return (hessian + hessian.T) / 2, information_changes

    def _bending(self) -> Matrix:
        """What a structure adds by not being linear in its parameters, by central differences."""
        size = self.parameters.size
        steps = _SMALL_STEP * np.eye(size).reshape(size, *self.parameters.shape)
        above = _gradient(self.structure, self.parameters + steps, self.at.slopes.repeat(size, 0))
        below = _gradient(self.structure, self.parameters - steps, self.at.slopes.repeat(size, 0))
        return (above - below) / (2 * _SMALL_STEP)
