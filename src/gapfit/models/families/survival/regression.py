"""Cox regression, plain or with a ridge."""

from functools import cached_property
from typing import ClassVar

import numpy as np

from gapfit.arrays import Cube, Indices, Mask, Matrix, Outcomes, Vector
from gapfit.imputation.methods.protocol import PRIOR_PRECISION
from gapfit.models.families.baseline import Baseline, place_knots
from gapfit.models.families.likelihood import (
    ROUGHLY,
    Contributions,
    Estimates,
    Evidence,
    Likelihood,
    Parameters,
    Penalty,
    Tables,
    draw_settings,
)
from gapfit.models.families.regression import RegressionLearner
from gapfit.models.families.survival.outcome import longest_first
from gapfit.models.families.survival.residuals import score_residuals
from gapfit.numerics.cox import fit_cox
from gapfit.numerics.elementary import LARGEST_EXPONENT
from gapfit.numerics.newton import EXACT, drifting_terms
from gapfit.numerics.splines import runs_of

_NO_HAZARD = 1e-300  # stands for 0, which has no log


def fit_finite(
    x: Cube, offsets: Matrix, times: Vector, events: Vector, ridge: float = 0.0
) -> tuple[Matrix, Cube, Matrix, set[int]]:
    """Coefficients, their information's factors, cumulative hazards, and the terms that would
    have been infinite. For those tables, a weak prior stands in.
    """
    beta = np.zeros(x.shape[:2])
    roots, hazards, _, drift, endless = fit_cox(x, offsets, times, events, ridge, EXACT, beta)
    if endless.size:
        again = np.zeros((endless.size, x.shape[1]))
        roots[endless], hazards[endless], *_ = fit_cox(
            x[endless], offsets[endless], times, events, PRIOR_PRECISION, EXACT, again
        )
        beta[endless] = again
    return beta, roots, hazards, drifting_terms(drift, endless)


def log_hazard_by(times: Vector, hazards: Matrix, horizons: Vector | float) -> Matrix:
    """From each table's sum up to each row, for rows from the longest time down."""
    rows = (-times).searchsorted(-np.array(horizons, ndmin=1))
    found = hazards.take(rows, axis=1, mode="clip") * (rows < times.size)
    return np.log(np.maximum(found, _NO_HAZARD))


def _log_chance(linear: Matrix, events: Matrix, shifts: Matrix) -> Matrix:
    log_hazards = np.minimum(linear + shifts, LARGEST_EXPONENT)
    return events * (log_hazards + 1.0) - np.exp(log_hazards)


