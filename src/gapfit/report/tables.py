"""Tables that several reports share, as text."""

import math
from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from gapfit.data.schema import Column
from gapfit.imputation.pooling import Pooled
from gapfit.missingness.characteristics import Profile
from gapfit.report.page import Cells, cells

PROFILE_KEY = "Medians with quartiles, and counts with their share of the known values."


def number(value: float, digits: int = 3) -> str:
    """So many decimals, or for a very large or small value, about as many figures."""
    if math.isnan(value):
        return "-"
    if abs(value) >= 100:
        return f"{value:,.{max(0, digits + 1 - int(math.log10(min(abs(value), 1e99))))}f}"
    return f"{value:z.{digits}f}"


def interval(estimate: float, lower: float, upper: float, *, digits: int = 3) -> str:
    limits = f" ({number(lower, digits)} to {number(upper, digits)})"
    return number(estimate, digits) + limits * (not math.isnan(lower))


def with_intervals(table: pd.DataFrame, scores: Sequence[str]) -> pd.DataFrame:
    """One column of text from each score's three columns."""
    text = {
        score: list(map(interval, *(table[score + end] for end in ("", "_lower", "_upper"))))
        for score in scores
    }
    return pd.DataFrame(text, table.index)


def group_cells(table: pd.DataFrame, scores: Sequence[str]) -> Cells:
    counts = table[["rows", "events"]].dropna(axis=1, how="all").astype(float)
    marked = [name + " *" * small for name, small in table["small"].items()]
    shown = pd.concat([counts, with_intervals(table, scores)], axis=1).set_axis(marked)
    return cells(shown, dict.fromkeys(counts, "{:,.0f}"), corner=str(table.index.name))


def pooled_cells(pooled: Pooled, figures: int = 4) -> Cells:
    table = pooled.brief()
    table["p"] = ["<0.001" if p < 0.001 else number(p) for p in table["p"]]
    formats = {"estimate": f"{{:.{figures}g}}", "p": "{}", "fmi": "{:.2f}"}
    return cells(table.rename(columns=lambda name: name.replace("_", " ")), formats, "{:.4g}")


def profile_cells(profiles: Iterable[tuple[Column, Mapping[str, Profile]]]) -> Cells:
    """Medians with quartiles, and counts with percentages of the known values."""
    table: Cells = []
    for column, groups in profiles:
        each = list(groups.values())
        if not table:
            table.append(["", *(f"{name} (n = {p.rows:,})" for name, p in groups.items())])
        table.append(
            [column.name, *map(_quartiles, each)]
            if not column.levels
            else [column.name, *[""] * len(each)]
        )
        for code, level in enumerate(column.levels):
            table.append(
                [f"    {level}", *(_share(p.counts[code], p.rows - (p.missing or 0)) for p in each)]
            )
        if any(profile.missing for profile in each):
            table.append(["    (missing)", *(_share(p.missing, p.rows) for p in each)])
    return table or [["No column could be described."]]


def _quartiles(profile: Profile) -> str:
    low, middle, high = (f"{float(f'{q:.3g}'):g}" for q in profile.quartiles or [math.nan] * 3)
    return f"{middle} ({low} to {high})" if profile.quartiles else "-"


def _share(count: int | None, total: int) -> str:
    if count is None:
        return "withheld"
    return f"{count:,} ({count / total:.0%})" if total else "-"
