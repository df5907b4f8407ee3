"""Which weights for censoring should be the default: marginal ones, or by the predictors?

The true risks of two competing causes are scored on a censored cohort, and on the same cohort with
nobody censored. The difference is the error that the weights are there to remove.
"""

import warnings
import zlib
from unittest import mock

import numpy as np
import pandas as pd

import gapfit as gf
from studies.checks import Check

ROWS = 500
HORIZON = 5
SCORES = ["C", "AUC", "Brier", "O/E"]
WEIGHTS = "marginal", "predictors"
USELESS = 12  # predictors of nothing, in the designs that have them
# Weights that nobody can carry are refused. Here they are let through, to show why.
never_refused = mock.patch("gapfit.models.families.survival.censoring.MOST_WITHOUT_A_CHANCE", 1)


def by_chance(x, rng):
    return rng.exponential(7, ROWS)


def by_risk(strength):
    return lambda x, rng: rng.exponential(7 * np.exp(-strength * x["age"]))


def by_closing_date(x, rng):
    """Follow-up ends on one day, so nobody who was recruited late can reach the horizon."""
    return 10 - x["year"] + rng.uniform(0, 1, ROWS)


def by_log_marker(x, rng):
    return rng.exponential(7 * x["marker"] ** -0.5)


USUAL = ["age", "marker"]
# The times of censoring, the model's predictors, and whether censoring is unrelated to the risk.
DESIGNS = {
    "by chance": (by_chance, USUAL, True),
    "by chance, 14 predictors": (by_chance, [*USUAL, *range(USELESS)], True),
    "by a closing date, with the year as a predictor": (by_closing_date, [*USUAL, "year"], True),
    "mildly by age": (by_risk(0.25), USUAL, False),
    "strongly by age": (by_risk(0.75), USUAL, False),
    "strongly by age, 30% of it missing": (by_risk(0.75), ["gappy age", "marker"], False),
    "by the log of a skewed marker": (by_log_marker, USUAL, False),
}


def cohort(censoring, rng):
    x = pd.DataFrame(rng.standard_normal((ROWS, USELESS)))
    x["age"], x["marker"] = rng.standard_normal(ROWS), rng.lognormal(size=ROWS)
    x["year"], x["gappy age"] = rng.uniform(0, 9, ROWS), x["age"].mask(rng.random(ROWS) < 0.3)
    first = 0.06 * np.exp(0.7 * x["age"]) * x["marker"] ** 0.5
    both = first + 0.04 * np.exp(0.5 * x["age"])
    time, status = rng.exponential(1 / both), np.where(rng.random(ROWS) < first / both, 1, 2)

    def followed(until):
        return pd.DataFrame({"time": np.minimum(time, until), "status": status * (time <= until)})

    risk = first / both * -np.expm1(-HORIZON * both)
    return x, risk, followed(np.asarray(censoring(x, rng))), followed(HORIZON + 1)


def simulated(name, cohorts):
    """Each weighting's errors, with a row for each cohort, and how often the notice came."""
    censoring, predictors, _ = DESIGNS[name]
    errors, noticed = {weights: [] for weights in WEIGHTS}, []
    for number in range(cohorts):
        rng = np.random.default_rng([15, zlib.crc32(name.encode()), number])
        x, risk, seen, whole = cohort(censoring, rng)
        with never_refused, warnings.catch_warnings():
            warnings.simplefilter("ignore", gf.GapfitWarning)
            truth, marginal, modelled = (
                gf.score(y, risk, horizon=HORIZON, event=1, censoring=given)
                for y, given in ((whole, "marginal"), (seen, "marginal"), (seen, x[predictors]))
            )
        for weights, found in zip(WEIGHTS, (marginal, modelled), strict=True):
            errors[weights].append(found.to_numpy() - truth.to_numpy())
        noticed.append(any(n.code == "censoring-depends" for n in marginal.attrs["notices"]))
    return {w: pd.DataFrame(rows, columns=truth.index) for w, rows in errors.items()}, noticed


def root_mean_square(name, errors):
    squares = Check.of_mean(name, errors**2)
    root = np.sqrt(squares.value)
    return Check(name, root, squares.error / (2 * root))


def run(cohorts=400):
    for name, (*_, is_unrelated) in DESIGNS.items():
        errors, noticed = simulated(name, cohorts)
        for weights, table in errors.items():
            label = f"Censored {name}, {weights}"
            # Only the default has a target, and only where its assumption holds.
            unbiased = (-0.005, 0.005) if is_unrelated and weights == "marginal" else ()
            for score in SCORES:
                yield Check.of_mean(f"{label}: bias of {score}", table[score], *unbiased)
                yield root_mean_square(f"{label}: RMS error of {score}", table[score])
        seldom = (0, 0.01) if is_unrelated else ()
        yield Check.of_share(f"Censored {name}: share with the notice", noticed, *seldom)
