"""The sections of a validation's report."""

from collections.abc import Hashable, Sequence

import numpy as np

from gapfit.data.patterns import complete_rows
from gapfit.data.table import Table
from gapfit.missingness.amounts import patterns_of
from gapfit.missingness.characteristics import characteristics
from gapfit.models.fitted import Fitted
from gapfit.report import performance_plots, wording
from gapfit.report.document import Document, Picture, Section
from gapfit.report.fitted import coefficient_blocks
from gapfit.report.page import Bullets, Cells, Facts, cells
from gapfit.report.pattern_plot import plot_patterns
from gapfit.report.stability_plots import plot_stability
from gapfit.report.tables import PROFILE_KEY, group_cells, profile_cells
from gapfit.report.validation import score_cells, without_cells
from gapfit.validation.findings import Findings
from gapfit.validation.subgroups import SMALL


def document(
    findings: Findings,
    groups: Sequence[Hashable],
    without: Sequence[Hashable],
    threshold: float | None,
) -> Document:
    lead, said = wording.result(findings), [findings.development.account]
    sections = [*performance(findings), *participants(findings), the_model(findings)]
    said.append(wording.validation_methods(findings))
    if findings.development.cohort.outcome.has_events:
        said.append("Clinical usefulness was assessed by net benefit (Vickers 2006).")
    if findings.development.terms:
        size = findings.sample_size()
        table = [["Criterion", "Rows"], *([name, f"{n:,}"] for name, n in size.criteria.items())]
        note = "The criteria count every row as complete, so with gaps more are needed."
        sections.append(Section("Enough data?", "10", [size.verdict, table, note]))
        lead.append(size.verdict)
        said.append("The rows needed were worked out from the model's own strength (Riley 2019).")
    if findings.resamples:
        stability = findings.stability(threshold)
        caption = (
            "Models developed on bootstrap samples, applied to the original patients. The dashed "
            "lines hold 95% of a patient's predictions. Large cohorts are thinned evenly."
        )
        picture = Picture.of(plot_stability(findings, stability, None), caption)
        sections.append(Section("Stability", "12e, 23a", [repr(stability), picture]))
        said.append(
            f"Stability was assessed on {len(stability.predictions)} bootstrap models (Riley 2023)."
        )
    sections.append(served_worse(findings, groups, without))
    title = "Validation of a prediction model"
    closing = " ".join(said), "11, 12c, 12e", findings.notices, findings.seed
    return Document(title, findings.title, lead, sections, *closing)


def performance(findings: Findings) -> list[Section]:
    caption = "Calibration, with the distribution of predictions below."
    blocks: list[Cells | Picture | str] = [score_cells(findings), findings.scorer.key]
    blocks.append(Picture.of(performance_plots.plot_calibration(findings), caption))
    if not findings.development.cohort.outcome.has_events:
        return [Section("Performance", "23a", blocks)]
    blocks.append(Picture.of(performance_plots.plot_roc(findings), "The ROC curve."))
    caption = (
        "The model helps at the thresholds where it lies above treating all and treating none."
    )
    figure = performance_plots.plot_decision_curve(findings, findings.decision_curve())
    benefit = Section("Net benefit", "12e, 23a", [Picture.of(figure, caption)])
    return [Section("Performance", "23a", blocks), benefit]


def participants(findings: Findings) -> list[Section]:
    cohort, table = findings.development.cohort, findings.development.table
    complete = int(complete_rows(table.values).sum())
    flow = {
        "Rows given": cohort.rows_given,
        "    Left out, with no outcome": cohort.rows_given - findings.rows,
        "With an outcome": findings.rows,
        "    With every predictor": complete,
        "    With a gap": findings.rows - complete,
        "Given a prediction, and scored": findings.rows_covered,
    }
    by_outcome = cohort.outcome.groups(cohort.y[findings.development.covered]).items()
    flow |= {f"    {name}": int(rows.sum()) for name, rows in by_outcome}
    counts = [["", "Patients"], *([n, f"{c:,}"] for n, c in flow.items())]
    groups = {"All": np.ones(findings.rows, bool)} | cohort.outcome.groups(cohort.y)
    profiles = profile_cells(characteristics(table.columns, table.values, groups))
    return [
        Section("Participants", "20a, 21", [counts]),
        Section("Characteristics", "20b", [profiles, PROFILE_KEY]),
        Section("Missing predictors", "11", [pattern_picture(table)]),
    ]


def pattern_picture(table: Table) -> Picture | str:
    patterns = patterns_of(table.names, np.isnan(table.values))
    if not patterns.shape[1]:
        return "No value is missing."
    return Picture.of(plot_patterns(patterns, 15), "Each line is a pattern, with its patients.")


def the_model(findings: Findings) -> Section:
    fitted, label = findings.fitted, findings.label[0].upper() + findings.label[1:]
    if not isinstance(fitted, Fitted) or not findings.development.is_regression:
        return Section("The model", "22", [f"{label}. It has no coefficients to list."])
    blocks: list[Facts | Cells | Bullets | str] = [f"{label}.", *coefficient_blocks(fitted)]
    blocks.append(Bullets(fitted.specification))
    if findings.selects:
        kept = findings.selection().replace({"kept": {True: "yes", False: "no"}})
        named = kept.rename(columns={"kept": "In the model", "share": "In resamples"})
        blocks.append(cells(named, {"In resamples": "{:.0%}"}, corner="Term chosen"))
    return Section("The model", "22", blocks)


def served_worse(
    findings: Findings, groups: Sequence[Hashable], without: Sequence[Hashable]
) -> Section:
    tables = [findings.by_pattern(), *map(findings.by_group, groups)]
    blocks: list[Cells | str] = [group_cells(t, findings.scorer.headline[:3]) for t in tables]
    blocks.append(
        f"* Small: under {SMALL} {findings.development.cohort.outcome.counted}, "
        "so mostly noise. Groups of under 10 patients are not scored."
    )
    if without:
        blocks += [
            "If a predictor were never available in use:",
            without_cells(findings, findings.without(without)),
        ]
    return Section("Who is served worse", "14, 23a, 27a", blocks)
