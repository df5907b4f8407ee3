"""How often 95% intervals hold what the fitted model scores on 20,000 new incomplete patients."""

import numpy as np
import pandas as pd

import gapfit as gf
from gapfit.validation.intervals import INTERVALS
from gapfit.validation.two_stage import two_stage
from studies import strained_intervals
from studies.checks import COVERAGE, Check
from studies.designs import five_predictors

MODEL = gf.Model("y ~ .", missing=gf.MultipleImputation(m=5))
RIVAL = gf.Model("y ~ X1 + X2 + X3", missing="mean")
SCORES = ["C", "Brier", "Slope", "CITL", "Eavg"]
COHORTS, TWO_STAGE_COHORTS = 100, 15
QUIET = {"jobs": 1, "progress": False}


def cohorts(rows, count, new_rows=20_000):
    for number in range(count):
        rng = np.random.default_rng([6, rows, number])
        data, new = five_predictors(rows, rng), five_predictors(new_rows, rng)
        fits = (model.fit(data, seed=number) for model in (MODEL, RIVAL))
        yield number, data, *(gf.score(new.y, fitted.predict(new)) for fitted in fits)


def holds(limits, truth):
    lower, upper = (pd.Series(end[: len(truth)], truth.index) for end in limits)
    return (lower.le(truth) & upper.ge(truth)).where(lower.notna())[SCORES].astype(float)


def coverage(rows, count, resamples=80, **sizes):
    """A row for each interval and cohort."""
    found = {}
    for number, data, truth, rival in cohorts(rows, count, **sizes):
        for method, refits in (("boot_optimism", resamples), ("cv_average", resamples // 2)):
            models = {"": MODEL, "rival": RIVAL}
            both = gf.compare(models, data, method=method, resamples=refits, seed=number, **QUIET)
            for name, table, wanted in [
                (f"held-out, {method}", both.first.summary(), truth),
                (f"difference, {method}", both.differences(), rival - truth),
            ]:
                found[name, number] = holds(table[["lower", "upper"]].T.to_numpy(), wanted)
            for kind in ("harrell", "shifted") if method == "boot_optimism" else ():
                limits = INTERVALS[kind]().draw(both.first._assessment).scores.limits(0.95)
                found[kind, number] = holds(limits, truth)
    return pd.DataFrame(found).T


def two_stage_coverage(rows, count):
    """With the Slope that gapfit withholds, to show why."""
    found = []
    for number, data, truth, _ in cohorts(rows, count):
        result = gf.validate(MODEL, data, method="boot_optimism", resamples=8, seed=number, **QUIET)
        draws = two_stage(result._task, result.development, 60).scores
        found.append(holds(np.quantile(draws, [0.025, 0.975], axis=0, method="weibull"), truth))
    return pd.DataFrame(found)


def run():
    for rows in (300, 800):
        tables = dict(list(coverage(rows, COHORTS).groupby(level=0, sort=False)))
        tables["two-stage"] = two_stage_coverage(rows, TWO_STAGE_COHORTS)
        for kind, table in tables.items():
            for score, held in table.dropna(axis=1, how="all").items():
                default = kind.startswith(("held-out", "difference")) and score in SCORES[:3]
                target = COVERAGE if default else ()
                yield Check.of_share(f"{rows} rows, {kind}: {score}", held.dropna(), *target)
    yield from strained_intervals.run()
