"""The imputation model, as the design file prespecifies it."""

from typing import Literal

from msgspec import field

from gapfit.trials.declared import Declared


class DeclaredImputation(Declared):
    terms: list[str] | None = None  # in place of those that the data would choose among
    by_arm: bool = False
    scales: dict[str, Literal["identity", "sqrt", "log"]] = field(default_factory=dict)
