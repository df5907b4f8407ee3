"""The sections of a trial's report. No patient's own trajectory is among them."""

from collections.abc import Iterator, Sequence

import pandas as pd

from gapfit.errors import DataError
from gapfit.report import trial, trial_cells, trial_plots, trial_sharing, trial_words
from gapfit.report import trial_result_plots as result_plots
from gapfit.report.document import Document, Picture, Section
from gapfit.report.page import Cells, Facts, cells
from gapfit.report.profiles import key, rare_levels
from gapfit.sharing import MIN_CELL, few, require_enough, rounded_counts, shared_notices
from gapfit.trials import description
from gapfit.trials.analysis import Analysis
from gapfit.trials.comparisons import UNTESTED
from gapfit.trials.event_times import stage_times
from gapfit.trials.inference import FEWEST_DF

Blocks = list[Facts | Cells | Picture | str]


def document(
    analysis: Analysis,
    tipping: pd.DataFrame | None,
    min_cell: int = MIN_CELL,
    *,
    grid: pd.DataFrame | None = None,
    groups: Sequence[pd.DataFrame] = (),
    curve: pd.DataFrame | None = None,
) -> Document:
    layout, settings = analysis.layout, analysis.settings
    facts = trial_words.facts(analysis, min_cell)
    require_enough(int(analysis.summary()["n"].max()), min_cell)
    main, *further = (_Outcome(analysis, name, min_cell) for name in analysis.endpoints)
    estimand = [trial_words.target(analysis), facts.pop("Assumed")]
    if curve is None and (stage_times(layout) or layout.event_period is not None):
        curve = analysis.time_to()
    results = [
        Section("Contrasts", "", main.contrasts()),
        Section("Estimand", "", estimand),
        Section("Diagnostics", "", [facts | trial_words.diagnostics(analysis, min_cell)]),
        Section(f"{trial_words.unit(analysis).title()}s", "", main.means(with_plot=True)),
    ]
    if not trial.lists_contrasts(analysis, trial.MOST_ON_A_SCREEN) and main.by_scale:
        results.append(results.pop(0))  # nobody chose them, and they fill a page
    results += [Section(each.title, "", [*each.contrasts(), *each.means()]) for each in further]
    results += [
        Section("By visit", "", _by_visit(analysis, min_cell)),
        Section("Subgroups", "", [b for g in groups for b in _by_group(analysis, g, min_cell)]),
        Section("Time to an event", "", _time_to(curve, min_cell)),
        Section("If dropouts fared differently", "", _shifts(tipping, grid, min_cell)),
    ]
    rare = rare_levels(description.dropouts_at_baseline(layout), min_cell)
    caution = (
        f"The patients number {facts['Patients']}. The result rests on the estimand's assumptions, "
        "and the data cannot show whether they hold. Brackets hold 95% intervals."
    )
    return Document(
        title=layout.design.title,
        subject=facts["Outcome"],
        lead=[main.headline(), caution],
        sections=[*(each for each in results if each.blocks), *_gaps(analysis, min_cell)],
        methods=trial_words.methods(analysis, bool(groups), curve is not None),
        method_items="",
        notices=shared_notices(analysis.notices, min_cell, rare),
        seed=settings.seed if settings.method == "imputation" else None,
    )


