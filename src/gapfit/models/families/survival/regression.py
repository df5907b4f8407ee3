"""Cox regression: plain, or with a ridge or lasso."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import ClassVar

import numpy as np
from msgspec.structs import asdict, replace

from gapfit.arrays import Cube, Indices, Mask, Matrix, Outcomes, Vector
from gapfit.imputation.methods.protocol import PRIOR_PRECISION
from gapfit.models.design import Design
from gapfit.models.families.fitted_regression import Regression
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
    lasso_strengths,
    strata_in,
)
from gapfit.models.families.outcome import Cases
from gapfit.models.families.regression import BatchFit, RegressionLearner
from gapfit.models.families.survival.hazards import NO_HAZARD, HazardSteps, PooledHazards
from gapfit.models.families.survival.proportionality import (
    ProportionalityTests,
    can_be_checked,
    note_clear_failures,
)
from gapfit.models.families.survival.residuals import score_residuals
from gapfit.models.families.survival.sorted_rows import SortedRows
from gapfit.notices import Log
from gapfit.numerics.cox import CoxFit, fit_cox
from gapfit.numerics.cox_lasso import fit_cox_lasso
from gapfit.numerics.elementary import LARGEST_EXPONENT
from gapfit.numerics.newton import EXACT, drifting_terms
from gapfit.numerics.risk_sets import AtRisk


def fit_finite(
    x: Cube,
    offsets: Matrix,
    times: Vector,
    events: Vector,
    ridge: float = 0.0,
    at_risk: AtRisk | None = None,
) -> tuple[Matrix, Cube, Matrix, set[int]]:
    """Coefficients, their information's factors, cumulative hazards, and the terms that would
    have been infinite. For those tables, a weak prior stands in.

    For delayed entry, give `at_risk=AtRisk.of(times, entries)`.
    """
    beta = np.zeros(x.shape[:2])
    found = fit_cox(x, offsets, times, events, ridge, EXACT, beta, at_risk)
    if (endless := found.endless).size:
        again = np.zeros((endless.size, x.shape[1]))
        found.roots[endless], found.hazards[endless], *_ = fit_cox(
            x[endless], offsets[endless], times, events, PRIOR_PRECISION, EXACT, again, at_risk
        )
        beta[endless] = again
    return beta, found.roots, found.hazards, drifting_terms(found.drift, endless)


def _log_chance(linear: Matrix, events: Matrix, shifts: Matrix) -> Matrix:
    log_hazards = np.minimum(linear + shifts, LARGEST_EXPONENT)
    return events * (log_hazards + 1.0) - np.exp(log_hazards)


class PartialLikelihood(Likelihood):
    """The nuisance is the cumulative hazard at each sorted row's time, in its stratum, when every
    standardised term is 0. The intercept is only the log of its general level.
    """

    ratio = "hazard_ratio"
    has_intercept = False
    rescue = "The hazard ratio of {} would be infinite; a weak ridge was used."

    @cached_property
    def rows(self) -> SortedRows:
        """The copies of a row share its event."""
        rows = SortedRows.of(self.y)
        return rows._replace(events=rows.events / self.copies) if self.copies > 1 else rows

    @cached_property
    def _ties(self) -> tuple[Indices, Indices]:
        return self.rows.ties()

    def _arguments(self, tables: Tables, rows: SortedRows) -> tuple[Cube, Matrix, Vector, Vector]:
        """What the kernels take first."""
        offsets = tables.offsets.take(rows.order, axis=1)
        if self.copies > 1:
            offsets -= np.log(self.copies)
        return tables.x.take(rows.order, axis=2), offsets, rows.times, rows.events

    def _improve(
        self, tables: Tables, rows: SortedRows, penalty: Penalty, tolerance: float, beta: Matrix
    ) -> CoxFit:
        fit = partial(fit_cox, *self._arguments(tables, rows), at_risk=rows.at_risk)
        if penalty.name == "lasso":
            return fit_cox_lasso(partial(fit, 0.0, np.inf), penalty.strength, tolerance, beta)
        return fit(penalty.strength, tolerance, beta)

    def fit(self, tables: Tables, penalty: Penalty) -> Estimates:
        if penalty.name == "lasso":
            beta, infinite = np.zeros(tables.x.shape[:2]), set[int]()
            roots, hazards, *_ = self._improve(tables, self.rows, penalty, EXACT, beta)
        else:
            beta, roots, hazards, infinite = fit_finite(
                *self._arguments(tables, self.rows), penalty.strength, self.rows.at_risk
            )
        beta[:, 0] = np.log(hazards.sum(axis=1) / self.y.size + NO_HAZARD)
        return Estimates(Parameters(beta, hazards), roots, {term + 1 for term in infinite})

    def evidence(self, tables: Tables, parameters: Parameters, y: Outcomes) -> Evidence:
        """An event at a time with no hazard is given the least that any of its own rows had."""
        rows, hazards = self.rows, parameters.nuisance
        if y.tobytes() == self.y.tobytes():  # the usual case, which needs no search
            exposures = np.empty(hazards.shape)
            exposures[:, rows.order] = rows.at_risk.since_entry(hazards)
        else:
            by = partial(rows.hazards_by, hazards, within=strata_in(y))
            least = hazards.min(axis=1, where=hazards > 0, initial=1.0, keepdims=True)
            exposures = by(y["time"]) - by(y["entry"])
            exposures = np.where((y["event"] > 0) & (exposures <= 0), least, exposures)
        shifts = np.log(np.maximum(exposures, NO_HAZARD)) - parameters.beta[:, :1]
        return Evidence(_log_chance, (y["event"], shifts))

    def resume(self, tables: Tables, beta: Matrix) -> Estimates:
        ridge, tolerance = draw_settings(beta)
        roots = self._improve(tables, self.rows, Penalty("ridge", ridge), tolerance, beta).roots
        return Estimates(Parameters(beta, beta[:, :0]), roots, set())

    def contributions(self, tables: Tables, parameters: Parameters) -> Contributions:
        order = self.rows.order
        risks = np.exp(tables.linear(parameters.beta) - parameters.beta[:, :1])
        scores, roots = np.zeros_like(tables.x), np.zeros_like(tables.x)
        for t, x in enumerate(tables.x):
            found = score_residuals(self.rows, x[1:, order], risks[t, order])
            scores[t][:, order], roots[t][:, order] = found
        return Contributions(scores, roots)

    def draw(self, tables: Tables, estimates: Estimates, rng: np.random.Generator) -> Parameters:
        """With Breslow's baseline for the drawn coefficients (Bartlett et al. 2015)."""
        beta, rows = super().draw(tables, estimates, rng).beta, self.rows
        beta[:, 0] = 0.0
        risks = np.exp(np.minimum(tables.linear(beta), LARGEST_EXPONENT)).take(rows.order, axis=1)
        first_tied, last_tied = self._ties
        # A row is itself at risk, whatever rounding has done to the total.
        totals = np.maximum(rows.at_risk.totals(risks).take(last_tied, axis=1), risks + NO_HAZARD)
        hazards = rows.at_risk.accumulated(rows.events / totals)
        return Parameters(beta, hazards.take(first_tied, axis=1))

    def held_out_losses(
        self, tables: Tables, penalty: str | None, strengths: Vector, folds: Sequence[Mask]
    ) -> Iterator[float]:
        """What each fold adds to the partial likelihood (Verweij and van Houwelingen 1993)."""
        others = [self.rows.among(np.tile(~fold, self.copies)) for fold in folds]
        starts, no_terms = np.zeros((len(folds), *tables.x.shape[:2])), np.zeros((len(tables.x), 1))
        for strength in strengths.tolist():
            loss = 0.0
            for rows, beta in zip(others, starts, strict=True):
                own = self._improve(tables, rows, Penalty(penalty, strength), ROUGHLY, beta)
                as_offsets = Tables(tables.x[:, :1], tables.linear(beta))  # with no derivatives
                whole = self._improve(as_offsets, self.rows, Penalty(), np.inf, no_terms)
                loss += float((whole.losses - own.losses).sum())
            yield loss

    def strengths(self, tables: Tables, penalty: str | None) -> Vector:
        if penalty != "lasso":
            return super().strengths(tables, penalty)
        at_zero = self._improve(tables, self.rows, Penalty(), np.inf, np.zeros(tables.x.shape[:2]))
        return lasso_strengths(at_zero.gradients[0])

    def degrees_of_freedom(self, terms: int) -> int:
        return max(int(self.cases.y["event"].sum()) - terms, 1)

    def add_hazards(self, tables: Tables, parameters: Parameters, pooled: PooledHazards) -> None:
        hazards = parameters.nuisance * np.exp(-parameters.beta[:, :1])
        if self.rows.strata is None:
            pooled.add(self.rows, hazards)
        else:
            linear = tables.linear(parameters.beta) - np.log(self.copies)
            pooled.add_stratified(self.rows, hazards, linear)


