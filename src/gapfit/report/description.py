"""A description of the gaps as a page, and as plain data for JSON."""

import itertools
from collections.abc import Mapping
from typing import Any

from gapfit.errors import some
from gapfit.missingness.overview import Overview
from gapfit.report.document import Document, Picture, Section
from gapfit.report.page import Cells, Facts, Page, cells, notice_records, records
from gapfit.report.tables import PROFILE_KEY, profile_cells

_MOST_PATTERNS = 8
LIMIT = (
    "The data cannot tell missing at random (MAR) from missing not at random (MNAR), since that "
    "turns on the values that were not seen. Judge it from how the data were collected, and try "
    "shifts with delta."
)


def page(overview: Overview) -> Page:
    gaps, columns, patterns = overview.rows, overview.columns, overview.patterns
    complete, missing = int((gaps == 0).sum()), int(gaps.sum())
    facts = {"Data": f"{len(gaps):,} rows and {len(columns)} columns"}
    if not missing:
        return Page([facts | {"Missing": "nothing"}], overview.notices)
    counts = gaps.value_counts().sort_index()
    facts |= {
        "Missing": f"{missing:,} values ({missing / (len(gaps) * len(columns)):.1%}), "
        f"in {len(gaps) - complete:,} rows ({1 - complete / len(gaps):.1%})",
        "Gaps a row": ", ".join(f"{count} in {rows:,}" for count, rows in counts.items()),
        "Patterns": f"{len(patterns):,}, {'monotone' if overview.monotone else 'not monotone'}",
    }
    shares = {"share": "{:.1%}", "influx": "{:.2f}", "outflux": "{:.2f}"}
    blocks: list[Facts | Cells | str] = [facts, cells(columns, shares)]
    blocks += [_commonest(overview), _evidence(overview), LIMIT]
    return Page(blocks, overview.notices)


def _commonest(overview: Overview) -> Cells:
    table = [["Commonest patterns", "rows"]]
    for rows, lacking in _patterns(overview)[:_MOST_PATTERNS]:
        table.append([f"without {some(lacking)}" if lacking else "complete", f"{rows:,}"])
    return table


def _patterns(overview: Overview) -> list[tuple[int, list[str]]]:
    patterns = overview.patterns
    return [
        (rows, list(itertools.compress(patterns.columns, pattern)))
        for rows, pattern in zip(patterns.index.tolist(), patterns.to_numpy(), strict=True)
    ]


def _evidence(overview: Overview) -> Facts:
    facts = {}
    if test := overview.little:
        p = "p < 0.001" if test.p < 0.001 else f"p = {test.p:.3f}"
        verdict = "evidence" if test.p < 0.05 else "no clear evidence"
        facts["Little's test"] = (
            f"{test.statistic:.1f} on {test.df} degrees of freedom, {p}: {verdict} against "
            "missing completely at random"
        )
    related = overview.gap_predictors.query("p < 0.05").groupby("gap", sort=False)["predictor"]
    found = [f"{gap} with {some(list(names))}" for gap, names in related]
    facts["Gaps vary"] = "; ".join(found[:10]) or "clearly with no observed column"
    return facts


def document(overview: Overview) -> Document:
    from gapfit.report.pattern_plot import plot_patterns

    facts, *blocks = page(overview).blocks
    assert isinstance(facts, Mapping)
    lead = [f"The data have {facts['Data']}. Missing: {facts['Missing']}."]
    sections = [Section("Characteristics", "20b", [profile_cells(overview.profiles), PROFILE_KEY])]
    methods = "Missing values were counted for each column and row."
    if blocks:
        columns, _, evidence, limit = blocks
        picture = Picture.of(plot_patterns(overview.patterns, 25), "Each line is a pattern.")
        lead.append(LIMIT)
        sections[:0] = [
            Section("Amounts", "11, 20b", [facts, columns]),
            Section("Patterns", "11", [picture]),
            Section("Why values are missing", "11", [evidence, limit]),
        ]
        methods += (
            " Influx and outflux (van Buuren 2018) show how each column's gaps overlap with the "
            "others'. Each gap was related to each other column by a score test, with p-values "
            "adjusted by Holm's method."
        )
        methods += " Means were compared across patterns (Little 1988)." * bool(overview.little)
    return Document("Missing data", "", lead, sections, methods, "11", overview.notices, None)


def as_data(overview: Overview) -> dict[str, Any]:
    counts = overview.rows.value_counts().sort_index()
    return {
        "rows": len(overview.rows),
        "columns": records(overview.columns),
        "rows_by_gaps": {str(gaps): rows for gaps, rows in counts.to_dict().items()},
        "patterns": [{"rows": rows, "missing": names} for rows, names in _patterns(overview)],
        "monotone": overview.monotone,
        "little": overview.little and overview.little._asdict(),
        "gap_predictors": overview.gap_predictors.to_dict("records"),
        "codes": overview.codes,
        "limit": LIMIT,
        "notices": notice_records(overview.notices),
    }
