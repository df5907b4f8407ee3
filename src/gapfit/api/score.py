"""`gapfit.score`."""

from typing import Any

import numpy as np
import pandas as pd

from gapfit.data.frames import as_series
from gapfit.data.schema import Level, locate, to_numbers
from gapfit.errors import DataError
from gapfit.models.outcomes.binary import read_binary
from gapfit.notices import Log
from gapfit.validation.scores.binary import BinaryScorer
from gapfit.validation.scores.protocol import ExtraScores, Predictions


def score(
    y: Any,
    risk: Any,
    *,
    curve: str = "gam",
    scores: ExtraScores = None,
    event: Level | None = None,
) -> pd.Series:
    """Score risks against outcomes, paired by position.

    Notices are issued as a `GapfitWarning`, and listed in the result's `attrs["notices"]`.

    Args:
        y: Outcomes, as 0/1, true/false or yes/no, or any pair with `event`.
        risk: Probabilities of the event.
        curve: The calibration curve: `gam`, `rcs` or `lowess`.
        scores: More scores, as for `validate`.
        event: The value of y that is the event.
    """
    scorer, log = BinaryScorer(curve, scores), Log()
    outcomes, given = as_series(y, "y"), as_series(risk, "risk")
    if len(outcomes) != len(given):
        raise DataError(f"y has {len(outcomes)} rows and risk has {len(given)}; pair them first.")
    if isinstance(y, pd.Series) and isinstance(risk, pd.Series):
        same_labels = y.index.isin(risk.index).all() and risk.index.isin(y.index).all()
        if same_labels and not y.index.equals(risk.index):
            raise DataError("y and risk have their rows in different orders; sort them alike.")
    given = given.reset_index(drop=True)
    events, risks = read_binary("y", outcomes, event), to_numbers("risk", given)
    if (outside := (risks < 0) | (risks > 1)).any():
        raise DataError(f"{locate('risk', given, outside)}; give probabilities from 0 to 1.")
    paired = ~np.isnan(events + risks)
    if np.unique(events[paired]).size < 2:
        raise DataError("The rows that have a risk do not hold both outcomes; score more rows.")
    if left_out := np.count_nonzero(~paired):
        log.add("rows-not-scored", f"Left out {left_out} rows that lack an outcome or a risk.")
    predictions = Predictions.of(events[paired], risks[paired])
    scored = scorer.score(predictions, np.ones(predictions.y.size), log)
    result = pd.Series(scored.values, pd.Index(scorer.names, name="score"))
    result.attrs["notices"] = log.warn()
    return result
