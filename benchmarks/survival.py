"""Milliseconds per resample for a Cox model of PBC with 11 predictors."""

from functools import partial

import gapfit as gf
from benchmarks.timing import HERE, medians, r_seconds, seconds
from benchmarks.validation import PBC_COLUMNS, RESAMPLES


def run():
    pbc = gf.example("pbc")[["days", "died", *PBC_COLUMNS.split()[1:]]]
    options = {"method": "boot_optimism", "resamples": RESAMPLES, "jobs": 1, "progress": False}
    for name, job, data, compatible, count, target in [
        ("Complete data", "complete", pbc.dropna(), True, 200, 5),
        ("Plain imputation on both sides", "mice", pbc, False, 2, 100),
        ("Compatible imputation, beside plain in mice", "mice", pbc, True, 2, 100),
    ]:
        missing = gf.MultipleImputation(5, 5, compatible=compatible)
        model = gf.Model("Surv(days, died) ~ .", horizon=1461, missing=missing)
        clock = partial(seconds, gf.validate, model, data, **options)
        clock()  # loads the kernels
        r, ours = medians(
            5, partial(r_seconds, job, data, count, script=HERE / "survival.R"), clock
        )
        r, ours = 1000 * r / count, 1000 * ours / RESAMPLES
        yield {"Job": name, "R": r, "gapfit": ours, "Times faster": r / ours, "Target": target}
