"""External validation: a fitted model, unchanged, on another cohort."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from gapfit.data.checks import check_numbers
from gapfit.data.clusters import cluster_in_cohort
from gapfit.data.codebook import attach, codebook_of
from gapfit.data.codes import likely_codes
from gapfit.data.column_names import find_column
from gapfit.data.frames import as_frame
from gapfit.data.schema import Column, without_codes
from gapfit.data.table import Table
from gapfit.data.values import Level
from gapfit.errors import DataError, SettingError
from gapfit.missingness.characteristics import Profile
from gapfit.models.cohort import gather_cohort
from gapfit.models.fitted import Fitted
from gapfit.models.formula import Response
from gapfit.notices import Log
from gapfit.validation.assembly import Result, assemble
from gapfit.validation.intervals import HeldOut
from gapfit.validation.methods import ValidationMethod
from gapfit.validation.predicted import Predicted, Resampling
from gapfit.validation.results import AppliedModel
from gapfit.validation.run import Request
from gapfit.validation.splits import Splits
from gapfit.validation.unlike_follow_up import require_early_entry, require_the_same_causes

_METHOD = ValidationMethod("external", "external validation", None)


def run_evaluation(
    fitted: Fitted,
    data: Any,
    outcome: Hashable | None,
    event: Level | None,
    censored: Level | None,
    request: Request,
    result: type[Result],
) -> Result:
    if not isinstance(fitted, Fitted):
        raise SettingError(
            f"Cannot evaluate a {type(fitted).__name__}; pass what Model.fit or gapfit.load "
            "returns, or give any other model's predictions to gapfit.score."
        )
    log = Log()
    response = None if outcome is None else Response.named(outcome)
    here = fitted.outcome.elsewhere(response, event, censored)
    frame = as_frame(data).copy(deep=False)
    codebook = dict(codebook_of(frame))
    # From the last, since only one of the cohorts may have a column of entry times.
    for wanted, declared in zip(here.columns[::-1], fitted._outcome_declared[::-1], strict=False):
        series = find_column(frame, wanted)
        frame[series.name] = without_codes(wanted, series, declared)
        codebook.setdefault(str(series.name), declared)
    attach(frame, codebook)
    cluster = request.cluster
    if cluster is None:
        cluster = cluster_in_cohort(frame, fitted._cluster, here.columns)
    cohort = gather_cohort(frame, here, cluster, log)
    if censored is None:
        require_the_same_causes(fitted, cohort)
    values = fitted._predictors.encode(cohort.frame)
    for column, numbers in zip(fitted.columns, values, strict=True):
        # A whole cohort can show a code that no single patient's value would.
        doubtful = [c for c in likely_codes(numbers) if not column.low <= float(c) <= column.high]
        if doubtful and not column.levels:
            check_numbers(column.name, find_column(cohort.frame, column.name), numbers)
    predictions = fitted.checked_predictions(
        values, log, cohort.frame.index, jobs=request.workers.jobs
    )
    require_early_entry(fitted, cohort, values)
    covered = np.isnan(predictions).sum(axis=0) == 0
    if not cohort.outcome.effective_events(cohort.y[covered]):
        raise DataError("Too few patients get a prediction to be scored; use a larger cohort.")
    resampling = Resampling(_METHOD, Splits(count=0), request.seed, request.workers)
    methods_text = (
        f"The model {fitted.formula} ({fitted.label}) was applied unchanged, gaps included."
    )
    table = Table(cohort.frame, fitted.columns, values)
    targets = request.scoring.targets(cohort.outcome, cohort.y, covered, [table], log)
    applied = AppliedModel(fitted, methods_text, cohort, table, covered)
    predicted = Predicted.of(cohort, predictions, resampling)
    return assemble(result, applied, predicted, targets, HeldOut(), log, fitted=fitted)


def profiles(
    fitted: Fitted, table: Table, min_cell: int = 1
) -> list[tuple[Column, dict[str, Profile]]]:
    found = []
    developed = fitted._coverage.profiles
    for column, then, values in zip(fitted.columns, developed, table.values, strict=True):
        now = Profile.of(column, values).shared(min_cell)
        found.append((column, {"Development": then.shared(min_cell), "This cohort": now}))
    return found


def case_mix(fitted: Fitted, table: Table, min_cell: int = 1) -> pd.DataFrame:
    """Medians, shares of levels and shares missing, with each change in standard deviations.

    What is withheld, here or in the model's file, is NaN.
    """
    rows = {}

    def shares(then: float, now: float) -> tuple[float, float, float]:
        spread = np.sqrt((then * (1 - then) + now * (1 - now)) / 2)
        return then, now, (now - then) / (spread or 1)

    def share(count: int | None, total: int) -> float:
        return np.nan if count is None or not total else count / total

    for column, groups in profiles(fitted, table, min_cell):
        then, now = groups.values()
        if not column.levels:
            (low, old, high), (_, new, _) = (p.quartiles or [np.nan] * 3 for p in (then, now))
            rows[column.name, "median"] = old, new, (new - old) / ((high - low) / 1.349 or np.nan)
        for code, level in enumerate(column.levels):
            known = (share(p.counts[code], p.rows - (p.missing or 0)) for p in (then, now))
            rows[column.name, f"share {level}"] = shares(*known)
        rows[column.name, "missing"] = shares(*(share(p.missing, p.rows) for p in (then, now)))
    index = pd.MultiIndex.from_tuples(rows, names=["column", "statistic"])
    return pd.DataFrame(list(rows.values()), index, ["development", "here", "shift"])
