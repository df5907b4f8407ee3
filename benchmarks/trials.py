"""Seconds for 25 imputations of the simulated trial. R makes two, and its time is scaled up."""

import math
from functools import partial

import gapfit as gf
from benchmarks.timing import HERE, medians, r_seconds, seconds

# In one imputation gapfit gives each mixed model 16 iterations, and R fits it at seven visits.
# pan does not integrate the random effects out, so its users would give it far more.
PAN_ITERATIONS = {"as many iterations": 16 // 7, "100 iterations a visit": 100}


def run():
    gf.trial(*gf.simulate_trial(400), m=2)  # loads the kernels
    for patients, rounds, with_r in ((1460, 3, True), (14_600, 1, False)):
        data, design = gf.simulate_trial(patients)
        (ours,) = medians(rounds, partial(seconds, gf.trial, data, design, jobs=1, progress=False))
        row = {"Patients": f"{patients:,}", "gapfit": ours}
        for name, iterations in PAN_ITERATIONS.items():
            two = partial(r_seconds, "impute", data, 2, iterations, script=HERE / "trial.R")
            r = 12.5 * two() if with_r else math.nan
            row |= {f"mice and pan, {name}": r, f"Times faster, {name}": r / ours}
        yield row
