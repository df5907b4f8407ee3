"""Milliseconds per resample of a validation, for every strategy and outcome, on one thread."""

import gapfit as gf
from benchmarks.registry import HORIZON, OUTCOMES, registry
from benchmarks.timing import seconds
from gapfit.models.strategies import STRATEGIES

RESAMPLES = {500: 20, 10_000: 4}


def milliseconds(strategy, outcome, rows, resamples):
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    horizon, learner = HORIZON if outcome == "time to event" else None, None
    if strategy == "native":
        if horizon:
            return "-"  # no learner for a time to event takes gaps
        binary = outcome == "binary"
        learner = HistGradientBoostingClassifier() if binary else HistGradientBoostingRegressor()
    model = gf.Model(f"{OUTCOMES[outcome]} ~ .", missing=strategy, learner=learner, horizon=horizon)
    options = {"method": "boot_optimism", "resamples": resamples, "jobs": 1, "progress": False}
    data = registry(rows, outcome=outcome)
    return 1000 * seconds(gf.validate, model, data, **options) / (resamples + 1)


def run():
    for strategy in STRATEGIES:
        row = {"Strategy": f"`{strategy}`"}
        for outcome in OUTCOMES:
            milliseconds(strategy, outcome, 300, 2)  # loads the kernels
            for rows, resamples in RESAMPLES.items():
                row[f"{outcome}, {rows:,}"] = milliseconds(strategy, outcome, rows, resamples)
        yield row
