"""An outcome, as the design file declares it."""

import math

from msgspec import field

from gapfit.trials.declared import Declared, require


class DeclaredOutcome(Declared):
    value: str | None = None
    average: str | None = None
    time_to: str | list[str] | None = None  # an event, or the first of several
    by: float | None = None  # the share who have had it by this time
    up_to: float | None = None  # or the mean time without it, up to this one
    if_dead: float | None = None
    adjust: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        kinds = [self.value, self.average, self.time_to or None]
        require(
            kinds.count(None) == 2, "give the outcome either a value or an average, or a time_to"
        )
        horizons = [time for time in (self.by, self.up_to) if time is not None]
        require(
            len(horizons) == (1 if self.time_to else 0),
            "an outcome with time_to, and no other, takes one of by and up_to",
        )
        if self.if_dead is not None:
            require(math.isfinite(self.if_dead), "if_dead must be a number")
            require(not self.time_to, "time_to takes no if_dead; list death among its events")
