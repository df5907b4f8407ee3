"""A description of the gaps as a page, and as plain data for JSON."""

from typing import Any

import numpy as np
import pandas as pd

from gapfit.errors import some
from gapfit.missingness.overview import Overview
from gapfit.report.document import Document, Section
from gapfit.report.page import Cells, Facts, Page, cells, notice_records, records
from gapfit.report.profiles import cohort_cells, key, rare_levels
from gapfit.report.tables import WITHHELD
from gapfit.sharing import (
    MIN_CELL,
    count_text,
    few,
    require_enough,
    rounded_counts,
    shared_notices,
    splits_off_few,
    withheld,
)

_MOST_PATTERNS = 8
LIMIT = (
    "The data cannot tell missing at random (MAR) from missing not at random (MNAR), since that "
    "turns on the values that were not seen. Judge it from how the data were collected, and try "
    "shifts with delta."
)


def page(overview: Overview) -> Page:
    facts = _amounts(overview, 1)
    if not overview.rows.any():
        return Page([facts], overview.notices)
    blocks: list[Facts | Cells | str] = [facts, _column_cells(overview, 1)]
    blocks += [_commonest(overview), _evidence(overview, 1), LIMIT]
    return Page(blocks, overview.notices)


def _amounts(overview: Overview, min_cell: int) -> Facts:
    gaps, columns, patterns = overview.rows, overview.columns, overview.patterns
    incomplete, missing = int((gaps > 0).sum()), int(gaps.sum())
    facts = {"Data": f"{len(gaps):,} rows and {len(columns)} columns"}
    if "censored" in columns:
        censored = columns["censored"][columns["censored"] > 0].items()
        facts["Censored"] = some([f"{count_text(n, min_cell)} in {name}" for name, n in censored])
    if not missing:
        return facts | {"Missing": "nothing"}
    if few(incomplete, min_cell):
        return facts | {"Missing": f"values in fewer than {min_cell} rows"}
    values = f"{missing:,} values ({missing / (len(gaps) * len(columns)):.1%})"
    counts = gaps.value_counts().sort_index()
    hidden = withheld(counts.to_numpy(), min_cell)
    # The total would give what is withheld of its parts.
    if hidden.any() or few(columns["missing"], min_cell).any():
        values = f"about {rounded_counts(missing, 2 * min_cell):,} values"
    rows = f"{incomplete:,} rows ({incomplete / len(gaps):.1%})"
    if 0 in counts.index[hidden]:
        rows = "nearly all rows" if few(counts[0], min_cell) else f"{min_cell} rows or more"
    by_gaps = [f"{count} in {size:,}" for count, size in counts[~hidden].items()]
    if hidden.any():
        by_gaps.append(f"other numbers {WITHHELD}")
    return facts | {
        "Missing": f"{values}, in {rows}",
        "Gaps a row": ", ".join(by_gaps),
        "Patterns": f"{len(patterns):,}, {'monotone' if overview.monotone else 'not monotone'}",
    }


def _column_cells(overview: Overview, min_cell: int) -> Cells:
    table = cells(overview.columns, {"share": "{:.1%}", "influx": "{:.2f}", "outflux": "{:.2f}"})
    for line, missing in zip(table[1:], overview.columns["missing"], strict=True):
        if splits_off_few(missing, len(overview.rows), min_cell):
            line[2:] = [WITHHELD] * len(line[2:])
    if "censored" in overview.columns:
        for line, (_, column) in zip(table[1:], overview.columns.iterrows(), strict=True):
            known = len(overview.rows) - column["missing"]
            if splits_off_few(column["censored"], known, min_cell):
                line[-1] = WITHHELD
    return table


def _commonest(overview: Overview) -> Cells:
    table = [["Commonest patterns", "rows"]]
    for rows, lacking in _patterns(overview.patterns.head(_MOST_PATTERNS)):
        table.append([f"without {some(lacking)}" if lacking else "complete", f"{rows:,}"])
    return table


def _patterns(patterns: pd.DataFrame) -> list[tuple[int, list[str]]]:
    names = patterns.columns.to_numpy(object)
    return [
        (rows, names[pattern].tolist())
        for rows, pattern in zip(patterns.index.tolist(), patterns.to_numpy(bool), strict=True)
    ]


def _evidence(overview: Overview, min_cell: int) -> Facts:
    facts = {}
    if test := overview.little:
        p = "p < 0.001" if test.p < 0.001 else f"p = {test.p:.3f}"
        verdict = "evidence" if test.p < 0.05 else "no clear evidence"
        facts["Little's test"] = (
            f"{test.statistic:.1f} on {test.df} degrees of freedom, {p}: {verdict} against "
            "missing completely at random"
        )
    missing = overview.columns["missing"].to_dict()
    related = overview.gap_predictors.query("p < 0.05").groupby("gap", sort=False)["predictor"]
    found = [
        f"{gap} with {some(list(names))}"
        for gap, names in related
        if not splits_off_few(missing[gap], len(overview.rows), min_cell)
    ]
    facts["Gaps vary"] = "; ".join(found[:10]) or "clearly with no observed column"
    if len(found) < related.ngroups:
        facts["Gaps vary"] = "; ".join([*found[:10], f"columns with very few gaps are {WITHHELD}"])
    return facts


def document(overview: Overview, min_cell: int = MIN_CELL) -> Document:
    from gapfit.report.pattern_plot import pattern_picture

    require_enough(len(overview.rows), min_cell, overview._patients)
    fewest_rows = overview._patients.fewest_rows(min_cell)
    facts, described = _amounts(overview, fewest_rows), cohort_cells(overview.profiles, fewest_rows)
    lead = [f"The data have {facts['Data']}. Missing: {facts['Missing']}."]
    sections = [Section("Characteristics", "20b", [described, key(fewest_rows)])]
    methods = "Missing values were counted for each column and row."
    if overview.rows.any():
        lead.append(LIMIT)
        evidence: list[Facts | str] = [_evidence(overview, fewest_rows), LIMIT]
        if few(np.count_nonzero(overview.rows), fewest_rows):
            evidence = [f"Too few rows have gaps for their tests to be shared. {LIMIT}"]
        sections[:0] = [
            Section("Amounts", "11, 20b", [facts, _column_cells(overview, fewest_rows)]),
            Section("Patterns", "11", [pattern_picture(overview.patterns, 25, fewest_rows)]),
            Section("Why values are missing", "11", evidence),
        ]
        methods += (
            " Influx and outflux (van Buuren 2018) show how each column's gaps overlap with the "
            "others'. Each gap was related to each other column by a score test, with p-values "
            "adjusted by Holm's method."
        )
        if overview.little:
            methods += " Means were compared across patterns (Little 1988)."
    notices = shared_notices(
        overview.notices, fewest_rows, rare_levels(overview.profiles, fewest_rows)
    )
    return Document("Missing data", "", lead, sections, methods, "11", notices, None)


def as_data(overview: Overview) -> dict[str, Any]:
    counts = overview.rows.value_counts().sort_index()
    return {
        "rows": len(overview.rows),
        "columns": records(overview.columns),
        "rows_by_gaps": {str(gaps): rows for gaps, rows in counts.to_dict().items()},
        "patterns": [{"rows": n, "missing": names} for n, names in _patterns(overview.patterns)],
        "monotone": overview.monotone,
        "little": overview.little and overview.little._asdict(),
        "gap_predictors": overview.gap_predictors.to_dict("records"),
        "codes": overview.codes,
        "limit": LIMIT,
        "notices": notice_records(overview.notices),
    }
