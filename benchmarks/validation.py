"""Milliseconds per resample of the optimism bootstrap, set-up included."""

import math
from functools import partial

import gapfit as gf
from benchmarks.timing import REFERENCE, medians, r_seconds, seconds

PBC_COLUMNS = "dead_4y age sex ascites hepato edema bili chol albumin copper platelet protime"
RESAMPLES = 200


def time_gapfit(data, missing, jobs):
    model = gf.Model(f"{data.columns[0]} ~ .", missing=missing)
    options = {"method": "boot_optimism", "resamples": RESAMPLES, "progress": False}
    return 1000 * seconds(gf.validate, model, data, jobs=jobs, **options) / RESAMPLES


def time_r(data, job, resamples):
    return 1000 * r_seconds(job, data, data.columns[0], resamples) / resamples if job else math.nan


def run():
    five = gf.read(REFERENCE / "five_missing.csv")
    complete = gf.read(REFERENCE / "five_complete.csv")
    pbc = gf.example("pbc")[PBC_COLUMNS.split()].dropna(subset="dead_4y")
    stored = gf.MultipleImputation(m=5, iterations=5)
    # As in peer.R: a second run of the chains completes each patient five times.
    stacked = gf.StackedImputation(m=5, iterations=5, draws=5, average="logit", compatible=False)
    for name, data, missing, peer, target in [
        ("stacked on both sides, five predictors", five, stacked, ("validate-mi", 4), 100),
        ("stacked on both sides, PBC", pbc, stacked, ("validate-mi", 2), 100),
        ("multiple beside stacking, five predictors", five, stored, ("validate-mi", 4), 100),
        ("multiple beside stacking, PBC", pbc, stored, ("validate-mi", 2), 100),
        ("pattern, five predictors", five, "pattern", ("validate-pattern", 30), 40),
        ("complete data", complete, "multiple", ("validate-complete", 200), 5),
        ("multiple, five predictors, default m = 20", five, "multiple", (None, 0), "-"),
        ("multiple, PBC, default m = 20", pbc, "multiple", (None, 0), "-"),
    ]:
        ours = [partial(time_gapfit, data, missing, jobs) for jobs in (1, 2)]
        ours[1]()  # loads the kernels
        r, one, two = medians(5, partial(time_r, data, *peer), *ours)
        yield {
            "Job": name,
            "R": r,
            "gapfit": one,
            "Times faster": r / one,
            "Target": target,
            "Gain from two threads": one / two,
        }
