"""Sources drawn given a known derived value keep their spread, their bounds and their effects."""

import numpy as np
import pandas as pd

import gapfit as gf
from studies.checks import MOST_COVERAGE, Check

ROWS = 500


def bodies(rng):
    """BMI is always known. Height and weight are missing together, more often as y rises."""
    h, bmi = rng.normal(170, 9, ROWS), np.exp(rng.normal(3.3, 0.15, ROWS))
    y = 0.3 * bmi + 0.05 * h + rng.standard_normal(ROWS)
    data = pd.DataFrame({"w": bmi * (h / 100) ** 2, "h": h, "bmi": bmi, "y": y})
    data.loc[rng.random(ROWS) < 0.2 + 0.3 * (y > np.median(y)), ["h", "w"]] = np.nan
    return data, {"derived": {"bmi": "w / (h / 100)^2"}}, "y ~ bmi + h", {"h": 0.05}


def counts(rng):
    """The total is always known. Its skewed parts are missing together or alone."""
    parts = rng.poisson(rng.gamma(2, 0.5, (ROWS, 1)) * [4, 2, 0.7]).astype(float)
    data = pd.DataFrame(parts, columns=[*"abc"])
    y = parts @ [0.2, 0.5, -0.4] + rng.standard_normal(ROWS)
    gaps = (rng.random((ROWS, 1)) < 0.3) | (rng.random(parts.shape) < 0.1)
    data = data.mask(gaps).assign(total=parts.sum(axis=1), y=y)
    rules = {"derived": {"total": "a + b + c"}, "bounds": dict.fromkeys("abc", (0, None))}
    return data, rules, "y ~ a + b + c", {"a": 0.2, "b": 0.5, "c": -0.4}


def checks(cohorts):
    for design in (bodies, counts):
        summaries, negative = [], []
        for number in range(cohorts):
            rng = np.random.default_rng([21, number])
            data, rules, formula, truth = design(rng)
            shuffled = gf.read(data[rng.permutation(data.columns)], na={name: [] for name in data})
            imputations = gf.impute(shuffled, 10, 5, seed=number, jobs=1, progress=False, **rules)
            summaries.append(imputations.analyse(formula).summary())
            negative.append((imputations[0].drop(columns="y") < 0).any(axis=None))
        name = design.__name__
        yield Check.of_mean(f"{name}: tables with a negative value", negative, high=0)
        for term, true in truth.items():
            found = pd.DataFrame([summary.loc[term] for summary in summaries])
            yield Check.of_mean(
                f"{name}, {term}: relative bias", found.estimate / true - 1, -0.05, 0.05
            )
            covers = (found.lower < true) & (true < found.upper)
            yield Check.of_share(f"{name}, {term}: coverage", covers, 0.92, MOST_COVERAGE)


def run():
    yield from checks(300)
