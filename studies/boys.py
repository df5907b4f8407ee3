"""An interaction in real growth data (van Buuren 2018, section 6.4). Set BOYS_DATA to a CSV
file of the R package mice's `boys`.

Samples of the complete rows lose a quarter of each predictor. The truth is the fit to all of them.
"""

import os

import numpy as np

import gapfit as gf
from studies.checks import Check, Skipped

FORMULA, TERM = "hgt ~ wgt * hc", "wgt:hc"
SAMPLES = 300


def run(samples=SAMPLES):
    if not (file := os.environ.get("BOYS_DATA")):
        raise Skipped("BOYS_DATA is not set")
    boys = gf.read(file)[["hgt", "wgt", "hc"]].dropna().reset_index(drop=True)
    true = gf.Model(FORMULA).fit(boys).coefficients[TERM]
    strategies = {
        "default": "multiple",
        "plain imputation": gf.MultipleImputation(compatible=False),
        "complete cases": "complete-case",
    }
    for name, missing in strategies.items():
        rows = []
        for seed in range(samples):
            gaps = np.random.default_rng([22, seed]).random((2, len(boys))) < 0.25
            data = boys.assign(wgt=boys.wgt.mask(gaps[0]), hc=boys.hc.mask(gaps[1]))
            rows.append(gf.Model(FORMULA, missing=missing).fit(data, seed=seed).summary().loc[TERM])
        errors = [row.estimate / true - 1 for row in rows]
        target = (-0.03, 0.03) if name == "default" else ()
        yield Check.of_mean(f"{name}: relative bias", errors, *target)
        yield Check.of_share(f"{name}: coverage", [row.lower < true < row.upper for row in rows])
