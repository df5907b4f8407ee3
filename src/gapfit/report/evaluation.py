"""What an external validation adds to a validation's page and report."""

from collections.abc import Hashable, Sequence
from typing import Any

import pandas as pd

from gapfit.models.fitted import Fitted
from gapfit.report import wording
from gapfit.report.document import Document, Section
from gapfit.report.page import records
from gapfit.report.tables import PROFILE_KEY, profile_cells
from gapfit.validation import external
from gapfit.validation.findings import Findings

_NOTABLE = 0.25  # standard deviations
_MOST_NAMED = 8


def differences(findings: Findings, fitted: Fitted) -> dict[str, str]:
    mix, then = external.case_mix(fitted, findings.development.table), fitted._coverage
    notable = mix[mix["shift"].abs() >= _NOTABLE].sort_values("shift", key=abs, ascending=False)
    said = [
        f"{column} {statistic} "
        + (f"{old:.3g} to {new:.3g}" if statistic == "median" else f"{old:.0%} to {new:.0%}")
        for (column, statistic), old, new, _ in notable[:_MOST_NAMED].itertuples()
    ]
    events = "" if then.events is None else f", {then.events:,} events"
    return {
        "Developed on": f"{then.rows:,} rows{events}",
        "Changed since": "; ".join(said) or "no predictor, by a quarter of a standard deviation",
    }


def mix_records(mix: pd.DataFrame) -> dict[str, Any]:
    return {name: records(rows.droplevel(0)) for name, rows in mix.groupby(level=0, sort=False)}


def document(
    findings: Findings, fitted: Fitted, groups: Sequence[Hashable], without: Sequence[Hashable]
) -> Document:
    from gapfit.report import validation_report as parts

    table = profile_cells(external.profiles(fitted, findings.development.table))
    sections = [
        *parts.performance(findings),
        Section("Case mix", "20c", [differences(findings, fitted), table, PROFILE_KEY]),
        *parts.participants(findings),
        parts.the_model(findings),
        parts.served_worse(findings, groups, without),
    ]
    methods = f"{findings.development.account} {wording.validation_methods(findings)}"
    closing = methods, "11, 12e, 12g", findings.notices, findings.seed
    title = "External validation of a prediction model"
    return Document(title, findings.title, wording.result(findings), sections, *closing)
