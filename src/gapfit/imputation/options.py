"""The settings of `impute`, as the caller gives them."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from gapfit.data.schema import Level
from gapfit.errors import require_count


@dataclass(frozen=True)
class OnlyIf:
    """A column that applies only under a condition, such as cigarettes a day for smokers.

    Args:
        condition: Such as `"smoker == 'yes'"`. Its columns may themselves be imputed.
        otherwise: The value where it does not apply, such as 0. By default that is left blank.
    """

    condition: str
    _: KW_ONLY
    otherwise: Level | None = None


@dataclass(frozen=True)
class Delta:
    """A departure from missing at random: imputed values differ from what the data predict.

    Args:
        column: The column to shift.
        by: What to add: in the column's units, or to the log-odds of higher levels.
        where: A condition that picks a subgroup, such as `"arm == 'drug'"`.
    """

    column: Hashable
    by: float
    _: KW_ONLY
    where: str | None = None


@dataclass(frozen=True)
class Options:
    m: int
    iterations: int
    seed: int
    methods: Any
    donors: int
    predictors: str | Mapping[Hashable, Sequence[Hashable]] | None
    auxiliary: Sequence[Hashable]
    order: str | Sequence[Hashable] | None
    bounds: Mapping[Hashable, tuple[float | None, float | None]]
    derived: Mapping[Hashable, str]
    only_if: Mapping[Hashable, str | OnlyIf]
    delta: Sequence[Delta]
    ignore: Any

    def __post_init__(self) -> None:
        for setting in ("m", "iterations", "donors"):
            require_count(setting, getattr(self, setting))
        require_count("seed", self.seed, least=0)
