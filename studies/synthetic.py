"""Stacking under synthetic rows, beside real stacking and stored models, and what it gives away."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

import gapfit as gf
from studies import coverage
from studies.checks import Check

STRATEGIES = {
    "real stacking": gf.StackedImputation(),
    "synthetic stacking": gf.StackedImputation(reference="synthetic"),
    "stored models": gf.MultipleImputation(),
}
PBC = "dead_4y ~ age + edema + ascites + log(bili) + albumin + chol + copper"


def simulated(rng):
    halves = (coverage.cohort("logistic", rng, rows, telling=0) for rows in (800, 4000))
    return f"y ~ {coverage.TERMS}", *halves


def pbc(rng):
    data = gf.example("pbc").dropna(subset="dead_4y").sample(frac=1, random_state=rng)
    return PBC, data[:172], data[172:344]


def nearer_to_development(fitted, developed, held_out):
    """The share of the stack's rows whose nearest real patient is one that the model saw."""
    stack = fitted._fit.imputer.values[: len(fitted.columns)]
    seen, unseen = (
        fitted._predictors.encode(rows[: len(developed)]) for rows in (developed, held_out)
    )
    both = np.hstack([seen, unseen])
    centre, scale = np.nanmean(both, axis=1, keepdims=True), np.nanstd(both, axis=1, keepdims=True)

    def points(values):
        """A gap is a coordinate too, since a pattern could give a patient away."""
        return np.vstack([np.nan_to_num((values - centre) / scale), np.isnan(values)]).T

    near, far = (cdist(points(stack), points(real)).min(axis=1) for real in (seen, unseen))
    return np.mean((near < far) + 0.5 * (near == far))


def assess(design, cohorts, strategies=STRATEGIES):
    rows = {}
    for number in range(cohorts):
        formula, data, new = design(np.random.default_rng([10, number]))
        risks = {}
        for name, strategy in strategies.items():
            fitted = gf.Model(formula, missing=strategy).fit(data, seed=number)
            told = new[[column.name for column in fitted.columns]]
            risks[name] = fitted.predict(told[told.isna().any(axis=1)])
            scores = gf.score(new[fitted.outcome.name][risks[name].index], risks[name])
            rows[name, number] = {
                **scores[["C", "Brier", "Slope"]],
                "distance from real stacking": (risks[name] - risks["real stacking"]).abs().mean(),
                "nearer to development": np.nan
                if name == "stored models"
                else nearer_to_development(fitted, data, new),
            }
    return pd.DataFrame(rows).T


def run():
    for design in (simulated, pbc):
        for name, table in assess(design, 50).groupby(level=0, sort=False):
            for figure, values in table.dropna(axis=1).items():
                private = name == "synthetic stacking" and figure == "nearer to development"
                label = f"{design.__name__}, {name}: {figure}"
                yield Check.of_mean(label, values, *(0.45, 0.55) * private)
