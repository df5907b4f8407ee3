"""Several models on the same resamples, scored on the same patients."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from gapfit.arrays import Indices
from gapfit.errors import DataError, SettingError, listed, require_choice
from gapfit.models.recipe import Recipe
from gapfit.notices import Log, Notice
from gapfit.validation.assessment import assess
from gapfit.validation.horizons import AtHorizons, by_horizon, merged_notices, notices_by_horizon
from gapfit.validation.limits import ENOUGH_CLUSTERS, IntervalDraws
from gapfit.validation.results import ValidationResult
from gapfit.validation.run import (
    Request,
    choose_plan,
    correct_model,
    covered_by_all,
    fit_apparent,
    refit_all,
)


@dataclass(frozen=True, repr=False, eq=False)
class ComparisonResult(AtHorizons):
    results: Mapping[str, ValidationResult]  # each on the patients that its model covers
    rows_in_common: int
    notices: tuple[Notice, ...]
    _common: Mapping[str, IntervalDraws]

    @property
    def first(self) -> ValidationResult:
        """The first model's validation."""
        return next(iter(self.results.values()))

    @property
    def horizons(self) -> tuple[float, ...]:
        """The times that risks are scored at. Only a time to event has any."""
        return self.first.horizons

    @by_horizon
    def summary(self, patients: str = "common") -> pd.DataFrame:
        """The corrected scores, side by side.

        Args:
            patients: `"common"` for those that every model covers, or `"all"`, which leaves out
                any model that skips some.

        Returns:
            A row for each model, and a column for each score.
        """
        names = self.first.scorer.names
        rows = {name: draws.estimate for name, draws in self._on(patients).items()}
        return pd.DataFrame.from_dict(rows, "index", columns=names).rename_axis("model")

    @by_horizon
    def differences(
        self, reference: str | None = None, patients: str = "common", level: float = 0.95
    ) -> pd.DataFrame:
        """Each model's scores less those of a reference, with paired limits.

        Args:
            reference: The name of a model. By default, the first.
            patients: As for `summary`.
            level: Of the confidence intervals.

        Returns:
            `difference`, `lower` and `upper`, indexed by model and score.
        """
        scored, names = self._on(patients), self.first.scorer.names
        reference = next(iter(scored), "") if reference is None else reference
        require_choice("reference", reference, scored)
        rows = {}
        for model, draws in scored.items():
            if model != reference:
                paired = draws - scored[reference]
                for name, *row in zip(names, paired.estimate, *paired.limits(level), strict=True):
                    rows[model, name] = row
        index = pd.MultiIndex.from_tuples(rows, names=["model", "score"])
        return pd.DataFrame(list(rows.values()), index, ["difference", "lower", "upper"])

    def _on(self, patients: str) -> Mapping[str, IntervalDraws]:
        require_choice("patients", patients, ["common", "all"])
        if patients == "common":
            return self._common
        return {
            name: r._draws.scores for name, r in self.results.items() if r.rows_covered == r.rows
        }


Result = TypeVar("Result", bound=ComparisonResult)


def run_comparison(
    recipes: Mapping[str, Recipe],
    data: Any,
    request: Request,
    each: type[ValidationResult],
    result: type[Result],
) -> Result:
    if not isinstance(recipes, Mapping) or len(recipes) < 2:
        raise SettingError("Give two or more models by name, as in {'MI': model, 'mean': other}.")
    models = {str(name): fit_apparent(recipe, data, request) for name, recipe in recipes.items()}
    first, *others = (model.development.cohort for model in models.values())
    if not all(map(first.same_outcomes, others)):
        raise SettingError("The models predict different outcomes; give them all the same one.")
    covered = covered_by_all(list(models.values()))
    common, log = np.flatnonzero(covered), Log()
    if not first.outcome.effective_events(first.y[common]):
        raise DataError("Too few patients get a risk from every model; drop complete cases.")
    # The models share their weights, so censoring may depend on the predictors of any.
    predictors = (model.development.table for model in models.values())
    targets = request.scoring.targets(first.outcome, first.y, covered, predictors, Log())
    models = {name: model._replace(targets=targets) for name, model in models.items()}
    if common.size < first.y.size:
        partial = [name for name, model in models.items() if not model.development.covered.all()]
        message = (
            f"{listed(partial)} gives some patients no prediction, so all models are compared on "
            f"the {common.size:,} of {first.y.size:,} that every one covers."
        )
        log.add("common-patients", message)

    plan = choose_plan(request, list(models.values()))
    refits = refit_all(list(models.values()), plan)
    results = {
        name: correct_model(model, predicted, plan, each)
        for (name, model), predicted in zip(models.items(), refits, strict=True)
    }
    parts = tuple(
        _compared({name: r._each[t.output] for name, r in results.items()}, common, log, result)
        for t in targets
    )
    if len(parts) == 1:
        return parts[0]
    return replace(parts[0], results=results, notices=notices_by_horizon(parts), _parts=parts)


def _compared(
    results: Mapping[str, ValidationResult], common: Indices, shared_log: Log, result: type[Result]
) -> Result:
    """At one horizon."""
    scored, log = {}, Log()
    log.extend(shared_log)
    for name, found in results.items():
        scored[name] = found._draws.scores
        if common.size < found.rows_covered:
            assessment = assess(found._task.predicted, found.scorer, common)
            scored[name] = found.interval_kind.draw(assessment, found.development).scores
    reference, *rest = scored.values()
    if any(map(reference.rests_on_few_clusters, rest)):
        message = (
            f"Some models differ mostly between clusters. With under {ENOUGH_CLUSTERS} of those, "
            "limits for such a difference would be too narrow, so none are given."
        )
        log.add("difference-between-clusters", message)
    own = merged_notices({name: found.notices for name, found in results.items()})
    return result(results, common.size, log.notices() + own, scored)
