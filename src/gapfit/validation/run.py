"""A whole validation: the apparent fit, the choice of method, the resamples and the correction."""

import time
from contextlib import closing
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from gapfit.errors import SettingError, require_choice, require_count
from gapfit.models.recipe import Development, Recipe, fit_in_full
from gapfit.notices import Log
from gapfit.seeds import generator
from gapfit.validation.collection import Collection
from gapfit.validation.correction import (
    Correction,
    correct,
    risk_grid,
)
from gapfit.validation.findings import Findings
from gapfit.validation.methods import METHODS, Method, default_method
from gapfit.validation.resample import Resampler
from gapfit.validation.scores.protocol import Predictions, Scorer
from gapfit.validation.splits import Bootstrap, Folds, is_count
from gapfit.workers import Progress, one_library_thread, require_jobs, run_tasks

Result = TypeVar("Result", bound=Findings)

_PERMUTING = 2  # the random stream for the no-information scores


@dataclass(frozen=True)
class Request:
    """What the caller asked for. None leaves a choice to gapfit."""

    method: str | None
    resamples: Any
    folds: Any
    repeats: int | None
    cluster: Any
    seed: int
    jobs: int | None
    progress: bool | None

    def __post_init__(self) -> None:
        require_choice("method", self.method, [*METHODS, None])
        require_count("seed", self.seed, least=0)
        require_jobs(self.jobs)
        if self.method and self.asks_for_folds and not METHODS[self.method].uses_folds:
            raise SettingError(f"{self.method} has no folds or repeats; use cv_average with them.")

    @property
    def asks_for_folds(self) -> bool:
        return self.folds is not None or self.repeats is not None


def run_validation(
    recipe: Recipe, data: Any, request: Request, scorer: Scorer, result: type[Result]
) -> Result:
    log = Log()
    development = recipe.develop(data, request.cluster, log)
    cohort, covered = development.cohort, development.covered
    started = time.perf_counter()
    with one_library_thread(not development.built_in):
        fit = fit_in_full(development, request.seed, log)
        fitted = development.release(fit, log)
        risks = development.predict(fit, np.arange(cohort.y.size), log)
    predictions = Predictions.of(cohort.y, risks)
    apparent, curve = scorer.score(predictions, np.ones(risks.size), log)
    assert curve is not None  # the covered rows hold both outcomes
    seconds_each = time.perf_counter() - started

    method, reason = _choose_method(request, development, fit)
    splits = _plan_splits(request, method, development)
    collected = Collection()
    nothing = np.full(apparent.size, np.nan)
    correction = Correction(nothing, nothing, np.zeros(apparent.size, np.int64))
    if splits is not None:
        grid = risk_grid(curve)
        resampler = Resampler(development, scorer, method, splits, grid, request.seed)
        tasks = run_tasks(
            resampler.run,
            splits.count,
            seconds_each,
            request.jobs,
            development.built_in,
            Progress(request.progress, "Resampling", "fit"),
        )
        with closing(tasks):
            units = list(collected.units(resampler, tasks))
        uninformed = None
        if method.adapts:
            uninformed = scorer.score_uninformed(predictions, generator(request.seed, _PERMUTING))
        correction = correct(method, scorer, apparent, curve, uninformed, grid, units)

    return result(
        title=recipe.title,
        label=recipe.label,
        fitted=fitted,
        method=method.name,
        reason=reason,
        resamples=splits.count if splits else 0,
        folds=splits.folds if isinstance(splits, Folds) else None,
        failed=collected.failed,
        seed=int(request.seed),
        cluster=cohort.cluster,
        rows=covered.size,
        rows_covered=int(covered.sum()),
        events=int(cohort.y[covered].sum()),
        notices=log.notices(collected.logs),
        _names=scorer.names,
        _apparent=apparent,
        _correction=correction,
        _scores=collected.scores,
    )


def _choose_method(
    request: Request, development: Development, fit: Any
) -> tuple[Method, str | None]:
    if request.method:
        return METHODS[request.method], None
    if request.asks_for_folds:
        return METHODS["cv_average"], "folds or repeats were given"
    if not is_count(request.resamples):
        return METHODS["boot_optimism"], "bootstrap samples were given"
    cohort = development.cohort
    events = cohort.outcome.effective_events(cohort.y[development.covered])
    return default_method(events, cohort.clusters, development.parameters(fit))


def _plan_splits(
    request: Request, method: Method, development: Development
) -> Bootstrap | Folds | None:
    if method.uses_folds:
        sizes = request.folds, request.repeats, request.resamples
        return Folds.plan(development.cohort, development.covered, *sizes, request.seed)
    return Bootstrap.plan(development.cohort, request.resamples) if method.tested_on else None
