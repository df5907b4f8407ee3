"""Seconds for 25 imputations of the simulated trial. R makes two, and its time is scaled up."""

import math
from functools import partial

import gapfit as gf
from benchmarks.timing import HERE, medians, r_seconds, seconds


def run():
    gf.trial(*gf.simulate_trial(400), m=2)  # loads the kernels
    for patients, rounds in ((1460, 3), (14_600, 1)):
        data, design = gf.simulate_trial(patients)
        (ours,) = medians(rounds, partial(seconds, gf.trial, data, design, jobs=1, progress=False))
        r = 12.5 * r_seconds("impute", data, 2, script=HERE / "trial.R") if rounds > 1 else math.nan
        yield {
            "Patients": f"{patients:,}",
            "gapfit": ours,
            "mice and pan": r,
            "Times faster": r / ours,
        }
