"""Maximising the restricted likelihood: once from scratch, and then for many samples near that."""

from dataclasses import dataclass

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix
from gapfit.trials.mmrm.likelihood import Curvature, Evaluation, evaluate, is_positive_definite
from gapfit.trials.mmrm.patterns import Patterns
from gapfit.trials.mmrm.structures import Structure

# What a full step would still take off the deviance, doubled. Its root is in standard errors.
_CONVERGED, _REFIT_CONVERGED = 1e-12, 1e-10
_ROUNDING = 1e-6  # a rise in the deviance that is put down to it
_MOST_STEPS, _MOST_HALVINGS = 200, 30


class NotConverged(Exception):
    """The data do not determine this structure, or its likelihood has no maximum."""


@dataclass(frozen=True)
class Fit:
    curvature: Curvature  # which holds the data, the structure and the estimates
    hessian: Matrix
    information_changes: Cube

    @property
    def deviance(self) -> float:
        """-2 times the restricted log-likelihood, for the terms as they were given."""
        patterns = self.curvature.patterns
        values = patterns.counts[0] @ patterns.seen.sum(axis=1)
        constant = (values - len(patterns.penalty)) * np.log(2 * np.pi)
        return float(self.curvature.at.deviance[0] + constant)


def fit(patterns: Patterns, structure: Structure) -> Fit:
    """Fisher scoring while it gains fast, and Newton's method when it slows."""
    parameters = np.tile(structure.start(patterns.variances), (patterns.group_count, 1))
    at = evaluate(patterns, structure, parameters[None])
    previous = np.inf
    for _ in range(_MOST_STEPS):
        curvature, gradient = Curvature(patterns, structure, parameters, at), at.gradient[0]
        if not is_positive_definite(expected := curvature.expected()):
            break
        step = np.linalg.solve(expected, gradient)
        remaining = gradient @ step
        if remaining < _CONVERGED or previous / 10 < remaining < 1:
            hessian, changes = curvature.observed()
            if is_positive_definite(hessian):
                step = np.linalg.solve(hessian, gradient)
                if gradient @ step < _REFIT_CONVERGED:
                    return Fit(curvature, hessian, changes)
            elif remaining < _CONVERGED:
                break
        previous = remaining
        parameters, at = _descend(curvature, step.reshape(parameters.shape))
    raise NotConverged


def _descend(start: Curvature, step: Matrix) -> tuple[Matrix, Evaluation]:
    for halvings in range(_MOST_HALVINGS):
        parameters = start.parameters - step / 2**halvings
        at = evaluate(start.patterns, start.structure, parameters[None])
        if at.deviance[0] < start.at.deviance[0] + _ROUNDING:
            return parameters, at
    raise NotConverged


def jackknife(full: Fit, units: Indices) -> tuple[Cube, Cube]:
    """The coefficients and the covariance matrices without each unit, and last, with all."""
    start = full.curvature
    refits = [_refit(full, batch) for batch in start.patterns.leaving_out(units)]
    coefficients, parameters = zip(
        *refits, (start.at.coefficients, start.parameters[None]), strict=True
    )
    return np.concatenate(coefficients), start.structure.matrix(np.concatenate(parameters))


def coefficients_without_each(full: Fit, units: Indices) -> Cube:
    """With the covariance matrices held at their estimates."""
    start = full.curvature
    return np.concatenate(
        [_at_full_fit(full, batch)[1].coefficients for batch in start.patterns.leaving_out(units)]
    )


def _at_full_fit(full: Fit, batch: Patterns) -> tuple[Cube, Evaluation]:
    parameters = full.curvature.parameters[None].repeat(len(batch.counts), axis=0)
    return parameters, evaluate(batch, full.curvature.structure, parameters)


def _refit(full: Fit, batch: Patterns) -> tuple[Cube, Cube]:
    """BFGS for all the samples side by side, from the full fit's estimates and Hessian."""
    parameters, at = _at_full_fit(full, batch)
    deviance, gradient, coefficients = at.deviance, at.gradient, at.coefficients
    inverses = np.full((len(parameters), *full.hessian.shape), np.linalg.inv(full.hessian), float)
    lengths = np.ones(len(parameters))
    for _ in range(_MOST_STEPS):
        steps = -(inverses @ gradient[..., None])[..., 0]
        active = np.flatnonzero(-(steps * gradient).sum(axis=1) > _REFIT_CONVERGED)
        if not active.size:
            return coefficients, parameters
        steps = steps[active] * lengths[active, None]
        tried = parameters[active] + steps.reshape(-1, *parameters.shape[1:])
        at = evaluate(batch.samples(active), full.curvature.structure, tried)
        better = at.deviance < deviance[active] + _ROUNDING
        lengths[active] = np.where(better, 1, lengths[active] / 2)
        moved = active[better]
        changes = at.gradient[better] - gradient[moved]
        inverses[moved] = _updated(inverses[moved], steps[better], changes)
        parameters[moved] = tried[better]
        deviance[moved] = at.deviance[better]
        gradient[moved] = at.gradient[better]
        coefficients[moved] = at.coefficients[better]
    raise NotConverged


def _updated(inverses: Cube, steps: Matrix, changes: Matrix) -> Cube:
    """BFGS's update of inverse Hessians. It is skipped where the deviance curved downward."""
    curving = (steps * changes).sum(axis=1)[:, None, None]
    step = steps[:, :, None]
    scaled = step / np.where(curving > 0, curving, np.inf)
    pulled = inverses @ changes[:, :, None]
    along = changes[:, None, :] @ pulled
    return inverses - scaled @ pulled.mT - pulled @ scaled.mT + (along * scaled + step) @ scaled.mT
