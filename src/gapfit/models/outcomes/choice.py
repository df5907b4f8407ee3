"""Which kind of outcome a formula's left side is."""

from collections.abc import Sequence

import pandas as pd

from gapfit.data.frames import find_column
from gapfit.data.schema import Level, distinct_values, is_numeric, level_key
from gapfit.errors import DataError, SettingError
from gapfit.models.outcomes import Outcome
from gapfit.models.outcomes.binary import BinaryOutcome
from gapfit.models.outcomes.continuous import ContinuousOutcome
from gapfit.models.outcomes.survival import SurvivalOutcome

FEW_VALUES = 10  # up to here, numbers may well be codes


def choose_outcome(
    columns: Sequence[str],
    frame: pd.DataFrame,
    event: Level | None,
    horizon: float | None,
    kind: object,
) -> Outcome:
    """`columns` is one name, or a time and a status. `kind` is any type that was declared."""
    if len(columns) == 2:
        survival = SurvivalOutcome(columns[0], columns[1], event, None)
        if horizon is None:
            raise SettingError(
                f"{survival.name} needs the time to predict the risk by; give horizon= (--horizon)."
            )
        return survival.at(horizon)
    if horizon is not None:
        raise SettingError(
            "A horizon is for a time to event; write the outcome as Surv(time, event)."
        )
    (name,) = columns
    if kind is None and event is None:
        series = find_column(frame, name)
        values = (
            series.dropna().unique()
            if is_numeric(series)
            else {*map(level_key, distinct_values(series)[1])}
        )
        numbers = sum(not isinstance(value, str) for value in values)
        if 2 < numbers == len(values) <= FEW_VALUES:
            raise DataError(
                f"The outcome {name!r} has {numbers} different values, "
                "where an event has two values; "
                "recode it, or if it is a measure, "
                f"declare it with types= (--type {name}=continuous)."
            )
        kind = "continuous" if numbers > FEW_VALUES else "binary"
    return (
        ContinuousOutcome(name).elsewhere(None, event)
        if kind == "continuous"
        else BinaryOutcome(name, event)
    )
