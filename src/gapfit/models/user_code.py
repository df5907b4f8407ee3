"""Calling a user's function or estimator, and checking what comes back."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from gapfit.arrays import Vector
from gapfit.errors import UserCodeError
from gapfit.notices import Log


def call(what: str, function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except Exception as error:
        text = " ".join(str(error).split())
        raise UserCodeError(f"{what} raised {type(error).__name__}: {text}") from error


def call_noting_warnings(what: str, log: Log, function: Callable[..., Any], *arguments: Any) -> Any:
    """Warnings become notices, so that one arising in every resample is shown once."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = call(what, function, *arguments)
    for warning in caught:
        first_line = str(warning.message).strip().partition("\n")[0]
        log.add("user-warning", f"{what} gave a {warning.category.__name__}: {{}}", [first_line])
    return result


def checked_risks(what: str, returned: Any, rows: int) -> Vector:
    try:
        risks = np.array(returned, float)
    except (TypeError, ValueError):
        raise UserCodeError(f"{what} did not return numbers; return one risk per row.") from None
    if risks.shape not in ((rows,), (rows, 1)):
        raise UserCodeError(
            f"{what} returned shape {risks.shape} for {rows} rows; return one risk per row, "
            "such as predict_proba(...)[:, 1]."
        )
    if not (valid := (risks >= 0) & (risks <= 1)).all():
        raise UserCodeError(
            f"{what} returned {risks[~valid][0]}; return a risk from 0 to 1 for every row, "
            "including those with gaps."
        )
    return risks.reshape(rows)
