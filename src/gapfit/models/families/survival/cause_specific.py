"""A Cox model for each cause, which together give the chosen cause's absolute risk."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np
from msgspec import Meta, structs

from gapfit.arrays import Cube, Matrix, Vector
from gapfit.data.records import Context, Record, require
from gapfit.imputation.origins import Part
from gapfit.imputation.pooling import Pooled
from gapfit.models.families.fitted_regression import Regression
from gapfit.models.families.outcome import Outcome
from gapfit.models.families.survival.incidence import IncidenceSeries, under_constant_hazards
from gapfit.models.families.survival.outcome import SurvivalOutcome
from gapfit.notices import Log
from gapfit.numerics.logistic import sum_of_terms

_LARGEST_LOG_HAZARD = 50.0
_PIECES = 16  # with constant hazards, from one of the model's own horizons to the next


class CauseSpecific(Record, tag="cause-specific", frozen=True):
    """At a horizon, the exponent of each regression's sum is that cause's cumulative hazard.

    Attributes:
        causes: Their names, with the chosen one first.
        regressions: One for each cause.
        horizons: Those at which the risk is exact, from the earliest.
        series: For any stratum and then each of those, what turns the hazards into the risk.
    """

    causes: Annotated[tuple[str, ...], Meta(min_length=2)]
    regressions: tuple[Regression, ...]
    horizons: Annotated[tuple[float, ...], Meta(min_length=1)]
    series: tuple[tuple[IncidenceSeries, ...], ...]

    def check(self, context: Context) -> None:
        series = [each for by_horizon in self.series for each in by_horizon]
        is_whole = (
            {len(self.regressions), *(each.limits.size for each in series)} == {len(self.causes)}
            and {len(each) for each in self.series} == {len(self.horizons)}
            and {len(each.baselines) for each in self.regressions} == {len(self.series)}
        )
        require(is_whole and (np.diff([0, *self.horizons]) > 0).all(), "the causes are wrong")
        for part in (*self.regressions, *series):
            part.check(context)

    def coefficients_for(self, outcome: Outcome) -> Matrix:
        """The chosen cause's."""
        return self.regressions[0].coefficients_for(outcome)

    def pooled(self, names: Sequence[str]) -> Pooled | None:
        """The chosen cause's."""
        return self.regressions[0].pooled(names)

    def predict(self, matrix: Matrix, outcome: Outcome, log: Log) -> Cube:
        assert isinstance(outcome, SurvivalOutcome)
        needed = bisect_left(self.horizons, max(outcome.horizons)) + 1
        hazards = self._hazards(matrix, outcome, self.horizons[:needed])
        exact = [self._exact(matrix, place, each) for place, each in enumerate(hazards)]
        for later in range(1, len(exact)):  # which only rounding, or wild hazards, could upset
            np.maximum(exact[later], exact[later - 1], out=exact[later])
        risks = [
            exact[self.horizons.index(time)]
            if time in self.horizons
            else self._interpolated(matrix, outcome, time, exact)
            for time in outcome.horizons
        ]
        return np.array([risks])

    def _exact(self, matrix: Matrix, horizon_index: int, hazards: Matrix) -> Vector:
        if len(self.series) == 1:
            return self.series[0][horizon_index].risks(hazards)
        risks = np.full(matrix.shape[1], np.nan)
        for indicator, series in zip(matrix, self.series, strict=False):  # strata come first
            rows = indicator.nonzero()[0]
            risks[rows] = series[horizon_index].risks(hazards.take(rows, axis=1))
        return risks

    def _hazards(self, matrix: Matrix, outcome: SurvivalOutcome, times: Sequence[float]) -> Cube:
        """Cumulative, and shaped (times, causes, rows)."""
        then = structs.replace(outcome, horizons=tuple(times))
        logs = np.empty((len(times), len(self.regressions), matrix.shape[1]))
        for cause, regression in enumerate(self.regressions):
            for place, coefficients in enumerate(regression.coefficients_for(then)):
                logs[place, cause] = sum_of_terms(matrix, coefficients)
        return np.exp(np.minimum(logs, _LARGEST_LOG_HAZARD, out=logs), out=logs)

    @property
    def _onset(self) -> float:
        return min(each.onset for cause in self.regressions for each in cause.baselines)

    def _interpolated(
        self, matrix: Matrix, outcome: SurvivalOutcome, time: float, exact: Sequence[Vector]
    ) -> Vector:
        """The baselines say how the risk grows from one exact value to the next, or beyond."""
        passed = bisect_left(self.horizons, time)
        start = self.horizons[passed - 1] if passed else min(self._onset, time)
        before = exact[passed - 1] if passed else np.zeros(matrix.shape[1])
        is_beyond = passed == len(self.horizons)
        end = (outcome.follow_up or time) if is_beyond else self.horizons[passed]
        grid = np.linspace(start, end, _PIECES + 1)
        hazards = self._hazards(matrix, outcome, [*grid[grid < time], time])
        if not passed:
            hazards[0] = 0.0  # so that events at time 0 count
        if is_beyond:
            surviving = np.minimum(np.exp(-sum(hazards[0])), 1 - before)
            return np.asarray(before + surviving * _incidence_through(hazards))
        whole = np.concatenate([hazards[:1], self._hazards(matrix, outcome, grid[1:].tolist())])
        share = _incidence_through(hazards) / np.maximum(_incidence_through(whole), 1e-300)
        return before + (exact[passed] - before) * np.minimum(share, 1.0)


def _incidence_through(hazards: Cube) -> Vector:
    """From the first of some times to the last, if hazards are constant between them."""
    incidence, surviving = np.zeros(hazards.shape[2]), np.ones(hazards.shape[2])
    for added in np.maximum(np.diff(hazards, axis=0), 0.0):
        incidence += surviving * under_constant_hazards(added)
        surviving *= np.exp(-sum(added))
    return incidence


def of_competing(cause: str, name: str) -> str:
    """What a competing cause's coefficient is called. The chosen cause's keeps its plain name."""
    return f"[{cause}] {name}"


def pooled_together(causes: Sequence[str], by_cause: Sequence[Pooled]) -> Pooled:
    """The causes' likelihoods are separate, so only the imputations relate their estimates."""
    first = by_cause[0]
    terms, origins = list(first.terms), list(first.origins)
    for cause, pooled in zip(causes[1:], by_cause[1:], strict=True):
        terms += [of_competing(cause, term) for term in pooled.terms]
        origins += [tuple(_renamed(cause, part) for part in each) for each in pooled.origins]
    covariances, size = np.zeros((len(first.covariances), len(terms), len(terms))), len(first.terms)
    for place, pooled in enumerate(by_cause):
        block = slice(place * size, (place + 1) * size)
        covariances[:, block, block] = pooled.covariances
    degrees_of_freedom = [
        np.full(size, float(each.df_complete)) if each.df_by_term is None else each.df_by_term
        for each in by_cause
    ]
    return replace(
        first,
        terms=tuple(terms),
        origins=tuple(origins),
        estimates=np.concatenate([pooled.estimates for pooled in by_cause], axis=1),
        covariances=covariances,
        df_by_term=np.concatenate(degrees_of_freedom),
    )


def _renamed(cause: str, part: Part) -> Part:
    return Part(*(frozenset(of_competing(cause, name) for name in names) for names in part))
