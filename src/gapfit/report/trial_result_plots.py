"""Plots of a trial's results: means, contrasts by visit and subgroup, curves and tipping points."""

from collections.abc import Iterator
from itertools import cycle, product
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, NullLocator, StrMethodFormatter

from gapfit.report.forest_plot import plot_forest
from gapfit.report.style import BLUE, GREEN, NEUTRAL, ORANGE, shade_limits, short, styled_figure
from gapfit.report.trial_cells import label, p_texts, pair_names, scale_name
from gapfit.trials.design import TrialDesign

_SERIES = {"imputation": "Multiple imputation", "mmrm": "MMRM"}
_LIMITS = ["estimate", "lower", "upper"]
_MOST_WITH_LIMITS = 4  # lines in a panel
_HOLDS, _CHANGES = "#CFE3F0", "#F3C7A6"


def _looks() -> Iterator[dict[str, Any]]:
    lines = [("-", "o"), ("--", "s"), (":", "^"), ("-.", "D")]
    looks = product(lines, [BLUE, ORANGE, GREEN])
    return cycle({"ls": line, "marker": mark, "color": colour} for (line, mark), colour in looks)


def _no_effect(table: pd.DataFrame) -> int:
    return 0 if scale_name(table) == "difference" else 1


def _as_ratios(axes: Axes, side: str) -> None:
    axes.set(**{f"{side}scale": "log"})
    axis = axes.xaxis if side == "x" else axes.yaxis
    axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axis.set_minor_locator(NullLocator())


def plot_regimes(summary: pd.DataFrame, outcome: str, method: str) -> Figure:
    columns = ["mean", "lower", "upper"]
    series = {_SERIES.get(method, "Conditional means"): summary[columns]}
    if "complete_n" in summary:
        series["Complete cases"] = summary[["complete_" + name for name in columns]]
    return plot_forest({outcome: series}, "Means, with 95% intervals")


def plot_by_group(table: pd.DataFrame) -> Figure:
    pairs, column = pair_names(table), table.index.names[0]
    names = [f"{column}: {label(key[0])}" for key in table.index]
    title = pairs[0]
    if len(set(pairs)) > 1:
        names = [f"{label(key[0])}: {pair}" for key, pair in zip(table.index, pairs, strict=True)]
        title = f"By {column}"
    panel = f"{scale_name(table).capitalize()} in {table.attrs['outcome']}"
    series = {"": table[_LIMITS].set_axis(names)}
    figure = plot_forest({panel: series}, short(title, 70), _no_effect(table))
    if _no_effect(table):
        _as_ratios(figure.axes[0], "x")
    return figure


def _draw_lines(axes: Axes, table: pd.DataFrame, names: list[str], times: np.ndarray) -> None:
    """A line for each name, through a table of estimate, lower and upper."""
    distinct = list(dict.fromkeys(names))
    has_limits = len(distinct) <= _MOST_WITH_LIMITS
    step = np.diff(np.unique(times)).min(initial=np.ptp(times) or 1) / 12 if has_limits else 0
    for number, (name, look) in enumerate(zip(distinct, _looks(), strict=False)):
        own = np.array(names) == name
        at = times[own] + step * (number - (len(distinct) - 1) / 2)
        estimate, lower, upper = table[own].to_numpy(float).T
        axes.plot(at, estimate, ms=4, lw=1.2, label=short(name, 56), **look)
        if has_limits:
            axes.vlines(at, lower, upper, color=look["color"], lw=1)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=_across(distinct))


def _across(names: list[str]) -> int:
    return 1 if max(map(len, names)) > 26 else min(len(names), 2 if names[3:] else 3)


