"""A predictor that is censored at a detection limit gives the right coefficient and interval."""

import zlib

import numpy as np
import pandas as pd
from scipy import stats

import gapfit as gf
from studies.checks import Check

ROWS = 500
SHAPES = {
    "log-normal": stats.lognorm(0.8),
    "normal": stats.truncnorm(-4, np.inf, loc=10, scale=2.5),
    "gamma": stats.gamma(2),
}
TERMS = {"x": np.asarray, "log(x)": np.log}
# Each ends with the share that is censored, and the share of all values that are plain gaps.
DESIGNS = [
    ("log-normal", "log(x)", "binary", 0.5, 0),
    ("log-normal", "log(x)", "continuous", 0.3, 0.15),
    ("log-normal", "x", "continuous", 0.5, 0),
    ("normal", "log(x)", "continuous", 0.5, 0),
    ("normal", "log(x)", "binary", 0.1, 0),
    ("normal", "x", "binary", 0.5, 0),
    ("gamma", "log(x)", "continuous", 0.5, 0),
    ("gamma", "log(x)", "binary", 0.3, 0.15),
    ("gamma", "x", "continuous", 0.1, 0),
]


def cohort(shape, term, outcome, censored, gaps, rng):
    """The data with x as reported, the same with half the limit, and the true coefficient."""
    z = rng.standard_normal(ROWS)
    scores = 0.5 * z + np.sqrt(0.75) * rng.standard_normal(ROWS)
    x, limit = SHAPES[shape].ppf(stats.norm.cdf(scores)), round(SHAPES[shape].ppf(censored), 2)
    population = TERMS[term](SHAPES[shape].ppf((np.arange(1000) + 0.5) / 1000))
    truth = 0.8 / population.std()
    linear = truth * (TERMS[term](x) - population.mean()) + 0.4 * z
    if outcome == "binary":
        y = (rng.random(ROWS) < 1 / (1 + np.exp(0.5 - linear))).astype(int)
    else:
        y = linear + rng.standard_normal(ROWS)
    lost = rng.random(ROWS) < 2 * gaps * stats.norm.cdf(z)
    data = pd.DataFrame({"y": y, "x": x, "z": z})
    reported = data["x"].astype(object).mask(x < limit, f"<{limit}").mask(lost)
    halved = data["x"].mask(x < limit, limit / 2).mask(lost)
    return data.assign(x=reported), data.assign(x=halved), truth


def simulated(design, cohorts):
    """For each method and cohort, the estimate over the truth, and whether its interval held."""
    term = design[1]
    model, rows = gf.Model(f"y ~ {term} + z"), []
    for number in range(cohorts):
        reported, halved, truth = cohort(
            *design, np.random.default_rng([13, zlib.crc32(str(design).encode()), number])
        )
        for method, data in (("imputed", reported), ("half the limit", halved)):
            found = model.fit(data, seed=number).summary().loc[term]
            covered = found["lower"] <= truth <= found["upper"]
            rows.append({"method": method, "ratio": found["estimate"] / truth, "covered": covered})
    return pd.DataFrame(rows)


def run(cohorts=300):
    for design in DESIGNS:
        shape, term, outcome, censored, gaps = design
        name = f"{shape} {term}, {outcome} outcome, {censored:.0%} censored"
        if gaps:
            name += f" and {gaps:.0%} missing"
        for method, table in simulated(design, cohorts).groupby("method", sort=False):
            ratio, coverage = ((0.95, 1.05), (0.92, 1)) if method == "imputed" else ((), ())
            yield Check.of_mean(f"{name}, {method}: estimate over truth", table["ratio"], *ratio)
            yield Check.of_share(f"{name}, {method}: coverage", table["covered"], *coverage)
