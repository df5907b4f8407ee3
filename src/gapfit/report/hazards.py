"""The check of proportional hazards, as a table and as a plot."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gapfit.models.cox_tables import (
    LOG_RATIO,
    OVERALL,
    NamedCheck,
    hazard_checks,
    table_of_periods,
    table_of_tests,
)
from gapfit.models.fitted import Fitted
from gapfit.report.document import Picture, Section
from gapfit.report.page import Cells, cells, records

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

METHODS = (
    "Proportional hazards were tested by the score for a drift in each coefficient, pooled over "
    "any imputations (Grambsch 1994)."
)
_MOST_PANELS = 12
_ACROSS = 3
_FORMATS = {"chisq": "{:.2f}", "df": "{:.0f}", "p": "{:.2g}", "change": "{:.2f}"}
_KEY = (
    "A small p says that a term's hazard ratio varies with time. Change is about how many-fold the "
    "ratio for one standard deviation drifts over follow-up."
)
_CAPTION = (
    "Each term's effect in periods with about as many events each, with a 95% band. Under "
    "proportional hazards the steps stay near the dashed line, which is the fitted effect."
)


def _checks(fitted: object) -> list[NamedCheck]:
    return hazard_checks(fitted._fit, fitted.outcome) if isinstance(fitted, Fitted) else []


def hazard_blocks(fitted: object) -> list[Cells]:
    """None for a model that has no check."""
    if not (checks := _checks(fitted)):
        return []
    return [cells(table_of_tests(checks), _FORMATS, corner="Proportional hazards")]


def hazard_facts(fitted: object) -> dict[str, str]:
    """A line for a page that has no room for the table."""
    if not (checks := _checks(fitted)):
        return {}
    p = table_of_tests(checks)["p"].dropna()
    is_overall = p.index.str.endswith(OVERALL)
    if is_overall.all():
        return {}
    overall = ", ".join(
        f"p = {value:.2g} {name.removesuffix(OVERALL)}overall"
        for name, value in p[is_overall].items()
    )
    least = f"least for {p[~is_overall].idxmin()} ({p[~is_overall].min():.2g})"
    return {"Hazards": f"test of proportionality: {'; '.join(filter(None, [overall, least]))}"}


def hazard_data(fitted: object) -> dict[str, Any]:
    checks = _checks(fitted)
    return {"proportional_hazards": records(table_of_tests(checks))} if checks else {}


def hazard_sections(fitted: object, min_cell: int) -> list[Section]:
    """They are withheld whenever the coefficients are."""
    if not (isinstance(fitted, Fitted) and (checks := _checks(fitted))):
        return []
    events = min(each.check.fewest_events for each in checks)
    if fitted.resting_on_few(min_cell) or events < fitted._patients.fewest_rows(min_cell):
        withheld = f"The check is withheld, since it may rest on fewer than {min_cell} patients."
        return [Section("Proportional hazards", "12c", [withheld])]
    picture = Picture.of(plot_periods(checks, fitted.outcome.columns[-2]), _CAPTION)
    return [Section("Proportional hazards", "12c", [*hazard_blocks(fitted), _KEY, picture])]


def plot_periods(checks: list[NamedCheck], time: str) -> "Figure":
    """Of many terms, those with the least p."""
    from gapfit.report.style import short, styled_figure

    periods = table_of_periods(checks, 0.95)
    p = table_of_tests(checks)["p"][periods.index.unique("term")]
    shown = p[p.fillna(1.0).rank(method="first") <= _MOST_PANELS]
    across = min(shown.size, _ACROSS)
    down = -(-shown.size // across)
    with styled_figure(max(3.1 * across, 4.5), 2.3 * down + 0.7) as figure:
        for place, (term, value) in enumerate(shown.items(), 1):
            axes = figure.add_subplot(down, across, place)
            _draw_steps(axes, periods.loc[term])
            name = "]\n".join(map(short, term.split("] ", 1)))  # a competing cause has its own line
            axes.set_title(name + ("" if np.isnan(value) else f", p = {value:.2g}"))
        title = "Effects over time"
        if shown.size < p.size:
            title += f": the {shown.size} least proportional of {p.size} terms"
        figure.suptitle(title, x=0.01, ha="left")
        figure.supxlabel(f"{short(time)}, in periods of about as many events", fontsize=9)
    return figure


def _draw_steps(axes: "Axes", periods: pd.DataFrame) -> None:
    from gapfit.report.style import BLUE, NEUTRAL

    edges, first = np.arange(len(periods) + 1), periods.iloc[0]
    lower, upper = periods["lower"].to_numpy(), periods["upper"].to_numpy()
    axes.use_sticky_edges = False
    axes.stairs(upper, edges, baseline=lower, fill=True, color=BLUE, alpha=0.18, lw=0)
    axes.stairs(periods["effect"], edges, baseline=None, color=BLUE, lw=1.5)
    axes.axhline(first["overall"], color="black", lw=0.9, ls="--")
    axes.axhline(0, color=NEUTRAL, lw=0.6)
    times = [f"{time:.4g}" if time < 1e4 else f"{time:.0f}" for time in (0, *periods["end"])]
    axes.set_xticks(edges, times, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_xlim(0, edges[-1])
    axes.set_ylabel(
        "Log hazard ratio" if first["scale"] == LOG_RATIO else "Times the fitted effect"
    )
