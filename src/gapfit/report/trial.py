"""A trial's analysis as a page, and as plain data for JSON."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from gapfit.report import trial_words
from gapfit.report.page import Cells, Facts, Page, Printable, cells, notice_records, records
from gapfit.report.profiles import cohort_cells
from gapfit.report.trial_cells import contrast_cells, folded, means_table
from gapfit.trials import description, paths
from gapfit.trials.analysis import Analysis
from gapfit.trials.inference import SCALES

MOST_ON_A_SCREEN, MOST_IN_A_REPORT = 6, 45  # contrasts, unless they were chosen
MANY_REGIMES = 12
HEADINGS = {"imputation": "imputed", "mmrm": "MMRM", "conditional-mean": "conditional mean"}
SIMULTANEOUS = "Limits and p-values hold for all of an outcome's contrasts at once."


def lists_contrasts(analysis: Analysis, most: int) -> bool:
    settings, count = analysis.settings, len(analysis.comparisons.pairs)
    return bool(settings.contrasts) or settings.versus is not None or 0 < count <= most


def how_to_choose(analysis: Analysis) -> str:
    return (
        f"The {len(analysis.regimes)} regimes have {len(analysis.comparisons.pairs):,} "
        "differences. Choose some with versus or contrasts (--versus, --contrast)."
    )


def on_each_scale(analysis: Analysis, outcome: str) -> dict[str, pd.DataFrame]:
    scales = SCALES if analysis.endpoints[outcome].binary else SCALES[:1]
    return {scale: analysis.contrasts(outcome=outcome, scale=scale) for scale in scales}


def clear_of_zero(contrasts: pd.DataFrame) -> int:
    return int((contrasts["lower"] * contrasts["upper"] > 0).sum())


def dropout_cells(analysis: Analysis, min_cell: int = 1) -> Cells:
    return cohort_cells(description.dropouts_at_baseline(analysis.layout), min_cell)


def means_cells(analysis: Analysis, summary: pd.DataFrame, truth: pd.Series | None = None) -> Cells:
    table = means_table(summary, HEADINGS[analysis.settings.method])
    if truth is not None:
        table["truth"] = truth.map("{:.1f}".format)
    return cells(table, {}, corner=trial_words.unit(analysis).title())


def _contrast_blocks(analysis: Analysis) -> list[Cells | str]:
    count = len(analysis.comparisons.pairs)
    if lists_contrasts(analysis, MOST_ON_A_SCREEN):
        names = list(analysis.endpoints)
        blocks: list[Cells | str] = [
            folded(contrast_cells(on_each_scale(analysis, name), name if names[1:] else ""))
            for name in names
        ]
        return [*blocks, SIMULTANEOUS] if count > 1 else blocks
    if lists_contrasts(analysis, MOST_IN_A_REPORT):
        clear = clear_of_zero(analysis.contrasts())
        return [
            f"Of {count} contrasts, {clear} have simultaneous limits clear of 0; "
            "the report lists all."
        ]
    return [how_to_choose(analysis)] if count else []


def page(analysis: Analysis, truth: pd.Series | None = None) -> Page:
    means, contrasts = means_cells(analysis, analysis.summary(), truth), _contrast_blocks(analysis)
    facts = trial_words.facts(analysis) | trial_words.diagnostics(analysis)
    blocks: list[Facts | Cells | str] = [facts, means, *contrasts]
    if len(analysis.regimes) > MANY_REGIMES:
        blocks = [facts, *contrasts, means]
    return Page(blocks, analysis.notices)


def row_records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """For JSON, with the index among each row's values."""
    return list(records(table.reset_index()).values())


def _outcome_data(analysis: Analysis, name: str) -> dict[str, Any]:
    found: dict[str, Any] = {"regimes": records(analysis.summary(outcome=name)), "contrasts": []}
    if len(analysis.comparisons.pairs):
        for scale, table in on_each_scale(analysis, name).items():
            key = "contrasts" if scale == "difference" else scale.replace("-", "_") + "s"
            found[key] = row_records(table)
    return found | {"outcome": analysis.endpoints[name].label}


def as_data(analysis: Analysis) -> dict[str, Any]:
    settings, (main, *further) = analysis.settings, analysis.endpoints
    touched = analysis.comparisons.estimand.touched()
    is_imputed = settings.method == "imputation"
    return {
        **_outcome_data(analysis, main),
        "outcomes": {name: _outcome_data(analysis, name) for name in further},
        "estimand": f"{trial_words.target(analysis)} {trial_words.assumed(analysis, 1)}",
        "touched": {name: {"values": v, "patients": int(p)} for name, (v, p) in touched.items()},
        "patients": analysis.layout.patients,
        "dropouts": int(paths.dropped_out(analysis.layout).sum()),
        "missing": row_records(description.missing_by_visit(analysis.layout)),
        "method": settings.method,
        "analysis": analysis.comparisons.method.label,
        "m": settings.m if is_imputed else None,
        "advised_m": analysis.advised_m,
        "variance": settings.variance if is_imputed else None,
        "assume": settings.assume or analysis.layout.design.intercurrent.assume,
        "reference": settings.reference,
        "seed": settings.seed if is_imputed else None,
        "notices": notice_records(analysis.notices),
    }


@dataclass(frozen=True, repr=False)
class WithTruth(Printable):
    analysis: Analysis
    truth: pd.Series

    def page(self) -> Page:
        return page(self.analysis, self.truth)

    def to_dict(self) -> dict[str, Any]:
        return as_data(self.analysis) | {"truth": self.truth.to_dict()}
