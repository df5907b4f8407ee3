"""The settings of `impute`, as the caller gives them."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, NamedTuple

from gapfit.data.values import Level
from gapfit.errors import SettingError, require_count


@dataclass(frozen=True)
class OnlyIf:
    """A column that applies only under a condition, such as cigarettes a day for smokers.

    Args:
        condition: Such as `"smoker == 'yes'"`. Its columns may themselves be imputed.
        otherwise: The value where it does not apply, such as 0. By default that is left blank.

    Example:
        >>> import gapfit as gf
        >>> air = gf.example("airquality")
        >>> rule = gf.OnlyIf("Month > 5")
        >>> completed = gf.impute(air, m=1, iterations=2, only_if={"Ozone": rule})[0]
        >>> completed.Month[completed.Ozone.isna()].unique().tolist()
        [5]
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
        visits: In a trial, the times or labels of the visits to shift. By default, all of them.

    Example:
        >>> import gapfit as gf
        >>> air = gf.example("airquality")
        >>> plain = gf.impute(air, m=1, iterations=2)[0]
        >>> lower = gf.impute(air, m=1, iterations=2, delta=gf.Delta("Ozone", -10))[0]
        >>> float((lower.Ozone - plain.Ozone)[air.Ozone.isna()].mean())
        -10.0
    """

    column: Hashable
    by: float
    _: KW_ONLY
    where: str | None = None
    visits: Sequence[float | str] | None = None


def as_deltas(given: Any) -> tuple[Delta, ...]:
    """From one, from several, or from a number for each column."""
    if isinstance(given, Mapping):
        given = [Delta(column, by) for column, by in given.items()]
    deltas = tuple(given) if isinstance(given, Sequence) else (given,)
    if not all(
        isinstance(d, Delta) and isinstance(d.by, Real) and math.isfinite(d.by) for d in deltas
    ):
        raise SettingError("delta must map columns to numbers, or list gapfit.Delta objects.")
    return deltas


class AnalysisSettings(NamedTuple):
    formula: str
    family: str | None = None
    event: Level | None = None
    censored: Level | None = None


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
    only_if: Mapping[Hashable, str | OnlyIf | None]
    delta: Sequence[Delta]
    ignore: Any
    cluster: str | None = None
    by: Sequence[Hashable] = ()
    analysis: AnalysisSettings | None = None

    def __post_init__(self) -> None:
        for setting in ("m", "iterations", "donors"):
            require_count(setting, getattr(self, setting))
        require_count("seed", self.seed, least=0)
