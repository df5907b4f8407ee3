"""The calibration, ROC and decision curves."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from gapfit.arrays import Vector
from gapfit.report.risk_groups import shareable_points
from gapfit.report.style import BLUE, GREEN, NEUTRAL, ORANGE, PURPLE, shade_limits, styled_figure
from gapfit.sharing import inner_range, merged_groups, run_starts, spread_counts
from gapfit.validation.results import ValidationResult

_BINS = 50
_PANEL_WIDTH = 3.3  # inches, where there are several
Canvas = Figure | SubFigure


@contextmanager
def horizon_panels(
    result: ValidationResult, width: float, height: float, stacked: bool = False
) -> Iterator[tuple[Figure, list[Canvas]]]:
    """A figure, and where to draw each horizon. Several are narrower, unless they are stacked."""
    count = len(result._each)
    across = 1 if stacked else min(count, 3)
    down = -(-count // across)
    if across > 1:
        height = height * 0.8
        width = _PANEL_WIDTH
    with styled_figure(width * across, height * down) as figure:
        if count == 1:
            yield figure, [figure]
            return
        panels = list(figure.subfigures(down, across, squeeze=False).flat)[:count]
        for panel, horizon in zip(panels, result.horizons, strict=True):
            panel.suptitle(f"By {horizon:g}", weight="bold")
        yield figure, panels


def within_groups(curves: pd.DataFrame, predicted: Vector, min_cell: int) -> pd.DataFrame:
    """Curves on a new grid, from the lowest group of patients to the highest.

    Their own grid may end at one patient's prediction, where they follow that patient's outcome.
    """
    if min_cell == 1:
        return curves
    low, high = inner_range(np.sort(predicted[~np.isnan(predicted)]), min_cell)
    old = curves.index.to_numpy()
    grid = np.linspace(max(low, old[0]), min(high, old[-1]), len(curves))
    return pd.DataFrame({name: np.interp(grid, old, curves[name]) for name in curves}, grid)


def between_groups(benefits: pd.DataFrame, predicted: Vector, min_cell: int) -> pd.DataFrame:
    """The thresholds that enough patients lie between. Each step shows those patients' outcomes."""
    edges = np.concatenate([[-np.inf], benefits.index, [np.inf]])
    counts = np.histogram(predicted[~np.isnan(predicted)], edges)[0]
    return benefits.iloc[run_starts(counts, min_cell)[1:] - 1]


def plot_calibration(result: ValidationResult, min_cell: int = 1) -> Figure:
    with horizon_panels(result, 4.8, 5.2) as (figure, panels):
        for each, panel in zip(result._each, panels, strict=True):
            _calibration(panel, each, min_cell)
    return figure


def _calibration(canvas: Canvas, result: ValidationResult, min_cell: int) -> None:
    cohort, predicted = result.cohort, result.predictions.to_numpy()
    table = within_groups(result.calibration(), predicted, min_cell)
    quantity = cohort.outcome.quantity
    ends = np.array([table.index[0], table.index[-1]])
    ends = np.clip(ends + np.array([-0.05, 0.05]) * (np.ptp(ends) or 1), *result.scorer.bounds)
    curve, below = canvas.subplots(2, 1, sharex=True, height_ratios=[4, 1])
    curve.plot(ends, ends, color=NEUTRAL, lw=0.8, label="Ideal")
    _apparent_and_corrected(curve, table, result)
    if result.horizons and (points := shareable_points(result, min_cell)):
        _grouped_risks(curve, points.at_horizon(0.95))
    curve.set(ylabel=f"Observed {quantity}", xlim=ends)
    curve.legend(loc="upper left")
    groups = cohort.outcome.groups(cohort.y) or {"Patients": np.ones(predicted.size, bool)}
    groups = {name: rows & ~np.isnan(predicted) for name, rows in groups.items()}
    merged = merged_groups({name: int(rows.sum()) for name, rows in groups.items()}, min_cell)
    samples = {
        name: np.concatenate([predicted[groups[member]] for member in members])
        for name, members in merged.items()
    }
    _distribution(below, samples, ends, min_cell)
    below.set_xlabel(f"Predicted {quantity}")
    if result.horizons:  # the names are too many, or too long, to fit beside the bars
        named, across = below.get_legend_handles_labels(), 2 if len(samples) == len(groups) else 1
        canvas.legend(*named, loc="outside lower center", ncols=across, handlelength=1)
    elif len(samples) > 1:
        below.legend(loc="lower right", ncols=2, handlelength=1, borderaxespad=0)


