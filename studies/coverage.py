"""Pooled 95% intervals cover, with mixed types missing at random. The simple methods' do not."""

import numpy as np
import pandas as pd
from scipy.special import expit

import gapfit as gf
from studies.checks import MOST_COVERAGE, Check

ROWS = 500
TARGET = 0.93, MOST_COVERAGE
TERMS = "age + marker + smoker + stage + region"
TRUTH = pd.Series(
    {
        "(Intercept)": -0.5,
        "age": 0.4,
        "marker": 0.5,
        "smoker=yes": 0.5,
        "stage=middle": 0.3,
        "stage=late": 0.6,
        "region=south": 0.3,
        "region=west": -0.3,
    }
)
INCOMPLETE = ["marker", "smoker", "stage", "region"]
SIMPLE = {
    "complete-case": "complete-case",
    "mean": "mean",
    "indicator": "indicator",
    "regression": "regression",
    "regression with noise": gf.RegressionImputation(noise=True),
}


def cohort(family, rng, rows=ROWS, telling=0.7):
    """A quarter of each of four related predictors is deleted, depending on age and the outcome."""
    age = rng.standard_normal(rows)
    marker = 0.5 * age + 0.75**0.5 * rng.standard_normal(rows)
    smoker = rng.random(rows) < expit(-0.5 + 0.5 * marker)
    stage = np.digitize(0.5 * age + 0.5 * smoker + rng.logistic(size=rows), [-0.5, 1])
    region = (np.outer(age, [0, 0.4, -0.4]) + rng.gumbel(size=(rows, 3))).argmax(axis=1)
    x = [np.ones(rows), age, marker, smoker, stage == 1, stage == 2, region == 1, region == 2]
    y = TRUTH.to_numpy() @ x + (rng.normal if family == "linear" else rng.logistic)(size=rows)
    y = y if family == "linear" else (y > 0).astype(int)
    data = pd.DataFrame(
        {
            "y": y,
            "age": age,
            "marker": marker,
            "smoker": np.where(smoker, "yes", "no"),
            "stage": pd.Categorical.from_codes(stage, ["early", "middle", "late"], ordered=True),
            "region": np.array(["north", "south", "west"])[region],
        }
    )
    chance = expit(-1.3 + telling * (y - y.mean()) / y.std() + 0.4 * age)
    for name in INCOMPLETE:
        data[name] = data[name].mask(rng.random(rows) < chance)
    return data


def analyses(family, cohorts, methods=(), stage="proportional-odds"):
    """A row for each method, cohort and term."""
    rows = {}
    for number in range(cohorts):
        data = cohort(family, np.random.default_rng([4, number]))
        imputed = {
            "multiple": gf.impute(data, seed=number, progress=False, methods={"stage": stage})
        }
        for name in methods:
            imputed[name] = gf.impute(gf.fill(data, SIMPLE[name], seed=number), 1)
        for name, tables in imputed.items():
            marks = "".join(f" + {column}_missing" for column in INCOMPLETE) * (name == "indicator")
            found = tables.analyse(f"y ~ {TERMS}{marks}").summary().loc[TRUTH.index]
            rows[name, number] = pd.DataFrame(
                {
                    "error": found.estimate - TRUTH,
                    "covers": found.lower.le(TRUTH) & found.upper.ge(TRUTH),
                    "variance": tables[0].marker.var(),
                }
            )
    return pd.concat(rows, names=["method", "cohort", "term"])


def run():
    for family, methods in [("linear", SIMPLE), ("logistic", ())]:
        results = analyses(family, 1000, methods)
        for term, covers in results.xs("multiple").covers.groupby("term", sort=False):
            yield Check.of_share(f"{family}, multiple: coverage of {term}", covers, *TARGET)
        # Proportional odds assumes more than the analysis, which makes Rubin's rules cautious.
        free = analyses(family, 1000, stage="multinomial")
        covers = free.xs("stage=middle", level="term").covers
        yield Check.of_share(f"{family}, stage by multinomial: stage=middle", covers, *TARGET)
        for method, found in results.groupby("method", sort=False) if methods else ():
            marker = found.xs("marker", level="term")
            yield Check.of_mean(f"{method}: variance of marker (truly 1)", marker.variance)
            yield Check.of_mean(f"{method}: bias of its coefficient (0.5)", marker.error)
            yield Check.of_mean(f"{method}: coverage of that", marker.covers)
