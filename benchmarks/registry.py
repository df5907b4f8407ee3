"""A simulated registry export, unlike the tables that the kernels were tuned on."""

import numpy as np
import pandas as pd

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
    if outcome == "continuous":
        return data.assign(cost=(signal + rng.standard_normal(rows)).round(2))
    days, ends = rng.exponential(1000 * np.exp(-signal)), rng.uniform(100, 900, rows)
    data["died"] = (days < ends).astype(int)
    return data if outcome == "binary" else data.assign(days=np.ceil(np.minimum(days, ends)))