def plot_by_visit(
    means: pd.DataFrame, contrasts: pd.DataFrame | None, design: TrialDesign
) -> Figure:
    panels = [(means[["mean", "lower", "upper"]], list(means.index.get_level_values("regime")))]
    if contrasts is not None:
        panels.append((contrasts[_LIMITS], pair_names(contrasts)))
    rows = max(len(set(names)) / _across(list(set(names))) for _, names in panels)
    with styled_figure(8.2 if panels[1:] else 5.6, 3.2 + 0.17 * rows) as figure:
        all_axes = figure.subplots(1, len(panels), squeeze=False)[0]
        for axes, (table, names) in zip(all_axes, panels, strict=True):
            times = np.array([design.time_of(key[0]) for key in table.index])
            _draw_lines(axes, table, names, times)
            ticks = np.unique(times)[:: -(-np.unique(times).size // 10)]
            axes.set_xticks(ticks, [short(design.label_of(time), 10) for time in ticks])
            axes.set_xlabel("Visit")
        all_axes[0].set_title(f"Mean of {short(means.attrs['outcome'], 40)}")
        if contrasts is not None:
            all_axes[1].axhline(_no_effect(contrasts), color=NEUTRAL, lw=0.8)
            all_axes[1].set_title(scale_name(contrasts).capitalize())
            if _no_effect(contrasts):
                _as_ratios(all_axes[1], "y")
    return figure


def plot_time_to(curve: pd.DataFrame) -> Figure:
    """In steps for events that are timed at visits. Others fall between, so lines join them."""
    step: Literal["post"] | None = "post" if curve.attrs["at_visits"] else None
    joined = "steps-post" if step else "default"
    names = list(curve.index.unique("regime"))
    with styled_figure(5.6, 3.3 + 0.17 * len(names) / _across(names)) as figure:
        axes = figure.subplots()
        for name, look in zip(names, _looks(), strict=False):
            own = curve.xs(name, level="regime")
            times = [curve.attrs["start"], *own.index]
            share, lower, upper = ([0, *own[column]] for column in ("share", "lower", "upper"))
            axes.plot(times, share, drawstyle=joined, ms=3, lw=1.2, label=short(name, 56), **look)
            if len(names) <= _MOST_WITH_LIMITS:
                axes.fill_between(
                    times, lower, upper, step=step, color=look["color"], alpha=0.12, lw=0
                )
        axes.set(xlabel="Time", ylabel="Share who have had the event", ylim=(0, None))
        axes.set_title(f"Time to {short(curve.attrs['event'], 50)}")
        figure.legend(loc="outside lower center", ncols=_across(names))
    return figure


def plot_tipping_point(table: pd.DataFrame) -> Figure:
    table = table.sort_index()
    with styled_figure(5.2, 3.4) as figure:
        axes, tipped = figure.subplots(), table[table["tipped"]]
        shade_limits(axes, table, "Interval")
        axes.plot(table["estimate"], "o-", color=BLUE, ms=4, label="Estimate")
        axes.plot(tipped["estimate"], "s", color=ORANGE, ms=6, label="Conclusion changes")
        axes.axhline(_no_effect(table), color=NEUTRAL, lw=0.8)
        axes.set(xlabel="Shift after dropout", ylabel=scale_name(table).capitalize())
        axes.set_title(short(table.attrs.get("contrast", ""), 64))
        figure.legend(loc="outside lower center", ncols=3)
    return figure


def plot_tipping_grid(table: pd.DataFrame) -> Figure:
    table = table[~table.index.duplicated()]
    tipped, p = table["tipped"].unstack(), table["p"].unstack()
    down, across = p.shape
    size = np.clip(1.4 + 0.62 * across, 4.8, 9), np.clip(1.5 + 0.36 * down, 3, 8)
    with styled_figure(*size) as figure:
        axes, colours = figure.subplots(), ListedColormap([_HOLDS, _CHANGES])
        axes.pcolormesh(tipped.to_numpy(float), cmap=colours, vmin=0, vmax=1, ec="white", lw=1)
        if across <= 12 and down <= 18:
            for (row, column), value in np.ndenumerate(p.to_numpy()):
                text = p_texts([value])[0]
                axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", size=8)
        for axis, shifts in ((axes.xaxis, p.columns), (axes.yaxis, p.index)):
            places = np.arange(0, len(shifts), -(-len(shifts) // 12))
            axis.set_ticks(places + 0.5, [f"{shift:g}" for shift in shifts[places]])
        first, second = map(short, table.attrs["arms"])
        axes.set(xlabel=f"Shift in {second}", ylabel=f"Shift in {first}")
        axes.set_title(f"p of {short(table.attrs['contrast'], 56)}")
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0)
        keys = [Patch(color=_HOLDS), Patch(color=_CHANGES)]
        names = ["Conclusion holds", "Conclusion changes"]
        figure.legend(keys, names, loc="outside lower center", ncols=2)
    return figure
