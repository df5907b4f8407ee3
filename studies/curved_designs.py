"""Cohorts whose outcome has a known curve or product of an incomplete column."""

from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from gapfit.numerics.splines import restricted_cubic

ROWS = 1000
KNOTS = np.array([-1.0, 0.0, 1.0])
# The right of the formula, the coefficients that are checked, and the true sum of x's terms.
TERMS = {
    "square": ("x + I(x^2) + z + w", {"I(x^2)": 0.7}, lambda x, z: 0.2 * x + 0.7 * x**2 - 0.7),
    "product": ("x * z + w", {"x:z": 0.8}, lambda x, z: 0.5 * x + 0.8 * x * z - 0.4),
    "spline": (
        "rcs(x, [-1, 0, 1]) + z + w",
        {"x": -1.0, "x'": 1.5},
        lambda x, z: [-1.0, 1.5] @ restricted_cubic(x, KNOTS) - 0.5,
    ),
    "log": ("log(x) + z + w", {"log(x)": 1.5}, lambda x, z: 1.5 * np.log(x)),
}
SHAPES = "normal", "skewed", "two-humped"
OUTCOMES = "binary", "continuous", "Cox"
MECHANISMS = "predictors", "outcome"


class Design(NamedTuple):
    term: str
    shape: str
    outcome: str
    mechanism: str

    @property
    def formula(self):
        return f"{'Surv(time, y)' if self.outcome == 'Cox' else 'y'} ~ {TERMS[self.term][0]}"

    @property
    def truth(self):
        return TERMS[self.term][1]

    def cohort(self, rng, rows=ROWS):
        """The complete data, and the same with about 40% of x and 10% of z missing."""
        z, w = rng.normal(size=(2, rows))
        x = self._predictor(z, rng)
        linear = TERMS[self.term][2](x, z) + 0.5 * z + 0.3 * w
        data = pd.DataFrame({"x": x, "z": z, "w": w, **self._outcome(linear, rng)})
        cause = w if self.mechanism == "predictors" else data.y.rank(pct=True) * 3.46 - 1.73
        x_gaps, z_gaps = rng.random(rows) < expit(-0.45 + 0.8 * cause), rng.random(rows) < 0.1
        return data, data.assign(x=data.x.mask(x_gaps), z=data.z.mask(z_gaps))

    def _predictor(self, z, rng):
        """With a mean of 0 and a variance of 1, or under a log, positive with a mean of 1."""
        noise = rng.normal(size=z.size)
        x = 0.5 * z + 0.75**0.5 * noise
        if self.shape == "skewed":
            x = np.exp(0.6 * x - 0.18)
            return x if self.term == "log" else (x - 1) / 0.658
        if self.shape == "two-humped":
            x = 0.35 * z + rng.choice([-0.85, 0.85], z.size) + 0.39 * noise
        return np.maximum(1 + 0.3 * x, 0.02) if self.term == "log" else x

    def _outcome(self, linear, rng):
        if self.outcome == "binary":
            return {"y": rng.binomial(1, expit(linear - 0.7))}
        if self.outcome == "continuous":
            return {"y": linear + rng.normal(size=linear.size)}
        event = (rng.exponential(size=linear.size) / np.exp(np.minimum(linear, 300))) ** 1.5
        censored = rng.exponential(2.0, linear.size)
        return {"time": np.minimum(event, censored), "y": (event <= censored).astype(int)}


DESIGNS = [Design(*each) for each in product(TERMS, SHAPES, OUTCOMES, MECHANISMS)]
