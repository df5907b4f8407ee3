"""The formula's own regression, refitted inside the sampler with its parameters drawn."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from gapfit.arrays import Cube, Indices, Mask, Matrix, Outcomes, Vector
from gapfit.data.patterns import complete_rows
from gapfit.imputation.chains import Chains
from gapfit.imputation.compatible.following import Following
from gapfit.imputation.steps import Step
from gapfit.models.basis import Basis
from gapfit.models.compatibility.drawn import Drawn, Fit, Terms
from gapfit.models.compatibility.intercepts import DrawnWithIntercepts
from gapfit.models.design import Design
from gapfit.models.families.likelihood import Likelihood, Tables
from gapfit.models.families.lookup import family_of
from gapfit.models.families.outcome import Cases, Outcome
from gapfit.models.nesting import placeholders_for, with_placeholders
from gapfit.notices import Log

# A state's present outcomes: a row for each chain, or one for all if none is imputed.
ReadOutcomes: TypeAlias = Callable[[Chains], Outcomes]

_KEY = "regression"  # among the chains' fits
_ROWS_PER_COEFFICIENT = 5  # that complete cases need, to give the first coefficients
_CURVED = 8.0  # how much wider the prior is for terms whose spread a few rows may make
_REPEATED = 1e-13  # the variance below which a combination of terms is only rounding


class _Scaling(NamedTuple):
    """Of the estimated terms, so that one prior suits them all."""

    centres: Vector
    factors: Matrix  # from the centred terms to the scaled ones


@dataclass
class _Progress:
    """What one batch of chains resumes from."""

    scaling: _Scaling
    beta: Matrix
    iteration: int = 0
    likelihood: Likelihood | None = None  # the last, with whatever it has sorted
    drawn: Drawn = field(init=False)


@dataclass(frozen=True)
class OutcomeModel:
    design: Design
    outcome: Outcome
    outcome_columns: Collection[int]
    read: ReadOutcomes
    following: Following
    response: Basis | None  # any transformation of the outcome
    given: Collection[int] = ()  # columns without a term, that the likelihood is conditional on
    part: int = 0  # tells apart the regressions that one set of chains is under

    @property
    def predictors(self) -> Collection[int]:
        """A gap's own model must be conditional on whatever the likelihood is."""
        return [*self.design.column_indices, *self.given]

    def straightened(self, values: Vector) -> Vector:
        if self.response:
            return self.response.numbers(dict.fromkeys(self.outcome_columns, values))
        return self.outcome.straightened(values)

    @cached_property
    def _terms(self) -> Terms:
        return Terms(self.design, self.following)

    def drawn(self, chains: Chains, step: Step) -> Drawn:
        progress: _Progress | None = chains.fits.get((_KEY, self.part))
        if progress and progress.iteration == step.iteration:
            return progress.drawn
        values, y = chains.completed(), self.read(chains)
        placeholders = (
            progress.drawn.placeholders if progress else self._placeholders(chains, values)
        )
        if placeholders:
            values = with_placeholders(values, placeholders)
        matrix = self._terms.build(values)
        usable = np.isfinite(matrix).all(axis=(0, 1)) & _are_known(y)
        rows, intercepts = usable, None
        if progress and isinstance(progress.drawn, DrawnWithIntercepts):
            intercepts = progress.drawn.intercepts(chains)
        if not progress:
            start = np.zeros((chains.count, 1 + len(self.design.estimated)))
            progress = _Progress(self._scaling(matrix[:, 0, usable]), start)
            chains.fits[_KEY, self.part] = progress
            rows = self._rows_to_start_from(chains, matrix[:, 0], y[0], usable)
        progress.iteration = step.iteration
        tables = self._tables(matrix, progress.scaling)
        if intercepts is not None and chains.clusters is not None:
            tables.offsets[:] += intercepts.take(chains.clusters, axis=1)
        fits, beta = self._fit(tables, y, rows.nonzero()[0], progress, step.rng)
        coefficients = self._in_original_units(beta, progress.scaling)
        kind = Drawn if chains.clusters is None else DrawnWithIntercepts
        drawn = progress.drawn = kind(
            self._terms, coefficients, placeholders, fits, self.outcome_columns, self.read
        )
        linear = np.where(usable, tables.linear(beta), np.nan)
        drawn.start(chains, values, y, linear)
        if isinstance(drawn, DrawnWithIntercepts):
            moves = drawn.draw_intercepts(chains, tables.x, intercepts, step.rng)
            drawn.coefficients = self._in_original_units(beta + moves, progress.scaling)
            progress.beta += moves
        return drawn

    def _placeholders(self, chains: Chains, values: Cube) -> dict[int, float]:
        """For blanks that do not apply, in rows that the analysis keeps."""
        if not self.following.conditions:
            return {}
        columns = [variable.column for variable in chains.variables]
        found = placeholders_for(self.design, columns, values[:, 0], Log())
        return {index: value for index, value in found.items() if index in self.predictors}

    def _rows_to_start_from(
        self, chains: Chains, matrix: Matrix, y: Outcomes, usable: Mask
    ) -> Mask:
        """Complete cases, if they will do. The first pass flattens curves, and from there the
        chains would need many iterations.
        """
        complete = usable & complete_rows(chains.values[[*self.predictors, *self.outcome_columns]])
        events = self.outcome.effective_events(y[usable]) * complete.sum() / usable.sum()
        if (counted := self.outcome.events(y[complete])) is not None:
            events = min(events, counted)
        if events <= _ROWS_PER_COEFFICIENT * len(self.design.estimated):
            return usable
        # They say nothing of a term that they all share, such as a gap's indicator.
        shared, in_all = (np.ptp(matrix[:, rows], axis=1) == 0 for rows in (complete, usable))
        return complete if (shared == in_all).all() else usable

    def _scaling(self, matrix: Matrix) -> _Scaling:
        """An indicator goes from 0 to 1, and a number is standardised.

        The terms of a curve or a product are made uncorrelated, or the prior would flatten a column
        that lies far from 0.
        """
        design = self.design
        curved = {
            index
            for term in design.terms
            for basis in term
            if not basis.column.levels and (term[1:] or not basis.factor.is_plain)
            for index in {i for other in term for i in other.column_indices}
        }
        is_curved = np.zeros(len(design.names), bool)
        for term, span in zip(design.terms, design.spans, strict=True):
            is_curved[span] = any(curved.intersection(basis.column_indices) for basis in term)
        matrix, is_curved = matrix[design.estimated], is_curved[design.estimated]
        low, high = matrix.min(axis=1, keepdims=True), matrix.max(axis=1, keepdims=True)
        is_indicator = ((matrix == low) | (matrix == high)).all(axis=1) & ~is_curved
        spreads = np.where(is_indicator, (high - low)[:, 0], matrix.std(axis=1))
        scales = 1 / np.where(spreads > 1e-13 * np.abs(matrix[:, 0]), spreads, np.inf)
        centres, factors = matrix.mean(axis=1), np.diag(scales)
        if is_curved.any():
            z = (matrix[is_curved] - centres[is_curved, None]) * scales[is_curved, None]
            variances, axes = np.linalg.eigh(z @ z.T / z.shape[1])
            stretches = _CURVED / np.sqrt(np.where(variances > _REPEATED, variances, np.inf))
            factors[np.ix_(is_curved, is_curved)] = (axes * stretches) @ axes.T * scales[is_curved]
        return _Scaling(centres, factors)

    def _tables(self, matrix: Cube, scaling: _Scaling) -> Tables:
        _, chains, rows = matrix.shape
        x = np.empty((chains, 1 + len(self.design.estimated), rows))
        x[:, 0] = 1.0
        estimated = matrix[self.design.estimated] if self.design.offsets else matrix
        centred = estimated.transpose(1, 0, 2) - scaling.centres[:, None]
        np.matmul(scaling.factors, centred, out=x[:, 1:])
        return Tables(x, matrix[self.design.offsets].sum(axis=0))

    def _fit(
        self,
        tables: Tables,
        y: Outcomes,
        rows: Indices,
        progress: _Progress,
        rng: np.random.Generator,
    ) -> tuple[list[Fit], Matrix]:
        """All chains at once, unless their outcomes differ. The progress takes the estimates."""
        if rows.size < y.shape[1]:
            tables, y = Tables(*(part.take(rows, axis=-1) for part in tables)), y[:, rows]
        fits, together = [], len(progress.beta) // len(y)
        for number, own in enumerate(y):
            chains = slice(number * together, (number + 1) * together)
            part = Tables(tables.x[chains], tables.offsets[chains])
            likelihood = progress.likelihood
            if likelihood is None or likelihood.y.tobytes() != own.tobytes():
                cases = Cases(own.copy(), rows, 0, self.outcome, np.empty((0, rows.size)))
                likelihood = family_of(self.outcome.kind).regression.likelihood(cases)
                progress.likelihood = likelihood
            estimates = likelihood.resume(part, progress.beta[chains])
            fits.append(Fit(likelihood, part, likelihood.draw(part, estimates, rng)))
        return fits, np.concatenate([fit.parameters.beta for fit in fits])

    def _in_original_units(self, beta: Matrix, scaling: _Scaling) -> Matrix:
        """(the intercept and the terms, chains). An offset's is 1."""
        slopes = beta[:, 1:] @ scaling.factors
        coefficients = np.ones((1 + len(self.design.names), len(beta)))
        coefficients[0] = beta[:, 0] - slopes @ scaling.centres
        coefficients[1:][self.design.estimated] = slopes.T
        return coefficients


def _are_known(y: Outcomes) -> Mask:
    parts = [y[name] for name in y.dtype.names] if y.dtype.names else [y]
    return np.asarray(~np.isnan(parts).any(axis=(0, 1)))
