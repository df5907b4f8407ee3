"""A trial's tests and limits where large-sample theory is strained.

The trials are complete, so that only the analysis is on trial, and no arm has any effect.
"""

import numpy as np
import pandas as pd

import gapfit as gf
from studies.checks import Check

MOST_REJECTED, LEAST_COVERAGE = 0.065, 0.93


def design_of(arms=("a", "b"), **keys):
    return {
        "variables": {"x": {}, "y": {"at": 1}},
        "stages": [{"treatment": "arm", "options": list(arms)}],
        "outcome": {"value": "y", "adjust": ["x"]},
    } | keys


def skewed(rng):
    x = rng.lognormal(0, 0.8, 60)
    data = {"arm": np.tile(["a", "b"], 30), "x": x, "y": x + rng.lognormal(0, 0.7, 60)}
    return pd.DataFrame(data), design_of()


def unequal(rng):
    """The smaller arm varies more, and there are six strata."""
    x, arm, site = rng.normal(size=60), np.tile(["a", "b", "b"], 20), rng.integers(6, size=60)
    y = x + site / 3 + rng.normal(size=60) * np.where(arm == "a", 2, 1)
    return pd.DataFrame({"arm": arm, "x": x, "site": site, "y": y}), design_of(strata=["site"])


def binary(rng, share=0.3):
    x = rng.normal(size=60)
    y = 1 * (rng.random(60) < share * np.where(x > 0, 1.5, 0.5))
    data = pd.DataFrame({"arm": np.tile(["a", "b"], 30), "x": x, "y": y})
    return data, design_of()


def four_arms(rng):
    x = rng.normal(size=60)
    data = {"arm": np.tile(list("abcd"), 15), "x": x, "y": x + rng.normal(size=60)}
    return pd.DataFrame(data), design_of("abcd")


def clustered(rng):
    """Ten clusters of 5 to 60 patients, with an intraclass correlation of 0.1."""
    cluster = np.repeat(np.arange(10), rng.integers(5, 61, 10))
    x = rng.normal(size=cluster.size)
    y = x + rng.normal(0, 1 / 3, 10)[cluster] + rng.normal(size=cluster.size)
    data = {"arm": np.where(cluster % 2, "a", "b"), "ward": cluster, "x": x, "y": y}
    return pd.DataFrame(data), design_of(cluster="ward")


def two_stages(rng):
    x, responded = rng.normal(size=60), rng.integers(2, size=60)
    second = np.where(responded, None, rng.choice(["c", "d"], 60))
    data = {"arm": np.tile(["a", "b"], 30), "x": x, "responded": responded, "second": second}
    design = design_of(variables={"x": {}, "responded": {"at": 1}, "y": {"at": 2}})
    later = {"treatment": "second", "options": ["c", "d"], "time": 1, "when": "responded == 0"}
    design["stages"].append(later)
    return pd.DataFrame(data).assign(y=x + responded + rng.normal(size=60)), design


def analyse(data, design):
    return gf.trial(data, design, m=2, jobs=1, progress=False)


def run(cohorts=1000):
    for simulate in (skewed, unequal, binary, four_arms, clustered, two_stages):
        results = [analyse(*simulate(np.random.default_rng(seed))) for seed in range(cohorts)]
        name = simulate.__name__.replace("_", " ")
        rejected = [(result.contrasts().p < 0.05).any() for result in results]
        yield Check.of_share(f"{name}: type I error over all contrasts", rejected, 0, MOST_REJECTED)
        if simulate is unequal:
            rejected = [result.by_group("x > 0").p_interaction.iloc[0] < 0.05 for result in results]
            yield Check.of_share(f"{name}: type I error of interaction", rejected, 0, MOST_REJECTED)
    for share in (0.02, 0.1):
        trials = (binary(np.random.default_rng(seed), share) for seed in range(cohorts))
        first = pd.DataFrame([analyse(*trial).summary().iloc[0] for trial in trials])
        covered = first.lower.between(0, share) & first.upper.between(share, 1)
        yield Check.of_share(f"a share of {share} in 30: coverage", covered, LEAST_COVERAGE, 1)
