"""Seconds for five completed tables, with five iterations."""

import math
import warnings
from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd

import gapfit as gf
from benchmarks.timing import medians, r_seconds, seconds


def correlated_table(rows, columns, categorical=False, seed=0):
    """Half the columns are 20% missing. Every second one may be cut into two to four levels."""
    rng = np.random.default_rng(seed)
    values = 0.6 * rng.standard_normal((rows, 1)) + 0.8 * rng.standard_normal((rows, columns))
    data = pd.DataFrame(values).add_prefix("x")
    for place in range(0, columns, 2) if categorical else ():
        labels = list("abcd"[: 2 + place % 3])
        data[f"x{place}"] = pd.qcut(data[f"x{place}"], len(labels), labels).astype(str)
    return data.mask((rng.random(data.shape) < 0.2) & (np.arange(columns) < columns // 2))


def time_gapfit(data, methods=None):
    options = {"methods": methods, "predictors": "all", "jobs": 1, "progress": False}
    return seconds(lambda: list(gf.impute(data, 5, 5, **options)))


def time_pystatistics(data):
    if not find_spec("pystatistics"):
        return math.nan
    from pystatistics.mice import mice

    options = {"n_imputations": 5, "max_iter": 5, "method": "pmm", "seed": 0}
    return seconds(lambda: mice(data.to_numpy(), **options).completed_datasets())


def time_sklearn(data):
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer

    options = {"max_iter": 5, "sample_posterior": True, "skip_complete": True}
    with warnings.catch_warnings(action="ignore"):
        imputers = (IterativeImputer(random_state=seed, **options) for seed in range(5))
        return sum(seconds(imputer.fit_transform, data) for imputer in imputers)


def run():
    time_gapfit(correlated_table(200, 20, categorical=True))  # loads the kernels
    for name, data, target in [
        ("10,000 x 20", correlated_table(10_000, 20), "5 times pystatistics"),
        ("100,000 x 20", correlated_table(100_000, 20), "5 times pystatistics"),
        ("10,000 x 20, half categories", correlated_table(10_000, 20, True), "30 times mice"),
        ("1,000 x 200", correlated_table(1000, 200), "-"),
    ]:
        numeric = data.select_dtypes("number").shape == data.shape
        peer = partial(time_pystatistics, data) if numeric else lambda: math.nan
        ours, pystatistics = medians(3, partial(time_gapfit, data), peer)
        mice = r_seconds("impute", data)
        yield {
            "Table": name,
            "gapfit": ours,
            "mice": mice,
            "scikit-learn": time_sklearn(data) if numeric else math.nan,
            "pystatistics": pystatistics,
            "Times mice": mice / ours,
            "Times pystatistics": pystatistics / ours,
            "Target": target,
        }
