"""The sections of a validation's report."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import pairwise

import numpy as np

from gapfit.arrays import Mask
from gapfit.data.patterns import complete_rows
from gapfit.errors import SettingError
from gapfit.missingness.amounts import patterns_of
from gapfit.missingness.characteristics import characteristics
from gapfit.models.fitted import Fitted
from gapfit.notices import Notice
from gapfit.report import hazards, performance_plots, wording
from gapfit.report.document import Document, Picture, Section
from gapfit.report.fitted import coefficient_blocks
from gapfit.report.page import Bullets, Cells, Facts, cells
from gapfit.report.pattern_plot import pattern_picture
from gapfit.report.profiles import EVERYONE, Profiles, cohort_cells, key, rare_levels
from gapfit.report.risk_groups import risk_group_sections
from gapfit.report.stability_plots import in_groups, plot_stability
from gapfit.report.tables import WITHHELD, group_cells
from gapfit.report.validation import heading, score_blocks, without_cells
from gapfit.scoring.sample_size import SampleSize
from gapfit.scoring.scorer import DISTANCE_KEY
from gapfit.sharing import MIN_CELL, few, require_enough, shared_notices, splits_off_few, withheld
from gapfit.validation import subgroups
from gapfit.validation.results import ValidationResult
from gapfit.validation.stability import Stability

METHOD_ITEMS = "11, 12c, 12e"  # of TRIPOD+AI


def document(
    result: ValidationResult,
    groups: Sequence[Hashable],
    without: Sequence[Hashable],
    threshold: float | None,
    min_cell: int = MIN_CELL,
) -> Document:
    fewest_rows = rows_for_min_cell(result, result.rows_covered, min_cell)
    lead = wording.opening(result, fewest_rows)
    sections = [
        *performance(result, fewest_rows),
        *participants(result, fewest_rows),
        the_model(result, min_cell),
    ]
    said = [result.source.methods_text, wording.validation_methods(result, fewest_rows)]
    if checked := hazards.hazard_sections(result.fitted, min_cell):
        sections += checked
        said.append(hazards.METHODS)
    if result.cohort.outcome.has_events:
        said.append("Clinical usefulness was assessed by net benefit (Vickers 2006).")
    # The sample size needed follows from the share of events.
    few_events = splits_off_few(result.events or 0, result.rows_covered, fewest_rows)
    if not few_events and (size := _sample_size(result)):
        table = [["Criterion", "Rows"], *([name, f"{n:,}"] for name, n in size.criteria.items())]
        note = "The criteria count every row as complete, so with gaps more are needed."
        sections.append(Section("Enough data?", "10", [size.verdict, table, note]))
        lead.append(size.verdict)
        said.append("The rows needed were worked out from the model's own strength (Riley 2019).")
    if result.resamples:
        stabilities = [each.stability(threshold) for each in result._each]
        sections.append(_stability(result, stabilities, min_cell, fewest_rows))
        models = len(stabilities[0].predictions)
        said.append(f"Stability was assessed on {models} bootstrap models (Riley 2023).")
    sections.append(served_worse(result, groups, without, fewest_rows))
    title = "Validation of a prediction model"
    methods = " ".join(said)
    shown = notices(result.notices, [result], fewest_rows)
    return Document(title, result.title, lead, sections, methods, METHOD_ITEMS, shown, result.seed)


def _stability(
    result: ValidationResult, stabilities: Sequence[Stability], min_cell: int, fewest_rows: int
) -> Section:
    caption = (
        "Models developed on bootstrap samples, applied to the original patients. The dashed "
        "lines hold 95% of a patient's predictions. "
    )
    if min_cell > 1:
        caption += f"Each dot is the mean of {min_cell} or more patients with like predictions."
    else:
        caption += "Large cohorts are thinned evenly."
    blocks: list[Picture | str] = []
    for each, stability in zip(result._each, stabilities, strict=True):
        figure = plot_stability(each, [in_groups(stability, fewest_rows)], None)
        blocks += [" ".join([*heading(result, each), repr(stability)]), Picture.of(figure, caption)]
    return Section("Stability", "12e, 23a", blocks)


def rows_for_min_cell(result: ValidationResult, rows: int, min_cell: int) -> int:
    """The fewest that are sure to hold so many patients. A report on fewer `rows` is refused."""
    require_enough(rows, min_cell, result.cohort.patients)
    fewest_rows = result.cohort.patients.fewest_rows(min_cell)
    y = result.cohort.y[result.source.covered]
    for start, end in pairwise(sorted(result.horizons)):
        if few(y["event"][(y["time"] > start) & (y["time"] <= end)].sum(), fewest_rows):
            raise SettingError(
                f"Fewer than {min_cell} patients have the event between {start:g} and {end:g}, so "
                "a report on both horizons could give them away; drop one, or for a report that "
                "stays with the data, pass min_cell=1 (--min-cell 1)."
            )
    return fewest_rows


def _sample_size(result: ValidationResult) -> SampleSize | None:
    """For the horizon that needs the most."""
    if not (result.development and result.development.terms):
        return None
    try:
        return max((each.sample_size() for each in result._each), key=lambda size: size.needed)
    except SettingError:  # not every kind of outcome has criteria
        return None


def notices(
    found: Sequence[Notice], about: Iterable[ValidationResult], min_cell: int
) -> Sequence[Notice]:
    rare = [
        level for each in about for level in rare_levels(_profiles(each._last, min_cell), min_cell)
    ]
    return shared_notices(found, min_cell, rare)


def scores_and_calibration(result: ValidationResult, min_cell: int) -> list[Cells | Picture | str]:
    caption = "Calibration, with the distribution of predictions below."
    if result.horizons:
        caption += " The points are the observed risks of groups of patients, with 95% intervals."
    if result.horizons and result.resamples:
        caption += " They are not corrected for overfitting."
    picture = Picture.of(performance_plots.plot_calibration(result, min_cell), caption)
    return [*score_blocks(result), f"{result.scorer.key} {DISTANCE_KEY}", picture]


def performance(result: ValidationResult, min_cell: int) -> list[Section]:
    blocks = scores_and_calibration(result, min_cell)
    if not result.cohort.outcome.has_events:
        return [Section("Performance", "23a", blocks)]
    roc = Picture.of(performance_plots.plot_roc(result), "The ROC curve.")
    sections = [Section("Performance", "23a", [*blocks, roc])]
    if len(result.horizons) > 1:  # each picture then needs the page's whole width
        sections = [Section("Performance", "23a", blocks), Section("Discrimination", "23a", [roc])]
    caption = (
        "The model helps at the thresholds where it lies above treating all and treating none."
    )
    benefits = [
        performance_plots.between_groups(each.decision_curve(), each._task.apparent, min_cell)
        for each in result._each
    ]
    figure = performance_plots.plot_decision_curve(result, benefits)
    benefit = Section("Net benefit", "12e, 23a", [Picture.of(figure, caption)])
    return [*sections, *risk_group_sections(result, min_cell), benefit]


def _described(result: ValidationResult, min_cell: int) -> Mask:
    """The patients with an outcome, unless that would single out a few who were not scored."""
    covered = result.source.covered
    return covered if few(np.count_nonzero(~covered), min_cell) else np.ones_like(covered)


def _profiles(result: ValidationResult, min_cell: int) -> Profiles:
    cohort, table = result.cohort, result.source.table
    rows = _described(result, min_cell)
    groups = {EVERYONE: np.ones(rows.sum(), bool)} | cohort.outcome.groups(cohort.y[rows])
    return list(characteristics(table.columns, table.values[:, rows], groups))


def participants(result: ValidationResult, min_cell: int) -> list[Section]:
    result, table = result._last, result.source.table
    patterns = patterns_of(table.names, np.isnan(table.values))
    described = cohort_cells(_profiles(result, min_cell), min_cell)
    return [
        Section("Participants", "20a, 21", [_flow(result, min_cell)]),
        Section("Characteristics", "20b", [described, key(min_cell)]),
        Section("Missing predictors", "11", [pattern_picture(patterns, 15, min_cell)]),
    ]


def _flow(result: ValidationResult, min_cell: int) -> Cells:
    cohort, table = result.cohort, result.source.table
    left_out, complete = cohort.rows_given - result.rows, int(complete_rows(table.values).sum())
    by_outcome = cohort.outcome.groups(cohort.y[result.source.covered])
    sizes = [int(rows.sum()) for rows in by_outcome.values()]
    few_unscored = few(result.rows - result.rows_covered, min_cell)
    few_by_gaps = splits_off_few(complete, result.rows, min_cell)
    lines = [
        ("Rows given", cohort.rows_given, few(left_out, min_cell) or few_unscored),
        ("    Left out, with no outcome", left_out, few(left_out, min_cell) or few_unscored),
        ("With an outcome", result.rows, few_unscored),
        ("    With every predictor", complete, few_by_gaps),
        ("    With a gap", result.rows - complete, few_by_gaps),
        ("Given a prediction, and scored", result.rows_covered, False),
        *zip((f"    {name}" for name in by_outcome), sizes, withheld(sizes, min_cell), strict=True),
    ]
    heading = "Rows" if cohort.patients.repeats else "Patients"
    return [["", heading], *([name, WITHHELD if hide else f"{n:,}"] for name, n, hide in lines)]


def _has_coefficients(fitted: Fitted) -> bool:
    try:
        return fitted.coefficients is not None
    except SettingError:
        return False


def the_model(result: ValidationResult, min_cell: int) -> Section:
    fitted, label = result.fitted, result.label[0].upper() + result.label[1:]
    if not isinstance(fitted, Fitted) or not _has_coefficients(fitted):
        return Section("The model", "22", [f"{label}. It has no coefficients to list."])
    blocks: list[Facts | Cells | Bullets | str] = [f"{label}."]
    if fitted.resting_on_few(min_cell):
        blocks.append(
            f"The coefficients are withheld, since part of the model may rest on fewer than "
            f"{min_cell} patients. Saving the model names that part and the remedy."
        )
    else:
        fewest_rows = fitted._patients.fewest_rows(min_cell)
        blocks += [*coefficient_blocks(fitted, fewest_rows), Bullets(fitted.specification)]
    if result.selects:
        kept = result.selection().replace({"kept": {True: "yes", False: "no"}})
        named = kept.rename(columns={"kept": "In the model", "share": "In resamples"})
        blocks.append(cells(named, {"In resamples": "{:.0%}"}, corner="Term chosen"))
    return Section("The model", "22", blocks)


def served_worse(
    result: ValidationResult, groups: Sequence[Hashable], without: Sequence[Hashable], min_cell: int
) -> Section:
    cuts_on = max(min_cell, MIN_CELL)
    divisions = [
        ("pattern", subgroups.patterns(result.source.table)),
        *(subgroups.levels(result.cohort.frame, column, cuts_on) for column in groups),
    ]
    blocks: list[Cells | str] = []
    for each in result._each:
        tables = (each._by(name, rows, 0.95, min_cell) for name, rows in divisions)
        blocks += heading(result, each)
        blocks += [group_cells(table, result.scorer.headline[:3], min_cell) for table in tables]
    blocks.append(
        f"* Small: under {subgroups.SMALL} {result.cohort.outcome.counted}, "
        "so mostly noise. The smallest groups are not scored."
    )
    if any(WITHHELD in line for table in blocks if isinstance(table, list) for line in table):
        blocks.append(
            f"Figures are withheld where they rest on under {min_cell} rows, events or "
            "non-events, or would give such figures by subtraction."
        )
    if without:
        blocks.append("If a predictor were never available in use:")
        blocks.append(without_cells(result, without))
    return Section("Who is served worse", "14, 23a, 27a", blocks)
