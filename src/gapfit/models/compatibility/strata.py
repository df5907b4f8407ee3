"""Imputing under a Cox model that has a baseline hazard for each stratum.

For the other columns, a row's stratum goes with its outcome. A stratum's own gaps need the hazard
at the row's time in every stratum, and steps at other patients' events cannot give that. So for
them each stratum's hazard is taken to be constant within a few periods.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Outcomes, Vector
from gapfit.imputation.chains import Chains
from gapfit.imputation.compatible.regression import Regression
from gapfit.imputation.compatible.weighing import LogChance
from gapfit.imputation.steps import Step
from gapfit.models.compatibility.outcome_model import OutcomeModel, ReadOutcomes
from gapfit.models.design import Design
from gapfit.models.families.likelihood import with_strata

_MOST_PERIODS = 6
_EVENTS_IN_PERIOD = 10  # of an average stratum
_PRIOR_EVENTS = 0.5  # at the rate of all strata
_LARGEST_LOG_RATIO = 30.0


def in_strata(
    model: OutcomeModel, regression_of: Callable[[OutcomeModel], Regression]
) -> Regression:
    """`regression_of` makes the regression from a model that has no strata among its terms."""
    if not model.design.strata:
        return regression_of(model)
    strata, rest = Design(model.design.terms[:1]), Design(model.design.terms[1:])
    read = partial(_read, model.read, strata)
    given = [*model.outcome_columns, *strata.column_indices]
    within = regression_of(replace(model, design=rest, read=read, outcome_columns=given))
    return _Stratified(within, strata, read, model.predictors, model.outcome_columns)


def _read(read: ReadOutcomes, strata: Design, state: Chains) -> Outcomes:
    """A row for each chain only if they differ, since they are then fitted one by one."""
    if not any(state.missing[index].size for index in strata.column_indices):
        return with_strata(read(state), strata.stratum_codes(state.values))
    rows = np.arange(state.values.shape[1])
    values = {index: state.current(index, rows).ravel() for index in strata.column_indices}
    return with_strata(read(state), strata.stratum_codes(values).reshape(-1, rows.size))


@dataclass(frozen=True)
class _Stratified:
    within: Regression
    strata: Design
    read: ReadOutcomes
    predictors: Collection[int]
    outcome_columns: Collection[int]

    def straightened(self, values: Vector) -> Vector:
        return self.within.straightened(values)

    def drawn(self, chains: Chains, step: Step) -> "_DrawnStrata":
        return _DrawnStrata(self, self.within.drawn(chains, step), chains)


@dataclass(frozen=True)
class _DrawnStrata:
    """The stratum's model is a regression on these likelihoods, whose coefficients are drawn."""

    model: _Stratified
    within: Any  # a drawn regression, with intercepts if there are clusters
    chains: Chains

    def prediction(self, state: Chains) -> Matrix:
        return np.asarray(self.within.prediction(state))

    def log_chance(self, state: Chains, target: int, rows: Indices) -> LogChance:
        of_terms: LogChance = self.within.log_chance(state, target, rows)
        if target not in self.model.strata.column_indices:
            return of_terms
        of_strata = self._of_strata(state, target, rows)
        if target not in self.model.within.predictors:
            return of_strata
        return lambda cells, tried: of_terms(cells, tried) + of_strata(cells, tried)

    def log_chance_by_cluster(
        self, state: Chains, target: int, clusters: Indices, tried: Cube
    ) -> Cube:
        logs = np.array(self.within.log_chance_by_cluster(state, target, clusters, tried))
        if target in self.model.strata.column_indices:
            assert state.clusters is not None
            rows, places = np.nonzero(state.clusters[:, None] == clusters)
            by_row = tried.take(places, axis=2).reshape(len(tried), -1)
            found = self._of_strata(state, target, rows)(np.arange(by_row.shape[1]), by_row)
            np.add.at(logs.T, places, found.reshape(len(tried), state.count, -1).T)
        return logs

    def _of_strata(self, state: Chains, target: int, rows: Indices) -> LogChance:
        strata = self.model.strata
        y, linear = self.model.read(state)[:, rows], self.prediction(state)[:, rows]
        logs = sum(rates.log_chances(y, linear) for rates in self._rates)
        logs = np.nan_to_num(logs - np.max(logs, axis=2, keepdims=True))
        by_cell = logs.reshape(-1, len(strata.names))
        present = {index: state.current(index, rows).ravel() for index in strata.column_indices}

        def log_chance(cells: Indices, tried: Matrix) -> Matrix:
            values = {index: np.tile(own[cells], len(tried)) for index, own in present.items()}
            codes = strata.stratum_codes(values | {target: tried.ravel()}).reshape(tried.shape)
            return by_cell[cells, np.nan_to_num(codes).astype(np.int64)]

        return log_chance

    @cached_property
    def _rates(self) -> list["_Rates"]:
        y, linear = self.model.read(self.chains), self.prediction(self.chains)
        causes = np.unique(y["cause"][y["cause"] > 0]).tolist()
        return [_Rates.of(y, linear, cause, len(self.model.strata.names)) for cause in causes]


@dataclass(frozen=True)
class _Rates:
    """Of one cause. Only the first has a linear predictor."""

    cause: float
    edges: Vector  # of the periods
    rates: Cube  # (chains, periods, strata)

    @classmethod
    def of(cls, y: Outcomes, linear: Matrix, cause: float, strata: int) -> "_Rates":
        times = y["time"][0, (y["cause"][0] == cause) & ~np.isnan(y["time"][0])]
        periods = int(np.clip(times.size // (_EVENTS_IN_PERIOD * strata), 1, _MOST_PERIODS))
        inner = np.quantile(times, np.arange(1, periods) / periods) if periods > 1 else times[:0]
        edges = np.array([0.0, *np.unique(inner[inner > 0]), np.inf])
        events, exposures = _by_period(y, linear, cause, edges)
        member = (y["stratum"][..., None] == np.arange(strata)).astype(float)
        events, exposures = (part.swapaxes(1, 2) @ member for part in (events, exposures))
        all_events, all_exposure = (p.sum(axis=2, keepdims=True) for p in (events, exposures))
        prior_exposure = _PRIOR_EVENTS * all_exposure / (all_events + _PRIOR_EVENTS)
        rates = (events + _PRIOR_EVENTS) / np.maximum(exposures + prior_exposure, 1e-300)
        return cls(cause, edges, rates)

    def log_chances(self, y: Outcomes, linear: Matrix) -> Cube:
        """Of each row's outcome in each stratum, shaped (chains, rows, strata)."""
        events, exposures = _by_period(y, linear, self.cause, self.edges)
        return events @ np.log(self.rates) - exposures @ self.rates


def _by_period(y: Outcomes, linear: Matrix, cause: float, edges: Vector) -> tuple[Cube, Cube]:
    """Each row's event, and its time at risk times its hazard ratio: (chains, rows, periods)."""
    is_analysed = ~np.isnan(linear)
    ratios = np.exp(np.clip(linear, -_LARGEST_LOG_RATIO, _LARGEST_LOG_RATIO)) if cause == 1 else 1.0
    ends, starts = (y[name][..., None].clip(edges[:-1], edges[1:]) for name in ("time", "entry"))
    exposures = np.nan_to_num((ends - starts) * (ratios * is_analysed)[..., None])
    in_period = edges[1:-1].searchsorted(y["time"])[..., None] == np.arange(edges.size - 1)
    return (in_period & ((y["cause"] == cause) & is_analysed)[..., None]).astype(float), exposures
