"""Imputing under several causes' hazards, whose likelihoods multiply (Bartlett and Taylor 2016)."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Outcomes, Vector
from gapfit.imputation.chains import Chains
from gapfit.imputation.compatible.regression import Regression
from gapfit.imputation.compatible.weighing import LogChance
from gapfit.imputation.steps import Step
from gapfit.models.compatibility.outcome_model import OutcomeModel, ReadOutcomes
from gapfit.models.families.survival.outcome import SurvivalOutcome, of_cause


def for_every_cause(model: OutcomeModel) -> Regression:
    """The model itself, unless other events compete with its own."""
    outcome = model.outcome
    if not isinstance(outcome, SurvivalOutcome) or not outcome.has_competing_causes:
        return model
    own = replace(model, outcome=outcome.cause_specific)
    causes = range(1, len(outcome.causes) + 1)
    return _Causes(
        [replace(own, read=partial(_read, model.read, cause), part=cause) for cause in causes]
    )


def _read(read: ReadOutcomes, cause: int, state: Chains) -> Outcomes:
    return of_cause(read(state), cause)


@dataclass(frozen=True)
class _Causes:
    models: Sequence[OutcomeModel]  # the chosen cause's first

    @property
    def predictors(self) -> Collection[int]:
        return self.models[0].predictors

    @property
    def outcome_columns(self) -> Collection[int]:
        return self.models[0].outcome_columns

    def straightened(self, values: Vector) -> Vector:
        return self.models[0].straightened(values)

    def drawn(self, chains: Chains, step: Step) -> "_DrawnCauses":
        return _DrawnCauses([model.drawn(chains, step) for model in self.models])


@dataclass(frozen=True)
class _DrawnCauses:
    causes: Sequence[Any]  # each is `Drawn`, with intercepts if there are clusters

    def prediction(self, state: Chains) -> Matrix:
        return np.asarray(self.causes[0].prediction(state))

    def log_chance(self, state: Chains, target: int, rows: Indices) -> LogChance:
        parts = [cause.log_chance(state, target, rows) for cause in self.causes]
        return lambda cells, tried: np.asarray(sum(part(cells, tried) for part in parts))

    def log_chance_by_cluster(
        self, state: Chains, target: int, clusters: Indices, tried: Cube
    ) -> Cube:
        parts = (each.log_chance_by_cluster(state, target, clusters, tried) for each in self.causes)
        return np.asarray(sum(parts))
