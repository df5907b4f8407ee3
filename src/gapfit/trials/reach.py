"""Whether the assumptions and shifts that were asked for reach the values they were meant for."""

from collections.abc import Mapping

import numpy as np

from gapfit.arrays import Mask
from gapfit.errors import SettingError
from gapfit.notices import Log
from gapfit.trials import paths
from gapfit.trials.endpoints import Endpoint
from gapfit.trials.estimand import Estimand
from gapfit.trials.settings import Settings
from gapfit.trials.shifts import may_move, read_shifts


def check_reach(
    estimand: Estimand, endpoints: Mapping[str, Endpoint], settings: Settings, log: Log
) -> None:
    for name, endpoint in endpoints.items():
        _check_further_outcome(estimand, name, endpoint, settings, log)
    for shift in read_shifts(estimand.layout, settings.delta):
        if not any(may_move(estimand, shift, each).any() for each in endpoints.values()):
            message = (
                "A shift of {} moves no value that an outcome rests on; check its visits and its "
                "condition."
            )
            log.add("shift-unused", message, [shift.variable])
    _note_dropouts_without_event(estimand, log)


def _check_further_outcome(
    estimand: Estimand, name: str, endpoint: Endpoint, settings: Settings, log: Log
) -> None:
    """A patient has one event for all variables, so it cannot follow each one's own dropout."""
    layout, variable = estimand.layout, endpoint.variable
    if variable is None or variable not in layout.further_variables:
        return
    as_main = Estimand.of(layout.judged_on(variable), settings.assume, settings.reference)
    reached = _departing_gaps(estimand, endpoint)
    missed = int((_departing_gaps(as_main, endpoint) & ~reached).any(axis=0).sum())
    if missed and not reached.any():
        raise SettingError(
            f"The assumption reaches none of the gaps in {name!r}, since dropout is judged on the "
            "main outcome; make it the main outcome of a design of its own."
        )
    if missed:
        message = (
            f"{missed:,} patients lost {{}} before they dropped out of the main outcome, so those "
            "gaps are missing at random; to assume otherwise, make it the main outcome."
        )
        log.add("assumption-not-applied", message, [name])


def _departing_gaps(estimand: Estimand, endpoint: Endpoint) -> Mask:
    """The outcome's gaps (slots, patients) that are not taken as missing at random."""
    layout, slots = estimand.layout, endpoint.slots
    after = [(estimand.first <= layout.period_of(i)) & paths.may_apply(layout, i) for i in slots]
    return np.asarray(np.isnan(estimand.analysed_values()[slots]) & after & estimand.departs)


def _note_dropouts_without_event(estimand: Estimand, log: Log) -> None:
    layout, events = estimand.layout, estimand.layout.design.intercurrent
    if layout.event_period is None:
        return
    unrecorded = np.isnan(layout.event_period) & (estimand.first == layout.times.size)
    if count := int((unrecorded & paths.dropped_out(layout)).sum()):
        message = (
            f"{count:,} patients dropped out with no {{}}. Their gaps are missing at random, but "
            "curves and outcomes of that event count them as having it on leaving."
        )
        log.add("dropout-without-event", message, [str(events.time or events.visit)])
