"""Default imputation of trials that it was not made for: bias, coverage and type I error.

Where the effect only shifts some patients' values, an interval misses the truth as often as a test
rejects a true null, so one run gives both. The other designs are run again with no effect.
"""

import pandas as pd

import gapfit as gf
from studies.checks import Check
from studies.trial_designs import DESIGNS

MOST_BIAS, LEAST_COVERAGE, MOST_REJECTED = 0.25, 0.93, 0.065


def trials(simulator, seeds, **changes):
    """The first contrast of each trial: its error, its standard error, and whether it covers."""
    rows = []
    for seed in seeds:
        data, design, truth = simulator(seed, **changes)
        result = gf.trial(data, design, seed=seed, jobs=1, progress=False)
        found = result.contrasts(simultaneous=False).iloc[0]
        covered = found["lower"] <= truth <= found["upper"]
        rows.append({"error": found["estimate"] - truth, "se": found["se"], "covered": covered})
    return pd.DataFrame(rows)


def run(cohorts=1000):
    for name, simulator in DESIGNS.items():
        found = trials(simulator, range(cohorts))
        null = found if simulator.is_shift else trials(simulator, range(cohorts), effect=0.0)
        standardised = found.error / found.error.std()
        yield Check.of_mean(f"{name}: bias over SE", standardised, -MOST_BIAS, MOST_BIAS)
        yield Check.of_share(f"{name}: coverage", found.covered, LEAST_COVERAGE, 1)
        yield Check.of_share(f"{name}: type I error", ~null.covered, 0, MOST_REJECTED)
        yield Check.of_mean(f"{name}: reported over true SE", found.se / found.error.std())
