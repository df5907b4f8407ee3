"""The outcome families, and which of them a model's outcome belongs to."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gapfit.data.column_names import find_column
from gapfit.data.values import Level, distinct_values, is_numeric, level_key
from gapfit.errors import DataError, require_choice
from gapfit.models.families import binary, continuous, count, survival
from gapfit.models.families.family import Family
from gapfit.models.families.outcome import Outcome
from gapfit.models.formula import Response
from gapfit.scoring.scorer import ExtraScores, Scorer

_MODULES = binary, survival, continuous, count
FAMILIES: dict[str, Family] = {each.FAMILY.outcome.kind: each.FAMILY for each in _MODULES}
REGRESSIONS = {each.regression.name.lower(): kind for kind, each in FAMILIES.items()}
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
    horizon: float | Sequence[float] | None,
    kind: str | None,
    setting: str = "types",
    censored: Level | None = None,
) -> Outcome:
    """Without a `kind`, the values decide, or an error names the `setting` that gives one."""
    if len(response.columns) > 1:
        kind = "time-to-event"
    elif kind is None:
        kind = "binary" if event is not None else _kind_by_values(response, frame, setting)
    outcome = family_of(kind).outcome.named(response, event)
    if censored is not None:
        outcome = outcome.censored_by(censored)
    return outcome if horizon is None else outcome.at(horizon)


def _kind_by_values(response: Response, frame: pd.DataFrame, setting: str) -> str:
    name = response.columns[0]
    series = find_column(frame, name)
    if is_numeric(series):
        values = series.dropna().unique().astype(float)
        numbers = values.size
    else:
        keys = set(map(level_key, distinct_values(series)[1]))
        values = np.array([np.nan if isinstance(key, str) else key for key in keys], float)
        numbers = np.count_nonzero(~np.isnan(values))
    are_numbers = 2 < numbers == values.size
    if are_numbers and response.has_exposure and (values == np.abs(values.round())).all():
        raise DataError(
            f"The outcome {name!r} holds whole numbers and the formula has offset(log()), so "
            f"Poisson regression may be meant, or linear; {_how_to_declare(name, setting)}."
        )
    if are_numbers and numbers <= FEW_VALUES:
        raise DataError(
            f"The outcome {name!r} has {numbers} different values, where an event has two values; "
            f"recode it, or {_how_to_declare(name, setting)}."
        )
    return "continuous" if numbers > FEW_VALUES else "binary"


def _how_to_declare(name: str, setting: str) -> str:
    kinds = [kind for kind in FAMILIES if kind not in ("binary", "time-to-event")]
    if setting == "family":
        families = (repr(family) for family, kind in REGRESSIONS.items() if kind in kinds)
        return f"choose {' or '.join(families)} with family= (--family)"
    options = " or ".join(f"--type {name}={kind}" for kind in kinds)
    remedy = f"declare it {' or '.join(kinds)} with {setting}="
    return f"{remedy} ({options})" if setting == "types" else remedy