class Cox(RegressionLearner):
    """Cox regression, with Efron's handling of ties.

    Args:
        penalty: None for the partial likelihood as it is, `"ridge"` or `"lasso"`.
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
    penalties = ("ridge", "lasso")
    detail = " with Efron's ties"

    def learn(self, batches: Iterable[Cube], design: Design, cases: Cases, log: Log) -> Regression:
        """Fit to the imputed design matrices. `Model.fit` calls this."""
        horizons = np.array(sorted(cases.outcome.horizons))
        times = _event_times(cases) if cases.is_final else horizons
        return self._with_hazards(batches, design, cases, log, times)[0]

    def _with_hazards(
        self, batches: Iterable[Cube], design: Design, cases: Cases, log: Log, times: Vector
    ) -> tuple[Regression, HazardSteps]:
        pooled = PooledHazards(cases, [design.names[place] for place in design.strata], times)
        tests = ProportionalityTests(design, cases) if can_be_checked(design, cases) else None
        if tests and self.penalty:  # the test is of the terms, whatever is done to shrink them
            batches = list(batches)
            Cox()._regress(
                batches, design, cases._replace(clusters=None), Log(), partial(_test, tests)
            )

        def observe(fit: BatchFit) -> None:
            assert isinstance(fit.likelihood, PartialLikelihood)
            fit.likelihood.add_hazards(fit.tables, fit.estimates.parameters, pooled)
            if tests and not self.penalty:
                _test(tests, fit)

        regression = self._regress(batches, design, cases, log, observe)
        if tests:
            check = tests.pooled()
            note_clear_failures(check, log)
            regression = replace(regression, hazard_check=check)
        log_level = regression.coefficients[0]
        baselines = pooled.baselines(log_level)
        pooled.add_notices(log)
        if design.strata:
            regression.coefficients[0] = 0.0
            regression = replace(regression, strata=baselines)
        else:
            regression = replace(regression, baseline=baselines[0])
        if cases.is_final:  # so that a file's coefficients are those for its first horizon
            regression.coefficients[:] = regression.coefficients_for(cases.outcome)[0]
        return regression, pooled.steps(log_level)


class SteppedRegression(Regression, frozen=True, kw_only=True):
    """With each stratum's hazard at every event's time. It is for memory alone, and no file.

    A patient's log hazard ratio is the sum of the terms after the strata's indicators, which are
    the first `len(strata)`.
    """

    steps: HazardSteps


class SteppedCox(Cox):
    """For models that are built from Cox regressions. `Backward` hands the steps on."""

    def learn(
        self, batches: Iterable[Cube], design: Design, cases: Cases, log: Log
    ) -> SteppedRegression:
        regression, steps = self._with_hazards(batches, design, cases, log, _event_times(cases))
        return SteppedRegression(**asdict(regression), steps=steps)


def _test(tests: ProportionalityTests, fit: BatchFit) -> None:
    assert isinstance(fit.likelihood, PartialLikelihood)
    tests.add(fit.likelihood.rows, fit)


def _event_times(cases: Cases) -> Vector:
    """Rising. Without any event, the horizon stands in."""
    times = np.unique(cases.y["time"][cases.y["event"] > 0])
    return times if times.size else np.array(cases.outcome.horizons[:1])
