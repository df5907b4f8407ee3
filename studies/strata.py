"""Cox models with strata whose hazards cross and with delayed entry, when 40% of a column is
missing; and how often the pooled test of proportional hazards rejects."""

import numpy as np
import pandas as pd

import gapfit as gf
from studies.checks import Check

FORMULA = "Surv(entry, time, event) ~ x + z + strata(site)"
ROWS, COHORTS, TRUTH = 600, 500, 0.7
SHAPES = {"a": 0.5, "b": 4.0, "c": 1.0}  # each stratum's cumulative hazard is time to this power
HORIZONS = [0.5, 1.2]
GAPS = {
    "no gaps": (),
    "gaps in x": ("x",),
    "gaps in the stratum": ("site",),
    "gaps in both": ("x", "site"),
}
PATIENTS = pd.DataFrame({"x": 0.0, "z": 0.0, "site": ["a", "b"]})
NOTICE = "hazards-not-proportional"


def cohort(incomplete, rng, fading=False):
    """Gaps are likelier with a high z, and after an event. A fading z has no effect after 0.8."""
    site = rng.integers(len(SHAPES), size=ROWS)
    z = rng.normal(size=ROWS)
    x = 0.5 * z + 0.5 * (site == 1) + rng.normal(size=ROWS)
    shapes = np.array([*SHAPES.values()])[site]
    hazard = rng.exponential(size=ROWS) / np.exp(TRUTH * x - 0.5 * z)
    if fading:
        bend = 0.8**shapes
        hazard = np.where(hazard < bend, hazard, bend + (hazard - bend) * np.exp(-0.5 * z))
    time = hazard ** (1 / shapes)
    entry, end = rng.uniform(-0.5, 0.5, ROWS).clip(0), rng.uniform(0.5, 3, ROWS)
    data = pd.DataFrame({"entry": entry, "time": np.minimum(time, end), "event": 1 * (time <= end)})
    data = data.assign(x=x, z=z, site=np.array([*SHAPES])[site])
    chance = 1 / (1 + np.exp(0.8 - 0.5 * z - 0.5 * data.event))
    for name in incomplete:
        data[name] = data[name].mask(rng.random(ROWS) < chance)
    return data[time > entry]


def fits(incomplete, cohorts, fading=False):
    model = gf.Model(FORMULA, horizon=HORIZONS, missing=gf.MultipleImputation(10))
    for number in range(cohorts):
        data = cohort(incomplete, np.random.default_rng([15, number]), fading)
        yield model.fit(data, seed=number, jobs=1)


def has_notice(fitted):
    return any(notice.code == NOTICE for notice in fitted.notices)


def under_proportional_hazards(name, fitted):
    x = pd.DataFrame([each.summary().loc["x"] for each in fitted])
    yield Check.of_mean(f"{name}: estimate", x.estimate, 0.95 * TRUTH, 1.05 * TRUTH)
    yield Check.of_share(f"{name}: coverage", x.lower.le(TRUTH) & x.upper.ge(TRUTH), 0.92)
    risks = np.array([each.predict(PATIENTS) for each in fitted])
    for row, site in enumerate(PATIENTS.site):
        for column, horizon in enumerate(HORIZONS):
            errors = risks[:, row, column] + np.expm1(-(horizon ** SHAPES[site]))
            label = f"{name}: error of the risk in {site} by {horizon}"
            yield Check.of_mean(label, errors, -0.015, 0.015)
    p = pd.DataFrame([each.check_hazards().p for each in fitted])
    for term in p:
        yield Check.of_share(f"{name}: test of {term} rejects", p[term] < 0.05, high=0.06)
    yield Check.of_share(f"{name}: notice", [*map(has_notice, fitted)], high=0.01)


def run(cohorts=COHORTS):
    for name, incomplete in GAPS.items():
        yield from under_proportional_hazards(name, [*fits(incomplete, cohorts)])
    for name in ("no gaps", "gaps in x"):
        fitted = [*fits(GAPS[name], max(cohorts // 5, 2), fading=True)]
        rejects = [each.check_hazards().p["z"] < 0.05 for each in fitted]
        yield Check.of_share(f"{name}, z fades: test of z rejects", rejects, 0.5)
        yield Check.of_share(f"{name}, z fades: notice", [*map(has_notice, fitted)])
