"""Corrected scores match what the fitted model scores on new, incomplete patients."""

import numpy as np
import pandas as pd

import gapfit as gf
from studies.checks import Check
from studies.designs import five_predictors

MECHANISMS = ("completely at random", "at random")


def errors(mechanism, cohorts, new_rows, **options):
    """Corrected less true scores, a row for each cohort."""
    rows = []
    for cohort in range(cohorts):
        rng = np.random.default_rng([2, MECHANISMS.index(mechanism), cohort])
        data, new = (five_predictors(size, rng, mechanism) for size in (800, new_rows))
        result = gf.validate(gf.Model("y ~ ."), data, seed=cohort, progress=False, **options)
        rows.append(result.summary()["corrected"] - gf.score(new.y, result.fitted.predict(new)))
    return pd.DataFrame(rows)


def run():
    for mechanism in MECHANISMS:
        error = errors(mechanism, 200, 20_000)
        for score, limit in [("C", 0.005), ("Slope", 0.03), ("Brier", np.inf), ("Eavg", np.inf)]:
            name = f"corrected less true {score}, missing {mechanism}"
            yield Check.of_mean(name, error[score], -limit, limit)
