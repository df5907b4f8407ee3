"""A whole validation: the apparent fit, the choice of method, the resamples and the correction."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from gapfit.arrays import Mask, Matrix
from gapfit.errors import SettingError, require_choice, require_count
from gapfit.models.recipe import Development, FittedModel, Recipe, fit_in_full
from gapfit.notices import Log
from gapfit.scoring.scorer import ExtraScores
from gapfit.seeds import generator
from gapfit.user_code import seeding_numpy
from gapfit.validation.assembly import Result, assemble
from gapfit.validation.enough import resamples_needed
from gapfit.validation.intervals import DRAWS, INTERVALS, Interval
from gapfit.validation.methods import METHODS, ValidationMethod, default_method
from gapfit.validation.predicted import Predicted, Resampling
from gapfit.validation.refits import refit
from gapfit.validation.splits import PILOT, Bootstrap, Folds, Splits, is_count
from gapfit.validation.targets import Scoring, Target
from gapfit.workers import Workers, one_library_thread

_FEWEST_REPEATS = 3  # of cross-validation, for their spread to be known


@dataclass(frozen=True)
class Request:
    """What the caller asked for. None leaves a choice to gapfit."""

    seed: int
    workers: Workers
    method: str | None = None
    resamples: Any = None
    folds: Any = None
    repeats: int | None = None
    cluster: Any = None
    curve: str | None = None
    scores: ExtraScores = None
    interval: str | None = None
    outer: int = DRAWS
    censoring: str = "marginal"

    def __post_init__(self) -> None:
        require_choice("method", self.method, [*METHODS, None])
        require_choice("interval", self.interval, [*INTERVALS, None])
        require_count("seed", self.seed, least=0)
        require_count("outer", self.outer, least=10)
        if self.method and self.asks_for_folds and not METHODS[self.method].uses_folds:
            raise SettingError(f"{self.method} has no folds or repeats; use cv_average with them.")

    @property
    def scoring(self) -> Scoring:
        return Scoring(self.curve, self.scores, self.censoring)

    @property
    def asks_for_folds(self) -> bool:
        return self.folds is not None or self.repeats is not None


class ApparentFit(NamedTuple):
    """A recipe fitted to the full data."""

    development: Development
    targets: Sequence[Target]
    fit: Any
    fitted: FittedModel
    predictions: Matrix
    seconds: float
    log: Log


class ValidationPlan(NamedTuple):
    """What every model of a comparison shares."""

    resampling: Resampling
    reason: str | None  # for the method
    interval: Interval
    may_stop: bool  # before all the resamples have run, once they are enough


def fit_apparent(recipe: Recipe, data: Any, request: Request) -> ApparentFit:
    if not isinstance(recipe, Recipe) or isinstance(recipe, type):
        raise SettingError(
            f"Cannot validate a {type(recipe).__name__}; pass the unfitted recipe, "
            "a gapfit.Model or gapfit.CustomModel, so that it can be refitted."
        )
    log, predicting = Log(), Log()
    development = recipe.develop(data, request.cluster, log)
    cohort = development.cohort
    predictors = [development.table] if request.censoring == "predictors" else []
    targets = request.scoring.targets(
        cohort.outcome, cohort.y, development.covered, predictors, log
    )
    compiled = development.runs_in_threads
    with one_library_thread(compiled), seeding_numpy(generator(request.seed), compiled):
        started = time.perf_counter()
        shared = development.on_cores(request.workers.jobs)
        fit = fit_in_full(shared, request.seed, log)
        predictions = shared.predict(fit, np.arange(cohort.y.size), predicting)
        seconds = time.perf_counter() - started
        fitted = development.release(fit, log)
        log.extend(predicting)
    return ApparentFit(development, targets, fit, fitted, predictions, seconds + 1e-3, log)


def choose_plan(request: Request, models: Sequence[ApparentFit]) -> ValidationPlan:
    cohort = models[0].development.cohort
    method, reason = _choose_method(request, models)
    splits = Splits(count=0)
    if method.uses_folds:
        counts = request.folds, request.repeats, request.resamples
        splits = Folds.plan(cohort, covered_by_all(models), *counts, request.seed)
    elif method.tested_on:
        splits = Bootstrap.plan(cohort, request.resamples)
    kind = INTERVALS[request.interval or ("held-out" if splits.count else "none")]
    if kind.needs not in (None, method.name):
        raise SettingError(
            f"The {kind.name} interval needs method={kind.needs!r}; ask for that too."
        )
    if not splits.count and kind is not Interval:
        raise SettingError("Apparent scores get no interval; choose a method that resamples.")
    resampling = Resampling(method, splits, request.seed, request.workers)
    # A user's score has no known scale, and some intervals are the resamples' own spread.
    is_open = request.resamples is None and request.repeats is None and not splits.given
    may_stop = is_open and kind.needs is None and not models[0].targets[0].scorer.runs_users_code
    return ValidationPlan(resampling, reason, kind(request.outer), may_stop)


def _choose_method(
    request: Request, models: Sequence[ApparentFit]
) -> tuple[ValidationMethod, str | None]:
    if request.method:
        return METHODS[request.method], None
    if request.asks_for_folds:
        return METHODS["cv_average"], "folds or repeats were given"
    if not is_count(request.resamples):
        return METHODS["boot_optimism"], "bootstrap samples were given"
    if request.interval and (needed := INTERVALS[request.interval].needs):
        return METHODS[needed], f"the {request.interval} interval needs it"
    # The model with the least data for its size decides.
    cohort = models[0].development.cohort
    sizes = [m.development.parameters(m.fit) if m.development.is_regression else 0 for m in models]
    events = [cohort.outcome.effective_events(cohort.y[m.development.covered]) for m in models]
    scarcest = np.argmax(np.divide([size or np.inf for size in sizes], events))
    return default_method(events[scarcest], cohort, sizes[scarcest] or None)


def covered_by_all(models: Sequence[ApparentFit]) -> Mask:
    return np.all([model.development.covered for model in models], axis=0)


def refit_all(models: Sequence[ApparentFit], plan: ValidationPlan) -> Iterator[Predicted]:
    """Every model gets the same resamples: as many as the neediest model and horizon need."""

    def run(model: ApparentFit, wanted: float, earlier: Predicted | None = None) -> Predicted:
        resampling = replace(plan.resampling.first(wanted), seconds_per_fit=model.seconds)
        return refit(model.development, model.predictions, resampling, earlier)

    splits = plan.resampling.splits
    fewest = max(PILOT, _FEWEST_REPEATS * (splits.folds or 1))
    if not plan.may_stop or splits.count <= fewest:
        return (run(model, splits.count) for model in models)
    pilots = [(model, run(model, fewest)) for model in models]
    needs = (
        resamples_needed(pilot.scored_as(target), target.scorer)
        for model, pilot in pilots
        for target in model.targets
    )
    needed = max(fewest, *needs)
    return (run(model, needed, pilot) for model, pilot in pilots)


def correct_model(
    model: ApparentFit, predicted: Predicted, plan: ValidationPlan, result: type[Result]
) -> Result:
    rest = {"fitted": model.fitted, "reason": plan.reason, "_fit": model.fit}
    found = assemble(
        result, model.development, predicted, model.targets, plan.interval, model.log, **rest
    )
    if plan.interval.refits:
        for each in found._each:
            _ = each._draws  # while a cluster's client is still open
    return found
