"""Multiple imputation of a trial under an estimand: what the analysis calls."""

from collections.abc import Sequence

import numpy as np

from gapfit.arrays import Cube
from gapfit.imputation.steps import run_schedule
from gapfit.notices import Log
from gapfit.trials.estimand import Estimand
from gapfit.trials.history import History
from gapfit.trials.reference import require_means
from gapfit.trials.scales import variable_models
from gapfit.trials.schedule import schedule
from gapfit.trials.shifts import VisitShift
from gapfit.trials.steps import TrialSteps, bars_smoothing


def impute_trial(
    estimand: Estimand, shifts: Sequence[VisitShift], count: int, seed: tuple[int, ...]
) -> Cube:
    """The completed values, shaped (imputations, slots, patients).

    Values that the estimand replaces are drawn too: they differ from the layout's wherever
    `estimand.analysed_values()` is NaN. For a bootstrap sample, give `estimand.taking(rows)`.
    """
    require_means(estimand)
    history = History(estimand, count)
    for _ in run_schedule(history, schedule(TrialSteps(history, estimand, shifts, seed))):
        pass
    return np.stack(history.values, axis=1)


def note_models(estimand: Estimand, log: Log) -> None:
    """Once for each analysis: what the data chose, and where the design could not be followed."""
    design = estimand.layout.design
    smooth = [name for name, variable in design.variables.items() if variable.smooth]
    if smooth and (reason := bars_smoothing(estimand)):
        log.add("smooth-not-used", f"With {reason}, {{}} has a model for each visit.", smooth)
    for name, model in variable_models(estimand).items():
        if model.scale.power != 1 and name not in design.imputation.scales:
            scale = "square-root" if model.scale.power else "log"
            log.add(
                "imputed-transformed",
                f"Being skewed, {{}} is imputed on the {scale} scale.",
                [name],
            )
