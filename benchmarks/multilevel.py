"""Seconds for five tables completed by multilevel imputation, with each program's defaults."""

import numpy as np

import gapfit as gf
from benchmarks.timing import HERE, medians, r_seconds, seconds
from studies.clusters import SIZES, cohort, with_gaps


def time_gapfit(data):
    return seconds(lambda: list(gf.impute(data, 5, cluster="site", jobs=1, progress=False)))


def run():
    for name, shape in SIZES.items():
        rng = np.random.default_rng(0)
        data = with_gaps(rng, cohort(rng, *shape, "continuous"), "scattered, by z")
        time_gapfit(data)  # loads the kernels
        (ours,) = medians(5, lambda data=data: time_gapfit(data))
        jomo = r_seconds("impute", data, script=HERE / "multilevel.R")
        yield {
            "Table": name,
            "gapfit": ours,
            "jomo": jomo,
            "Times jomo": jomo / ours,
            "Target": "100 times jomo",
        }
