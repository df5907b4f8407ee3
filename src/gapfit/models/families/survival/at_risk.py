"""Whether enough patients are under observation for risks at a horizon to be scored."""

import numpy as np

from gapfit.arrays import Indices, Outcomes
from gapfit.errors import DataError
from gapfit.models.families.outcome import Outcome
from gapfit.models.families.survival.observed import observed_risk
from gapfit.models.families.survival.outcome import SurvivalOutcome
from gapfit.models.families.survival.times import count_at_risk
from gapfit.notices import Log

FEWEST_AT_RISK = 10  # they stand for everyone who is free of events, so one can decide a score
MOST_UNSEEN = 0.05  # the share of a risk that may lie before anyone is observed
_FIGURES = 3  # of a suggested horizon


def require_enough_at_risk(outcome: SurvivalOutcome, y: Outcomes, log: Log) -> None:
    """Few may be left if nobody was lost, since then nobody stands for anyone else."""
    horizon = outcome.horizon
    some_lost = outcome.has_delayed_entry or np.any((y["cause"] == 0) & (y["time"] < horizon))
    if some_lost and (left := int(count_at_risk(y, horizon))) < FEWEST_AT_RISK:
        patients = "1 patient is" if left == 1 else f"{left} patients are"
        raise DataError(
            f"Only {patients} at risk at {outcome.time} = {horizon:g}, and scores at a horizon "
            f"need {FEWEST_AT_RISK}; {_remedy(y, horizon)}."
        )
    if outcome.has_delayed_entry:
        _check_early_risk_sets(outcome, y, log)


def enters_too_late(outcome: Outcome, y: Outcomes, rows: Indices) -> bool:
    """Whether some rows came under observation only after a real part of everyone's risk."""
    if not (isinstance(outcome, SurvivalOutcome) and outcome.has_delayed_entry):
        return False
    unseen, whole = (
        observed_risk(y, time)[0] for time in (y["entry"][rows].min(), outcome.horizon)
    )
    return bool(unseen > MOST_UNSEEN * whole)


def _remedy(y: Outcomes, horizon: float) -> str:
    times = np.unique(y["time"][y["time"] > 0])
    steps = 10.0 ** np.minimum(np.floor(np.log10(times)) + 1 - _FIGURES, 0)
    rounded = np.floor(times / steps + 1e-9) * steps
    rounded = np.array([float(f"{time:g}") for time in np.unique(rounded)])  # as they are shown
    first_event = y["time"][y["event"] == 1].min(initial=np.inf)
    supported = rounded[(count_at_risk(y, rounded) >= FEWEST_AT_RISK) & (rounded >= first_event)]
    if not supported.size:
        return "no horizon has so many after the first event, so use more patients"
    nearest = supported[np.abs(supported - horizon).argmin()]
    return f"the nearest horizon that these data support is {nearest:g}"


def _check_early_risk_sets(outcome: SurvivalOutcome, y: Outcomes, log: Log) -> None:
    """An event among the first few to enter is taken to be as common in all who enter later."""
    last_entry = y["entry"][y["entry"] < outcome.horizon].max()
    early = (y["cause"] > 0) & (y["time"] <= last_entry)
    times, ended = np.unique(y["time"][early], return_counts=True)
    at_risk = count_at_risk(y, times)
    remedy = "leave out the time before enough had entered, by raising the earliest entry times"
    if (emptied := at_risk == ended).any():
        raise DataError(
            f"Everyone at risk at {outcome.time} = {times[emptied][-1]:g} has an event then, so "
            f"those who enter later can show nothing of the risk; {remedy}."
        )
    if (at_risk < FEWEST_AT_RISK).any():
        log.add(
            "few-entered",
            f"Some events came when under {FEWEST_AT_RISK} had entered, which makes the observed "
            f"risks very uncertain; {remedy}.",
        )
