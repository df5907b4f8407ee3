"""Intercurrent events (ICH E9(R1)), as the design file declares them."""

from typing import Literal

from msgspec import field

from gapfit.trials.declared import Declared, Level, require

Assumption = Literal["MAR", "jump-to-reference", "copy-reference", "copy-increments", "last-mean"]
# Values seen after the event are kept by the first, and replaced by the second.
EventStrategy = Literal["treatment-policy", "hypothetical"]


class DeclaredReason(Declared):
    """What is left out comes from the table of events."""

    assume: Assumption | None = None
    strategy: EventStrategy | None = None


class DeclaredEvents(Declared):
    """With neither `time` nor `visit`, the event is dropout."""

    time: str | None = None  # a column; the visits after that time are affected
    visit: str | None = None  # or a column with the first visit that is affected
    reason: str | None = None  # a column; by default, the design's dropout_reason
    reference: Level | None = None
    assume: Assumption = "MAR"
    strategy: EventStrategy = "treatment-policy"
    reasons: dict[str, Assumption | DeclaredReason] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require(not (self.time and self.visit), "give intercurrent events either a time or a visit")
