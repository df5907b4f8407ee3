"""The calibration, ROC and decision curves."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gapfit.arrays import Vector
from gapfit.report.style import BLUE, GREEN, NEUTRAL, ORANGE, shade_limits, styled_figure
from gapfit.sharing import inner_range, merged_groups, run_starts, spread_counts
from gapfit.validation.results import ValidationResult

_BINS = 50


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
    cohort, predicted = result.cohort, result.predictions.to_numpy()
    table = within_groups(result.calibration(), predicted, min_cell)
    quantity = cohort.outcome.quantity
    ends = np.array([table.index[0], table.index[-1]])
    ends = np.clip(ends + np.array([-0.05, 0.05]) * (np.ptp(ends) or 1), *result.scorer.bounds)
    with styled_figure(4.8, 5.2) as figure:
        curve, below = figure.subplots(2, 1, sharex=True, height_ratios=[4, 1])
        curve.plot(ends, ends, color=NEUTRAL, lw=0.8, label="Ideal")
        _apparent_and_corrected(curve, table, result)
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
    return figure


def _distribution(axes: Axes, groups: Mapping[str, Vector], ends: Vector, min_cell: int) -> None:
    """The first group stands above the line, and the others hang below it."""
    edges, depth = np.linspace(ends[0], ends[1], _BINS + 1), np.zeros(_BINS)
    for (name, values), colour in zip(groups.items(), (ORANGE, NEUTRAL, GREEN), strict=False):
        counts = spread_counts(np.histogram(np.clip(values, *ends), edges)[0], min_cell)
        first = name == next(iter(groups))
        reach = counts if first else depth - counts
        axes.stairs(reach, edges, baseline=depth, fill=True, color=colour, label=name)
        depth = depth if first else reach
    axes.set_yticks([])
    axes.spines["left"].set_visible(False)
    if len(groups) > 1:
        axes.legend(loc="lower right", ncols=len(groups), handlelength=1, borderaxespad=0)


def plot_roc(result: ValidationResult) -> Figure:
    with styled_figure(4.2, 4.0) as figure:
        axes = figure.subplots()
        axes.plot([0, 1], [0, 1], color=NEUTRAL, lw=0.8)
        _apparent_and_corrected(axes, result.roc(), result)
        axes.set(xlabel="1 - specificity", ylabel="Sensitivity", xlim=(-0.01, 1), ylim=(0, 1.01))
        axes.legend(loc="lower right")
    return figure


def plot_decision_curve(result: ValidationResult, table: pd.DataFrame) -> Figure:
    with styled_figure(5.6, 3.6) as figure:
        axes = figure.subplots()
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