def _grouped_risks(axes: Axes, table: pd.DataFrame) -> None:
    axes.vlines(table["predicted"], table["lower"], table["upper"], color="black", lw=0.7)
    axes.plot(table["predicted"], table["observed"], "o", color="black", ms=3.5, label="Groups")


def _distribution(axes: Axes, groups: Mapping[str, Vector], ends: Vector, min_cell: int) -> None:
    """The first group stands above the line, and the others hang below it."""
    edges, depth = np.linspace(ends[0], ends[1], _BINS + 1), np.zeros(_BINS)
    colours = (ORANGE, PURPLE, NEUTRAL, GREEN) if len(groups) > 3 else (ORANGE, NEUTRAL, GREEN)
    for (name, values), colour in zip(groups.items(), colours, strict=False):
        counts = spread_counts(np.histogram(np.clip(values, *ends), edges)[0], min_cell)
        first = name == next(iter(groups))
        reach = counts if first else depth - counts
        axes.stairs(reach, edges, baseline=depth, fill=True, color=colour, label=name)
        depth = depth if first else reach
    axes.set_yticks([])
    axes.spines["left"].set_visible(False)


def plot_roc(result: ValidationResult) -> Figure:
    with horizon_panels(result, 4.2, 4.0) as (figure, panels):
        for each, panel in zip(result._each, panels, strict=True):
            axes = panel.subplots()
            axes.plot([0, 1], [0, 1], color=NEUTRAL, lw=0.8)
            _apparent_and_corrected(axes, each.roc(), each)
            axes.set(xlabel="1 - specificity", ylabel="Sensitivity")
            axes.set(xlim=(-0.01, 1), ylim=(0, 1.01))
            axes.legend(loc="lower right")
    return figure


def plot_decision_curve(result: ValidationResult, tables: Sequence[pd.DataFrame]) -> Figure:
    """With a table for each horizon."""
    with horizon_panels(result, 5.6, 3.6) as (figure, panels):
        for table, panel in zip(tables, panels, strict=True):
            axes = panel.subplots()
            _apparent_and_corrected(axes, table, result)
            draw_defaults(axes, table["treat_all"])
            axes.legend(loc="upper right")
    return figure


def draw_defaults(axes: Axes, treat_all: pd.Series) -> None:
    """What a model's net benefit has to beat."""
    axes.plot(treat_all, color=ORANGE, lw=1.2, label="Treat all")
    axes.axhline(0, color="black", lw=0.8, label="Treat none")
    top = 1.1 * max(treat_all.max(), axes.dataLim.y1, 0.001)
    axes.set(xlabel="Threshold of risk", ylabel="Net benefit", ylim=(-0.2 * top, top))


def _apparent_and_corrected(axes: Axes, table: pd.DataFrame, result: ValidationResult) -> None:
    if result.resamples:
        axes.plot(table["apparent"], color="black", lw=1, ls="--", label="Apparent")
        axes.plot(table["corrected"], color=BLUE, lw=2, label="Corrected")
    else:
        name = "Apparent" if result.method == "none" else "Model"
        axes.plot(table.iloc[:, 0], color=BLUE, lw=2, label=name)
    if table["lower"].notna().any():
        shade_limits(axes, table, "95% interval")
