"""Multiple imputation of a trial under an estimand: what the analysis calls."""

from collections.abc import Sequence

import numpy as np

from gapfit.arrays import Cube
from gapfit.errors import SettingError
from gapfit.imputation.delta import Shift
from gapfit.notices import Log
from gapfit.trials import schedule
from gapfit.trials.estimand import COPY_REFERENCE, JUMP_TO_REFERENCE, MAR, Estimand
from gapfit.trials.reference import Reference
from gapfit.trials.shifts import VisitShift
from gapfit.trials.steps import Assumptions


def impute_trial(
    estimand: Estimand, shifts: Sequence[VisitShift], count: int, seed: tuple[int, ...]
) -> Cube:
    """The completed values, shaped (imputations, slots, patients).

    Values that the estimand replaces are drawn too: they differ from the layout's wherever
    `estimand.analysed_values()` is NaN. For a bootstrap sample, give `estimand.taking(rows)`.
    """
    layout, assumption = estimand.layout, estimand.rules[0].assumption
    is_plain = len(estimand.rules) == 1 and layout.event_period is None
    is_plain &= all(np.isin(layout.series[s.variable][1:], s.slots).all() for s in shifts)
    if not is_plain or assumption not in (MAR, JUMP_TO_REFERENCE, COPY_REFERENCE):
        raise SettingError("Imputation cannot serve this estimand; use conditional means.")
    by_variable: dict[str, list[Shift]] = {}
    for shift in shifts:
        by_variable.setdefault(shift.variable, []).append(Shift(shift.by, shift.where))
    arm = estimand.reference_arm
    reference = None if arm is None else Reference(arm, assumption == JUMP_TO_REFERENCE)
    assumed = Assumptions(by_variable, reference)
    return schedule.impute_trial(layout, layout.outcome_variable, assumed, count, seed)


def note_models(estimand: Estimand, log: Log) -> None:
    """Once for each analysis: where the models differ from what the design asks."""
    variables = estimand.layout.design.variables
    smooth = [name for name, variable in variables.items() if variable.smooth]
    if smooth and estimand.reference_arm is not None:
        message = "Against a reference arm, {} has a model for each visit."
        log.add("smooth-not-used", message, smooth)
