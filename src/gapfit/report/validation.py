"""A validation as a page, and as plain data for JSON."""

from collections.abc import Hashable, Sequence
from typing import Any

import pandas as pd

from gapfit.report.hazards import hazard_data, hazard_facts
from gapfit.report.page import Cells, Facts, Page, cells, notice_records, records
from gapfit.report.tables import group_cells, number, with_intervals
from gapfit.validation.enough import WANTED_ERROR
from gapfit.validation.horizons import AtHorizons
from gapfit.validation.results import ValidationResult


def facts(result: ValidationResult) -> dict[str, str]:
    rows = f"{result.rows_covered:,} rows"
    if result.rows_covered < result.rows:
        rows = f"{result.rows_covered:,} of {result.rows:,} rows covered"
    method = f"{result.resampling.method.label} ({result.method})"
    if result.folds:
        method += f", {result.resamples // result.folds} x {result.folds} folds"
    elif result.resamples:
        method += f", {result.resamples} resamples"
    if result.cluster and result.resamples:
        method += f" of whole {result.cluster!r} clusters"
    found = {
        "Model": result.title,
        "Recipe": result.label,
        "Data": rows + ("" if result.events is None else f", {result.events:,} events"),
        "Method": f"{method}, seed {result.seed}",
        "Why": result.reason or "",
        "Refits": _refits(result),
        "Weights": "by a Cox model of censoring" if result.censoring == "predictors" else "",
        "Limits": f"95% intervals ({result.interval})" if result.interval_kind.wording else "",
    }
    return {name: text for name, text in found.items() if text}


def _refits(result: ValidationResult) -> str:
    said = [f"m = {result.resample_m} in each"] if result.resample_m else []
    if result.resampling.most:
        said.append(
            f"stopped for an MC error of about {WANTED_ERROR} in {result.scorer.leading.name}"
        )
    return "; ".join(said)


def score_cells(result: ValidationResult) -> Cells:
    summary = result.summary().rename(columns={"mc_error": "MC error"})
    if result.method == "none":
        summary = summary[["apparent"]]
    summary = summary.dropna(axis=1, how="all")
    figures = summary.drop(columns="n", errors="ignore").map(number, digits=4)
    return cells(figures.join(summary.filter(["n"])), {})


def heading(result: AtHorizons, part: AtHorizons) -> list[str]:
    """For one horizon's tables, if there are several."""
    return [] if part is result else [f"By {part.horizons[0]:g}:"]


def score_blocks(result: ValidationResult) -> list[Cells | str]:
    blocks: list[Cells | str] = []
    for each in result._each:
        blocks += [*heading(result, each), score_cells(each)]
    return blocks


def without_cells(result: ValidationResult, columns: Sequence[Hashable]) -> Cells:
    table = result.without(columns)
    if len(result.horizons) > 1:
        table.index = pd.Index([f"{name}, by {horizon:g}" for horizon, name in table.index])
    first, *others = result.scorer.headline[:3]
    shown = with_intervals(table, [first, f"{first}_change"]).join(table[others].map(number))
    return cells(shown.rename(columns={f"{first}_change": "change"}), {}, corner="without")


def page(
    result: ValidationResult, groups: Sequence[Hashable] = (), without: Sequence[Hashable] = ()
) -> Page:
    blocks: list[Facts | Cells | str] = [facts(result), *score_blocks(result)]
    if hazards := hazard_facts(result.fitted):
        blocks.append(hazards)
    if result.selects:
        blocks.append(cells(result.selection(), {"share": "{:.0%}"}, corner="Terms"))
    for each in result._each if groups else ():
        blocks += heading(result, each)
        blocks += [group_cells(each.by_group(g), result.scorer.headline[:3:2]) for g in groups]
    if without:
        blocks.append(without_cells(result, without))
    return Page(blocks, result.notices)


def as_data(
    result: ValidationResult, groups: Sequence[Hashable] = (), without: Sequence[Hashable] = ()
) -> dict[str, Any]:
    settings = ("method", "reason", "resamples", "folds", "failed", "interval", "seed", "cluster")
    counts = ("resample_m", "rows", "rows_covered", "events")
    in_time = {"horizons": list(result.horizons), "censoring": result.censoring}
    return {
        "scores": records(result.summary()),
        "model": result.title,
        "recipe": result.label,
        **{name: getattr(result, name) for name in settings + counts},
        **(in_time if result.horizons else {}),
        **({"selection": records(result.selection())} if result.selects else {}),
        **({"groups": {g: records(result.by_group(g)) for g in groups}} if groups else {}),
        **({"without": records(result.without(without))} if without else {}),
        **hazard_data(result.fitted),
        "notices": notice_records(result.notices),
    }
