"""Milliseconds for a fit with compatible imputation, and for the same fit with plain imputation."""

import timeit
from functools import partial

import numpy as np

import gapfit as gf
from benchmarks.timing import medians
from studies.curved_designs import Design

PBC_TERMS = "age + sex + ascites + hepato + edema + log(bili) + albumin + platelet + protime"


def jobs():
    for outcome in ("binary", "continuous", "Cox"):
        design = Design("spline", "skewed", outcome, "outcome")
        for rows in (1000, 10_000, 100_000):
            data = design.cohort(np.random.default_rng(0), rows)[1]
            horizon = 1.0 if outcome == "Cox" else None
            yield f"A spline, {outcome}, {rows:,} rows", design.formula, horizon, data
    pbc = gf.example("pbc")
    yield "PBC, binary", f"dead_4y ~ {PBC_TERMS} + rcs(chol, 3) + log(copper)", None, pbc
    yield "PBC, Cox", f"Surv(days, died) ~ {PBC_TERMS} + chol + copper", 1461, pbc


def run():
    for name, formula, horizon, data in jobs():
        clocks = []
        for compatible in (False, True):
            missing = gf.MultipleImputation(compatible=compatible)
            fit = partial(gf.Model(formula, missing=missing, horizon=horizon).fit, data)
            clocks.append(partial(timeit.timeit, fit, number=1))
        plain, ours = medians(3, *clocks)
        yield {"Job": name, "Plain": 1000 * plain, "Compatible": 1000 * ours, "Ratio": ours / plain}
