"""Coefficients of curves and products, by default, in 300 cohorts of each of 72 designs."""

import numpy as np
import pandas as pd

import gapfit as gf
from studies.checks import Check
from studies.curved_designs import DESIGNS

COHORTS = 300
MOST_BIAS = 0.05
LEAST_COVERAGE = 0.92


def cohort(design, number):
    """No simulated value is a code for a gap."""
    data = design.cohort(np.random.default_rng([21, DESIGNS.index(design), number]))[1]
    return gf.read(data, na={name: [] for name in data})


def summary(design, data, seed, **settings):
    horizon = data.time.median() if design.outcome == "Cox" else None
    return gf.Model(design.formula, horizon=horizon, **settings).fit(data, seed=seed).summary()


def checks(name, truth, summaries, has_targets=True):
    bias = (-MOST_BIAS, MOST_BIAS) if has_targets else ()
    coverage = (LEAST_COVERAGE,) if has_targets else ()
    for term, true in truth.items():
        rows = pd.DataFrame([each.loc[term] for each in summaries])
        yield Check.of_mean(f"{name}, {term}: relative bias", rows.estimate / true - 1, *bias)
        covers = rows.lower.le(true) & rows.upper.ge(true)
        yield Check.of_share(f"{name}, {term}: coverage", covers, *coverage)


def run(designs=DESIGNS, cohorts=COHORTS):
    for design in designs:
        summaries = [summary(design, cohort(design, seed), seed) for seed in range(cohorts)]
        yield from checks(", ".join(design), design.truth, summaries)
