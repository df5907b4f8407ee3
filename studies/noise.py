"""On pure noise, the corrected C with default settings is one half."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier

import gapfit as gf
from studies.checks import Check
from studies.designs import pure_noise


def corrected_c(model, shape, cohorts, **options):
    results = (
        gf.validate(model, pure_noise(*shape, np.random.default_rng([1, cohort])), **options)
        for cohort in range(cohorts)
    )
    return [result.summary().loc["C", "corrected"] for result in results]


def run():
    regression = gf.Model("y ~ .")
    forest = gf.Model("y ~ .", learner=RandomForestClassifier())
    for name, model, shape, cohorts in [
        ("800 rows, half of three predictors missing", regression, (800, 5, 3), 100),
        ("200 rows, 30 predictors", regression, (200, 30, 0), 100),
        ("random forest, 200 rows, 5 predictors", forest, (200, 5, 0), 30),
    ]:
        values = corrected_c(model, shape, cohorts, jobs=-1, progress=False)
        yield Check.of_mean(name, values, 0.47, 0.53)
