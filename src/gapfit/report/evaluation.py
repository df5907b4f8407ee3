"""What an external validation adds to a validation's page and report."""

from collections.abc import Hashable, Sequence
from typing import Any

import pandas as pd

from gapfit.models.fitted import Fitted
from gapfit.report import wording
from gapfit.report.document import Document, Section
from gapfit.report.page import records
from gapfit.report.profiles import key, profile_cells, rare_levels
from gapfit.sharing import MIN_CELL, shared_notices, splits_off_few
from gapfit.validation import external
from gapfit.validation.results import ValidationResult

_NOTABLE = 0.25  # standard deviations
_MOST_NAMED = 8
_ITEMS = "11, 12e, 12g"  # of TRIPOD+AI, for the methods


def differences(result: ValidationResult, fitted: Fitted, min_cell: int = 1) -> dict[str, str]:
    mix, then = external.case_mix(fitted, result.source.table, min_cell), fitted._coverage
    notable = mix[mix["shift"].abs() >= _NOTABLE].sort_values("shift", key=abs, ascending=False)
    said = [
        f"{column} {statistic} "
        + (f"{old:.3g} to {new:.3g}" if statistic == "median" else f"{old:.0%} to {new:.0%}")
        for (column, statistic), old, new, _ in notable[:_MOST_NAMED].itertuples()
    ]
    events = ""
    if then.events is not None and not splits_off_few(then.events, then.rows, min_cell):
        events = f", {then.events:,} events"
    return {
        "Developed on": f"{then.rows:,} rows{events}",
        "Changed since": "; ".join(said) or "no predictor, by a quarter of a standard deviation",
    }


def mix_records(mix: pd.DataFrame) -> dict[str, Any]:
    return {name: records(rows.droplevel(0)) for name, rows in mix.groupby(level=0, sort=False)}


def document(
    result: ValidationResult,
    fitted: Fitted,
    groups: Sequence[Hashable],
    without: Sequence[Hashable],
    min_cell: int = MIN_CELL,
) -> Document:
    from gapfit.report import validation_report as parts

    fewest_rows = parts.rows_for_min_cell(result, result.rows_covered, min_cell)
    in_either = max(fewest_rows, fitted._patients.fewest_rows(min_cell))  # for the case mix
    cohort = result.source.table
    whole = external.profiles(fitted, cohort)
    apart = [(column, {name: one}) for column, both in whole for name, one in both.items()]
    rare = rare_levels(apart, in_either)
    table = profile_cells(external.profiles(fitted, cohort, in_either), rare, in_either)
    sections = [
        *parts.performance(result, fewest_rows),
        Section("Case mix", "20c", [differences(result, fitted, in_either), table, key(in_either)]),
        *parts.participants(result, fewest_rows),
        parts.the_model(result, min_cell),
        parts.served_worse(result, groups, without, fewest_rows),
    ]
    methods = f"{result.source.methods_text} {wording.validation_methods(result, fewest_rows)}"
    notices = shared_notices(result.notices, fewest_rows, rare)
    lead = wording.opening(result, fewest_rows)
    title = "External validation of a prediction model"
    return Document(title, result.title, lead, sections, methods, _ITEMS, notices, result.seed)
