"""Plots that check imputations: traces, and observed against imputed values."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from gapfit.data.table import as_names
from gapfit.errors import SettingError
from gapfit.imputation import diagnostics
from gapfit.imputation.draws import Draws
from gapfit.imputation.plan import ImputationPlan
from gapfit.report.style import IMPUTED, NEUTRAL, OBSERVED, short, styled_figure

_MOST_COLUMNS = 12  # unless they are named
_MOST_LINES = 30


def plot(kind: str, plan: ImputationPlan, draws: Draws, columns: Any) -> Figure:
    indices, left_out = _choose(kind, plan, draws, columns)
    panels = [(index, part) for index in indices for part in range(2 if kind == "trace" else 1)]
    across = min(len(panels), 4 if kind == "trace" else 3)
    down = -(-len(panels) // across)
    with styled_figure(max(3.0 * across, 4.5), 2.3 * down + 0.5) as figure:
        for number, (index, part) in enumerate(panels, 1):
            axes = figure.add_subplot(down, across, number)
            axes.set_title(short(plan.table.names[index]))
            if kind == "trace":
                _trace(axes, plan, draws, index, part)
            else:
                _COMPARISONS[kind](axes, plan, draws, index)
        if kind in ("density", "categories"):
            keys = [Line2D([], [], color=colour, lw=2) for colour in (OBSERVED, IMPUTED)]
            figure.legend(
                keys, ["Observed", "Each imputation"], loc="outside lower center", ncols=2
            )
        if left_out:
            figure.suptitle(f"{left_out} columns with fewer gaps are not shown", x=0.01, ha="left")
    return figure


def _choose(kind: str, plan: ImputationPlan, draws: Draws, columns: Any) -> tuple[list[int], int]:
    table = plan.table
    suited = [
        index
        for index in sorted(draws.rows)
        if not np.isnan(draws.values[index]).all()
        and (kind == "trace" or bool(table.columns[index].levels) == (kind == "categories"))
    ]
    what = {"trace": "", "categories": "categorical "}.get(kind, "continuous ")
    chosen = suited if columns is None else [table.column_index(name) for name in as_names(columns)]
    if not chosen or set(chosen) - set(suited):
        raise SettingError(
            f"This plot is for imputed {what}columns; choose another plot or column."
        )
    if columns is not None:
        return chosen, 0
    most_gaps = sorted(suited, key=lambda index: -draws.rows[index].size)[:_MOST_COLUMNS]
    return sorted(most_gaps), len(suited) - len(most_gaps)


def _trace(axes: Axes, plan: ImputationPlan, draws: Draws, index: int, part: int) -> None:
    trace = draws.trace[index]
    iterations = np.arange(1, trace.shape[1] + 1)
    marker = "." if iterations.size == 1 else None
    axes.plot(
        iterations, trace[:_MOST_LINES, :, part].T, color=IMPUTED, lw=0.8, alpha=0.5, marker=marker
    )
    statistic = ("Mean", "SD")[part] + (" of codes" if plan.table.columns[index].levels else "")
    axes.set(xlabel="Iteration", ylabel=statistic)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    if not np.isnan(r_hat := diagnostics.r_hat(trace)[part]):
        axes.set_title(f"R-hat {r_hat:.2f}", loc="right", color=NEUTRAL, fontsize=8)


def _density(axes: Axes, plan: ImputationPlan, draws: Draws, index: int) -> None:
    points, observed, imputed = diagnostics.densities(plan, draws, index)
    axes.plot(points, imputed[:_MOST_LINES].T, color=IMPUTED, lw=0.7, alpha=0.45)
    axes.plot(points, observed, color=OBSERVED, lw=2)
    axes.set(yticks=[], ylim=(0, None))
    axes.spines["left"].set_visible(False)


def _qq(axes: Axes, plan: ImputationPlan, draws: Draws, index: int) -> None:
    _, observed, imputed = diagnostics.quantiles(plan, draws, index)
    axes.plot(observed, imputed[:_MOST_LINES].T, color=IMPUTED, lw=0.7, alpha=0.45)
    axes.plot(observed, observed, color=OBSERVED, lw=1.5, ls="--")
    axes.set(xlabel="Observed quantile", ylabel="Imputed quantile")


def _categories(axes: Axes, plan: ImputationPlan, draws: Draws, index: int) -> None:
    codes, observed, imputed = diagnostics.shares(plan, draws, index)
    shown = imputed[:_MOST_LINES]
    axes.barh(codes, observed, height=0.7, color=OBSERVED, alpha=0.45)
    offsets = np.linspace(-0.25, 0.25, len(shown))[:, None]
    axes.plot(shown.ravel(), (codes + offsets).ravel(), ".", color=IMPUTED, ms=4, clip_on=False)
    axes.set_yticks(codes, [short(level, 16) for level in plan.table.columns[index].levels])
    axes.set(xlabel="Share", xlim=(0, None), ylim=(codes[-1] + 0.5, -0.5))


_COMPARISONS = {"density": _density, "qq": _qq, "categories": _categories}
