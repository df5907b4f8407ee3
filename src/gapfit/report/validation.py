"""A validation as text, as HTML for notebooks, and as plain data for JSON."""

import math
import textwrap
from dataclasses import asdict
from html import escape
from typing import Any

from gapfit.validation.findings import Findings
from gapfit.validation.methods import METHODS

_WIDTH = 96
_HEADINGS = {"mc_error": "MC error"}


def _heading(findings: Findings) -> list[tuple[str, str]]:
    rows = f"{findings.rows_covered:,} rows"
    if findings.rows_covered < findings.rows:
        rows = f"{findings.rows_covered:,} of {findings.rows:,} rows covered"
    method = f"{METHODS[findings.method].label} ({findings.method})"
    if findings.folds:
        method += f", {findings.resamples // findings.folds} x {findings.folds} folds"
    elif findings.resamples:
        method += f", {findings.resamples} resamples"
    if findings.cluster and findings.resamples:
        method += f" of whole {findings.cluster!r} clusters"
    lines = [
        ("Model", findings.title),
        ("Recipe", findings.label),
        ("Data", f"{rows}, {findings.events:,} events"),
        ("Method", f"{method}, seed {findings.seed}"),
    ]
    return lines + ([("Why", findings.reason)] if findings.reason else [])


def _table(findings: Findings) -> list[list[str]]:
    summary = findings.summary()
    if not findings.resamples:
        summary = summary[["apparent"]]
    cells = [[_cell(name, value) for value in summary[name]] for name in summary.columns]
    header = ["", *(_HEADINGS.get(name, name) for name in summary.columns)]
    return [header, *([str(name), *row] for name, *row in zip(summary.index, *cells, strict=True))]


def _cell(column: str, value: float) -> str:
    if column == "n":
        return str(value)
    return "-" if math.isnan(value) else f"{value:z.4f}"


def as_text(findings: Findings, notices: bool = True) -> str:
    lines = [_wrap(f"{name:<8}", text) for name, text in _heading(findings)]
    table = [[_printable(cell) for cell in row] for row in _table(findings)]
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    lines.append("")
    for name, *cells in table:
        padded = (cell.rjust(width + 3) for cell, width in zip(cells, widths, strict=True))
        lines.append(name.ljust(first) + "".join(padded))
    if notices and findings.notices:
        lines += ["", notices_as_text(findings)]
    return "\n".join(lines)


def notices_as_text(findings: Findings) -> str:
    return "\n".join(_wrap("- ", str(notice)) for notice in findings.notices)


def _wrap(prefix: str, text: str) -> str:
    indent = " " * len(prefix)
    return textwrap.fill(_printable(text), _WIDTH, initial_indent=prefix, subsequent_indent=indent)


def _printable(text: str) -> str:
    """Names come from users' files, and must not reach a terminal as control codes."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def as_html(findings: Findings) -> str:
    heading = "<br>".join(f"<b>{name}:</b> {escape(text)}" for name, text in _heading(findings))
    header, *rows = _table(findings)
    head = "".join(f"<th>{escape(cell)}</th>" for cell in header)
    body = "".join(
        f"<tr><th>{escape(name)}</th>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"
        for name, *cells in rows
    )
    notices = "".join(f"<li>{escape(str(notice))}</li>" for notice in findings.notices)
    # The classes stop MathJax from reading dollar signs in names as formulas.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p>{heading}</p>'
        '<table class="dataframe" style="text-align:right;font-variant-numeric:tabular-nums">'
        f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table><ul>{notices}</ul></div>"
    )


def as_data(findings: Findings) -> dict[str, Any]:
    scores = {
        name: {column: None if math.isnan(value) else value for column, value in row.items()}
        for name, row in findings.summary().to_dict("index").items()
    }
    facts = ("method", "reason", "resamples", "folds", "failed", "seed", "cluster")
    counts = ("rows", "rows_covered", "events")
    return {
        "scores": scores,
        "model": findings.title,
        "recipe": findings.label,
        **{name: getattr(findings, name) for name in facts + counts},
        "notices": [asdict(notice) for notice in findings.notices],
    }
