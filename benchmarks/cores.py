"""Seconds on one core and on two. Each large job is grown until it takes one core two seconds."""

import math
from functools import partial

import gapfit as gf
from benchmarks.registry import HORIZON, ordinary_registry, registry
from benchmarks.timing import medians, seconds

LONG_ENOUGH = 2.0


def validating(model, data, resamples, cores):
    options = {"method": "boot_optimism", "resamples": resamples, "progress": False}
    return seconds(gf.validate, model, data, jobs=cores, **options)


def comparing(data, resamples, cores):
    models = {name: gf.Model("died ~ .", missing=name) for name in ("multiple", "pattern", "mean")}
    options = {"method": "boot_optimism", "resamples": resamples, "progress": False}
    return seconds(gf.compare, models, data, jobs=cores, **options)


def fitting(rows, cores):
    return seconds(gf.Model("died ~ .").fit, ordinary_registry(rows), jobs=cores)


def predicting(rows, cores):
    fitted = gf.Model("died ~ .").fit(ordinary_registry(2000))
    return seconds(fitted.predict, ordinary_registry(rows), jobs=cores)


def imputing(rows, cores):
    data = ordinary_registry(rows)
    return seconds(lambda: list(gf.impute(data, jobs=cores, progress=False)))


def analysing_trial(patients, cores):
    return seconds(gf.trial, *gf.simulate_trial(patients), jobs=cores, progress=False)


def large_jobs():
    """Each job's name, its clock, and a small size to start from."""
    from sklearn.ensemble import RandomForestClassifier

    data, timed = ordinary_registry(2000), registry(1000, outcome="time to event")
    cox = gf.Model("Surv(days, died) ~ .", horizon=HORIZON)
    pattern = gf.Model("died ~ .", missing="pattern")
    forest = gf.Model("died ~ .", missing="mean", learner=RandomForestClassifier(20))
    return [
        ("validate, {:,} resamples", partial(validating, gf.Model("died ~ ."), data), 4),
        ("validate, compatible Cox, {:,} resamples", partial(validating, cox, timed), 4),
        ("validate, pattern, {:,} resamples", partial(validating, pattern, registry(2000)), 50),
        ("validate, a user's forest, {:,} resamples", partial(validating, forest, data), 4),
        ("compare, {:,} resamples", partial(comparing, registry(2000)), 10),
        ("fit, {:,} rows", fitting, 5000),
        ("predict, {:,} rows", predicting, 50_000),
        ("impute, {:,} rows", imputing, 1000),
        ("trial, {:,} patients", analysing_trial, 400),
    ]


def small_jobs():
    data = registry(500)
    mean = gf.Model("died ~ .", missing="mean")
    return [
        ("validate, mean, 500 rows", partial(validating, mean, data, 200)),
        ("validate, 500 rows, 20 resamples", partial(validating, gf.Model("died ~ ."), data, 20)),
        ("impute, 300 rows", partial(imputing, 300)),
    ]


def row(name, one, two, target):
    return {"Job": name, "One core": one, "Two": two, "Gain": one / two, "Target": target}


def run():
    for name, clock, size in large_jobs():
        clock(size, 1)  # loads the kernels
        while (one := clock(size, 1)) < LONG_ENOUGH:
            size = math.ceil(size * 2 * LONG_ENOUGH / one)
        yield row(name.format(size), one, clock(size, 2), 1.8)
    for name, clock in small_jobs():
        clock(2)  # loads the kernels
        yield row(name, *medians(7, partial(clock, 1), partial(clock, 2)), 1)
