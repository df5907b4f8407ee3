"""The commonest patterns of missing values."""

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from gapfit.errors import DataError, require_count
from gapfit.report.document import Picture
from gapfit.report.style import IMPUTED, NEUTRAL, short, styled_figure
from gapfit.sharing import few, rounded_counts

_PRESENT = "#D6E6F2"
_MOST_COLUMNS = 60


def pattern_picture(patterns: pd.DataFrame, most: int, min_cell: int) -> Picture | str:
    if not patterns.shape[1]:
        return "No value is missing."
    rare = few(patterns.index.to_numpy(), min_cell)
    if not patterns[~rare].to_numpy().any():
        return f"Every pattern of gaps has fewer than {min_cell} rows, so none is shown."
    caption = "Each line is a pattern, with its patients."
    if rare.any():
        caption += (
            f" Patterns of under {min_cell} are left out, and counts are rounded to the nearest "
            f"{min_cell}."
        )
    return Picture.of(plot_patterns(patterns, most, min_cell), caption)


def plot_patterns(patterns: pd.DataFrame, most: int, min_cell: int = 1) -> Figure:
    """Rare patterns are left out. Then counts are rounded, or those would follow from the rest."""
    require_count("most", most)
    if not patterns.shape[1]:
        raise DataError("Nothing is missing, so there is no pattern to plot.")
    counts = patterns.index.to_numpy()
    rare = few(counts, min_cell)
    missing = patterns.mul(counts, axis=0).sum()
    common = patterns.loc[~rare, ~few(missing, min_cell)]
    if rare.any():
        common = common.set_axis(rounded_counts(counts[~rare], min_cell))
    shown = common.iloc[:most, -_MOST_COLUMNS:]
    rows, columns = shown.shape
    grid_width = max(1.2, 0.3 * columns)
    with styled_figure(grid_width + 3.4, 0.26 * rows + 2.2) as figure:
        grid, bars = figure.subplots(1, 2, sharey=True, width_ratios=[grid_width, 2.6])
        colours = ListedColormap([_PRESENT, IMPUTED])
        grid.pcolormesh(shown.to_numpy(), cmap=colours, vmin=0, vmax=1, edgecolors="white", lw=1)
        shares = missing / counts.sum()
        labels = [
            f"{short(name, 20)} ({100 * shares[name]:.2g}%)".replace("1e+02", "100")
            for name in shown
        ]
        grid.set_xticks(np.arange(columns) + 0.5, labels, rotation=90)
        grid.set(yticks=[], ylim=(rows, 0))
        grid.tick_params(length=0)
        grid.spines[:].set_visible(False)
        drawn = bars.barh(np.arange(rows) + 0.5, shown.index, height=0.7, color=NEUTRAL)
        bars.bar_label(drawn, [f"{count:,}" for count in shown.index], padding=3)
        bars.set(xticks=[], xlabel="Rows", xlim=(0, 1.25 * shown.index.max()))
        bars.spines["bottom"].set_visible(False)
        title = "Patterns of missing values"
        if rows < len(patterns):
            title = f"The {rows} commonest of {len(patterns):,} patterns"
        if columns < common.shape[1]:
            title += f", in the {columns} least complete columns"
        figure.suptitle(title, x=0.01, ha="left")
        keys = [Patch(color=_PRESENT, label="Observed"), Patch(color=IMPUTED, label="Missing")]
        figure.legend(handles=keys, loc="lower right", ncols=2)
    return figure
