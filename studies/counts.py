"""A Poisson coefficient of 0.7 when 40% of a column is missing and exposures differ."""

import numpy as np
import pandas as pd

import gapfit as gf
from studies.checks import Check

FORMULA = "y ~ x + z + offset(log(t))"
ROWS, COHORTS, TRUTH = 500, 100, 0.7
DESIGNS = {  # the intercept, and the column with gaps
    "high counts": (1.5, "x"),
    "low counts": (-1.5, "x"),
    "gaps in the exposure": (0.0, "t"),
}


def cohort(intercept, incomplete, rng):
    x, z, log_t = rng.normal(size=(3, ROWS))
    y = rng.poisson(np.exp(intercept + log_t + TRUTH * x + 0.3 * z))
    data = pd.DataFrame({"y": y, "x": x, "z": z, "t": np.exp(log_t)})
    data[incomplete] = data[incomplete].mask(rng.random(ROWS) < 0.4)
    return gf.read(data, na={"y": []})


def summaries(data, seed):
    for name, missing in [
        ("Model", gf.MultipleImputation(10)),
        ("complete cases", "complete-case"),
    ]:
        model = gf.Model(FORMULA, learner=gf.Poisson(), missing=missing)
        yield name, model.fit(data, seed=seed).summary()
    imputations = gf.impute(data, 10, seed=seed, progress=False)
    yield "impute, then analyse", imputations.analyse(FORMULA, family="poisson").summary()


def run():
    for design, settings in DESIGNS.items():
        found = {
            (method, number): summary.loc["x"]
            for number in range(COHORTS)
            for method, summary in summaries(
                cohort(*settings, np.random.default_rng([13, number])), number
            )
        }
        for method, rows in pd.DataFrame(found).T.groupby(level=0, sort=False):
            covers = rows.lower.le(TRUTH) & rows.upper.ge(TRUTH)
            name = f"{design}, {method}"
            yield Check.of_mean(f"{name}: estimate", rows.estimate, 0.95 * TRUTH, 1.05 * TRUTH)
            yield Check.of_share(f"{name}: coverage", covers, 0.92)
