"""Default predictions for incomplete patients come close to the best possible."""

import numpy as np
import pandas as pd

import gapfit as gf
from studies.checks import Check
from studies.designs import best_possible_risks, five_predictors

OTHERS = {
    "mean logit": gf.MultipleImputation(average="logit"),
    "stacked": "stacked",
    "pattern": "pattern",
}


def against_best(missing, cohorts, new_rows):
    """Each cohort's model on its own new patients: C less the best possible C, and Slope."""
    rows = []
    for cohort in range(cohorts):
        rng = np.random.default_rng([3, cohort])
        data, new = five_predictors(800, rng), five_predictors(new_rows, rng)
        scores = gf.score(new.y, gf.Model("y ~ .", missing=missing).fit(data).predict(new))
        best = gf.score(new.y, best_possible_risks(new))
        rows.append({"C": scores["C"] - best["C"], "Slope": scores["Slope"]})
    return pd.DataFrame(rows)


def run():
    default = against_best("multiple", 200, 20_000)
    yield Check.of_mean("default: C less the best possible", default["C"], low=-0.004)
    yield Check.of_mean("default: Slope", default["Slope"], 0.94, 1.05)
    for name, missing in OTHERS.items():
        other = against_best(missing, 50, 20_000)
        yield Check.of_mean(f"{name}: C less the best possible", other["C"])
        yield Check.of_mean(f"{name}: Slope", other["Slope"])
