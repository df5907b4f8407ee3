"""MMRM and conditional means on simulated trials whose errors are not normal.

Each effect only shifts some patients' values, so one less the coverage is the type I error. The
design whose effect differs by subgroup is left out, since its dropout depends on an unadjusted
column, which neither method is told of.
"""

import pandas as pd

import gapfit as gf
from studies.checks import Check
from studies.trial_designs import DESIGNS
from studies.trials_off_ground import MOST_BIAS, MOST_REJECTED

# With many visits the jackknife takes seconds for each trial, so those designs have MMRM alone.
METHODS = {
    "3 visits, 60 patients": ("mmrm", "conditional-mean"),
    "12 visits, a lasting level, 1,000 patients": ("mmrm",),
    "15 visits, some skipped, 100 patients": ("mmrm",),
    "30 randomised clusters, 450 patients": ("mmrm", "conditional-mean"),
}


def trials(simulator, method, cohorts):
    for seed in range(cohorts):
        data, design, truth = simulator(seed)
        found = gf.trial(data, design, method=method).contrasts().iloc[0]
        missed = not found["lower"] <= truth <= found["upper"]
        yield {"error": found["estimate"] - truth, "se": found["se"], "missed": missed}


def run(cohorts=1000):
    for design, methods in METHODS.items():
        for method in methods:
            found = pd.DataFrame(trials(DESIGNS[design], method, cohorts))
            name, spread = f"{method}, {design}", found.error.std()
            yield Check.of_mean(
                f"{name}: bias over SE", found.error / spread, -MOST_BIAS, MOST_BIAS
            )
            yield Check.of_share(f"{name}: type I error", found.missed, 0, MOST_REJECTED)
            yield Check.of_mean(f"{name}: reported over true SE", found.se / spread)
