"""Where predictors are related by a U or an interaction, incomplete patients' risks follow it."""

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import norm

import gapfit as gf
from studies.checks import Check

NOISE = 0.5
NODES = np.linspace(-4.5, 4.5, 91)

BINARY_X = "category in a U"

# The mean of x, or for a binary x the chance that it is 2 and not 0. A binary w is -1 or 1.
RELATIONS = {
    "U": lambda z, w: 0.7 * (z * z - 1),
    "V": lambda z, w: 1.5 * np.abs(z) - 1.2,
    "product": lambda z, w: z * w,
    "category times number": lambda z, w: z * w,
    "slope and product": lambda z, w: 0.6 * z + 0.3 * w + 0.5 * z * w,
    BINARY_X: lambda z, w: expit(1.5 * z * z - 2),
}
# Columns with no bend, as functions of correlated normals.
SHAPES = {
    "normal": lambda x: x,
    "log-normal": np.exp,
    "half zeros": lambda x: np.maximum(x, 0),
    "mixed types": lambda x: np.vstack([x[:2] > 0.5, np.round(x[2:4]), x[4:]]),
    "categories and half zeros": lambda x: np.vstack([x[:3] > 0.8, np.maximum(x[3:], 0)]),
}


def true_risk(x, z, w, v):
    return expit(-1 + x + 0.6 * z + 0.5 * w + 0.3 * v)


def complete_cohort(relation, rows, rng):
    z, w, v, noise = rng.standard_normal((4, rows))
    if relation == "category times number":
        w = np.sign(w)
    x = RELATIONS[relation](z, w) + NOISE * noise
    if relation == BINARY_X:
        x = 2.0 * (norm.cdf(noise) < RELATIONS[relation](z, w))
    y = rng.random(rows) < true_risk(x, z, w, v)
    return pd.DataFrame({"x": x, "z": z, "w": w, "v": v, "y": y.astype(int)})


def cohort(relation, rows, rng):
    """Of x, 40% is missing, and of z and w 15%, all more often where v is high."""
    data = complete_cohort(relation, rows, rng)
    for name, odds in {"x": -0.4, "z": -1.9, "w": -1.9}.items():
        data[name] = data[name].mask(rng.random(rows) < expit(odds + 0.7 * data.v))
    return data


def best_possible_risks(relation, data, lacking):
    """The true model, summed over a grid of the one column that the patients lack."""
    x, z, w, v = (data[name].to_numpy()[:, None] for name in "xzwv")
    nodes = NODES
    if lacking == "x" and relation == BINARY_X:
        chance = RELATIONS[relation](z, w)
        return (chance * true_risk(2, z, w, v) + (1 - chance) * true_risk(0, z, w, v)).ravel()
    if lacking == "x":
        x = RELATIONS[relation](z, w) + NOISE * nodes
    elif lacking == "z":
        z = nodes
    else:
        w = nodes = np.array([-1.0, 1.0]) if relation == "category times number" else nodes
    weights = np.tile(norm.pdf(nodes), (len(data), 1))
    if relation == BINARY_X:
        weights *= np.where(x > 0, RELATIONS[relation](z, w), 1 - RELATIONS[relation](z, w))
    elif lacking != "x":
        weights *= norm.pdf(x, RELATIONS[relation](z, w), NOISE)
    return (weights * true_risk(x, z, w, v)).sum(axis=1) / weights.sum(axis=1)


def against_best(relation, cohorts, new_rows=4000):
    """For each cohort and each column that patients may lack: C less the best, and Slope."""
    rows = []
    for number in range(cohorts):
        rng = np.random.default_rng([21, number])
        fitted = gf.Model("y ~ x + z + w + v").fit(cohort(relation, 1500, rng))
        new = complete_cohort(relation, new_rows, rng)
        for lacking in "xzw":
            scores = gf.score(new.y, fitted.predict(new.assign(**{lacking: np.nan})))
            best = gf.score(new.y, best_possible_risks(relation, new, lacking))
            rows.append((lacking, scores["C"] - best["C"], scores["Slope"]))
    return pd.DataFrame(rows, columns=["lacking", "C", "Slope"])


def bends_needlessly(shape, rows, cohorts, resamples=10):
    """For each cohort, the share of its bootstrap samples in which the stored model bends."""
    shares = []
    for number in range(cohorts):
        rng = np.random.default_rng([22, number])
        normals = 0.6 * rng.standard_normal(rows) + 0.8 * rng.standard_normal((6, rows))
        data = pd.DataFrame(SHAPES[shape](normals).T).add_prefix("x")
        data = data.mask(rng.random(data.shape) < 0.15)
        data["y"] = (rng.random(rows) < expit(normals[0] - normals[5])).astype(int)
        model = gf.Model("y ~ .", missing=gf.MultipleImputation(m=5))
        notices = gf.validate(model, data, method="boot_optimism", resamples=resamples).notices
        shares.append(sum(n.resamples for n in notices if n.code == "predictors-bend") / resamples)
    return shares


def run():
    for relation in RELATIONS:
        for lacking, scores in against_best(relation, 300).groupby("lacking"):
            name = f"{relation}, without {lacking}"
            yield Check.of_mean(f"{name}: C less the best possible", scores["C"], low=-0.01)
            yield Check.of_mean(f"{name}: Slope", scores["Slope"])
    for shape in SHAPES:
        for rows in (150, 1500):
            shares = bends_needlessly(shape, rows, 60)
            yield Check.of_mean(f"{shape}, {rows} rows: resamples that bend", shares, high=0.05)
