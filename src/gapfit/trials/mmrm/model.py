"""The fit that both methods rest on, with simpler covariances to fall back on, and its words."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from gapfit.arrays import Matrix
from gapfit.errors import DataError
from gapfit.notices import Log
from gapfit.trials.mmrm.fitting import Fit, NotConverged, fit
from gapfit.trials.mmrm.measures import Cells
from gapfit.trials.mmrm.patterns import Patterns
from gapfit.trials.mmrm.structures import LABELS, structures_from
from gapfit.trials.settings import Settings
from gapfit.workers import one_library_thread

Result = TypeVar("Result")

_EXACT = 1e-8  # of a visit's variance, left unexplained


def fit_visits(
    variable: str,
    x: Matrix,
    y: Matrix,
    cells: Cells,
    settings: Settings,
    log: Log,
    then: Callable[[Fit], Result],
) -> Result:
    """`then` may refit. If that fails, the next structure is tried, so that all fits share one."""
    groups = cells.arm if settings.covariance_by_arm else np.zeros_like(cells.arm)
    if (np.nanmin(y, axis=0) == np.nanmax(y, axis=0)).any():
        raise DataError(
            f"{variable!r} is the same for everyone at some visit; leave that visit out of the "
            "design, or if it is baseline, make it the design's start."
        )
    with one_library_thread(compiled=True):
        patterns = Patterns.of(x, y, groups, cells.count)
        if (patterns.variances < _EXACT * np.nanvar(y, axis=0)).any():
            raise DataError(
                f"At some visit, {variable!r} follows exactly from the arm and the adjusting "
                "columns; leave that visit out of the design, or adjust for less."
            )
        structures = structures_from(settings.covariance, patterns.visits)
        for structure in structures:
            try:
                result = then(fit(patterns, structure))
            except NotConverged:
                continue
            if structure is not structures[0]:
                message = (
                    f"The {LABELS[settings.covariance]} covariance of {{}} could not be estimated, "
                    f"so {LABELS[structure.name]} was used."
                )
                # Subgroups are asked for after the result's notices are made, so they warn.
                own = Log() if cells.subgroup_names[1:] else log
                own.add("covariance-simplified", message, [variable])
                if own is not log:
                    own.warn()
            return result
    remedy = "one covariance for all arms" if settings.covariance_by_arm else "fewer visits"
    raise DataError(
        f"No covariance of {variable!r} could be estimated, since too few were seen, or a visit "
        f"repeats another; use {remedy}, or adjust for less."
    )


def covariance_in_words(full: Fit) -> str:
    apart = " for each arm" if full.curvature.patterns.group_count > 1 else ""
    return f"{LABELS[full.curvature.structure.name]} covariance{apart}"


def terms_in_words(cells: Cells, adjust: list[int]) -> str:
    names = [cells.layout.slots[index].column.name for index in adjust]
    effects = f" and its own effects of {', '.join(names)}" if names else ""
    return f"Each visit had its own mean for each arm{effects}"
