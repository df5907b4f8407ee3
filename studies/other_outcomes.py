"""The pure-noise and known-truth studies, for a time to event and for a continuous outcome."""

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor

import gapfit as gf
from studies.checks import COVERAGE, Check
from studies.designs import NAMES, SLOPES, five_predictors, pure_noise
from studies.new_patients import MECHANISMS

HORIZON = 1.0
MODELS = {
    "time to event": gf.Model("Surv(time, event) ~ .", horizon=HORIZON),
    "continuous": gf.Model("y ~ ."),
}
HEADLINE = {"time to event": "C", "continuous": "R2"}


def with_outcome(kind, data, linear, rng):
    """Exponential times with about half censored, or normal errors."""
    data = data.drop(columns="y")
    if kind == "continuous":
        return data.assign(y=linear + 1.5 * rng.standard_normal(len(data)))
    failure, censoring = rng.exponential(2.5 * np.exp(-0.6 * linear)), rng.uniform(0, 5, len(data))
    return data.assign(time=np.minimum(failure, censoring), event=failure < censoring)


def cohort(kind, rows, rng, mechanism="completely at random"):
    data = five_predictors(rows, rng, mechanism)
    # The predictors are independent, so a deleted one can be drawn afresh.
    x = data[NAMES].fillna(pd.DataFrame(rng.standard_normal((rows, 5)), columns=NAMES))
    return with_outcome(kind, data, x.to_numpy() @ SLOPES, rng)


def scores(kind, data, predictions):
    if kind == "continuous":
        return gf.score(data.y, predictions)
    return gf.score(data[["time", "event"]], predictions, horizon=HORIZON)


def best_possible(kind, data):
    known, spread = data[NAMES].fillna(0) @ SLOPES, np.sqrt(data[NAMES].isna() @ SLOPES**2)
    if kind == "continuous":
        return known
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    linear = known.to_numpy()[:, None] + spread.to_numpy()[:, None] * nodes
    return -np.expm1(-HORIZON * np.exp(0.6 * linear) / 2.5) @ weights / weights.sum()


def on_noise(kind, model, shape, cohorts, **options):
    """Corrected C. For a continuous outcome, where 0.5 has no twin, corrected R2."""
    found = []
    for number in range(cohorts):
        rng = np.random.default_rng([11, number])
        data = with_outcome(kind, pure_noise(*shape, rng), np.zeros(shape[0]), rng)
        result = gf.validate(model, data, interval="none", progress=False, **options)
        found.append(result.summary().corrected[HEADLINE[kind]])
    return found


def against_truth(kind, mechanism, cohorts, new_rows, **options):
    rows, headline = [], HEADLINE[kind]
    for number in range(cohorts):
        rng = np.random.default_rng([12, number])
        data, new = (cohort(kind, size, rng, mechanism) for size in (800, new_rows))
        result = gf.validate(MODELS[kind], data, seed=number, progress=False, **options)
        summary, true = result.summary(), scores(kind, new, result.fitted.predict(new))
        covered = summary.lower.le(true) & summary.upper.ge(true)
        rows.append(
            {
                f"corrected less true {headline}": summary.corrected[headline] - true[headline],
                "corrected less true Slope": summary.corrected.Slope - true.Slope,
                f"{headline} less the best possible": true[headline]
                - scores(kind, new, best_possible(kind, new))[headline],
                "Slope on new patients": true.Slope,
                f"coverage of {headline}": covered[headline],
                "coverage of Slope": covered.Slope,
            }
        )
    return pd.DataFrame(rows)


def run():
    forest = gf.Model("y ~ .", learner=RandomForestRegressor(30))
    for kind, model, shape, cohorts in [
        *((k, m, shape, 60) for k, m in MODELS.items() for shape in [(800, 5, 3), (200, 30, 0)]),
        ("continuous", forest, (200, 5, 0), 10),
    ]:
        target = (0.47, 0.53) if kind == "time to event" else (-np.inf, 0.005)
        name = f"{kind}, noise {shape}{', forest' * (model is forest)}: corrected {HEADLINE[kind]}"
        yield Check.of_mean(name, on_noise(kind, model, shape, cohorts), *target)
    for kind in MODELS:
        near = -0.004 if kind == "time to event" else -0.008  # R2 moves twice as far as C
        targets = [(-0.005, 0.005), (-0.03, 0.03), (near, np.inf), (0.94, 1.05), COVERAGE, COVERAGE]
        for mechanism in MECHANISMS:
            found = against_truth(kind, mechanism, 200, 20_000, resamples=50)
            for (name, values), target in zip(found.items(), targets, strict=True):
                check = Check.of_share if target is COVERAGE else Check.of_mean
                yield check(f"{kind}, {mechanism}: {name}", values, *target)
