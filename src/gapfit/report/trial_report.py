"""The sections of a trial's report. No patient's own trajectory is among them."""

from collections.abc import Iterator

import pandas as pd

from gapfit.report import trial, trial_plots
from gapfit.report.document import Document, Picture, Section
from gapfit.report.page import Cells, cells
from gapfit.report.profiles import key, rare_levels
from gapfit.sharing import MIN_CELL, few, require_enough, rounded_counts, shared_notices
from gapfit.trials import description, paths
from gapfit.trials.analysis import Analysis

Blocks = list[Cells | Picture | str]


def document(
    analysis: Analysis, tipping: pd.DataFrame | None, min_cell: int = MIN_CELL
) -> Document:
    facts, layout = trial.facts(analysis, min_cell), analysis.layout
    require_enough(int(analysis.summary()["n"].max()), min_cell)
    summary = trial.shared_summary(analysis, min_cell)
    means: Blocks = [
        cells(trial.regime_table(analysis, min_cell), {}, corner="Regime"),
        Picture.of(trial_plots.plot_regimes(analysis, min_cell), ""),
    ]
    if len(summary) < len(analysis.regimes):
        means.append(f"Regimes that fewer than {min_cell} patients followed are withheld.")
    if "complete_n" not in summary:
        means.append(
            f"Complete cases are withheld, since in some regime they hold or leave out fewer than "
            f"{min_cell} patients."
        )
    sections = [Section("Regimes", "", [facts, *means])]
    if len(summary) > 1:
        contrasts = trial.contrast_cells(analysis, trial.shared_contrasts(analysis, min_cell))
        sections.append(Section("Contrasts", "", [contrasts]))
    if tipping is not None:
        shifts = _tipping_point(analysis, tipping, min_cell)
        sections.append(Section("If dropouts fared differently", "", shifts))
    sections += _gaps(analysis, min_cell)
    rare = rare_levels(description.dropouts_at_baseline(layout), min_cell)
    notices = shared_notices(analysis.notices, min_cell, rare)
    lead = _lead(analysis, facts, min_cell)
    closing = _methods(analysis, facts["Assumed"]), "", notices, analysis.settings.seed
    return Document(layout.design.title, facts["Outcome"], lead, sections, *closing)


def _tipping_point(analysis: Analysis, table: pd.DataFrame, min_cell: int) -> Blocks:
    if few(int(paths.dropped_out(analysis.layout).sum()), min_cell):
        return [f"The shifts are withheld, since they move fewer than {min_cell} patients."]
    whom = f" where {table.attrs['where']}" if table.attrs.get("where") else ""
    caption = f"Values imputed after dropout are shifted{whom}."
    picture = Picture.of(trial_plots.plot_tipping_point(table), caption)
    return [trial.tipping_cells(analysis, table), picture]


def _gaps(analysis: Analysis, min_cell: int) -> Iterator[Section]:
    # From one visit to the next, exact counts would show each patient who left.
    rounded = f" Counts are rounded to the nearest {min_cell}." if min_cell > 1 else ""
    by_variable = rounded_counts(description.missing_by_visit(analysis.layout), min_cell)
    by_visit = by_variable.groupby("visit").sum().rename("{:g}".format)
    by_visit = by_visit.rename(columns=lambda name: name.replace("_", " "))
    figure = trial_plots.plot_missing(analysis, None, min_cell)
    picture = Picture.of(figure, f"Missing values at each visit.{rounded}")
    yield Section("Missing values", "", [cells(by_visit, {}, "{:,}", "Values at visit"), picture])

    at_baseline = trial.dropout_cells(analysis, min_cell)
    yield Section("Completers and dropouts", "", [at_baseline, key(min_cell)])

    caption = (
        "Imputed values rightly differ from observed ones when dropouts differed before they left."
    )
    if min_cell > 1:
        caption += f" Points for fewer than {min_cell} patients are left out."
    figure = trial_plots.plot_imputed(analysis, None, min_cell)
    yield Section("Imputed values", "", [Picture.of(figure, caption)])

    if any(stage.fixed is None for stage in analysis.layout.stages):
        figure = trial_plots.plot_transitions(analysis, min_cell)
        caption = f"When patients entered a later stage.{rounded}"
        yield Section("Transitions", "", [Picture.of(figure, caption)])


def _lead(analysis: Analysis, facts: dict[str, str], min_cell: int) -> list[str]:
    summary = trial.shared_summary(analysis, min_cell)
    shown = trial.regime_table(analysis, min_cell)["imputed"]
    ordered = summary["mean"].dropna().sort_values().index
    if len(ordered) < 2:
        result = " ".join(f"The mean for {name} is {shown[name]}." for name in ordered)
    else:
        contrasts = trial.shared_contrasts(analysis, min_cell)
        clear = trial.clear_of_zero(contrasts)
        result = (
            f"The mean is lowest under [{ordered[0]}], at {shown[ordered[0]]}, and highest under "
            f"[{ordered[-1]}], at {shown[ordered[-1]]}. Of {len(contrasts)} differences, {clear} "
            "can be told from zero."
        )
    return [
        result,
        f"The patients number {facts['Patients']}. The result assumes: {facts['Assumed']}. "
        "The data cannot show whether that is so. Brackets hold 95% intervals.",
    ]


def _methods(analysis: Analysis, assumed: str) -> str:
    layout, settings = analysis.layout, analysis.settings
    design = layout.design
    said = [
        f"Missing values were imputed {settings.m} times, in the order of time (Shortreed 2014). "
        "Skipped items were imputed first, from earlier and later visits. Values after dropout "
        "were then drawn visit by visit, from Bayesian regressions on baseline, up to "
        f"{design.lags} earlier values, the earlier variables of the same visit, and any treatment "
        "with its interactions."
    ]
    smooth = [name for name, variable in design.variables.items() if variable.smooth]
    if smooth and settings.reference is None:
        said.append(f"A mixed model with a spline in time was used for {', '.join(smooth)}.")
    if any(stage.fixed is None for stage in layout.stages):
        if design.transitions == "hazard":
            said.append("Dropouts' transitions were drawn from a discrete-time hazard model.")
        else:
            said.append("Dropouts' transitions were placed at the time of leaving.")
    if layout.stages[1:]:
        said.append("Missing treatments were drawn from the protocol's probabilities.")
    if settings.reference is not None or settings.delta:
        source = "" if settings.reference is None else " (Carpenter 2013)"
        said.append(f"After dropout, the assumption was {assumed}{source}.")
    if layout.stages:
        chances = "protocol's probabilities" if design.weights == "protocol" else "observed shares"
        said.append(
            "Each patient counted for every regime that their path agreed with, "
            f"weighted inversely by the {chances} of their randomisations."
        )
    if settings.variance == "rubin":
        less = ", less the noise of any imputed randomisations" if layout.stages[1:] else ""
        said.append(f"Sandwich variances were pooled by Rubin's rules (Rubin 1987){less}.")
    else:
        samples = f"{settings.resamples} bootstrap samples"
        said.append(f"Variances came from {samples}, each imputed twice (von Hippel 2021).")
    if len(analysis.regimes) > 2:
        said.append(
            "The limits of contrasts hold simultaneously, by the largest standardised difference."
        )
    return " ".join(said)
