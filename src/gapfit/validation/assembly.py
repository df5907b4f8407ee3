"""From a record of predictions to a result: scoring each horizon, and joining them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

from gapfit.models.fitted import Fitted
from gapfit.models.recipe import Development
from gapfit.notices import Log
from gapfit.validation.assessment import assess
from gapfit.validation.flattery import notice_flattery
from gapfit.validation.horizons import notices_by_horizon
from gapfit.validation.intervals import Interval
from gapfit.validation.predicted import Predicted
from gapfit.validation.results import AppliedModel, ValidationResult
from gapfit.validation.stability import BootstrapRefits
from gapfit.validation.targets import Target

Result = TypeVar("Result", bound=ValidationResult)


def assemble(
    result: type[Result],
    source: Development | AppliedModel,
    predicted: Predicted,
    targets: Sequence[Target],
    interval: Interval,
    shared_log: Log,
    **rest: Any,
) -> Result:
    resampling, cohort = predicted.resampling, source.cohort
    refits = BootstrapRefits(None if isinstance(source, AppliedModel) else source, predicted)

    def score(target: Target) -> Result:
        log = Log()
        log.extend(shared_log)
        assessment = assess(predicted.scored_as(target), target.scorer, log=log)
        target.scorer.notice_assumptions(assessment.task.paired(assessment.task.apparent), log)
        notice_flattery(assessment, log)
        return result(
            source=source,
            title=source.title,
            label=source.label,
            scorer=target.scorer,
            method=resampling.method.name,
            resamples=resampling.splits.count,
            folds=resampling.splits.folds,
            failed=len(assessment.tally.failed),
            interval=interval.name,
            seed=int(resampling.seed),
            cluster=cohort.cluster,
            rows=cohort.y.size,
            rows_covered=int(source.covered.sum()),
            events=cohort.outcome.events(cohort.y[source.covered]),
            notices=log.notices(assessment.tally.logs),
            _assessment=assessment,
            _refits=refits,
            interval_kind=interval,
            resampling=resampling,
            **rest,
        )

    first, *others = map(score, targets)
    if not others:
        return first
    parts = tuple(map(_as_part, (first, *others)))
    return replace(first, notices=notices_by_horizon(parts), _parts=parts)


def _as_part(result: Result) -> Result:
    """With the model for its own horizon. A user's functions always predict them all."""
    if not isinstance(result.fitted, Fitted):
        return result
    fitted = result.fitted.at(result.horizons)
    return replace(result, fitted=fitted, title=fitted.formula)
