"""Simulated registry exports, unlike the tables that the kernels were tuned on."""

import numpy as np
import pandas as pd
from scipy.special import expit

OUTCOMES = {"binary": "died", "time to event": "Surv(days, died)", "continuous": "cost"}
HORIZON = 365


def registry(rows, predictors=10, levels=3, incomplete=3, outcome="binary"):
    """Rounded, partly skewed measurements and two categories. Gaps take a fifth of a column."""
    rng = np.random.default_rng(rows + predictors)
    z = 0.5 * rng.standard_normal((rows, 1)) + rng.standard_normal((rows, predictors))
    signal = z[:, :6].sum(axis=1) / 3
    data = pd.DataFrame(np.where(np.arange(predictors) % 3, z, np.exp(z / 2)).round(2))
    data[1] = pd.qcut(z[:, 1], levels, [f"site {k}" for k in range(levels)]).astype(str)
    data[5] = np.where(z[:, 5] > 0, "yes", "no")
    data = data.mask((rng.random(z.shape) < 0.2) & (np.arange(predictors) < incomplete))
    data = data.add_prefix("x")
    return with_outcome(data, signal, outcome, rng)


def ordinary_registry(rows=5000, numbers=15, categories=5, levels=5, outcome="binary", seed=0):
    """Numbers and categories that share one factor. Gaps take a fifth of every second column."""
    rng = np.random.default_rng(seed)
    severity = rng.standard_normal(rows)
    measured = rng.standard_normal((rows, numbers)) + severity[:, None] / 2
    signal = measured[:, :8] @ np.linspace(0.5, -0.3, 8)[:numbers]
    died = rng.binomial(1, expit(signal - 2))
    data = pd.DataFrame(measured).add_prefix("x")
    for number in range(categories):
        standardised = (severity + rng.standard_normal(rows)) / 1.41
        codes = np.clip(levels * (standardised / 5 + 0.5), 0, levels - 1).astype(int)
        data[f"g{number}"] = [f"l{code}" for code in codes]
    for name in data.columns[::2]:
        data[name] = data[name].mask(rng.random(rows) < 0.2)
    if outcome == "binary":
        return data.assign(died=died)
    return with_outcome(data, signal, outcome, rng)


def with_outcome(data, signal, outcome, rng):
    rows = len(data)
    if outcome == "continuous":
        return data.assign(cost=(signal + rng.standard_normal(rows)).round(2))
    days, ends = rng.exponential(1000 * np.exp(-signal)), rng.uniform(100, 900, rows)
    data["died"] = (days < ends).astype(int)
    return data if outcome == "binary" else data.assign(days=np.ceil(np.minimum(days, ends)))
