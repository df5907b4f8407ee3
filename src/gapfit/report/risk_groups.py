"""Observed and predicted risks over time by risk group: the plot, and its section of a report."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gapfit.arrays import Vector
from gapfit.report.document import Picture, Section
from gapfit.report.page import cells
from gapfit.report.style import NEUTRAL, short, styled_figure
from gapfit.report.tables import interval, number
from gapfit.sharing import rounded_counts, run_starts, splits_off_few
from gapfit.validation.results import ValidationResult
from gapfit.validation.risk_groups import CURVES, POINTS, RiskGroups

_PARTS = 5  # of the step between two numbers at risk, for the curves' points
_OBSERVED = ["observed", "lower", "upper"]


def shareable_points(result: ValidationResult, min_cell: int) -> RiskGroups | None:
    """The groups of a calibration plot, unless even all the patients are too few to show."""
    groups = RiskGroups.of(result._task, POINTS).merged(min_cell)
    scored = groups.y[~np.isnan(groups.risks)]
    events = scored["event"][scored["time"] <= groups.outcome.horizon].sum()
    return None if splits_off_few(events, scored.size, min_cell) else groups


def plot_risk_groups(result: ValidationResult, groups: RiskGroups, min_cell: int = 1) -> Figure:
    ticks = groups.round_times()
    times = np.union1d(np.union1d(groups.round_times(_PARTS), ticks), result.horizons)
    table = groups.over_time(result._risks_by(times), 0.95)
    curves = {name: rows.droplevel(0) for name, rows in table.groupby(level=0)}
    colours = colormaps["viridis"](np.linspace(0.8, 0.0, len(curves)))
    below = 0.2 * len(curves) + 0.2
    with styled_figure(6.4, 4.4 + below) as figure:
        axes, counts = figure.subplots(2, 1, sharex=True, height_ratios=[3.6, below])
        for (name, curve), colour in zip(curves.items(), colours, strict=True):
            _draw_curves(axes, curve, tuple(colour), min_cell)
            at_risk = rounded_counts(curve["at_risk"][ticks], min_cell)
            for time, count in zip(ticks, at_risk, strict=True):
                counts.text(time, name, f"{count:,}", color=colour, ha="center", va="center")
        _label_curves(axes, groups, ticks)
        _label_counts(counts, len(curves))
    return figure


def _draw_curves(axes: Axes, curve: pd.DataFrame, colour: tuple[float, ...], min_cell: int) -> None:
    observed = with_enough_events(curve, min_cell)[_OBSERVED]
    band = observed.index, *(observed[end].fillna(observed["observed"]) for end in _OBSERVED[1:])
    axes.fill_between(*band, color=colour, alpha=0.12, lw=0)
    axes.plot(observed["observed"], color=colour, lw=1.8, marker="o", ms=2.5)
    # Some models give risks at their own horizons alone, so those points must show without a line.
    axes.plot(curve["predicted"], color=colour, lw=1.2, ls="--")
    if curve["predicted"].isna().any():
        axes.plot(curve["predicted"].iloc[1:], "D", color=colour, ms=5, mfc="white")


def with_enough_events(curve: pd.DataFrame, min_cell: int) -> pd.DataFrame:
    """The times between which a group had no event, or enough."""
    starts = run_starts(np.diff(curve["events"], prepend=0), min_cell)
    return curve.iloc[[*(starts[1:] - 1), -1]]


def _label_curves(axes: Axes, groups: RiskGroups, ticks: Vector) -> None:
    axes.set(xlabel=short(groups.outcome.time), ylabel="Risk", ylim=(0, None))
    axes.set_xticks(ticks, [f"{time:g}" for time in ticks])
    axes.tick_params(labelbottom=True)
    lines = [
        Line2D([], [], color=NEUTRAL, lw=1.8, label=f"Observed ({_estimator(groups)}), 95% band"),
        Line2D([], [], color=NEUTRAL, lw=1.2, ls="--", label="Predicted"),
    ]
    axes.legend(handles=lines, loc="upper left")


def _label_counts(axes: Axes, groups: int) -> None:
    axes.set_title("Number at risk, from the highest risks down", fontsize=9)
    axes.set_yticks(range(1, groups + 1), [f"Group {n}" for n in range(1, groups + 1)])
    axes.set_ylim(0.5, groups + 0.5)
    axes.tick_params(length=0, labelbottom=False, pad=8)
    axes.spines[:].set_visible(False)


def _estimator(groups: RiskGroups) -> str:
    return "Aalen-Johansen" if groups.outcome.has_competing_causes else "Kaplan-Meier"


def risk_group_sections(result: ValidationResult, min_cell: int) -> list[Section]:
    """One section, or none where there is no time to event or it would rest on too few."""
    last = result._last
    if not result.horizons or (points := shareable_points(last, min_cell)) is None:
        return []
    groups = RiskGroups.of(last._task, CURVES).made_of(points)
    horizon, table = f"{groups.outcome.horizon:g}", groups.at_horizon(0.95)
    shown = {
        "Rows": table["rows"].map("{:,}".format),
        f"Predicted by {horizon}": table["predicted"].map(number),
        f"Observed by {horizon}": table[_OBSERVED].apply(lambda row: interval(*row), axis=1),
    }
    caption = f"Patients are grouped by their predicted risk by {horizon}."
    if result.development:
        caption += " The predictions are the final model's, so they flatter it."
    if min_cell > 1:
        caption += (
            f" Groups are joined, and points left out, until each step has no event or {min_cell}"
            f" or more. Numbers at risk are rounded to {min_cell}."
        )
    picture = Picture.of(plot_risk_groups(result, groups, min_cell), caption)
    return [
        Section("Risk groups", "23a", [picture, cells(pd.DataFrame(shown), {}, corner="Group")])
    ]
