"""The optimism bootstrap overstates C when events per parameter are few."""

import numpy as np

import gapfit as gf
from studies.checks import Check
from studies.designs import pure_noise

METHODS = ("boot_optimism", "cv_average")
ROWS, NEW_ROWS, COHORTS = 600, 20_000, 200


def run():
    for predictors in (40, 20, 10):
        errors = []
        for cohort in range(COHORTS):
            rng = np.random.default_rng([5, predictors, cohort])
            everyone = pure_noise(ROWS + NEW_ROWS, predictors, 0, rng)
            everyone["y"] = 0.7 * everyone.X0 + rng.logistic(size=len(everyone)) > 0.77
            data, new = everyone[:ROWS], everyone[ROWS:]
            results = [
                gf.validate(gf.Model("y ~ ."), data, method=method, resamples=50, progress=False)
                for method in METHODS
            ]
            truth = gf.score(new.y, results[0].fitted.predict(new))["C"]
            errors.append([result.summary().loc["C", "corrected"] - truth for result in results])
        for method, values in zip(METHODS, np.transpose(errors), strict=True):
            name = f"corrected less true C, {200 // predictors} events per parameter, {method}"
            yield Check.of_mean(name, values)
