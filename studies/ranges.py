"""A patient's 95% range holds their risk once the gaps are measured, and the advice is sound."""

import numpy as np
import pandas as pd

import gapfit as gf
from studies import coverage
from studies.checks import Check
from studies.designs import five_predictors


def mixed(rows, rng):
    return coverage.cohort("logistic", rng, rows, telling=0)


def trial(fitted, complete, rng):
    """Hide three in ten of the values, and see what measuring them again does."""
    complete = complete.drop(columns="y").reset_index(drop=True)
    gappy = complete.mask(rng.random(complete.shape) < 0.3)
    told, truth = fitted.predict(gappy, details=True), fitted.predict(complete)
    several = gappy.isna().sum(axis=1) > 1

    def error_after(chosen):
        measured = gappy.mask(chosen.to_numpy()[:, None] == complete.columns.to_numpy(), complete)
        return (fitted.predict(measured) - truth)[several].abs().mean()

    at_random = (gappy.isna() * rng.random(gappy.shape)).idxmax(axis=1)
    return {
        "coverage": truth.between(told.lower, told.upper)[told.missing != ""].mean(),
        "error after the advised measurement": error_after(told.measure_next),
        "error after a random one": error_after(at_random),
    }


def simulated(design, missing, cohorts):
    rows = []
    for number in range(cohorts):
        rng = np.random.default_rng([8, number])
        fitted = gf.Model("y ~ .", missing=missing).fit(design(800, rng))
        rows.append(trial(fitted, design(2000, rng).dropna(), rng))
    return pd.DataFrame(rows)


def real(splits):
    rows, model = [], gf.Model("y ~ age + edema + log(bili) + rcs(albumin, 3) + chol + copper")
    columns = {"dead_4y": "y"} | {
        n: n for n in ("age", "edema", "bili", "albumin", "chol", "copper")
    }
    data = gf.example("pbc")[list(columns)].rename(columns=columns).dropna(subset="y")
    for number in range(splits):
        rng = np.random.default_rng([9, number])
        held_out = rng.random(len(data)) < 0.3
        rows.append(trial(model.fit(data[~held_out]), data[held_out].dropna(), rng))
    return pd.DataFrame(rows)


def run():
    for name, table in [
        ("five normal predictors", simulated(five_predictors, "multiple", 50)),
        ("mixed types", simulated(mixed, "multiple", 50)),
        ("mixed types, mean imputation", simulated(mixed, "mean", 50)),
        ("PBC, held-out patients", real(100)),
    ]:
        for figure, values in table.items():
            target = coverage.TARGET if figure == "coverage" else ()
            yield Check.of_mean(f"{name}: {figure}", values, *target)
