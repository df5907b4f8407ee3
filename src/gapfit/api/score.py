"""`gapfit.score`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from gapfit.arrays import Matrix
from gapfit.data.frames import as_frame, as_series
from gapfit.data.schema import to_numbers
from gapfit.data.table import Table
from gapfit.data.values import Level, locate, plain
from gapfit.errors import DataError, SettingError, require_choice
from gapfit.models.families.lookup import FAMILIES, choose_outcome
from gapfit.models.families.outcome import Outcome
from gapfit.models.formula import Response
from gapfit.notices import Log
from gapfit.scoring.scorer import ExtraScores, Predictions
from gapfit.validation.horizons import LEVEL
from gapfit.validation.targets import Scoring


def score(
    y: Any,
    risk: Any,
    *,
    horizon: float | Sequence[float] | None = None,
    kind: str | None = None,
    curve: str | None = None,
    scores: ExtraScores = None,
    event: Level | None = None,
    censored: Level | None = None,
    censoring: Any = "marginal",
) -> pd.Series:
    """Score predictions against outcomes, paired by position.

    Notices are issued as a `GapfitWarning`, and listed in the result's `attrs["notices"]`.

    Args:
        y: Outcomes, as a model would read them. With a horizon, a frame of times and statuses,
            after any column of entry times.
        risk: Probabilities of the event, expected counts, or a continuous outcome's predictions.
            For a list of horizons, a column for each.
        horizon: The time that the risks are for, or a list of them.
        kind: `"binary"`, `"continuous"` or `"count"`, where the values leave that in doubt.
        curve: As for `validate`.
        scores: More scores, as for `validate`.
        event: The value of y that is the event. Other events compete with it.
        censored: The status that means censoring, unless that is 0.
        censoring: `"marginal"`, or a frame of the predictors that censoring may depend on.

    Returns:
        The scores, indexed by name, or for several horizons by horizon and name.

    Example:
        >>> import gapfit as gf
        >>> data = gf.example("pbc").dropna(subset="dead_4y")
        >>> risk = gf.Model("dead_4y ~ age + log(bili)").fit(data).predict(data)
        >>> gf.score(data["dead_4y"], risk)[["C", "Slope"]].round(1).tolist()
        [0.9, 1.0]
    """
    require_choice("kind", kind, [*FAMILIES, None])
    frame = as_frame(y) if horizon is not None else as_series(y, "y").to_frame("y")
    if horizon is not None and frame.shape[1] not in (2, 3):
        raise DataError(
            "With a horizon, y must be a frame of two columns: the time and the event. "
            "For delayed entry, put the time of entry before them."
        )
    frame, log = frame.reset_index(drop=True), Log()
    response = Response(tuple(map(str, frame)))
    outcome = choose_outcome(response, frame, event, horizon, kind, "kind", censored)
    columns = _by_output(risk, outcome.for_prediction().horizons if is_list_like(horizon) else ())
    _require_paired(y, len(frame), "risk", risk, len(columns[0]))
    outcome, outcomes, known = outcome.read(frame)
    risks = _read_risks(columns, outcome)

    paired = known & ~np.isnan(risks).any(axis=0)
    if not outcome.effective_events(outcomes[paired]):
        wanted = "both" if outcome.has_events else "different"
        raise DataError(
            f"The rows that have a risk do not hold {wanted} outcomes; score more rows."
        )
    if left_out := np.count_nonzero(~paired):
        log.add("rows-not-scored", f"Left out {left_out} rows that lack an outcome or a risk.")
    predictors = []
    if not isinstance(censoring, str):
        given = as_frame(censoring.to_frame() if isinstance(censoring, pd.Series) else censoring)
        _require_paired(y, len(frame), "censoring", censoring, len(given))
        predictors.append(Table.of(given[paired], None, log))
    elif censoring != "marginal":
        raise SettingError(
            "score sees no predictors, so censoring must be 'marginal', or a frame of those that "
            "censoring may depend on."
        )

    scoring = Scoring(curve, scores, "predictors" if predictors else "marginal")
    once, found = np.ones(paired.sum()), []
    for target in scoring.targets(outcome, outcomes[paired], once > 0, predictors, log):
        scorer, predictions = target.scorer, Predictions.of(target.y, risks[target.output, paired])
        values = scorer.score(predictions, once, log).values
        scorer.notice_assumptions(predictions, log)
        found.append(pd.Series(values, pd.Index(scorer.names, name="score")))
    result = found[0]
    if len(found) > 1:
        result = pd.concat(found, keys=[*map(plain, outcome.horizons)], names=[LEVEL])
    result.attrs["notices"] = log.warn()
    return result


def _by_output(risk: Any, listed_horizons: Sequence[float]) -> list[pd.Series]:
    """Columns that are named by numbers are matched to the horizons, and others taken in order."""
    if not listed_horizons:
        return [as_series(risk, "risk")]
    table = (
        pd.DataFrame(risk) if isinstance(risk, np.ndarray | list | pd.Series) else as_frame(risk)
    )
    if set(listed_horizons) <= set(table.columns) and isinstance(risk, pd.DataFrame):
        table = table[list(listed_horizons)]
    elif table.shape[1] != len(listed_horizons) or table.columns.name == LEVEL:
        raise DataError("With a list of horizons, risk must have a column for each of them.")
    return [column for _, column in table.items()]


def _require_paired(y: Any, rows: int, name: str, other: Any, other_rows: int) -> None:
    if rows != other_rows:
        raise DataError(f"y has {rows} rows and {name} has {other_rows}; pair them first.")
    if isinstance(y, pd.Series | pd.DataFrame) and isinstance(other, pd.Series | pd.DataFrame):
        same_labels = y.index.isin(other.index).all() and other.index.isin(y.index).all()
        if same_labels and not y.index.equals(other.index):
            raise DataError(f"y and {name} have their rows in different orders; sort them alike.")


def _read_risks(columns: Sequence[pd.Series], outcome: Outcome) -> Matrix:
    low, high = outcome.bounds
    found = []
    for column in columns:
        given = column.reset_index(drop=True)
        risks = to_numbers("risk", given)
        if (outside := (risks < low) | (risks > high)).any():
            wanted = "probabilities" if outcome.has_events else "predictions"
            span = f"from {low:g} up" if np.isinf(high) else f"from {low:g} to {high:g}"
            raise DataError(f"{locate('risk', given, outside)}; give {wanted} {span}.")
        found.append(risks)
    return np.array(found)