class _Outcome:
    """The means and contrasts of one outcome that may be shared."""

    def __init__(self, analysis: Analysis, name: str, min_cell: int) -> None:
        self.analysis = analysis
        self.name = name
        self.min_cell = min_cell
        self.title = trial_words.outcome_text(analysis, name)
        self.summary = trial_sharing.shared_summary(analysis, min_cell, name)
        self.by_scale = {}
        if trial.lists_contrasts(analysis, trial.MOST_IN_A_REPORT):
            for scale, table in trial.on_each_scale(analysis, name).items():
                if len(shared := trial_sharing.among(table, self.summary)):
                    self.by_scale[scale] = shared

    def contrasts(self) -> Blocks:
        count = len(self.analysis.comparisons.pairs)
        if count and not trial.lists_contrasts(self.analysis, trial.MOST_IN_A_REPORT):
            return [trial.how_to_choose(self.analysis)]
        if not self.by_scale:
            return []
        table = trial_cells.contrast_cells(self.by_scale)
        return [table, trial.SIMULTANEOUS] if count > 1 else [table]

    def means(self, with_plot: bool = False) -> Blocks:
        blocks: Blocks = []
        if len(self.summary):
            blocks.append(trial.means_cells(self.analysis, self.summary))
        if len(self.summary) and with_plot:
            method = self.analysis.settings.method
            blocks.append(
                Picture.of(result_plots.plot_regimes(self.summary, self.name, method), "")
            )
        if len(self.summary) < len(self.analysis.regimes):
            blocks.append(
                f"Means and their contrasts are withheld where they rest on fewer than "
                f"{self.min_cell} patients, in all or on a branch, or show that so few had an "
                "event or did not. For a "
                "report that stays with the data, pass min_cell=1 (--min-cell 1)."
            )
        if "complete_n" not in self.summary:
            blocks.append(
                "Complete cases are withheld, since somewhere they hold or leave out fewer than "
                f"{self.min_cell} patients."
            )
        return blocks

    def headline(self) -> str:
        means = self.summary.dropna(subset="mean").sort_values("mean")
        shown = trial_cells.intervals(means, ["mean", "lower", "upper"])
        kind = "share" if self.analysis.endpoint.binary else "mean"
        contrasts = self.by_scale.get("difference", pd.DataFrame())
        if 0 < len(contrasts) <= 3:
            p = [text if "<" in text else f"= {text}" for text in trial_cells.p_texts(contrasts.p)]
            parts = trial_cells.pair_names(contrasts), trial_cells.intervals(contrasts), p
            return " ".join(f"{a} is {b}, p {c}." for a, b, c in zip(*parts, strict=True))
        if len(means) < 2:
            return (
                f"The {kind} for {means.index[0]} is {shown[0]}." if shown else "No mean is shown."
            )
        told = ""
        if len(contrasts):
            clear = trial.clear_of_zero(contrasts)
            told = f"Of {len(contrasts)} differences, {clear} can be told from zero. "
        return (
            f"{told}The {kind} is lowest under [{means.index[0]}], at {shown[0]}, and highest "
            f"under [{means.index[-1]}], at {shown[-1]}."
        )


def _by_visit(analysis: Analysis, min_cell: int) -> Blocks:
    endpoint, pairs = analysis.endpoint, analysis.comparisons.pairs
    has_contrasts = 0 < len(pairs) <= trial.MOST_ON_A_SCREEN
    is_crowded = len(analysis.regimes) > trial.MANY_REGIMES
    if endpoint.events or endpoint.variable is None or (is_crowded and not has_contrasts):
        return []
    if len(endpoint.at_each_visit(analysis.layout)) < 2:
        return []
    try:
        means = trial_sharing.shared_visits(analysis, min_cell)
    except DataError:
        return ["The outcome is undefined for some patients at an earlier visit."]
    blocks: Blocks = []
    if len(means) < len(analysis.means_by_visit()):
        blocks.append(f"What rests on fewer than {min_cell} patients or events is withheld.")
    contrasts = trial_sharing.among(analysis.by_visit(), means) if has_contrasts else None
    if is_crowded:
        chosen = analysis.comparisons.names[pairs.ravel()]
        means = means[means.index.get_level_values("regime").isin(chosen)]
    if contrasts is not None and contrasts.empty:
        contrasts = None
    if contrasts is not None:
        blocks.append(trial_cells.stacked_cells(contrasts))
    if len(means):
        figure = result_plots.plot_by_visit(means, contrasts, analysis.layout.design)
        blocks.append(Picture.of(figure, "Any intervals are for each visit alone."))
    return blocks


