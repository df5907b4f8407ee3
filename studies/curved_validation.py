"""Validation of a spline and an interaction of incomplete columns: on noise, and against truth."""

import numpy as np
import pandas as pd
from scipy.special import expit

import gapfit as gf
from studies.checks import Check
from studies.noise import corrected_c

MODEL = gf.Model("y ~ rcs(X0, 4) + X1 * X2 + X3")
RESAMPLES = 40  # their own error is small beside that between cohorts


def cohort(rows, rng):
    """A third of X0 and of X1 is missing, by X3."""
    x = 0.5 * rng.normal(size=(rows, 1)) + 0.75**0.5 * rng.normal(size=(rows, 4))
    logits = -1 + 0.6 * x[:, 0] ** 2 + 0.4 * x[:, 1] + 0.7 * x[:, 1] * x[:, 2] + 0.3 * x[:, 3]
    y = rng.random(rows) < expit(logits)
    x[:, :2][rng.random((rows, 2)) < expit(-0.8 + 0.7 * x[:, 3:])] = np.nan
    return pd.DataFrame(x).add_prefix("X").assign(y=y.astype(int))


def errors(cohorts):
    """Corrected less true scores, a row for each cohort."""
    rows = []
    for number in range(cohorts):
        rng = np.random.default_rng([24, number])
        data, new = cohort(800, rng), cohort(20_000, rng)
        result = gf.validate(MODEL, data, resamples=RESAMPLES, seed=number, progress=False)
        rows.append(result.summary()["corrected"] - gf.score(new.y, result.fitted.predict(new)))
    return pd.DataFrame(rows)


def run(noise_cohorts=60, cohorts=120):
    values = corrected_c(MODEL, (800, 4, 2), noise_cohorts, resamples=RESAMPLES, progress=False)
    yield Check.of_mean("corrected C on noise", values, 0.47, 0.53)
    error = errors(cohorts)
    for score, limit in [("C", 0.005), ("Slope", 0.03), ("Brier", np.inf)]:
        yield Check.of_mean(f"corrected less true {score}", error[score], -limit, limit)
