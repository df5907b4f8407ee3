"""How few events lie behind each cause's hazard, in each stratum and up to each horizon."""

import itertools
from collections.abc import Iterator

import numpy as np

from gapfit.arrays import Mask, Matrix, Outcomes
from gapfit.models.design import Design
from gapfit.models.families.outcome import Outcome
from gapfit.models.families.survival.outcome import SurvivalOutcome
from gapfit.models.support import Support

_MERGE_CAUSES = "merge that cause with another, or choose another horizon"


def of_events(outcome: Outcome, y: Outcomes, design: Design, values: Matrix) -> Iterator[Support]:
    """Hazards are exact at the horizons, so subtraction shows the events between any two."""
    if not isinstance(outcome, SurvivalOutcome):
        return
    horizons = sorted(outcome.horizons)
    for cause, name in enumerate(outcome.causes, 1):
        events = y["cause"] == cause
        if cause > 1:
            yield Support(int(events.sum()), f"had {name}", "merge that cause with another")
        for where, rows in _strata(design, values).items():
            times = y["time"][events & rows]
            if where or cause > 1 or horizons[1:]:  # otherwise it is the outcome's own group
                remedy = _MERGE_CAUSES if cause > 1 else "choose a later horizon"
                yield Support(
                    int(np.sum(times <= horizons[0])),
                    f"{where}had {name} by {horizons[0]:g}",
                    f"merge that stratum with another, or {remedy}" if where else remedy,
                )
            for start, end in itertools.pairwise(horizons):
                yield Support(
                    int(np.sum((start < times) & (times <= end))),
                    f"{where}had {name} between {start:g} and {end:g}",
                    "choose horizons that are further apart",
                )


def _strata(design: Design, values: Matrix) -> dict[str, Mask]:
    if not design.strata:
        return {"": np.ones(values.shape[1], bool)}
    codes = design.stratum_codes(values)
    return {f"in {design.names[place]} ": codes == place for place in design.strata}
