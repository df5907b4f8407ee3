"""Predicting with the default strategy: ten predictors, three of them a quarter missing."""

import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import gapfit as gf
from benchmarks.timing import command_cost, medians, r_seconds


def cohort(rows, seed=0):
    rng = np.random.default_rng(seed)
    x = 0.5 * rng.standard_normal((rows, 1)) + rng.standard_normal((rows, 10))
    y = x[:, :5].sum(axis=1) / 2 + rng.logistic(size=rows) > 1
    x[:, :3][rng.random((rows, 3)) < 0.25] = np.nan
    return pd.DataFrame(x.round(3)).add_prefix("x").assign(y=y.astype(int))


def run():
    data = cohort(800)
    fitted = gf.Model("y ~ .").fit(data)
    patient = data.iloc[0].to_dict() | {"x0": None, "x1": None}
    for name, given in [("dict", patient), ("frame", pd.DataFrame([patient]).astype(float))]:
        clock = partial(timeit.timeit, partial(fitted.predict, given), number=1000)
        mice, ours = medians(3, partial(r_seconds, "stack-one", data), clock)
        yield {
            "Job": f"One patient, as a {name}",
            "ms": ours,
            "mice": 1000 * mice,
            "Times faster": 1000 * mice / ours,
            "Peak MB": "-",
        }
    with tempfile.TemporaryDirectory() as folder:
        model, file, out = (Path(folder, name) for name in ("model.json", "new.csv", "out.csv"))
        fitted.save(model)
        for rows in (10_000, 100_000, 1_000_000):
            cohort(rows, 1).to_csv(file, index_label="id")
            taken, peak = command_cost("predict", model, file, "-o", out)
            yield {
                "Job": f"gapfit predict, {rows:,} rows",
                "ms": 1000 * taken,
                "mice": "-",
                "Times faster": "-",
                "Peak MB": peak,
            }
