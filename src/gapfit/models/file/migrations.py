"""From each earlier version of the model file to the next, on the decoded JSON.

A step only rearranges. The checks of the current version then judge what it gives.
"""

from collections.abc import Callable
from typing import Any

from gapfit.errors import DataError
from gapfit.models.file import terms
from gapfit.models.file.format import VERSION

Content = dict[str, Any]


def _from_version_1(content: Content) -> None:
    """Version 1 kept single patients' values, and a Cox baseline that rose only in steps."""
    terms.from_version_1(content)
    predictors = list(range(len(content["columns"])))
    content.update(min_cell=1, predictors=predictors)
    if "horizon" in (outcome := content["outcome"]):
        outcome["horizons"] = [outcome.pop("horizon")]
    development = content["development"]
    rows = development.pop("rows")
    development["columns"] = predictors
    development["profiles"] = [{**profile, "rows": rows} for profile in development["profiles"]]

    def define(more: list[Content]) -> list[int]:
        content["columns"] += more
        return list(range(len(predictors), len(content["columns"])))

    strategy, errors = content["strategy"], content.pop("errors")
    match strategy:
        case {"type": "patterns"}:
            strategy["columns"] = predictors
        case {"type": "constants"}:
            filler = {key: strategy.pop(key) for key in ("type", "values", "marked", "added")}
            strategy.update(type="filled", filler={**filler, "added": define(filler["added"])})
        case {"type": "expected"}:
            filler = {"type": "expected", "columns": predictors, "imputer": strategy.pop("imputer")}
            strategy.update(type="filled", filler=filler)
        case {"imputer": {"type": "marginal"} as marginal}:
            marginal["columns"] = predictors
        case {"imputer": {"type": "stack"} as stack}:
            stack["columns"] = predictors + define(stack.pop("more_columns"))
    for holder in strategy.get("submodels", [strategy]):
        equation = holder["equation"]
        regression = {"type": "regression", "coefficients": equation.pop("coefficients")}
        if (knots := equation.pop("baseline", None)) is not None:
            regression["baseline"] = {
                "times": [time for time, _ in knots],
                "intercepts": [intercept for _, intercept in knots],
                "gradual": [False] * len(knots),
            }
        equation.update(predictor={**regression, "errors": errors}, has_errors=errors is not None)


_STEPS: dict[int, Callable[[Content], None]] = {1: _from_version_1}


def migrate(content: Content) -> Content:
    """Bring a file's content up to the current version, in place."""
    while (version := content["version"]) < VERSION:
        try:
            _STEPS[version](content)
        except (AttributeError, LookupError, TypeError, ValueError):
            raise DataError(f"it lacks the layout of version {version}") from None
        content["version"] += 1
    return content
