"""A comparison of models as a page, a plot, a report, and plain data for JSON."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from gapfit.report import validation, wording
from gapfit.report.document import Document, Picture, Section
from gapfit.report.page import Cells, Facts, Page, cells, notice_records, records
from gapfit.report.tables import interval, number
from gapfit.sharing import MIN_CELL, few, require_enough
from gapfit.validation.comparison import Contrasts

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _sets_of_patients(contrasts: Contrasts) -> dict[str, str]:
    rows, common = contrasts.first.rows, contrasts.rows_in_common
    if common == rows:
        return {"common": f"On all {rows:,} patients"}
    sets = {"common": f"On the {common:,} patients that every model covers"}
    return sets | ({"all": f"On all {rows:,} patients"} if len(contrasts.summary("all")) else {})


def _tables(contrasts: Contrasts, patients: str) -> list[Cells]:
    scorer, summary = contrasts.first.scorer, contrasts.summary(patients)
    shown = [
        *scorer.headline,
        *scorer.names[scorer.distances][:1],
        *(measure.name for measure in scorer.extra),
    ]
    tables = [cells(summary[shown].map(number, digits=4), {})]
    if len(summary) > 1:
        differences = contrasts.differences(patients=patients)
        text = differences.apply(lambda row: interval(*row), axis=1).unstack()
        table = text.loc[summary.index[1:], list(scorer.headline[:3])]
        tables.append(cells(table, {}, corner=f"Less {summary.index[0]}"))
    return tables


def page(contrasts: Contrasts) -> Page:
    facts = validation.facts(contrasts.first)
    blocks: list[Facts | Cells | str] = [
        {n: facts[n] for n in facts if n in ("Method", "Why", "Limits")}
    ]
    for patients, heading in _sets_of_patients(contrasts).items():
        blocks += [f"{heading}:", *_tables(contrasts, patients)]
    return Page(blocks, contrasts.notices)


def as_data(contrasts: Contrasts) -> dict[str, Any]:
    def scored(patients: str) -> dict[str, Any]:
        summary = contrasts.summary(patients)
        found = contrasts.differences(patients=patients) if len(summary) else None
        return {
            "scores": records(summary),
            "reference": next(iter(summary.index), None),
            "differences": {model: records(found.loc[model]) for model in summary.index[1:]}
            if found is not None
            else {},
        }

    return {
        **scored("common"),
        "rows_in_common": contrasts.rows_in_common,
        "all_patients": scored("all"),
        "models": {name: validation.as_data(found) for name, found in contrasts.results.items()},
        "notices": notice_records(contrasts.notices),
    }


def plot(contrasts: Contrasts, reference: str | None, patients: str) -> "Figure":
    from gapfit.report.forest_plot import plot_forest

    differences = contrasts.differences(reference, patients)
    panels = {
        score: {"": differences.xs(score, level="score")}
        for score in contrasts.first.scorer.headline[:3]
    }
    reference = contrasts.summary(patients).index[0] if reference is None else reference
    return plot_forest(panels, f"Differences from {reference}, with 95% intervals", 0)


def _verdict(contrasts: Contrasts, patients: str, heading: str) -> str:
    measure = contrasts.first.scorer.leading
    values = contrasts.summary(patients)[measure.name]
    best = str(values.idxmin() if measure.lower_is_better else values.idxmax())
    extreme = "lowest" if measure.lower_is_better else "highest"
    text = f"{heading}, {best} has the {extreme} {measure.name}, {number(values[best])}."
    if len(values) > 1:
        limits = contrasts.differences(best, patients).xs(measure.name, level="score")
        behind: pd.Series = limits["lower"] > 0 if measure.lower_is_better else limits["upper"] < 0
        for names, verb in ((behind[behind], "clearly"), (behind[~behind], "not clearly")):
            if len(names):
                text += f" It is {verb} ahead of {', '.join(names.index)}."
    return text


def document(contrasts: Contrasts, min_cell: int = MIN_CELL) -> Document:
    from gapfit.report import validation_report

    sets, first, sections = _sets_of_patients(contrasts), contrasts.first, []
    cohort = first.development.cohort
    require_enough(contrasts.rows_in_common, min_cell, cohort.patients)
    fewest_rows = cohort.patients.fewest_rows(min_cell)
    # Scores on two sets of patients would give the scores of the few who are in only one.
    only_common = few(first.rows - contrasts.rows_in_common, fewest_rows)
    if only_common:
        sets.pop("all", None)
    for patients, heading in sets.items():
        blocks: list[Cells | Picture] = [*_tables(contrasts, patients)]
        if len(blocks) > 1:
            blocks.append(Picture.of(plot(contrasts, None, patients), "Paired differences."))
        sections.append(Section(heading, "23a", blocks))
    results = contrasts.results.values()
    described = max(results, key=lambda r: (len(r.development.table.columns), r.rows_covered))
    if only_common:
        described = min(results, key=lambda r: r.rows_covered)
    sections += validation_report.participants(described, fewest_rows)
    for name, found in contrasts.results.items():
        own = [found.title, *validation_report.the_model(found, min_cell).blocks]
        if not few(found.rows_covered - contrasts.rows_in_common, fewest_rows):
            own[1:1] = validation_report.performance(found, fewest_rows)[0].blocks[:3]
        sections.append(Section(name, "22, 23a", own))
    accounts = [f"{name}: {found.development.account}" for name, found in contrasts.results.items()]
    methods = " ".join(
        [
            *accounts,
            wording.validation_methods(first, fewest_rows),
            "All models had the same resamples, and their differences are paired.",
        ]
    )
    lead = [_verdict(contrasts, patients, heading) for patients, heading in sets.items()]
    lead.append(
        "Choosing the best of several flatters it a little, and no interval here allows for that."
    )
    notices = validation_report.notices(contrasts.notices, results, fewest_rows)
    closing = methods, "11, 12c, 12e", notices, first.seed
    return Document(
        "Comparison of prediction models", ", ".join(contrasts.results), lead, sections, *closing
    )
