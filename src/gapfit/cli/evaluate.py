import sys
from typing import Literal

import gapfit
from gapfit.cli.options import Horizons, Repeated, Reporting, cluster_of
from gapfit.cli.output import Destination
from gapfit.cli.reading import Reading
from gapfit.data.outputs import MODEL


def evaluate(
    model: str,
    file: str,
    /,
    *,
    recalibrate: Destination = None,
    keep_slope: bool = False,
    horizon: Horizons = (),
    outcome: str | None = None,
    event: str | None = None,
    censored: str | None = None,
    cluster: str | None = None,
    no_cluster: bool = False,
    curve: Literal["gam", "rcs", "lowess"] | None = None,
    score: Repeated = (),
    censoring: Literal["marginal", "predictors"] = "marginal",
    seed: int = 1,
    reporting: Reporting = Reporting(),
    reading: Reading = Reading(),
) -> None:
    """Score a saved model on another cohort.

    Args:
        model: A model file, from gapfit fit.
        file: The other cohort, with its outcomes.
        recalibrate: Write a new model file here, with intercept and slope fitted to this cohort.
        keep_slope: Recalibrate the intercept alone.
        horizon: For a time to event, another time to score the risks at. Repeatable.
        outcome: The outcome's column, if its name differs here.
        event: The outcome's value that is the event, if that differs here.
        censored: The status that means censoring, if that differs here.
        cluster: A column whose rows are resampled together for the intervals.
        no_cluster: Resample rows, even if a patient's identifier repeats.
        curve: The calibration curve.
        score: An optional score: Brier_scaled, R2 or O/E. Repeatable.
        censoring: For a time to event, whether the weights for censoring depend on the predictors.
        seed: For the intervals.
    """
    reporting.check_outputs((MODEL, recalibrate), inputs=[model, file])
    fitted, data = gapfit.load(model), reading.read(file)
    fitted = fitted.at(horizon) if horizon else fitted
    reporting.check_columns(data)
    result = gapfit.evaluate(
        fitted,
        data,
        outcome=outcome,
        event=event,
        censored=censored,
        cluster=cluster_of(cluster, no_cluster),
        curve=curve,
        scores=score,
        censoring=censoring,
        seed=seed,
    )
    reporting.show(result)
    if recalibrate:
        updated = result.recalibrate(slope=not keep_slope)
        # Real rows are there only if whoever saved the first file insisted on them.
        updated.save(
            recalibrate,
            force=reporting.force,
            allow_patient_rows=True,
            min_cell=reporting.min_cell,
        )
        print(f"- {updated.notices[-1]}", file=sys.stderr)