class PartialLikelihood(Likelihood):
    """The intercept is the log cumulative hazard at the horizon. The nuisance is the cumulative
    hazard at each row's time, from the longest down, when every standardised term is 0.
    """

    ratio = "hazard_ratio"
    has_intercept = False
    rescue = "The hazard ratio of {} would be infinite; a weak ridge was used."

    @cached_property
    def _sorted(self) -> tuple[Indices, Vector, Vector]:
        return longest_first(self.y)

    @cached_property
    def _ties(self) -> tuple[Indices, Indices]:
        """The first and the last of the sorted rows that share each one's time."""
        edges = runs_of(-self._sorted[1])
        sizes = edges[1:] - edges[:-1]
        return edges[:-1].repeat(sizes), (edges[1:] - 1).repeat(sizes)

    def _arguments(
        self, tables: Tables, rows: Mask | None = None
    ) -> tuple[Cube, Matrix, Vector, Vector]:
        """What the kernels take, for all rows or some."""
        order, times, events = self._sorted
        if rows is not None:
            kept = rows[order]
            order, times, events = order[kept], times[kept], events[kept]
        return tables.x.take(order, axis=2), tables.offsets.take(order, axis=1), times, events

    def fit(self, tables: Tables, penalty: Penalty) -> Estimates:
        beta, roots, hazards, infinite = fit_finite(*self._arguments(tables), penalty.strength)
        beta[:, :1] = log_hazard_by(self._sorted[1], hazards, self.cases.outcome.horizons[0])
        return Estimates(Parameters(beta, hazards), roots, {term + 1 for term in infinite})

    def evidence(self, tables: Tables, parameters: Parameters, y: Outcomes) -> Evidence:
        """An event before any of its own is taken to be at the time of the first."""
        order, times, events = self._sorted
        if y.tobytes() == self.y.tobytes():  # the usual case, which needs no search
            logs = np.empty(parameters.nuisance.shape)
            logs[:, order] = np.log(np.maximum(parameters.nuisance, _NO_HAZARD))
        else:
            first = times[events > 0].min(initial=times[0])
            by = np.maximum(y["time"], np.where(y["event"] > 0, first, -np.inf))
            logs = log_hazard_by(times, parameters.nuisance, by)
        shifts = logs - parameters.beta[:, :1]
        return Evidence(_log_chance, (y["event"], shifts))

    def resume(self, tables: Tables, beta: Matrix) -> Estimates:
        roots = fit_cox(*self._arguments(tables), *draw_settings(beta), beta)[0]
        return Estimates(Parameters(beta, beta[:, :0]), roots, set())

    def contributions(self, tables: Tables, parameters: Parameters) -> Contributions:
        order, times, events = self._sorted
        risks = np.exp(tables.linear(parameters.beta) - parameters.beta[:, :1])
        scores, roots = np.zeros_like(tables.x), np.zeros_like(tables.x)
        for t, x in enumerate(tables.x):
            found = score_residuals(x[1:, order], risks[t, order], times, events)
            scores[t][:, order], roots[t][:, order] = found
        return Contributions(scores, roots)

    def draw(self, tables: Tables, estimates: Estimates, rng: np.random.Generator) -> Parameters:
        """With Breslow's baseline for the drawn coefficients (Bartlett et al. 2015)."""
        beta = super().draw(tables, estimates, rng).beta
        beta[:, 0] = 0.0
        order, _, events = self._sorted
        risks = np.exp(np.minimum(tables.linear(beta), LARGEST_EXPONENT)).take(order, axis=1)
        first_tied, last_tied = self._ties
        steps = events / np.maximum(risks.cumsum(axis=1).take(last_tied, axis=1), 1e-300)
        return Parameters(beta, steps[:, ::-1].cumsum(axis=1)[:, ::-1].take(first_tied, axis=1))

    def held_out_loss(
        self, tables: Tables, penalty: Penalty, held_out: Mask, beta: Matrix
    ) -> float:
        """What the cases add to the partial likelihood (Verweij and van Houwelingen 1993)."""
        own = fit_cox(*self._arguments(tables, ~held_out), penalty.strength, ROUGHLY, beta)[2]
        as_offsets = Tables(tables.x[:, :1], tables.linear(beta))  # which need no derivatives
        no_terms = np.zeros((len(beta), 1))
        whole = fit_cox(*self._arguments(as_offsets), penalty.strength, np.inf, no_terms)[2]
        return float((whole - own).sum())

    def degrees_of_freedom(self, terms: int) -> int:
        return max(int(self._sorted[2].sum()) - terms, 1)

    def baseline(self, parameters: Parameters, intercept: float) -> Baseline:
        _, times, events = self._sorted
        horizon = self.cases.outcome.horizons[0]
        if not self.cases.is_final:
            return Baseline(np.array([horizon]), np.array([intercept]), np.array([False]))
        knots, gradual = place_knots(times, events, horizon, self.cases.fewest_rows)
        relative = log_hazard_by(times, parameters.nuisance, knots) - parameters.beta[:, :1]
        return Baseline(knots, intercept + relative.mean(axis=0), gradual)


class Cox(RegressionLearner):
    """Cox regression, with Efron's handling of ties.

    Args:
        penalty: None for the partial likelihood as it is, or `"ridge"`.
        strength: As for `Logistic`.

    Example:
        >>> import gapfit as gf
        >>> model = gf.Model("Surv(days, died) ~ age", learner=gf.Cox(), horizon=1461)
        >>> model.fit(gf.example("pbc")).coefficients["age"].round(3).item()
        0.039
    """

    kind: ClassVar[str] = "time-to-event"
    name = "Cox"
    likelihood = PartialLikelihood
    detail = " with Efron's ties"
