"""Tables that several reports share, as text."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from gapfit.imputation.pooling import Pooled
from gapfit.report.page import Cells, cells
from gapfit.sharing import few, withheld

WITHHELD = "withheld"


def number(value: float, digits: int = 3) -> str:
    """So many decimals, or for a very large or small value, about as many figures."""
    if math.isnan(value):
        return "-"
    if abs(value) >= 100:
        return f"{value:,.{max(0, digits + 1 - int(math.log10(min(abs(value), 1e99))))}f}"
    return f"{value:z.{digits}f}"


def interval(estimate: float, lower: float, upper: float, *, digits: int = 3) -> str:
    if math.isnan(lower):
        return number(estimate, digits)
    return f"{number(estimate, digits)} ({number(lower, digits)} to {number(upper, digits)})"


def with_intervals(table: pd.DataFrame, scores: Sequence[str]) -> pd.DataFrame:
    """One column of text from each score's three columns."""
    text = {
        score: list(map(interval, *(table[score + end] for end in ("", "_lower", "_upper"))))
        for score in scores
    }
    return pd.DataFrame(text, table.index)


def group_cells(table: pd.DataFrame, scores: Sequence[str], min_cell: int = 1) -> Cells:
    """A group with anything withheld has no scores, since they would tell of the same patients."""
    counts = table.filter(["rows", "events"]).dropna(axis=1, how="all").astype(float)
    marked = [name + (" *" if small else "") for name, small in table["small"].items()]
    shown = pd.concat([counts, with_intervals(table, scores)], axis=1).set_axis(marked)
    header, *lines = cells(shown, dict.fromkeys(counts, "{:,.0f}"), corner=str(table.index.name))
    rows = table["rows"].to_numpy(int)
    gaps_last = table.index[-1] == "(missing)"
    no_size = no_outcome = withheld(rows, min_cell, gaps_last=gaps_last)
    if "events" in counts and min_cell > 1:
        # Events that were not counted stand as the fewest possible, to be hidden as well.
        events = counts["events"].fillna(1).to_numpy(int)
        by_outcome = np.column_stack([events, rows - events])
        hidden = withheld(by_outcome, min_cell, gaps_last=gaps_last)
        no_outcome = hidden[:, 0] | hidden[:, 1]
    for line, hide_size, hide_outcome in zip(lines, no_size, no_outcome, strict=True):
        first = 1 if hide_size else 2 if hide_outcome else len(line)
        line[first:] = [WITHHELD] * len(line[first:])
    named = [line for line, size in zip(lines, rows, strict=True) if not few(size, min_cell)]
    if len(named) < len(lines):
        named.append([f"(groups of under {min_cell})", *[WITHHELD] * (len(header) - 1)])
    return [header, *named]


def pooled_cells(pooled: Pooled, figures: int = 4) -> Cells:
    table = pooled.brief()
    table["p"] = ["<0.001" if p < 0.001 else number(p) for p in table["p"]]
    formats = {"estimate": f"{{:.{figures}g}}", "p": "{}", "fmi": "{:.2f}"}
    return cells(table.rename(columns=lambda name: name.replace("_", " ")), formats, "{:.4g}")
