"""Coefficients and their intervals when patients come in clusters.

The predictors are a complete number z, a number x and a category g, each with about 30% of its
variance between clusters. The outcome has a random intercept. The truth is the mean estimate from
the same cohorts before they had gaps.
"""

from itertools import cycle, product
from typing import NamedTuple

import numpy as np
import pandas as pd

import gapfit as gf
from studies.checks import Check

SIZES = {"20 sites of 50": (20, 50), "200 clusters of 5": (200, 5)}
OUTCOMES = {"continuous": "y", "binary": "y", "Cox": "Surv(time, y)"}
GAPS = ("scattered, by z", "scattered, by outcome", "whole clusters", "cluster-level")
# What each formula adds to the true linear predictor, and the terms that are judged.
FORMULAS = {
    "x + g + z": (lambda x, g, z: 0, ["x", "g=yes"]),
    "x + I(x^2) + g + z": (lambda x, g, z: 0.4 * (x**2 - 1), ["x", "I(x^2)"]),
    "x * z + g": (lambda x, g, z: 0.5 * x * z, ["x", "x:z"]),
    "x + g * z": (lambda x, g, z: 0.6 * g * z, ["g=yes", "g=yes:z"]),
}
STRAIGHT, SQUARE, PRODUCT, PRODUCT_OF_CATEGORY = FORMULAS
FEW, MANY = SIZES


class Design(NamedTuple):
    size: str
    outcome: str
    gaps: str
    terms: str = STRAIGHT
    sites: str = "alike"  # or "confounded", or "unequal" in the slope and the spread of x


# Each size meets each kind of gap, and the outcomes take turns.
DESIGNS = [
    Design(size, outcome, gaps)
    for (size, gaps), outcome in zip(product(SIZES, GAPS), cycle(OUTCOMES), strict=False)
]
HARDER_DESIGNS = [
    Design(FEW, "Cox", "cluster-level"),
    Design(FEW, "continuous", "cluster-level", SQUARE),
    Design(FEW, "continuous", "cluster-level", PRODUCT_OF_CATEGORY),
    Design(FEW, "continuous", "whole clusters", PRODUCT_OF_CATEGORY),
    Design(FEW, "continuous", "scattered, by outcome", SQUARE, "confounded"),
    Design(MANY, "continuous", "scattered, by outcome", PRODUCT, "confounded"),
    Design(FEW, "continuous", "scattered, by z", SQUARE, "unequal"),
]


def cohort(rng, clusters, size, outcome, cluster_level=False, terms=STRAIGHT, sites="alike"):
    site = np.repeat(np.arange(clusters), size)

    def clustered(share):
        own = rng.standard_normal(site.size)
        return share**0.5 * rng.standard_normal(clusters)[site] + (1 - share) ** 0.5 * own

    z = clustered(0.3)
    if cluster_level:
        x, g = clustered(1), clustered(1) > 0
    else:
        x, g = 0.4 * z + 0.9 * clustered(0.3), 0.3 * z + clustered(0.3) > 0
    slope, intercept = 0.7, 0.5 * clustered(1)
    if sites == "confounded":
        shared = clustered(1)
        x, intercept = 0.7 * (x + shared), intercept + 0.8 * shared
    elif sites == "unequal":
        x, slope = x * np.exp(0.3 * clustered(1)), slope + 0.3 * clustered(1)
    linear = slope * x + 0.8 * g + 0.5 * z - 0.4 + intercept + FORMULAS[terms][0](x, g, z)
    data = pd.DataFrame({"site": site, "z": z, "x": x, "g": np.where(g, "yes", "no")})
    if outcome == "continuous":
        return data.assign(y=linear + rng.standard_normal(site.size))
    if outcome == "binary":
        return data.assign(y=(linear + rng.logistic(size=site.size) > 0).astype(int))
    time, censored = rng.exponential(np.exp(-linear)), rng.exponential(2, site.size)
    return data.assign(time=np.minimum(time, censored), y=(time < censored).astype(int))


def with_gaps(rng, data, gaps):
    """About 30% of x, and of g."""
    data, site = data.copy(), data["site"].to_numpy()
    for name in ("x", "g"):
        if gaps.startswith("scattered"):
            cause = data["z" if gaps.endswith("z") else "y"]
            lost = (cause - cause.mean()) / cause.std() + rng.logistic(size=site.size) > 1
        else:
            lost = rng.permutation(site.max() + 1)[site] < 0.3 * (site.max() + 1)
        data[name] = data[name].mask(lost)
    return data


def fits(cohorts, design, seed=0, peers=True):
    """For each method, the estimates and their limits, shaped (cohorts, terms, 3)."""
    size, outcome, gaps, terms, sites = design
    formula, horizon = f"{OUTCOMES[outcome]} ~ {terms}", 1 if outcome == "Cox" else None
    found = {}
    for number in range(cohorts):
        rng = np.random.default_rng([seed, number])
        whole = cohort(rng, *SIZES[size], outcome, gaps == "cluster-level", terms, sites)
        gappy = with_gaps(rng, whole, gaps)
        if gappy.dropna()["g"].nunique() < 2:
            continue  # the few complete sites all have one level, which leaves no contrast
        runs = {"no gaps": (whole, "site"), "multilevel": (gappy, "site")}
        if peers:
            runs["complete cases"] = gappy.dropna(), "site"
            runs["clusters ignored"] = gappy, False
        for method, (data, cluster) in runs.items():
            fitted = gf.Model(formula, horizon=horizon, cluster=cluster).fit(data, seed=number)
            summary = fitted.summary().loc[FORMULAS[terms][1], ["estimate", "lower", "upper"]]
            found.setdefault(method, []).append(summary.to_numpy())
    return {method: np.array(rows) for method, rows in found.items()}


def coefficients(cohorts, design, seed=0, peers=True):
    found = fits(cohorts, design, seed, peers)
    whole = found["no gaps"][..., 0]
    for method, results in found.items():
        ours = method in ("no gaps", "multilevel")
        for place, term in enumerate(FORMULAS[design.terms][1]):
            estimate, lower, upper = results[:, place].T
            truth, name = whole[:, place].mean(), f"{', '.join(design)}; {method}; {term}"
            if method != "no gaps":
                bias = (estimate - whole[:, place]) / truth
                yield Check.of_mean(
                    f"{name}: relative bias", bias, *((-0.05, 0.05) if ours else ())
                )
            covered = (lower < truth) & (truth < upper)
            yield Check.of_share(f"{name}: coverage", covered, 0.92 if ours else -np.inf)


def cluster_trial(trials):
    """No effect, in 40 schools of 25, with 40% of the outcomes missing."""
    school, rejected = np.repeat(np.arange(40), 25), []
    for number in range(trials):
        rng = np.random.default_rng([1, number])
        y = rng.normal(0, 0.5, 40)[school] + rng.standard_normal(school.size)
        y[rng.random(school.size) < 0.4] = np.nan
        data = pd.DataFrame({"school": school, "arm": school % 2, "y": y})
        imputations = gf.impute(data, 5, 2, cluster="school", seed=number, jobs=1, progress=False)
        rejected.append(imputations.analyse("y ~ arm").summary().loc["arm", "p"] < 0.05)
    return Check.of_share("A cluster trial with no effect: type I error", rejected, high=0.05)


def run():
    for seed, design in enumerate(DESIGNS, 2):
        yield from coefficients(300, design, seed)
    yield cluster_trial(1000)
