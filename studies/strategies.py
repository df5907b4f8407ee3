"""How well each strategy predicts, when gaps do and do not tell of the outcome."""

import numpy as np
import pandas as pd

import gapfit as gf
from studies.checks import Check
from studies.coverage import TERMS, cohort

_NAMED = ("em", "regression", "mean", "indicator", "available-case", "pattern")
STRATEGIES = {
    "multiple": "multiple",
    "multiple with indicators": gf.MultipleImputation(indicators=True),
    **{name: name for name in _NAMED},
}
# How much the outcome drives the gaps, at development and then in use.
SETTINGS = {"never": (0, 0), "always": (0.7, 0.7), "at development only": (0.7, 0)}


def checks(cohorts, strategies=STRATEGIES):
    for setting, (then, now) in SETTINGS.items():
        scores, indicators = {name: [] for name in strategies}, []
        for number in range(cohorts):
            rng = np.random.default_rng([5, number])
            data, new = cohort("logistic", rng, 800, then), cohort("logistic", rng, 10_000, now)
            for name, found in scores.items():
                fitted = gf.Model(f"y ~ {TERMS}", missing=STRATEGIES[name]).fit(data)
                found.append(gf.score(new.y, fitted.predict(new)))
                if name == "multiple with indicators":
                    indicators.append(fitted.coefficients.index.str.endswith("_missing").sum())
        for name, found in scores.items():
            for score in ("C", "Slope"):
                yield Check.of_mean(f"{setting}, {name}: {score}", pd.DataFrame(found)[score])
        yield Check.of_mean(f"{setting}: indicators chosen, of four", pd.Series(indicators))


def run():
    yield from checks(50)
