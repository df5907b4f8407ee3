"""A validation as a page, and as plain data for JSON."""

from collections.abc import Hashable, Sequence
from typing import Any

import pandas as pd

from gapfit.report.page import Cells, Facts, Page, cells, notice_records, records
from gapfit.report.tables import group_cells, number, with_intervals
from gapfit.validation.findings import Findings


def facts(findings: Findings) -> dict[str, str]:
    rows = f"{findings.rows_covered:,} rows"
    if findings.rows_covered < findings.rows:
        rows = f"{findings.rows_covered:,} of {findings.rows:,} rows covered"
    method = f"{findings.method_label} ({findings.method})"
    if findings.folds:
        method += f", {findings.resamples // findings.folds} x {findings.folds} folds"
    elif findings.resamples:
        method += f", {findings.resamples} resamples"
    if findings.cluster and findings.resamples:
        method += f" of whole {findings.cluster!r} clusters"
    found = {
        "Model": findings.title,
        "Recipe": findings.label,
        "Data": rows + ("" if findings.events is None else f", {findings.events:,} events"),
        "Method": f"{method}, seed {findings.seed}",
        "Why": findings.reason or "",
        "Limits": f"95% intervals ({findings.interval})" * (findings.interval != "none"),
    }
    return {name: text for name, text in found.items() if text}


def score_cells(findings: Findings) -> Cells:
    summary = findings.summary().rename(columns={"mc_error": "MC error"})
    if findings.method == "none":
        summary = summary[["apparent"]]
    summary = summary.dropna(axis=1, how="all")
    return cells(
        summary.drop(columns="n", errors="ignore")
        .map(number, digits=4)
        .join(summary.filter(["n"])),
        {},
    )


def without_cells(findings: Findings, table: pd.DataFrame) -> Cells:
    first, *others = findings.scorer.headline[:3]
    shown = with_intervals(table, [first, f"{first}_change"]).join(table[others].map(number))
    return cells(shown.rename(columns={f"{first}_change": "change"}), {}, corner="without")


def page(
    findings: Findings, groups: Sequence[Hashable] = (), without: Sequence[Hashable] = ()
) -> Page:
    blocks: list[Facts | Cells] = [facts(findings), score_cells(findings)]
    if findings.selects:
        blocks.append(cells(findings.selection(), {"share": "{:.0%}"}, corner="Terms"))
    blocks += [group_cells(findings.by_group(g), findings.scorer.headline[:3:2]) for g in groups]
    if without:
        blocks.append(without_cells(findings, findings.without(without)))
    return Page(blocks, findings.notices)


def as_data(
    findings: Findings, groups: Sequence[Hashable] = (), without: Sequence[Hashable] = ()
) -> dict[str, Any]:
    settings = ("method", "reason", "resamples", "folds", "failed", "interval", "seed", "cluster")
    counts = ("rows", "rows_covered", "events")
    return {
        "scores": records(findings.summary()),
        "model": findings.title,
        "recipe": findings.label,
        **{name: getattr(findings, name) for name in settings + counts},
        **({"selection": records(findings.selection())} if findings.selects else {}),
        **({"groups": {g: records(findings.by_group(g)) for g in groups}} if groups else {}),
        **({"without": records(findings.without(without))} if without else {}),
        "notices": notice_records(findings.notices),
    }
