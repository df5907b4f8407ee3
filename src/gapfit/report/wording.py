"""A validation in words: its plain result, and the methods that were really run."""

import numpy as np

from gapfit.report.tables import interval, number
from gapfit.sharing import count_text, shared_text, splits_off_few
from gapfit.validation.enough import WANTED_ERROR
from gapfit.validation.intervals import DRAWS
from gapfit.validation.luck import removes_luck
from gapfit.validation.results import ValidationResult

_METHODS = {
    "boot_optimism": "the optimism bootstrap (Harrell 1996)",
    "boot_simple": "the simple bootstrap, scoring each model on the original data",
    ".632": "the .632 bootstrap (Efron 1997)",
    ".632+": "the .632+ bootstrap (Efron 1997)",
    "cv_optimism": "the cross-validated estimate of optimism",
}
_HELD_OUT = (
    "with each patient's predictions from the models that had not seen them, allowing for the "
    "variation between those models, "
)


def opening(result: ValidationResult, min_cell: int) -> list[str]:
    basis = {
        "none": "These figures are apparent: they flatter the model, and no validation was run.",
        "external": "These figures are from patients that the model was not developed on.",
    }.get(result.method, "These figures are corrected for overfitting, for new patients like them.")
    if result.summary()["lower"].notna().any():
        basis += " Brackets hold 95% intervals."
    lead = [f"The model predicts {result.cohort.outcome.target}."]
    if len(result.horizons) > 1:
        lead += [f"By {each.horizons[0]:g}: {_findings(each)}" for each in result._each]
    else:
        lead[0] += f" {_findings(result)}"
    lead.append(f"It was scored on {patients(result, min_cell)}. {basis}")
    if skipped := result.rows - result.rows_covered:
        count = count_text(skipped, min_cell)
        others = "rows, which" if result.cluster else "patients, who"
        lead.append(f"It gives no prediction for {count} other {others} have gaps.")
    return lead


def _findings(result: ValidationResult) -> str:
    table = result.summary()
    table = table[["corrected" if result.resamples else table.columns[0], "lower", "upper"]]
    said = [
        measure.sentence.format(interval(*table.loc[measure.name], digits=2))
        for measure in result.scorer.measures
        if measure.sentence
    ]
    if result.scorer.curved:
        average = number(table.iloc[:, 0]["Eavg"])
        said.append(f"On average, the calibration curve is {average} from the ideal line.")
    return " ".join(said)


def patients(result: ValidationResult, min_cell: int) -> str:
    rows, events = result.rows_covered, result.events
    text = f"{rows:,} {_rows(result)}"
    if events is not None and not splits_off_few(events, rows, min_cell):
        text += f" with {events:,} events"
    if result.cluster:
        text += f", in {result.clusters:,} clusters by {result.cluster}"
    return text


def _rows(result: ValidationResult) -> str:
    """A cluster may be one patient, so its rows cannot be counted as patients."""
    return "rows" if result.cluster else "patients"


def _resampling(result: ValidationResult) -> list[str]:
    method, splits = result.resampling.method, result.resampling.splits
    size = f"{result.resamples} resamples"
    if result.folds:
        repeats = result.resamples // result.folds
        size = f"{repeats} {'repeats' if repeats > 1 else 'repeat'} of {result.folds} folds"
    if splits.given:
        size += " that the analyst supplied"
    said = [f"Performance was corrected by {_METHODS.get(method.name, method.label)}, with {size}."]

    if result.resampling.most:
        said.append(
            "That number was chosen from the first of them, to bring the Monte Carlo error of "
            f"{result.scorer.leading.name} to {WANTED_ERROR}."
        )
    if removes_luck(result.resampling):
        said.append(
            "What the full-data model gained on the same samples was subtracted from the optimism, "
            "which removes most of its Monte Carlo error (Efron 1990)."
        )

    repeated = "Every step of development was repeated in each"
    if result.resample_m:
        repeated += f", with {result.resample_m} imputations"
    if result.rows_covered < result.rows:
        repeated += ", and patients whose gaps left them without a prediction were not scored"
    elif np.isnan(result.source.table.values).any():
        repeated += ", and patients were scored with their gaps"
    said.append(f"{repeated}.")

    # The caller's folds are checked to keep clusters whole, but their bootstrap samples are not.
    if result.cluster and (result.folds or not splits.given):
        said.append(f"Clusters were resampled, keeping each {result.cluster} whole.")
    if result._task.predicted.aligns_folds:
        said.append(
            "Discrimination was measured on the pooled out-of-fold predictions, after removing "
            "each fold's median shift from the full model on the linear scale."
        )
    return said


def validation_methods(result: ValidationResult, min_cell: int) -> str:
    cohort, said = result.cohort, []
    if removed := cohort.rows_given - result.rows:
        text = f"{removed:,} of {cohort.rows_given:,} {_rows(result)} had no outcome"
        text = shared_text(f"{text}, and were left out.", min_cell)
        said.append(text[0].upper() + text[1:])
    if result.resamples:
        said.extend(_resampling(result))
    if result.failed:
        said.append(f"{result.failed} resamples failed, and were left out.")
    if result.horizons:
        said.append(f"The scores were of {cohort.outcome.target}.")
    said.append(result.scorer.methods_text)
    kind, for_curves = result.interval_kind, result.interval_kind.for_curves
    words = {
        "units": "clusters" if result.cluster else "patients",
        "held_out": _HELD_OUT if result.resamples else "",
    }
    if kind.wording:
        how = kind.wording.format(draws=kind.outer if kind.refits else DRAWS, **words)
        said.append(f"The 95% intervals of scores are {how}.")
    if for_curves is not kind:
        how = for_curves.wording.format(draws=DRAWS, **words)
        said.append(f"Curves and groups have {for_curves.name} limits, {how}.")
    return " ".join(said)
