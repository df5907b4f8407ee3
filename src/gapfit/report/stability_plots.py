"""The instability plots of Riley and Collins (2023). Their size does not grow with the patients."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from gapfit.errors import require_choice
from gapfit.report.performance_plots import (
    between_groups,
    draw_defaults,
    horizon_panels,
    within_groups,
)
from gapfit.report.style import BLUE, NEUTRAL
from gapfit.sharing import capped_mean, common_values, group_starts
from gapfit.validation.results import ValidationResult
from gapfit.validation.stability import Stability

_MOST_POINTS = 6000
_MOST_CURVES = 60
_BANDS = 25
_MOST_GROUPS = 300


def in_groups(stability: Stability, min_cell: int) -> Stability:
    """With the means of groups of like predictions for its patients, and no one's predictions."""
    if min_cell == 1:
        return stability
    patients = stability.patients.sort_values("predicted")
    predicted = patients["predicted"].to_numpy()
    size = max(min_cell, predicted.size // _MOST_GROUPS)
    group = np.searchsorted(group_starts(predicted.size, size), np.arange(predicted.size), "right")
    common = {name: common_values(each.to_numpy(), min_cell) for name, each in patients.items()}
    means = patients.groupby(group).agg(
        lambda each: capped_mean(np.sort(each), common[each.name], min_cell)
    )
    benefits = stability.net_benefit
    return replace(
        stability,
        patients=means,
        predictions=stability.predictions[:0],
        calibration=within_groups(stability.calibration, predicted, min_cell),
        net_benefit=None if benefits is None else between_groups(benefits, predicted, min_cell),
    )


def plot_stability(
    result: ValidationResult, stabilities: Sequence[Stability], kind: str | None
) -> Figure:
    """With a stability for each horizon."""
    kinds = list(_PANELS)[: 3 if stabilities[0].net_benefit is None else 5]
    require_choice("kind", kind, [*kinds, None])
    kinds = [kind] if kind else kinds
    across, down = min(len(kinds), 3), -(-len(kinds) // 3)
    size = (4.6, 4.0) if kind else (2.9 * across, 2.7 * down)
    with horizon_panels(result, *size, stacked=not kind) as (figure, panels):
        for stability, panel in zip(stabilities, panels, strict=True):
            for number, name in enumerate(kinds, 1):
                axes = panel.add_subplot(down, across, number)
                title, draw = _PANELS[name]
                axes.set_title(title)
                axes.set_xlabel(f"Predicted {result.cohort.outcome.quantity}")
                draw(axes, stability)
    return figure


def _by_rank(stability: Stability, most: int) -> np.ndarray:
    """The indices of some patients, spread evenly from the lowest prediction to the highest."""
    order = np.argsort(stability.patients["predicted"].to_numpy())
    return order[np.unique(np.linspace(0, order.size - 1, most).round().astype(int))]


def _dots(axes: Axes, x: np.ndarray, y: np.ndarray, alpha: float) -> None:
    axes.plot(x, y, ".", color=BLUE, ms=3, mew=0, alpha=alpha, rasterized=True)


def _prediction(axes: Axes, stability: Stability) -> None:
    chosen, patients = _by_rank(stability, 400), stability.patients
    others = stability.predictions[: _MOST_POINTS // chosen.size, chosen]
    _dots(axes, np.tile(patients["predicted"].iloc[chosen], len(others)), others.ravel(), 0.25)
    bands = patients.groupby(patients["predicted"].rank(pct=True) // (1.001 / _BANDS)).mean()
    if not others.size:
        axes.fill_between(
            *bands[["predicted", "lower", "upper"]].T.to_numpy(), color=BLUE, alpha=0.18
        )
    axes.plot(bands["predicted"], bands[["lower", "upper"]], color="black", lw=1, ls="--")
    axes.set_ylabel("From other samples")


def _against_prediction(axes: Axes, stability: Stability, column: str, label: str) -> None:
    patients = stability.patients.iloc[_by_rank(stability, _MOST_POINTS // 4)]
    _dots(axes, patients["predicted"].to_numpy(), patients[column].to_numpy(), 0.6)
    axes.set(ylabel=label, ylim=(0, None))


def _mape(axes: Axes, stability: Stability) -> None:
    _against_prediction(axes, stability, "mape", "Mean absolute difference")


def _classification(axes: Axes, stability: Stability) -> None:
    _against_prediction(axes, stability, "reclassified", "Share on the other side")
    axes.axvline(stability.threshold or 0, color=NEUTRAL, lw=0.8)


def _curves(axes: Axes, table: pd.DataFrame) -> None:
    lines = [np.column_stack([table.index, curve]) for curve in table.to_numpy().T[:_MOST_CURVES]]
    axes.add_collection(LineCollection(lines, colors=BLUE, linewidths=0.6, alpha=0.25))
    axes.autoscale_view()


def _calibration(axes: Axes, stability: Stability) -> None:
    _curves(axes, stability.calibration)
    ends = stability.calibration.index[[0, -1]]
    axes.plot(ends, ends, color="black", lw=0.8)
    axes.set_ylabel("Observed")


def _decision(axes: Axes, stability: Stability) -> None:
    assert stability.net_benefit is not None  # otherwise this panel is not offered
    _curves(axes, stability.net_benefit.drop(columns="treat_all"))
    draw_defaults(axes, stability.net_benefit["treat_all"])
    axes.legend(loc="upper right")


_PANELS = {
    "prediction": ("Predictions", _prediction),
    "mape": ("MAPE", _mape),
    "calibration": ("Calibration", _calibration),
    "classification": ("Classification", _classification),
    "decision": ("Decision curve", _decision),
}
