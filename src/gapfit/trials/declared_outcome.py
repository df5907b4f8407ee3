"""An outcome, as the design file declares it."""

from msgspec import field

from gapfit.trials.declared import Declared, require


class DeclaredOutcome(Declared):
    value: str | None = None
    average: str | None = None
    adjust: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        require(
            (self.value is None) != (self.average is None),
            "give the outcome either a value or an average",
        )
