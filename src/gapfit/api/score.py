"""`gapfit.score`."""

from typing import Any

import numpy as np
import pandas as pd

from gapfit.data.frames import as_frame, as_series
from gapfit.data.schema import to_numbers
from gapfit.data.values import Level, locate
from gapfit.errors import DataError, require_choice
from gapfit.models.families.lookup import FAMILIES, choose_outcome, scorer_for
from gapfit.models.formula import Response
from gapfit.notices import Log
from gapfit.scoring.scorer import ExtraScores, Predictions


def score(
    y: Any,
    risk: Any,
    *,
    horizon: float | None = None,
    kind: str | None = None,
    curve: str | None = None,
    scores: ExtraScores = None,
    event: Level | None = None,
) -> pd.Series:
    """Score predictions against outcomes, paired by position.

    Notices are issued as a `GapfitWarning`, and listed in the result's `attrs["notices"]`.

    Args:
        y: Outcomes, as a model would read them. With a horizon, a frame of times and events.
        risk: Probabilities of the event, expected counts, or a continuous outcome's predictions.
        horizon: The time that the risks are for.
        kind: `"binary"`, `"continuous"` or `"count"`, where the values leave that in doubt.
        curve: As for `validate`.
        scores: More scores, as for `validate`.
        event: The value of y that is the event.

    Returns:
        The scores, indexed by name.

    Example:
        >>> import gapfit as gf
        >>> data = gf.example("pbc").dropna(subset="dead_4y")
        >>> risk = gf.Model("dead_4y ~ age + log(bili)").fit(data).predict(data)
        >>> gf.score(data["dead_4y"], risk)[["C", "Slope"]].round(1).tolist()
        [0.9, 1.0]
    """
    require_choice("kind", kind, [*FAMILIES, None])
    given, log = as_series(risk, "risk"), Log()
    frame = as_frame(y) if horizon is not None else as_series(y, "y").to_frame("y")
    if frame.shape[1] != 1 + (horizon is not None):
        raise DataError("With a horizon, y must be a frame of two columns: the time and the event.")
    if len(frame) != len(given):
        raise DataError(f"y has {len(frame)} rows and risk has {len(given)}; pair them first.")
    if isinstance(y, pd.Series | pd.DataFrame) and isinstance(risk, pd.Series):
        same_labels = y.index.isin(risk.index).all() and risk.index.isin(y.index).all()
        if same_labels and not y.index.equals(risk.index):
            raise DataError("y and risk have their rows in different orders; sort them alike.")
    frame, given = frame.reset_index(drop=True), given.reset_index(drop=True)
    outcome = choose_outcome(Response(tuple(map(str, frame))), frame, event, horizon, kind, "kind")
    outcome, outcomes, known = outcome.read(frame)
    scorer, risks = scorer_for(outcome, curve, scores), to_numbers("risk", given)
    low, high = outcome.bounds
    if (outside := (risks < low) | (risks > high)).any():
        wanted = "probabilities" if outcome.has_events else "predictions"
        span = f"from {low:g} up" if np.isinf(high) else f"from {low:g} to {high:g}"
        raise DataError(f"{locate('risk', given, outside)}; give {wanted} {span}.")

    paired = known & ~np.isnan(risks)
    if not outcome.effective_events(outcomes[paired]):
        wanted = "both" if outcome.has_events else "different"
        raise DataError(
            f"The rows that have a risk do not hold {wanted} outcomes; score more rows."
        )
    if left_out := np.count_nonzero(~paired):
        log.add("rows-not-scored", f"Left out {left_out} rows that lack an outcome or a risk.")
    predictions = Predictions.of(outcomes[paired], risks[paired])
    scored = scorer.score(predictions, np.ones(predictions.y.size), log)
    result = pd.Series(scored.values, pd.Index(scorer.names, name="score"))
    result.attrs["notices"] = log.warn()
    return result
