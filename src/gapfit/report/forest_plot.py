"""Estimates with their intervals, a row each."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gapfit.report.style import BLUE, NEUTRAL, ORANGE, short, styled_figure


def plot_forest(
    panels: Mapping[str, Mapping[str, pd.DataFrame]], title: str, line: float | None = None
) -> Figure:
    """Each panel holds one or two named series: tables of estimate, lower and upper."""
    labels = next(iter(next(iter(panels.values())).values())).index
    names = [short(label, 60) for label in labels]
    heights = np.arange(len(labels))
    width = 0.075 * max(map(len, names), default=0) + max(2.2 * len(panels), 4)
    with styled_figure(width, 0.36 * len(labels) + 1.4) as figure:
        all_axes = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
        for axes, (name, series) in zip(all_axes, panels.items(), strict=True):
            for number, (label, table) in enumerate(series.items()):
                estimate, lower, upper = table.to_numpy(float).T
                at = heights + 0.3 * (number - (len(series) - 1) / 2)
                colour = (BLUE, ORANGE)[number]
                axes.hlines(at, lower, upper, color=colour, lw=1.5)
                axes.plot(estimate, at, "os"[number], color=colour, ms=5, label=label)
            if line is not None:
                axes.axvline(line, color=NEUTRAL, lw=0.8)
            axes.set_xlabel(short(name, 60))
            axes.xaxis.set_major_locator(MaxNLocator(4))
            axes.tick_params(axis="y", length=0)
            axes.spines["left"].set_visible(False)
        all_axes[0].set_yticks(heights, names)
        all_axes[0].set_ylim(len(labels) - 0.4, -0.6)
        if len(series) > 1:
            figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)
        figure.suptitle(title, x=0.01, ha="left")
    return figure