def _by_group(analysis: Analysis, whole: pd.DataFrame, min_cell: int) -> Blocks:
    table = trial_sharing.shared_groups(analysis, whole, min_cell)
    blocks: Blocks = []
    if len(table):
        picture = Picture.of(result_plots.plot_by_group(table), "")
        blocks += [trial_cells.stacked_cells(table), picture]
    if len(table) and (table["df"] < FEWEST_DF).any():
        blocks.append("A subgroup with under one degree of freedom has no limits or p.")
    if len(table) and whole["p_interaction"].isna().any():
        blocks.append(UNTESTED.format(whole.index.names[0]))
    if len(table) < len(whole):
        blocks.append(
            f"Subgroups of {whole.index.names[0]} that would show fewer than {min_cell} patients "
            "or events are withheld, and so is their interaction."
        )
    return blocks


def _time_to(curve: pd.DataFrame | None, min_cell: int) -> Blocks:
    if curve is None:
        return []
    shared = trial_sharing.shared_curve(curve, min_cell)
    if shared.empty:
        return [f"The curve is withheld, since it would show fewer than {min_cell} patients."]
    caption = "With no adjustment for baseline. Any bands are pointwise 95% intervals."
    if len(shared) < len(curve):
        caption += f" Times that would show fewer than {min_cell} events are left out."
    return [trial_cells.curve_cells(shared), Picture.of(result_plots.plot_time_to(shared), caption)]


def _shifts(line: pd.DataFrame | None, grid: pd.DataFrame | None, min_cell: int) -> Blocks:
    blocks: Blocks = []
    for table in (line, grid):
        if table is None:
            continue
        if any(few(count, min_cell) for count in table.attrs["patients"]):
            blocks.append(f"The shifts are withheld, since they move under {min_cell} patients.")
            continue
        whom = trial_words.shifted_ones(table.attrs["where"], table.attrs["visits"])
        caption = (
            f"For {table.attrs['outcome']}. After dropout or the event, the missing values of "
            f"{table.attrs['variable']} are shifted{whom}."
        )
        if table.attrs["simultaneous"]:
            caption += f" {trial.SIMULTANEOUS}"
        if table is line:
            picture = Picture.of(result_plots.plot_tipping_point(table), caption)
            blocks += [trial_cells.tipping_cells(table), picture]
        else:
            blocks.append(Picture.of(result_plots.plot_tipping_grid(table), caption))
    return blocks


def _gaps(analysis: Analysis, min_cell: int) -> Iterator[Section]:
    # From one visit to the next, exact counts would show each patient who left.
    rounded = f" Counts are rounded to the nearest {min_cell}." if min_cell > 1 else ""
    by_variable = rounded_counts(description.missing_by_visit(analysis.layout), min_cell)
    by_visit = by_variable.groupby("visit").sum().rename(analysis.layout.design.label_of)
    by_visit = by_visit.rename(columns=lambda name: name.replace("_", " "))
    figure = trial_plots.plot_missing(analysis, None, min_cell)
    picture = Picture.of(figure, f"Missing values at each visit.{rounded}")
    blocks: Blocks = [cells(by_visit, {}, "{:,}", "Values at visit")]
    if min_cell > 1:
        blocks.append(f"Each variable's counts are rounded to the nearest {min_cell}, then added.")
    yield Section("Missing values", "", [*blocks, picture])

    at_baseline = trial.dropout_cells(analysis, min_cell)
    yield Section("Completers and dropouts", "", [at_baseline, key(min_cell)])
    if analysis.settings.method != "imputation":
        return

    caption = (
        "Imputed values rightly differ from observed ones when dropouts differed before they left."
    )
    if min_cell > 1:
        caption += f" Points for fewer than {min_cell} patients are left out."
    figure = trial_plots.plot_imputed(analysis, None, min_cell)
    yield Section("Imputed values", "", [Picture.of(figure, caption)])

    if stage_times(analysis.layout):
        figure = trial_plots.plot_transitions(analysis, min_cell)
        caption = f"When patients entered a later stage.{rounded}"
        yield Section("Transitions", "", [Picture.of(figure, caption)])
