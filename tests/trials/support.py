"""Small trials whose truth is known."""

import numpy as np
import pandas as pd
from scipy.special import expit

ORDINARY = {
    "id": "id",
    "visits": [0, 1, 2, 3],
    "outcome": {"value": "y_3", "adjust": ["y_0"]},
    "variables": {"y": {"visits": "all"}},
    "stages": [{"treatment": "arm", "options": ["drug", "placebo"]}],
}
SMART = {
    "outcome": {"value": "y"},
    "variables": {"x": {}, "responded": {"at": 1}, "y": {"at": 2}},
    "stages": [
        {"treatment": "first", "options": [1, -1]},
        {"treatment": "second", "options": [1, -1], "time": 1, "when": "responded == 0"},
    ],
}
CARRY_OVER = 0.7


def ordinary(size=4000, seed=0, dropout=True):
    """The drug lowers y by 1, 2 and 3 at the visits. Errors carry over, and the worst leave."""
    rng = np.random.default_rng(seed)
    drug, error = rng.random(size) < 0.5, rng.standard_normal(size)
    data = pd.DataFrame({"id": range(size), "arm": np.where(drug, "drug", "placebo"), "y_0": error})
    gone = np.zeros(size, bool)
    for visit in (1, 2, 3):
        gone |= dropout & (rng.random(size) < expit(error - 2))
        error = CARRY_OVER * error + 0.7 * rng.standard_normal(size)
        data[f"y_{visit}"] = np.where(gone, np.nan, error - visit * drug)
    return data


def smart(size=4000, seed=0):
    """Half respond. The rest are randomised again, and the two treatments interact."""
    rng = np.random.default_rng(seed)
    x, first, second = rng.standard_normal(size), *rng.choice([1, -1], (2, size))
    responded = 1.0 * (x + rng.standard_normal(size) > 0)
    second = np.where(responded, np.nan, second)
    y = x + first + np.nan_to_num(second * (1 + first)) + rng.standard_normal(size)
    return pd.DataFrame({"x": x, "first": first, "responded": responded, "second": second, "y": y})
