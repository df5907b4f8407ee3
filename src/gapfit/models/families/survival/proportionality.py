"""The score test that hazard ratios stay the same over time (Grambsch and Therneau 1994).

Each coefficient is let drift in a straight line with the Kaplan-Meier risk, and the score for that
drift is taken with the coefficients allowed for. Imputations' scores are pooled as estimates are,
and tested by D1. A period's effect is the mean of its scaled Schoenfeld residuals.
"""

from typing import NamedTuple

import numpy as np

from gapfit.arrays import Cube, Indices, Mask, Matrix, Outcomes, Vector
from gapfit.errors import DataError
from gapfit.imputation.pooling import Pooled
from gapfit.models.design import Design
from gapfit.models.families.baseline import knots_up_to, last_horizon, round_onset
from gapfit.models.families.hazard_check import HazardCheck
from gapfit.models.families.outcome import Cases
from gapfit.models.families.regression import BatchFit
from gapfit.models.families.survival.residuals import Deaths
from gapfit.models.families.survival.sorted_rows import SortedRows
from gapfit.models.families.survival.times import count_at_risk
from gapfit.notices import Log

CLEAR_P = 0.01  # over all the terms, by Bonferroni's rule
CLEAR_CHANGE = 1.3
_EVENTS_PER_COEFFICIENT = 2  # at least
_EVENTS_IN_PERIOD = 20
_MOST_PERIODS = 8
_ENOUGH_TABLES = 5  # once so many cells have been read
_ENOUGH_CELLS = 10_000_000
_ROUNDING = 1e-9  # of a variance, as a share of what it was subtracted from


def can_be_checked(design: Design, cases: Cases) -> bool:
    """A resample needs no check, nor does the submodel of a pattern with gaps."""
    if not cases.is_final or design.is_reduced or not design.estimated:
        return False
    needed = _EVENTS_PER_COEFFICIENT * max(len(design.estimated), cases.fewest_rows)
    return bool(cases.y["event"].sum() >= needed)


class _Table(NamedTuple):
    """What one imputation gives."""

    score: Vector  # for each coefficient's drift, in its term's own units
    variance: Matrix
    overall: Vector  # each term's effect
    effects: Matrix  # (terms, periods)
    effect_variances: Matrix


