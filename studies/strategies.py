"""How well each strategy predicts, when gaps do and do not tell of the outcome."""

import numpy as np
import pandas as pd

import gapfit as gf
from studies.checks import Check
from studies.coverage import TERMS, cohort

STRATEGIES = ("multiple", "em", "regression", "mean", "indicator", "available-case", "pattern")
# How much the outcome drives the gaps, at development and then in use.
SETTINGS = {"never": (0, 0), "always": (0.7, 0.7), "at development only": (0.7, 0)}


def run():
    for setting, (then, now) in SETTINGS.items():
        scores = {name: [] for name in STRATEGIES}
        for number in range(50):
            rng = np.random.default_rng([5, number])
            data, new = cohort("logistic", rng, 800, then), cohort("logistic", rng, 10_000, now)
            for name, found in scores.items():
                fitted = gf.Model(f"y ~ {TERMS}", missing=name).fit(data)
                found.append(gf.score(new.y, fitted.predict(new)))
        for name, found in scores.items():
            for score in ("C", "Slope"):
                yield Check.of_mean(f"{setting}, {name}: {score}", pd.DataFrame(found)[score])
