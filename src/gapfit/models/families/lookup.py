"""The outcome families, and which of them a model's outcome belongs to."""

import numpy as np
import pandas as pd

from gapfit.data.column_names import find_column
from gapfit.data.values import Level, distinct_values, is_numeric, level_key
from gapfit.errors import DataError, SettingError, require_choice
from gapfit.models.families import binary, continuous, count, survival
from gapfit.models.families.family import Family
from gapfit.models.families.outcome import Outcome
from gapfit.models.formula import Response
from gapfit.scoring.scorer import ExtraScores, Scorer

_MODULES = binary, survival, continuous, count
FAMILIES: dict[str, Family] = {each.FAMILY.outcome.kind: each.FAMILY for each in _MODULES}
FEW_VALUES = 10  # up to here, numbers may well be codes


def family_of(kind: str) -> Family:
    require_choice("The kind of outcome", kind, FAMILIES)
    return FAMILIES[kind]


def scorer_for(outcome: Outcome, curve: str | None, extra: ExtraScores) -> Scorer:
    return family_of(outcome.kind).scorer(outcome, curve, extra)


def choose_outcome(
    response: Response,
    frame: pd.DataFrame,
    event: Level | None,
    horizon: float | None,
    kind: str | None,
) -> Outcome:
    """Without a `kind`, the values decide."""
    if len(response.columns) > 1:
        kind = "time-to-event"
    elif kind is None:
        kind = "binary" if event is not None else _kind_by_values(response.columns[0], frame)
    outcome = family_of(kind).outcome.named(response, event)
    if horizon is None:
        return outcome
    if np.ndim(horizon):
        raise SettingError("A model is developed for one horizon; give several to predict.")
    return outcome.at(horizon)


def _kind_by_values(name: str, frame: pd.DataFrame) -> str:
    series = find_column(frame, name)
    if is_numeric(series):
        values = set(series.dropna().unique())
    else:
        values = set(map(level_key, distinct_values(series)[1]))
    numbers = sum(not isinstance(value, str) for value in values)
    if 2 < numbers == len(values) <= FEW_VALUES:
        others = " or ".join(kind for kind in FAMILIES if kind not in ("binary", "time-to-event"))
        raise DataError(
            f"The outcome {name!r} has {numbers} different values, where an event has two values; "
            f"recode it, or declare it {others} with types= (--type {name}=continuous)."
        )
    return "continuous" if numbers > FEW_VALUES else "binary"
