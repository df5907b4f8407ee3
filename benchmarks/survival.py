"""Milliseconds per resample for Cox models of PBC with 11 predictors."""

from functools import partial

import gapfit as gf
from benchmarks.timing import HERE, beside, medians, r_seconds, seconds
from benchmarks.validation import PBC_COLUMNS, RESAMPLES

PREDICTORS = PBC_COLUMNS.split()[1:]
OPTIONS = {"jobs": 1, "progress": False}
ROUNDS = 3
FOUR_YEARS = 1461
THREE_HORIZONS = [730, FOUR_YEARS, 2922]


def one_cause(missing="multiple", horizon=FOUR_YEARS):
    return gf.Model("Surv(days, died) ~ .", horizon=horizon, missing=missing)


def competing(horizon=FOUR_YEARS):
    return gf.Model("Surv(days, status) ~ .", event="death", horizon=horizon)


def beside_r(name, model, data, script, job, count, target):
    options = OPTIONS | {"method": "boot_optimism", "resamples": RESAMPLES}
    clock = partial(seconds, gf.validate, model, data, **options)
    clock()  # loads the kernels
    r, ours = medians(ROUNDS, partial(r_seconds, job, data, count, script=HERE / script), clock)
    return beside(name, 1000 * ours / RESAMPLES, "R", 1000 * r / count, target)


def beside_one_horizon(name, model, data):
    """Whole default validations with their limits. The target is a cost of 1.5 times at most."""
    clocks = (
        partial(
            seconds, lambda each: gf.validate(each, data, **OPTIONS).summary(), model(horizon=h)
        )
        for h in (THREE_HORIZONS, FOUR_YEARS)
    )
    three, one = medians(ROUNDS, *clocks)
    return beside(
        f"{name}, three horizons, in all", 1000 * three, "One horizon", 1000 * one, 1 / 1.5
    )


def run():
    died = gf.example("pbc")[["days", "died", *PREDICTORS]]
    causes = gf.example("pbc-competing")[["days", "status", *PREDICTORS]]
    plain, compatible = (gf.MultipleImputation(5, 5, compatible=each) for each in (False, True))
    yield beside_r("Complete data", one_cause(), died.dropna(), "survival.R", "complete", 200, 5)
    for name, missing in [
        ("Plain imputation on both sides", plain),
        ("Compatible imputation, beside plain in mice", compatible),
    ]:
        yield beside_r(name, one_cause(missing), died, "survival.R", "mice", 1, 100)
    for name, data, job, count, target in [
        ("Competing risks, complete data", causes.dropna(), "complete", 10, 10),
        ("Competing risks, default imputation", causes, "mice", 1, 200),
    ]:
        yield beside_r(name, competing(), data, "competing.R", job, count, target)
    yield beside_one_horizon("One cause", one_cause, died)
    yield beside_one_horizon("Competing risks", competing, causes)
