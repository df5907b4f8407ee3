"""A trial's plots: its gaps and its imputations."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gapfit.data.column_names import find_name
from gapfit.errors import SettingError, require_count
from gapfit.report.style import (
    BLUE,
    IMPUTED,
    OBSERVED,
    ORANGE,
    short,
    styled_figure,
)
from gapfit.sharing import rounded_counts
from gapfit.trials import description, paths
from gapfit.trials.analysis import Analysis

_MOST_PANELS = 12
_MOST_LINES = 10


def _variables(analysis: Analysis, wanted: str | None) -> list[str]:
    layout = analysis.layout
    if wanted is not None:
        return [find_name(list(layout.series), wanted)]
    later = {name for name, indices in layout.series.items() if layout.period_of(indices[-1])}
    return [name for name in layout.design.variables if name in later][:_MOST_PANELS]


def _grid(count: int, across: int) -> tuple[int, int]:
    return -(-count // across), min(count, across)


def _finish(figure: Figure, axes: Axes) -> None:
    keys = dict(zip(*axes.get_legend_handles_labels()[::-1], strict=True))
    figure.legend(keys.values(), keys, loc="outside lower center", ncols=len(keys) or 1)


def _label_visits(axes: Axes, analysis: Analysis, times: list[float]) -> None:
    design = analysis.layout.design
    ticks = times[:: -(-len(times) // (5 if design.labelled_times else 8))]
    axes.set_xticks(ticks, [short(design.label_of(time), 8) for time in ticks])


def _by_visit(names: list[str], draw: Callable[[Axes, str], None]) -> Figure:
    """A panel for each variable."""
    down, across = _grid(len(names), 3)
    with styled_figure(max(2.9 * across, 4.5), 2.2 * down + 0.5) as figure:
        for number, name in enumerate(names, 1):
            axes = figure.add_subplot(down, across, number, title=short(name), xlabel="Visit")
            draw(axes, name)
        _finish(figure, axes)
    return figure


def plot_missing(analysis: Analysis, variable: str | None, min_cell: int = 1) -> Figure:
    table = rounded_counts(description.missing_by_visit(analysis.layout), min_cell)

    def draw(axes: Axes, name: str) -> None:
        own = table.xs(name)
        width = 0.8 * np.diff(own.index).min(initial=np.ptp(analysis.layout.times) / 4)
        axes.bar(own.index, own["dropout"], width, color=ORANGE, label="Dropped out")
        axes.bar(own.index, own["skipped"], width, own["dropout"], color=BLUE, label="Skipped")
        axes.set(ylabel="Patients missing", ylim=(0, analysis.layout.patients))
        _label_visits(axes, analysis, list(own.index))

    return _by_visit(_variables(analysis, variable), draw)


def plot_imputed(analysis: Analysis, variable: str | None, min_cell: int = 1) -> Figure:
    layout = analysis.layout

    def draw(axes: Axes, name: str) -> None:
        indices = layout.series[name]
        completed = analysis.slots_in_all(indices)
        table = description.observed_against_imputed(layout, completed, indices, min_cell)
        levels = layout.slots[indices[0]].column.levels
        for kind, colour, side in (("observed", OBSERVED, -1), ("imputed", IMPUTED, 1)):
            own = table[table.index.get_level_values("kind") == kind].droplevel("kind")
            at = own.index + side * np.ptp(layout.times) / 120
            axes.plot(at, own["mean"], "o-", color=colour, ms=3, lw=1, label=kind.title())
            if not levels:
                axes.vlines(at, own["q1"], own["q3"], color=colour, lw=1, alpha=0.6)
        axes.set_ylabel("Mean place among levels" if levels else "Mean and quartiles")
        _label_visits(axes, analysis, [layout.time_of(index) for index in indices])

    return _by_visit(_variables(analysis, variable), draw)


def plot_transitions(analysis: Analysis, min_cell: int = 1) -> Figure:
    layout = analysis.layout
    if not (stages := [stage for stage in layout.stages if stage.fixed is None]):
        raise SettingError("No stage starts at each patient's own time, so there is none to plot.")
    with styled_figure(4.8 * len(stages), 3.2) as figure:
        for number, stage in enumerate(stages, 1):
            axes, known = figure.add_subplot(1, len(stages), number), layout.values[stage.time]
            drawn = analysis.slots_in_all([stage.time])[:, 0, np.isnan(known)]
            samples = [times[~np.isnan(times)] for times in (known, drawn)]
            labels = ["Observed", "Imputed, in an average imputation"]
            # A period holds its last instant, and a bin its first.
            edges = layout.times + 1e-9
            observed, imputed = (np.histogram(times, edges)[0] for times in samples)
            heights = [observed, imputed / len(drawn)]
            if min_cell > 1:
                heights = [rounded_counts(np.rint(counts), min_cell) for counts in heights]
            axes.hist(
                [edges[:-1], edges[:-1]],
                edges.tolist(),
                weights=heights,
                stacked=True,
                color=[OBSERVED, IMPUTED],
                label=labels,
                rwidth=0.9,
            )
            axes.set(xlabel=short(layout.slots[stage.time].column.name), ylabel="Patients")
        _finish(figure, axes)
    return figure


def plot_trajectories(analysis: Analysis, variable: str | None, patients: int) -> Figure:
    require_count("patients", patients)
    layout = analysis.layout
    indices = layout.series[name := _variables(analysis, variable or analysis.endpoint.variable)[0]]
    left = np.flatnonzero(paths.dropped_out(layout))
    if len(indices) < 2 or not left.size:
        raise SettingError(f"Trajectories need dropouts and a repeated variable, unlike {name!r}.")
    by_stay = left[np.argsort(paths.last_seen(layout)[left], kind="stable")]
    chosen = by_stay[np.unique(np.linspace(0, left.size - 1, patients).astype(int))]
    times = [layout.time_of(index) for index in indices]
    completed = analysis.slots_in_all(indices)
    down, across = _grid(chosen.size, 4)
    with styled_figure(2.2 * across + 0.4, 1.9 * down + 0.7) as figure:
        grid = figure.subplots(down, across, sharex=True, sharey=True, squeeze=False).ravel()
        for axes, row in zip(grid, chosen, strict=False):
            imputed = completed[:_MOST_LINES, :, row].T
            axes.plot(times, imputed, color=IMPUTED, lw=0.7, alpha=0.5, label="Imputed")
            observed = layout.values[indices, row]
            axes.plot(times, observed, "o-", color=OBSERVED, ms=4, label="Observed")
        for axes in grid[chosen.size :]:
            axes.remove()
        figure.supylabel(short(name), fontsize=9)
        _finish(figure, grid[0])
    return figure
