"""A set of imputations as a page, and as plain data for JSON."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from gapfit.imputation.plan import ImputationPlan
from gapfit.imputation.pooling import Pooled
from gapfit.notices import Notice
from gapfit.report.page import Page, Printable, cells, notice_records, records
from gapfit.report.tables import pooled_cells


def page(
    plan: ImputationPlan, summary: pd.DataFrame, advised_m: int, notices: Sequence[Notice]
) -> Page:
    options = plan.options
    facts = {
        "Imputed": f"{options.m} times, {options.iterations} iterations, seed {options.seed}",
        "Data": f"{plan.ignored.size:,} rows",
    }
    if plan.ignored.any():
        facts["Data"] += f", of which {plan.ignored.sum():,} informed no model"
    if options.analysis:
        facts["Analysis"] = " ".join(options.analysis.formula.split())
    if options.by:
        facts["Apart by"] = ", ".join(map(str, options.by))
    if options.cluster:
        facts["Clusters"] = options.cluster
    if options.delta:
        facts["Shifted"] = "; ".join(
            f"{delta.column} by {delta.by:g}" + (f" where {delta.where}" if delta.where else "")
            for delta in options.delta
        )
    if summary.empty:
        return Page([facts, "Nothing was missing."], notices)
    if advised_m > options.m:
        facts["Advice"] = (
            f"use m = {advised_m} for a final analysis: one per percent of rows imputed"
        )
    shown = summary.rename(columns={"r_hat": "R-hat", "r_hat_spread": "R-hat of spread"})
    return Page(
        [facts, cells(shown, dict.fromkeys(["R-hat", "R-hat of spread"], "{:.2f}"))], notices
    )


def as_data(
    plan: ImputationPlan, summary: pd.DataFrame, advised_m: int, notices: Sequence[Notice]
) -> dict[str, Any]:
    return {
        **{name: int(getattr(plan.options, name)) for name in ("m", "iterations", "seed")},
        "rows": plan.ignored.size,
        "columns": records(summary),
        "advised_m": advised_m,
        "notices": notice_records(notices),
    }


@dataclass(frozen=True, repr=False)
class WithAnalysis(Printable):
    imputations: Printable
    pooled: Pooled

    def page(self) -> Page:
        first = self.imputations.page()
        table = pooled_cells(self.pooled)
        allowance = [self.pooled.allowance] if self.pooled.clusters else []
        return Page([*first.blocks, table, *allowance], [*first.notices, *self.pooled.notices])

    def to_dict(self) -> dict[str, Any]:
        first = self.imputations.to_dict()
        notices = first["notices"] + notice_records(self.pooled.notices)
        return first | {"analysis": records(self.pooled.summary()), "notices": notices}
