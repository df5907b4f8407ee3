"""A whole validation: the apparent fit, the choice of method, the resamples and the correction."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from gapfit.arrays import Mask, Vector
from gapfit.errors import SettingError, require_choice, require_count
from gapfit.models.families.lookup import scorer_for
from gapfit.models.recipe import Development, FittedModel, Recipe, fit_in_full
from gapfit.notices import Log
from gapfit.scoring.scorer import ExtraScores, Scorer
from gapfit.seeds import generator
from gapfit.user_code import seeding_numpy
from gapfit.validation.assessment import assess
from gapfit.validation.findings import Findings
from gapfit.validation.flattery import notice_flattery
from gapfit.validation.intervals import DRAWS, KINDS, choose_kind, draw_intervals
from gapfit.validation.methods import METHODS, Method, default_method
from gapfit.validation.refits import Experiment, refit
from gapfit.validation.splits import Bootstrap, Folds, is_count
from gapfit.workers import Workers, one_library_thread

Result = TypeVar("Result", bound=Findings)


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

    def __post_init__(self) -> None:
        require_choice("method", self.method, [*METHODS, None])
        require_choice("interval", self.interval, [*KINDS, None])
        require_count("seed", self.seed, least=0)
        require_count("outer", self.outer, least=10)
        if self.method and self.asks_for_folds and not METHODS[self.method].uses_folds:
            raise SettingError(f"{self.method} has no folds or repeats; use cv_average with them.")

    @property
    def asks_for_folds(self) -> bool:
        return self.folds is not None or self.repeats is not None


class Start(NamedTuple):
    """A recipe fitted to the full data."""

    development: Development
    scorer: Scorer
    fit: Any
    fitted: FittedModel
    risks: Vector
    seconds: float
    log: Log


class Plan(NamedTuple):
    """What every model of a comparison shares."""

    method: Method
    reason: str | None
    splits: Bootstrap | Folds | None
    interval: str


def begin(recipe: Recipe, data: Any, request: Request) -> Start:
    if not isinstance(recipe, Recipe) or isinstance(recipe, type):
        raise SettingError(
            f"Cannot validate a {type(recipe).__name__}; pass the unfitted recipe, "
            "a gapfit.Model or gapfit.CustomModel, so that it can be refitted."
        )
    log = Log()
    development = recipe.develop(data, request.cluster, log)
    scorer = scorer_for(development.cohort.outcome, request.curve, request.scores)
    with one_library_thread(), seeding_numpy(generator(request.seed), development.runs_in_threads):
        started = time.perf_counter()
        fit = fit_in_full(development, request.seed, log)
        risks = development.predict(fit, np.arange(development.cohort.y.size), predicting := Log())[
            0
        ]
        seconds = time.perf_counter() - started
        fitted = development.release(fit, log)
        log.extend(predicting)
    return Start(development, scorer, fit, fitted, risks, seconds + 1e-3, log)


def plan(request: Request, starts: Sequence[Start]) -> Plan:
    cohort, covered = starts[0].development.cohort, covered_by_all(starts)
    sizes = [s.development.parameters(s.fit) if s.development.is_regression else 0 for s in starts]
    if request.method:
        method, reason = METHODS[request.method], None
    elif request.asks_for_folds:
        method, reason = METHODS["cv_average"], "folds or repeats were given"
    elif not is_count(request.resamples) or request.interval in ("harrell", "shifted"):
        given = "bootstrap samples were given", f"the {request.interval} interval needs it"
        method, reason = METHODS["boot_optimism"], given[is_count(request.resamples)]
    else:
        # The model with the least data for its size decides.
        events = [cohort.outcome.effective_events(cohort.y[s.development.covered]) for s in starts]
        scarcest = np.argmax(np.divide([size or np.inf for size in sizes], events))
        method, reason = default_method(events[scarcest], cohort, sizes[scarcest] or None)

    splits: Bootstrap | Folds | None = None
    if method.uses_folds:
        counts = request.folds, request.repeats, request.resamples
        splits = Folds.plan(cohort, covered, *counts, request.seed)
    elif method.tested_on:
        splits = Bootstrap.plan(cohort, request.resamples)
    interval = choose_kind(request.interval, method, splits.count if splits else 0)
    return Plan(method, reason, splits, interval)


def covered_by_all(starts: Sequence[Start]) -> Mask:
    return np.all([start.development.covered for start in starts], axis=0)


def finish(start: Start, chosen: Plan, request: Request, result: type[Result]) -> Result:
    development, cohort = start.development, start.development.cohort
    experiment = Experiment(
        development,
        chosen.method,
        chosen.splits,
        request.seed,
        request.workers,
        start.risks,
        start.seconds,
    )
    assessment = assess(refit(experiment), start.scorer, log=start.log)
    notice_flattery(assessment, start.log)
    return result(
        title=development.title,
        label=development.label,
        fitted=start.fitted,
        method=chosen.method.name,
        reason=chosen.reason,
        resamples=experiment.count,
        folds=chosen.splits.folds if isinstance(chosen.splits, Folds) else None,
        failed=len(assessment.tally.failed),
        interval=chosen.interval,
        seed=int(request.seed),
        cluster=cohort.cluster,
        rows=cohort.y.size,
        rows_covered=int(development.covered.sum()),
        events=cohort.outcome.events(cohort.y[development.covered]),
        notices=start.log.notices(assessment.tally.logs),
        development=development,
        _fit=start.fit,
        _assessment=assessment,
        _two_stage=draw_intervals(assessment, "two-stage", request.outer)
        if chosen.interval == "two-stage"
        else None,
    )
