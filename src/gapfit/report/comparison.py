"""A comparison of models as a page, a plot, a report, and plain data for JSON."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from gapfit.report import validation, wording
from gapfit.report.document import Document, Picture, Section
from gapfit.report.page import Cells, Facts, Page, cells, notice_records, records
from gapfit.report.tables import interval, number
from gapfit.sharing import MIN_CELL, few
from gapfit.validation.comparison import ComparisonResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _sets_of_patients(comparison: ComparisonResult) -> dict[str, str]:
    rows, common = comparison.first.rows, comparison.rows_in_common
    if common == rows:
        return {"common": f"On all {rows:,} patients"}
    sets = {"common": f"On the {common:,} patients that every model covers"}
    return sets | ({"all": f"On all {rows:,} patients"} if len(comparison.summary("all")) else {})


def _views(
    comparison: ComparisonResult, sets: Mapping[str, str]
) -> Iterator[tuple[ComparisonResult, str, str]]:
    """Each horizon with each set of patients, and a heading for them."""
    for each in comparison._each:
        when = "" if each is comparison else f", by {each.horizons[0]:g}"
        for patients, heading in sets.items():
            yield each, patients, heading + when


def _tables(comparison: ComparisonResult, patients: str) -> list[Cells]:
    scorer, summary = comparison.first.scorer, comparison.summary(patients)
    mean_distance = scorer.names[scorer.distances][:1]
    shown = [*scorer.headline, *mean_distance, *(measure.name for measure in scorer.extra)]
    tables = [cells(summary[shown].map(number, digits=4), {})]
    if len(summary) > 1:
        differences = comparison.differences(patients=patients)
        text = differences.apply(lambda row: interval(*row), axis=1).unstack()
        table = text.loc[summary.index[1:], list(scorer.headline[:3])]
        tables.append(cells(table, {}, corner=f"Less {summary.index[0]}"))
    return tables


def page(comparison: ComparisonResult) -> Page:
    facts = validation.facts(comparison.first)
    blocks: list[Facts | Cells | str] = [
        {n: facts[n] for n in facts if n in ("Method", "Why", "Refits", "Weights", "Limits")}
    ]
    for each, patients, heading in _views(comparison, _sets_of_patients(comparison)):
        blocks += [f"{heading}:", *_tables(each, patients)]
    return Page(blocks, comparison.notices)


def as_data(comparison: ComparisonResult) -> dict[str, Any]:
    def scored(patients: str) -> dict[str, Any]:
        reference, *others = list(comparison._last.summary(patients).index) or [None]
        found = comparison.differences(patients=patients) if others else pd.DataFrame()
        return {
            "scores": records(comparison.summary(patients)),
            "reference": reference,
            "differences": {model: records(found.xs(model, level="model")) for model in others},
        }

    return {
        **scored("common"),
        "rows_in_common": comparison.rows_in_common,
        "all_patients": scored("all"),
        "models": {name: validation.as_data(found) for name, found in comparison.results.items()},
        "notices": notice_records(comparison.notices),
    }


def plot(comparison: ComparisonResult, reference: str | None, patients: str) -> "Figure":
    from gapfit.report.forest_plot import plot_forest

    differences, panels = comparison.differences(reference, patients), {}
    for score in comparison.first.scorer.headline[:3]:
        table = pd.DataFrame(differences.xs(score, level="score"))
        if len(comparison.horizons) > 1:
            table.index = pd.Index([f"{model}, by {horizon:g}" for horizon, model in table.index])
        panels[score] = {"": table}
    reference = comparison._last.summary(patients).index[0] if reference is None else reference
    return plot_forest(panels, f"Differences from {reference}, with 95% intervals", 0)


def _verdict(comparison: ComparisonResult, patients: str, heading: str) -> str:
    measure = comparison.first.scorer.leading
    values = comparison.summary(patients)[measure.name]
    best = str(values.idxmin() if measure.lower_is_better else values.idxmax())
    extreme = "lowest" if measure.lower_is_better else "highest"
    text = f"{heading}, {best} has the {extreme} {measure.name}, {number(values[best])}."
    if len(values) > 1:
        limits = comparison.differences(best, patients).xs(measure.name, level="score")
        behind: pd.Series = limits["lower"] > 0 if measure.lower_is_better else limits["upper"] < 0
        for names, verb in ((behind[behind], "clearly"), (behind[~behind], "not clearly")):
            if len(names):
                text += f" It is {verb} ahead of {', '.join(names.index)}."
    return text


def document(comparison: ComparisonResult, min_cell: int = MIN_CELL) -> Document:
    from gapfit.report import validation_report as parts

    first = comparison.first
    fewest_rows = parts.rows_for_min_cell(first, comparison.rows_in_common, min_cell)
    sets = _sets_of_patients(comparison)
    sections = []
    # Scores on two sets of patients would give the scores of the few who are in only one.
    only_common = few(first.rows - comparison.rows_in_common, fewest_rows)
    if only_common:
        sets.pop("all", None)
    for each, patients, heading in _views(comparison, sets):
        blocks: list[Cells | Picture] = [*_tables(each, patients)]
        if len(blocks) > 1:
            blocks.append(Picture.of(plot(each, None, patients), "Paired differences."))
        sections.append(Section(heading, "23a", blocks))
    results = comparison.results.values()
    described = max(results, key=lambda r: (len(r.source.table.columns), r.rows_covered))
    if only_common:
        described = min(results, key=lambda r: r.rows_covered)
    sections += parts.participants(described, fewest_rows)
    for name, found in comparison.results.items():
        own = [found.title, *parts.the_model(found, min_cell).blocks]
        if not few(found.rows_covered - comparison.rows_in_common, fewest_rows):
            own[1:1] = parts.scores_and_calibration(found, fewest_rows)
        sections.append(Section(name, "22, 23a", own))
    accounts = [
        f"{name}: {found.source.methods_text}" for name, found in comparison.results.items()
    ]
    paired = "All models had the same resamples, and their differences are paired."
    methods = " ".join([*accounts, wording.validation_methods(first, fewest_rows), paired])
    lead = [_verdict(*view) for view in _views(comparison, sets)]
    lead.append(
        "Choosing the best of several flatters it a little, and no interval here allows for that."
    )
    notices = parts.notices(comparison.notices, results, fewest_rows)
    title, names = "Comparison of prediction models", ", ".join(comparison.results)
    return Document(title, names, lead, sections, methods, parts.METHOD_ITEMS, notices, first.seed)
