"""A trial's tables of results, as text."""

import re
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from gapfit.report.page import Cells, cells
from gapfit.report.tables import interval, number

_LIMITS = ["estimate", "lower", "upper"]
_LONGEST_NAME = 60


def intervals(table: pd.DataFrame, columns: list[str] = _LIMITS, se: str = "se") -> list[str]:
    """With two decimals, or enough to show two figures of a standard error."""
    smallest = np.nanmin([0.5, *table[se].where(table[se] > 1e-12)])
    digits = int(np.ceil(-np.log10(smallest))) + 1
    if table.attrs.get("scale", "difference") != "difference":
        digits = 2
    return [interval(*row, digits=digits) for row in table[columns].to_numpy(float)]


def p_texts(values: Iterable[float]) -> list[str]:
    return ["<0.001" if p < 0.001 else number(p) for p in values]


def scale_name(table: pd.DataFrame) -> str:
    return str(table.attrs.get("scale", "difference")).replace("-", " ")


def pair_names(table: pd.DataFrame, word: str | None = None) -> list[str]:
    word = word or ("less" if scale_name(table) == "difference" else "over")
    return [f"[{key[-2]}] {word} [{key[-1]}]" for key in table.index]


def label(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def means_table(summary: pd.DataFrame, heading: str) -> pd.DataFrame:
    shown: dict[str, object] = {}
    for prefix, count, name in (("complete_", "n", "complete cases"), ("", "n ", heading)):
        if prefix + "n" in summary:
            shown[count] = summary[prefix + "n"].map("{:,.0f}".format)
            shown[name] = intervals(summary, [prefix + end for end in ("mean", "lower", "upper")])
    return pd.DataFrame(shown, summary.index)


def contrast_cells(by_scale: Mapping[str, pd.DataFrame], corner: str = "") -> Cells:
    """The differences with their p, and beside them any ratios."""
    table = by_scale["difference"]
    shown = {"difference": intervals(table), "p": p_texts(table["p"])}
    shown |= {scale_name(t): intervals(t) for scale, t in by_scale.items() if scale != "difference"}
    names = pair_names(table, "against" if len(by_scale) > 1 else "less")
    return cells(pd.DataFrame(shown, names), {}, corner=corner)


def folded(contrasts: Cells) -> Cells:
    """For a terminal, with each long name over two lines."""
    header, *rows = contrasts
    lines = [header]
    for name, *values in rows:
        if len(name) > _LONGEST_NAME and (parts := re.fullmatch(r"(.*\]) (\w+ \[.*)", name)):
            lines += [[parts[1], *[""] * len(values)], [f"  {parts[2]}", *values]]
        else:
            lines.append([name, *values])
    return lines


def stacked_cells(table: pd.DataFrame) -> Cells:
    """Contrasts at each visit, or within each subgroup. One contrast alone heads its column."""
    pairs, outer = pair_names(table), [label(key[0]) for key in table.index]
    shown: dict[str, list[str]] = {}
    if "n" in table:
        shown["n"] = [f"{a:,.0f} and {b:,.0f}" for a, b in table[["n", "n_less"]].to_numpy()]
    is_alone = len(set(pairs)) == 1
    shown |= {pairs[0] if is_alone else scale_name(table): intervals(table), "p": p_texts(table.p)}
    if "p_interaction" in table:
        tests = zip(p_texts(table["p_interaction"]), outer, strict=True)
        shown["p for interaction"] = [p if group == outer[0] else "" for p, group in tests]
    names = outer if is_alone else [f"{a}: {b}" for a, b in zip(outer, pairs, strict=True)]
    corner = str(table.index.names[0])
    return cells(pd.DataFrame(shown, names), {}, corner="Visit" if corner == "visit" else corner)


def curve_cells(curve: pd.DataFrame) -> Cells:
    """The shares and mean times at the last time of a curve."""
    time, event = curve.index[-1][0], curve.attrs["event"]
    last = pd.DataFrame(curve.xs(time))
    spans = ["mean_time", "mean_time_lower", "mean_time_upper"]
    shown = {
        "n": last["n"].map("{:,.0f}".format),
        f"share by {time:g}": intervals(last, ["share", "lower", "upper"]),
        f"mean time without it, up to {time:g}": intervals(last, spans, "mean_time_se"),
    }
    return cells(pd.DataFrame(shown), {}, corner=f"Time to {event}")


def tipping_cells(table: pd.DataFrame) -> Cells:
    shown = {
        table.attrs["contrast"]: intervals(table),
        "p": p_texts(table["p"]),
        "conclusion": np.where(table["tipped"], "changes", "holds"),
    }
    return cells(pd.DataFrame(shown, table.index.map("{:g}".format)), {}, corner="Shift")


def _grid_blocks(table: pd.DataFrame) -> list[Cells | str]:
    table = table[~table.index.duplicated()]
    marks = np.where(table["tipped"], " *", "  ")
    text = pd.Series(np.char.add(p_texts(table["p"]), marks), table.index).unstack()
    first, second = table.attrs["arms"]
    key = (
        f"The p of {table.attrs['contrast']}, with shifts in {first} down the side and in {second} "
        "across. A star marks a change of conclusion."
    )
    shown = text.rename(index="{:g}".format, columns="{:g}".format)
    return [key, cells(shown, {}, corner="Shift")]


def further_blocks(name: str, table: pd.DataFrame) -> list[Cells | str]:
    """For a terminal, the table that the result's method of this name returned."""
    if name == "tipping_grid":
        return _grid_blocks(table)
    as_cells = {"time_to": curve_cells, "tipping_point": tipping_cells}.get(name, stacked_cells)
    return [as_cells(table)]
