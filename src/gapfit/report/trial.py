"""A trial's analysis as a page, and as plain data for JSON."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gapfit.report.page import Cells, Facts, Page, Printable, cells, notice_records, records
from gapfit.report.profiles import cohort_cells
from gapfit.report.tables import interval
from gapfit.sharing import count_text, few, splits_off_few
from gapfit.trials import description, paths
from gapfit.trials.analysis import Analysis

_MOST_CONTRASTS = 6  # on a screen


def facts(analysis: Analysis, min_cell: int = 1) -> dict[str, str]:
    layout, settings = analysis.layout, analysis.settings
    left, gaps = int(paths.dropped_out(layout).sum()), description.missing_by_visit(layout).sum()
    missing = "nothing"
    if total := gaps["dropout"] + gaps["skipped"]:
        missing = (
            f"{total:,} scheduled values, {gaps['dropout'] / total:.0%} of them "
            "from dropout and the rest skipped"
        )
    left_text = f"{left:,} ({left / layout.patients:.0%})"
    if splits_off_few(left, layout.patients, min_cell):
        left_text = count_text(left, min_cell) if few(left, min_cell) else "nearly all"
    if total and (few(left, min_cell) or few(gaps[["dropout", "skipped"]], min_cell).any()):
        missing = "some scheduled values"
    assumed = "missing at random"
    if settings.reference is not None:
        assumed = f"{settings.assume.replace('-', ' ')} ({settings.reference})"
    assumed += "".join(
        f", {d.column} shifted by {d.by:g}" + f" where {d.where}" * bool(d.where)
        for d in settings.delta
    )
    adjusted = ", ".join(layout.design.outcome.adjust)
    variance = "Rubin's rules"
    if settings.variance == "bootstrap":
        variance = f"{settings.resamples} bootstrap samples"
    return {
        "Trial": layout.design.title,
        "Patients": f"{layout.patients:,}, of whom {left_text} dropped out",
        "Missing": missing,
        "Outcome": analysis.endpoint.label + f", adjusted for {adjusted}" * bool(adjusted),
        "Assumed": assumed,
        "Method": f"{settings.m} imputations, {variance}, seed {settings.seed}",
    }


def _intervals(analysis: Analysis, table: pd.DataFrame) -> list[str]:
    """With the decimals that show two figures of a standard error."""
    smallest = np.nanmin([1.0, *analysis.summary()["se"].replace(0, np.nan)])
    digits = int(np.ceil(-np.log10(smallest))) + 1
    return [interval(*row, digits=digits) for row in table.to_numpy()]


def clear_of_zero(contrasts: pd.DataFrame) -> int:
    return int((contrasts["lower"] * contrasts["upper"] > 0).sum())


def shared_summary(analysis: Analysis, min_cell: int) -> pd.DataFrame:
    """The regimes that enough patients followed.

    Complete cases go if they are too few in any regime, or leave out too few: their mean, set
    against everyone's, would give those patients' own.
    """
    summary = analysis.summary()
    if min_cell == 1:
        return summary
    summary = summary[~few(summary["n"], min_cell)]
    sizes = zip(summary["complete_n"], summary["n"], strict=True)
    if any(splits_off_few(complete, everyone, min_cell) for complete, everyone in sizes):
        return summary.drop(columns=summary.filter(like="complete_").columns)
    return summary


def shared_contrasts(analysis: Analysis, min_cell: int) -> pd.DataFrame:
    contrasts, shown = analysis.contrasts(), shared_summary(analysis, min_cell).index
    return contrasts[[first in shown and second in shown for first, second in contrasts.index]]


def regime_table(analysis: Analysis, min_cell: int = 1) -> pd.DataFrame:
    summary, shown = shared_summary(analysis, min_cell), {}
    for prefix, count, name in (("complete_", "n", "complete cases"), ("", "n ", "imputed")):
        if prefix + "n" in summary:
            shown[count] = summary[prefix + "n"].map("{:,.0f}".format)
            columns = [prefix + column for column in ("mean", "lower", "upper")]
            shown[name] = _intervals(analysis, summary[columns])
    return pd.DataFrame(shown)


def contrast_cells(analysis: Analysis, table: pd.DataFrame) -> Cells:
    text = _intervals(analysis, table[["estimate", "lower", "upper"]])
    heading = "difference, with simultaneous limits" if len(analysis.regimes) > 2 else "difference"
    names = [f"[{first}] less [{second}]" for first, second in table.index]
    return cells(pd.DataFrame({heading: text}, names), {})


def dropout_cells(analysis: Analysis, min_cell: int = 1) -> Cells:
    return cohort_cells(description.dropouts_at_baseline(analysis.layout), min_cell)


def page(analysis: Analysis, truth: pd.Series | None = None) -> Page:
    table = regime_table(analysis)
    if truth is not None:
        table["truth"] = truth.map("{:.1f}".format)
    blocks: list[Facts | Cells | str] = [facts(analysis), cells(table, {}, corner="Regime")]
    if len(analysis.regimes) > 1:
        contrasts = analysis.contrasts()
        if len(contrasts) <= _MOST_CONTRASTS:
            blocks.append(contrast_cells(analysis, contrasts))
        else:
            clear = clear_of_zero(contrasts)
            blocks.append(
                f"Of {len(contrasts)} contrasts, {clear} have simultaneous limits clear of 0; "
                "the report lists all."
            )
    return Page(blocks, analysis.notices)


def row_records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """For JSON, with the index among each row's values."""
    return list(records(table.reset_index()).values())


def as_data(analysis: Analysis) -> dict[str, Any]:
    settings = ("m", "variance", "assume", "reference", "seed")
    return {
        "regimes": records(analysis.summary()),
        "contrasts": row_records(analysis.contrasts()) if len(analysis.regimes) > 1 else [],
        "outcome": analysis.endpoint.label,
        "patients": analysis.layout.patients,
        "dropouts": int(paths.dropped_out(analysis.layout).sum()),
        "missing": row_records(description.missing_by_visit(analysis.layout)),
        **{name: getattr(analysis.settings, name) for name in settings},
        "notices": notice_records(analysis.notices),
    }


def tipping_cells(analysis: Analysis, table: pd.DataFrame) -> Cells:
    shown = {
        table.attrs["contrast"]: _intervals(analysis, table[["estimate", "lower", "upper"]]),
        "conclusion": np.where(table["tipped"], "changes", "holds"),
    }
    return cells(pd.DataFrame(shown, table.index.map("{:g}".format)), {}, corner="Shift")


@dataclass(frozen=True, repr=False)
class WithTruth(Printable):
    analysis: Analysis
    truth: pd.Series

    def page(self) -> Page:
        return page(self.analysis, self.truth)

    def to_dict(self) -> dict[str, Any]:
        return as_data(self.analysis) | {"truth": self.truth.to_dict()}
