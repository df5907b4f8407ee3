"""Seconds for five tables completed by multilevel imputation, with each program's defaults.

The time of jomo is scaled up from a tenth of its iterations.
"""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd

import gapfit as gf
from benchmarks.timing import HERE, medians, r_seconds, seconds
from studies.clusters import SIZES, cohort, with_gaps


def time_gapfit(data):
    return seconds(lambda: list(gf.impute(data, 5, cluster="site", jobs=1, progress=False)))


def table(clusters, size, pairs):
    """Each pair is an incomplete number and an incomplete category."""
    rng = np.random.default_rng(0)
    parts = [
        with_gaps(rng, cohort(rng, clusters, size, "continuous"), "scattered, by z")
        for _ in range(pairs)
    ]
    more = (part[["x", "g"]].add_suffix(str(number)) for number, part in enumerate(parts[1:], 2))
    return pd.concat([parts[0], *more], axis=1)


def run():
    for (name, shape), pairs in product(SIZES.items(), (1, 4)):
        data = table(*shape, pairs)
        time_gapfit(data)  # loads the kernels
        (ours,) = medians(5, partial(time_gapfit, data))
        jomo = r_seconds("impute", data, script=HERE / "multilevel.R")
        yield {
            "Table": f"{name}, {2 * pairs} incomplete columns",
            "gapfit": ours,
            "jomo, scaled up from a tenth of its iterations": jomo,
            "Times jomo": jomo / ours,
            "Target": "100 times jomo",
        }
