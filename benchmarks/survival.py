"""Milliseconds per resample for a Cox model of PBC with 11 predictors."""

from functools import partial

import gapfit as gf
from benchmarks.timing import HERE, medians, r_seconds, seconds
from benchmarks.validation import PBC_COLUMNS, RESAMPLES


def run():
    pbc = gf.example("pbc")[["days", "died", *PBC_COLUMNS.split()[1:]]]
    model = gf.Model("Surv(days, died) ~ .", horizon=1461, missing=gf.MultipleImputation(5, 5))
    options = {"method": "boot_optimism", "resamples": RESAMPLES, "jobs": 1, "progress": False}
    for job, data, count, target in [("complete", pbc.dropna(), 200, 5), ("mice", pbc, 2, 100)]:
        clock = partial(seconds, gf.validate, model, data, **options)
        clock()  # loads the kernels
        r, ours = medians(
            5, partial(r_seconds, job, data, count, script=HERE / "survival.R"), clock
        )
        r, ours = 1000 * r / count, 1000 * ours / RESAMPLES
        yield {"Job": job, "R": r, "gapfit": ours, "Times faster": r / ours, "Target": target}
