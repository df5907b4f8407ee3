"""Refusing a cohort whose follow-up cannot show the risk that a model predicts."""

from dataclasses import replace

import numpy as np

from gapfit.arrays import Matrix
from gapfit.data.values import level_key
from gapfit.errors import DataError, listed
from gapfit.models.cohort import Cohort
from gapfit.models.families.survival.at_risk import MOST_UNSEEN
from gapfit.models.families.survival.outcome import SurvivalOutcome
from gapfit.models.fitted import Fitted
from gapfit.notices import Log

_ENOUGH_ROWS = 500  # for a mean risk


def require_the_same_causes(fitted: Fitted, cohort: Cohort) -> None:
    """A cohort may have coded deaths as censored, or have another word for censoring."""
    then, now = fitted.outcome, cohort.outcome
    if not (isinstance(then, SurvivalOutcome) and isinstance(now, SurvivalOutcome)):
        return
    if not then.competing:
        return
    remedy = "confirm which status is censoring with censored= (--censored)"
    if not (cohort.y["cause"] > 1).any():
        raise DataError(
            f"The model allows for competing events, but {now.status!r} shows none, and counting "
            "them as censored would overstate the observed risk; give them a status of their own "
            f"or, if there were none, {remedy}."
        )
    known = set(map(level_key, then.competing))
    new = [level for level in now.competing if level_key(level) not in known]
    if new and len(new) < len(now.competing):  # if all are new, the cohort has its own codes
        raise DataError(
            f"{now.status!r} holds {listed(new)}, which development did not; recode any that means "
            f"censoring or, if it competes with the event, {remedy}."
        )


def require_early_entry(fitted: Fitted, cohort: Cohort, values: Matrix) -> None:
    """The observed risk runs from the cohort's first entry, and the predicted from the start."""
    outcome = cohort.outcome
    if not (isinstance(outcome, SurvivalOutcome) and outcome.has_delayed_entry):
        return
    if (first_entry := cohort.y["entry"].min()) <= 0:
        return
    some = np.ascontiguousarray(values[:, :: 1 + values.shape[1] // _ENOUGH_ROWS])
    times = fitted.outcome.at([first_entry, min(outcome.horizons)])
    risks = replace(fitted, _lines=()).checked_predictions(some, Log(), outcome=times)
    unseen, whole = np.nansum(risks, axis=1)
    if unseen > MOST_UNSEEN * whole:
        raise DataError(
            f"Nobody enters before {outcome.entry} = {first_entry:g}, by when {unseen / whole:.0%} "
            "of the predicted risk has passed, so this cohort cannot show it; fit the model from "
            "that time, by raising development's earlier entry times to it."
        )
