"""A validation as a page, and as plain data for JSON."""

from typing import Any

from gapfit.report.page import Page, cells, notice_records, records
from gapfit.validation.findings import Findings
from gapfit.validation.methods import METHODS


def page(findings: Findings) -> Page:
    rows = f"{findings.rows_covered:,} rows"
    if findings.rows_covered < findings.rows:
        rows = f"{findings.rows_covered:,} of {findings.rows:,} rows covered"
    method = f"{METHODS[findings.method].label} ({findings.method})"
    if findings.folds:
        method += f", {findings.resamples // findings.folds} x {findings.folds} folds"
    elif findings.resamples:
        method += f", {findings.resamples} resamples"
    if findings.cluster and findings.resamples:
        method += f" of whole {findings.cluster!r} clusters"
    facts = {
        "Model": findings.title,
        "Recipe": findings.label,
        "Data": f"{rows}, {findings.events:,} events",
        "Method": f"{method}, seed {findings.seed}",
    }
    if findings.reason:
        facts["Why"] = findings.reason
    summary = findings.summary().rename(columns={"mc_error": "MC error"})
    shown = summary if findings.resamples else summary[["apparent"]]
    return Page([facts, cells(shown, {"n": "{}"}, "{:z.4f}")], findings.notices)


def as_data(findings: Findings) -> dict[str, Any]:
    facts = ("method", "reason", "resamples", "folds", "failed", "seed", "cluster")
    counts = ("rows", "rows_covered", "events")
    return {
        "scores": records(findings.summary()),
        "model": findings.title,
        "recipe": findings.label,
        **{name: getattr(findings, name) for name in facts + counts},
        "notices": notice_records(findings.notices),
    }