class ProportionalityTests:
    """Gathers the unpenalised fits to the imputations."""

    def __init__(self, design: Design, cases: Cases) -> None:
        index_of = {place: index for index, place in enumerate(design.estimated)}
        spans = zip(design.labels, design.spans, strict=True)
        self._groups = {
            label: np.array([index_of[place] for place in span])
            for label, span in spans
            if span and span[0] in index_of
        }
        self._is_relative = np.array([group.size > 1 for group in self._groups.values()])
        self._deaths = cases.y["time"][cases.y["event"] > 0]
        self._clock = _risk_before(cases.y)
        self._ends = _period_ends(cases)
        self._tables: list[_Table] = []

    def add(self, rows: SortedRows, fit: BatchFit) -> None:
        beta, roots = fit.estimates.parameters.beta, fit.estimates.roots
        risks = np.exp(fit.tables.linear(beta) - beta[:, :1]).take(rows.order, axis=1)
        for t, table in enumerate(fit.tables.x):
            count = len(self._tables)
            if count >= _ENOUGH_TABLES and count * table.size > _ENOUGH_CELLS:
                return
            is_used = roots[t].diagonal()[1:] > 0
            x = table[1:].take(rows.order, axis=1) * is_used[:, None]
            self._tables.append(self._table(rows, x, risks[t], beta[t, 1:], fit.factors[t]))

    def _table(
        self, rows: SortedRows, x: Matrix, risks: Vector, beta: Vector, factors: Vector
    ) -> _Table:
        deaths = Deaths(rows, x, risks)
        clock = self._clock[rows.order[deaths.rows]]
        clock = clock - clock[0]  # which leaves a constant at exactly 0
        powers = (clock - clock.mean()) ** np.arange(3)[:, None]
        level, mixed, drift = (
            (x * expected) @ x.T - (deaths.means * weights) @ deaths.means.T
            for expected, weights in zip(deaths.expected(powers), powers, strict=True)
        )
        share = mixed @ np.linalg.pinv(level, hermitian=True)
        scores = deaths.schoenfeld @ powers[:2].T
        variance = drift - share @ mixed
        is_testable = variance.diagonal() > _ROUNDING * np.abs(drift.diagonal())
        scales = np.divide(is_testable, factors, out=np.zeros(beta.size), where=factors > 0)
        periods = self._ends[:-1].searchsorted(rows.times[deaths.rows])
        return _Table(
            scales * (scores[:, 1] - share @ scores[:, 0]),
            variance * np.outer(scales, scales),
            *self._by_period(deaths.schoenfeld, periods, level, beta, factors),
        )

    def _by_period(
        self,
        residuals: Matrix,
        periods: Indices,
        information: Matrix,
        beta: Vector,
        factors: Vector,
    ) -> tuple[Vector, Matrix, Matrix]:
        """A term with several coefficients counts as one predictor: its part of the fitted sum."""
        parts = np.zeros((len(self._groups), beta.size))
        overall, units = np.ones(len(parts)), np.ones(len(parts))
        for term, group in enumerate(self._groups.values()):
            parts[term, group] = beta[group] if self._is_relative[term] else 1.0
            if not self._is_relative[term]:
                units[term] = factors[group[0]]
                overall[term] = beta[group[0]] * units[term]
        covariance = np.linalg.pinv(parts @ information @ parts.T, hermitian=True)
        in_period: Mask = periods[:, None] == np.arange(self._ends.size)
        inflation = periods.size / in_period.sum(axis=0)
        departures = covariance @ parts @ (residuals @ in_period) * inflation
        variances = np.outer(np.abs(covariance.diagonal()) * units**2, inflation)
        return overall, overall[:, None] + units[:, None] * departures, variances

    def pooled(self) -> HazardCheck:
        scores, variances, overall, effects, within = map(np.array, zip(*self._tables, strict=True))
        groups = [*self._groups.values(), np.arange(scores.shape[1])]
        tests = np.array([self._test(scores, variances, group) for group in groups])
        between = effects.var(axis=0, ddof=1) if len(effects) > 1 else 0.0
        return HazardCheck(
            terms=tuple(self._groups),
            tests=tests,
            ends=self._ends,
            fewest_events=int(np.bincount(self._ends[:-1].searchsorted(self._deaths)).min()),
            is_relative=self._is_relative,
            overall=overall.mean(axis=0),
            effects=effects.mean(axis=0),
            errors=np.sqrt(within.mean(axis=0) + (1 + 1 / len(effects)) * between),
        )

    def _test(self, scores: Matrix, variances: Cube, group: Indices) -> list[float]:
        """A drift that is even over the events has a range of root 12 times its deviation."""
        group = group[variances[:, group, group].any(axis=0)]
        names = tuple(f"drift{index}" for index in group)
        pooled = Pooled(names, scores[:, group], variances[:, group[:, None], group], np.inf)
        untestable = [np.nan, 0, np.nan, np.nan]
        if not names:
            return untestable
        try:
            test = pooled.wald(names)
        except DataError:  # the drifts repeat each other
            return untestable
        chisq = test["F"] * group.size
        change = np.exp(np.sqrt(12 * chisq * (1 + test["riv"]) / self._deaths.size))
        return [chisq, group.size, test["p"], change]


def note_clear_failures(check: HazardCheck, log: Log) -> None:
    """Size counts as well as p, since in a large cohort no hazard ratio is quite constant."""
    _, _, p, change = check.tests[:-1].T
    fails = (p < CLEAR_P / p.size) & (change >= CLEAR_CHANGE)
    if fails.any():
        message = (
            "The hazards of {} are clearly not proportional, so risks may be miscalibrated; see "
            "check_hazards(), and try strata() or ending follow-up at the horizon."
        )
        log.add("hazards-not-proportional", message, np.array(check.terms)[fails].tolist())


def _risk_before(y: Outcomes) -> Vector:
    """The Kaplan-Meier risk just before each row's time, with all strata together."""
    times, place = np.unique(y["time"], return_inverse=True)
    at_risk = count_at_risk(y, times)
    survival = np.cumprod(1 - np.bincount(place, y["event"]) / at_risk)
    return 1 - np.append(1.0, survival)[place]


def _period_ends(cases: Cases) -> Vector:
    """Round times, with about as many events between each and the next."""
    y, fewest = cases.y, cases.fewest_rows
    deaths = np.sort(y["time"][y["event"] > 0]).tolist()
    periods = min(max(len(deaths) // _EVENTS_IN_PERIOD, 2), _MOST_PERIODS)
    each = max(len(deaths) // periods, fewest)
    end = last_horizon(y["time"], y["event"], max(cases.outcome.horizons), fewest)
    knots = knots_up_to(deaths, round_onset(deaths, fewest), end, each, max(each // 2, fewest))
    ends = np.array([time for time, _ in knots])
    return ends[:-1] if ends.size > 1 and deaths[-1] <= ends[-2] else ends  # no empty last period
