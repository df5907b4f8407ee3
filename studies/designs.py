"""Simulated cohorts whose truth is known."""

import numpy as np
import pandas as pd
from scipy.special import expit

INTERCEPT = -1.0
SLOPES = np.array([-1.0, 1.0, -0.5, 0.5, 0.0])
NAMES = ["X1", "X2", "X3", "X4", "X5"]


def five_predictors(rows, rng, mechanism="completely at random"):
    """Independent normal predictors, with about a quarter of the first three deleted."""
    x = rng.standard_normal((rows, 5))
    y = rng.random(rows) < expit(INTERCEPT + x @ SLOPES)
    chance = 0.25
    if mechanism == "at random":
        chance = expit(-1.35 + x[:, 3:] @ np.array([[1.0, -1.0, 0.7], [0.5, 0.5, -0.9]]))
    x[:, :3][rng.random((rows, 3)) < chance] = np.nan
    return pd.DataFrame(x, columns=NAMES).assign(y=y.astype(int))


def best_possible_risks(data):
    """The true model, integrated over the missing values by Gauss-Hermite quadrature."""
    x = data[NAMES].to_numpy()
    known = INTERCEPT + np.nan_to_num(x) @ SLOPES
    spread = np.sqrt(np.isnan(x) @ SLOPES**2)
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    return expit(known[:, None] + spread[:, None] * nodes) @ weights / weights.sum()


def pure_noise(rows, predictors, incomplete, rng):
    """The outcome is unrelated to anything. The first `incomplete` predictors are half missing."""
    x = rng.standard_normal((rows, predictors))
    x[:, :incomplete][rng.random((rows, incomplete)) < 0.5] = np.nan
    data = pd.DataFrame(x).add_prefix("X")
    return data.assign(y=(rng.random(rows) < 1 / 3).astype(int))
