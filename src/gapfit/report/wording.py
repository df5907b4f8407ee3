"""A validation in words: its plain result, and the methods that were really run."""

import numpy as np
import pandas as pd

from gapfit.report.tables import interval, number
from gapfit.sharing import count_text, shared_text, splits_off_few
from gapfit.validation.findings import Findings
from gapfit.validation.intervals import DRAWS, cheap_kind

_METHODS = {
    "boot_optimism": "the optimism bootstrap (Harrell 1996)",
    "boot_simple": "the simple bootstrap, scoring each model on the original data",
    ".632": "the .632 bootstrap (Efron 1997)",
    ".632+": "the .632+ bootstrap (Efron 1997)",
    "cv_optimism": "the cross-validated estimate of optimism",
    "cv_average": "cross-validation",
}
_INTERVALS = {
    "harrell": "Harrell's asymmetric limits, from the same resamples (Harrell 2025)",
    "held-out": "from {draws} bootstrap samples of the {units}, with each patient's "
    "predictions from the models that had not seen them, allowing for the variation between those "
    "models, with Student's t on the effective number of events or clusters",
    "external": "from {draws} bootstrap samples of the {units}, with Student's "
    "t on the effective number of events or clusters",
    "shifted": "location-shifted bootstrap intervals (Noma 2021)",
    "two-stage": "from a two-stage bootstrap with {draws} outer samples (Noma 2021)",
}


def estimates(findings: Findings) -> pd.DataFrame:
    """The figures to quote, with their limits."""
    summary = findings.summary()
    return summary[["corrected" if findings.resamples else summary.columns[0], "lower", "upper"]]


def result(findings: Findings, min_cell: int) -> list[str]:
    outcome, table = findings.development.cohort.outcome, estimates(findings)
    basis = {
        "none": "These figures are apparent: they flatter the model, and no validation was run.",
        "external": "These figures are from patients that the model was not developed on.",
    }.get(
        findings.method, "These figures are corrected for overfitting, for new patients like them."
    )
    said = [
        measure.sentence.format(interval(*table.loc[measure.name], digits=2))
        for measure in findings.scorer.measures
        if measure.sentence
    ]
    if findings.scorer.curved:
        average = number(table.iloc[:, 0]["Eavg"])
        said.append(f"On average, the calibration curve is {average} from the ideal line.")
    if table["lower"].notna().any():
        basis += " Brackets hold 95% intervals."
    lead = [
        f"The model predicts {outcome.target}. {' '.join(said)}",
        f"It was scored on {patients(findings, min_cell)}. {basis}",
    ]
    if skipped := findings.rows - findings.rows_covered:
        count = count_text(skipped, min_cell)
        others = "rows, which" if findings.cluster else "patients, who"
        lead.append(f"It gives no prediction for {count} other {others} have gaps.")
    return lead


def patients(findings: Findings, min_cell: int) -> str:
    rows, events = findings.rows_covered, findings.events
    text = f"{rows:,} {_rows(findings)}"
    if events is not None and not splits_off_few(events, rows, min_cell):
        text += f" with {events:,} events"
    if findings.cluster:
        text += f", in {findings.clusters:,} clusters by {findings.cluster}"
    return text


def _rows(findings: Findings) -> str:
    """A cluster may be one patient, so its rows cannot be counted as patients."""
    return "rows" if findings.cluster else "patients"


def _resampling(findings: Findings) -> list[str]:
    size = f"{findings.resamples} resamples"
    if findings.folds:
        repeats = findings.resamples // findings.folds
        size = f"{repeats} {'repeats' if repeats > 1 else 'repeat'} of {findings.folds} folds"
    if findings.own_splits:
        size += " that the analyst supplied"
    said = [f"Performance was corrected by {_METHODS[findings.method]}, with {size}."]

    repeated = "Every step of development was repeated in each"
    if findings.rows_covered < findings.rows:
        repeated += ", and patients whose gaps left them without a prediction were not scored"
    elif np.isnan(findings.development.table.values).any():
        repeated += ", and patients were scored with their gaps"
    said.append(f"{repeated}.")

    # The caller's folds are checked to keep clusters whole, but their bootstrap samples are not.
    if findings.cluster and (findings.folds or not findings.own_splits):
        said.append(f"Clusters were resampled, keeping each {findings.cluster} whole.")
    if findings.cluster and findings.folds and findings.development.cohort.outcome.has_events:
        said.append(
            "Discrimination was measured on the pooled out-of-fold predictions, after removing "
            "each fold's median shift from the full model on the linear scale."
        )
    return said


def validation_methods(findings: Findings, min_cell: int) -> str:
    cohort, said = findings.development.cohort, []
    if removed := cohort.rows_given - findings.rows:
        text = f"{removed:,} of {cohort.rows_given:,} {_rows(findings)} had no outcome"
        text = shared_text(f"{text}, and were left out.", min_cell)
        said.append(text[0].upper() + text[1:])
    if findings.resamples:
        said.extend(_resampling(findings))
    if findings.failed:
        said.append(f"{findings.failed} resamples failed, and were left out.")
    said.append(findings.scorer.account)
    if findings.interval != "none":
        kind = findings.interval if findings.resamples else "external"
        units = "clusters" if findings.cluster else "patients"
        how = _INTERVALS[kind].format(draws=findings.interval_draws, units=units)
        said.append(f"The 95% intervals of scores are {how}.")
        if cheap_kind(kind) != kind:
            how = _INTERVALS[cheap_kind(kind)].format(draws=DRAWS, units=units)
            said.append(f"Curves and groups have held-out limits, {how}.")
    return " ".join(said)
