"""The part of the `intervals` study on populations that strain an interval.

The method was developed on other populations than these.
"""

from dataclasses import replace
from unittest import mock

import numpy as np
import pandas as pd

import gapfit as gf
from gapfit.models.families.lookup import scorer_for
from studies.checks import COVERAGE, Check
from studies.populations import NEW_SITES, Population

COHORTS = 250
TIME, CONTINUOUS = "time to event", "continuous"
FEWEST_EVENTS = 10  # that ten folds can take

FEW_EVENTS = Population(160, -2.1, (0.9, -0.6, 0.2))
WEAK = Population(400, -2.75, (0.3, 0.3, 0.2, 0, 0, 0))
FOUR_SITES = Population(900, -0.8, (0.6, -0.6, 0.4, 0), sites=4, unequal=0.3)
SKEWED = Population(500, -1.8, (0.4, 0.3, -0.3, 0), skew=1.2)
CASE_MIX = Population(1000, -1.5, (0.8, 0.5), sites=10, site_spread=(0.3, 0, 1))
SITE_LEVEL = replace(CASE_MIX, slopes=(0.4, 0.8), site_level=True)
NOISE_IN_SITES = Population(1000, -1, (0, 0), sites=8, site_spread=(0.8, 0, 0.3))
WHOLE = {
    "25 events": FEW_EVENTS,
    "28 events, weak predictors": WEAK,
    "22 events, strong predictors": Population(450, -4.8, (1.7, -1.3)),
    "skewed predictors": SKEWED,
    "skewed, 25 events": Population(180, -2.6, (0.7, 0.4, 0.2), skew=0.8),
    "4 sites": FOUR_SITES,
    "6 sites, 28 events": Population(300, -2.7, (0.8, 0.6), sites=6, unequal=0.5),
    "10 unequal sites": Population(1500, -1.4, (0.9, 0.4, 0.2), sites=10, unequal=1.1),
    "150 clusters of 3": Population(450, -1.5, (0.7, 0.5), sites=150, site_spread=(1.5, 0, 1)),
    "10 sites that differ in their predictors": CASE_MIX,
    "10 sites, a site-level predictor": SITE_LEVEL,
    "8 sites, useless predictors": NOISE_IN_SITES,
    "time to event, 25 events": Population(110, -2.0, (0.7, -0.4, 0), TIME),
    "time to event, 5 sites, skewed": Population(400, -1.2, (0.4, 0.3), TIME, 0.7, 5, 0.4),
    "continuous, 40 rows": Population(40, 0, (0.6, 0.4, 0), CONTINUOUS),
    "continuous, 5 sites, skewed": Population(400, 0, (0.4, 0.3), CONTINUOUS, 0.7, 5, 0.4),
}
EXTERNAL = {"25 events": FEW_EVENTS, "4 sites": FOUR_SITES}
GROUPED = Population(900, -1.3, (0.9, 0.5, -0.3), sites=6, unequal=0.3)
# A population, and the predictors of two rivals.
PAIRS = {
    "two useless predictors more": (Population(1000, -1, (0.7, 0.5, 0, 0)), (0, 1), (0, 1, 2, 3)),
    "one weak predictor more": (Population(250, -0.7, (0.6, 0.6, 0.15)), (0, 1), (0, 1, 2)),
    "not nested, 25 events": (FEW_EVENTS, (0, 2), (1, 2)),
    "skewed": (SKEWED, (0, 1), (0, 1, 2, 3)),
    "4 sites": (FOUR_SITES, (0, 1, 2), (0, 1, 2, 3)),
    "a site-level predictor more, 100 sites": (
        replace(SITE_LEVEL, rows=1500, sites=100),
        (0,),
        (0, 1),
    ),
    "time to event": (Population(250, -1, (0.6, 0.4, 0.1, 0), TIME), (0, 1), (0, 1, 2, 3)),
    "continuous": (Population(150, 0, (0.6, 0.4, 0), CONTINUOUS), (0, 1), (0, 1, 2)),
}

# The calibration curve takes most of the time, and changes no limit that is checked here.
without_curves = mock.patch(
    "gapfit.validation.targets.scorer_for", lambda *options: scorer_for(*options).without_curve()
)


def cohorts(population, count):
    """Each cohort's options, its patients, new patients of new sites, and its own sites."""
    for number in range(count):
        rng = np.random.default_rng([13, population.rows, number])
        sites = population.site_effects(population.sites or 1, rng)
        data = population.cohort(sites, rng)
        if population.outcome != CONTINUOUS and data.iloc[:, -1].sum() < FEWEST_EVENTS:
            continue
        cluster = "site" if population.sites else None
        options = {"cluster": cluster, "seed": number, "jobs": 1, "progress": False}
        yield (
            options,
            data,
            population.new_patients(population.site_effects(NEW_SITES, rng), rng),
            sites,
        )


def holds(lower, upper, truth, scores):
    """Whether each score's limits hold the truth. Absent limits count as neither."""
    return (lower.le(truth) & upper.ge(truth)).astype(float).where(lower.notna())[list(scores)]


@without_curves
def whole(population, count):
    found = []
    for options, data, new, _ in cohorts(population, count):
        result = gf.validate(population.model(), data, resamples=40, **options)
        summary, truth = result.summary(), population.true_scores(result.fitted, new)
        found.append(holds(summary.lower, summary.upper, truth, result.scorer.headline))
    return pd.DataFrame(found)


def external(population, count):
    """One model, from a large cohort, is evaluated on each small one."""
    rng, found = np.random.default_rng(14), []
    large = replace(population, rows=2000)
    fitted = population.model().fit(large.cohort(large.site_effects(20, rng), rng))
    for options, data, new, _ in cohorts(population, count):
        result = gf.evaluate(fitted, data, **options)
        summary, truth = result.summary(), population.true_scores(fitted, new)
        found.append(holds(summary.lower, summary.upper, truth, result.scorer.headline))
    return pd.DataFrame(found)


@without_curves
def groups(population, count):
    """One site stands for itself. A group of several sites stands for new sites."""
    found = {}
    for number, (options, data, new, sites) in enumerate(cohorts(population, count)):
        data = data.assign(region=np.where(data.site < 2, "north", "south"))
        result = gf.validate(population.model(), data, repeats=1, **options)
        local = population.new_patients(sites[:1], np.random.default_rng([15, number]))
        here, elsewhere = (population.true_scores(result.fitted, rows) for rows in (local, new))
        regions, scores = result.by_group("region"), result.scorer.headline
        for name, row, truth in [
            ("one site", result.by_group("site").iloc[0], here),
            ("two sites", regions.loc["north"], elsewhere),
            ("four sites", regions.loc["south"], elsewhere),
            ("half of every site", result.by_group("arm").iloc[0], elsewhere),
        ]:
            lower, upper = (
                pd.Series({score: row[score + end] for score in scores}, dtype=float)
                for end in ("_lower", "_upper")
            )
            found[name, number] = holds(lower, upper, truth[list(scores)], scores)
    return pd.DataFrame(found).T


@without_curves
def differences(population, first, second, count):
    found = []
    models = {"first": population.model(first), "second": population.model(second)}
    for options, data, new, _ in cohorts(population, count):
        both = gf.compare(models, data, resamples=40, **options)
        one, other = (population.true_scores(r.fitted, new) for r in both.results.values())
        table = both.differences().loc["second"]
        found.append(holds(table.lower, table.upper, other - one, both.first.scorer.headline[:3]))
    return pd.DataFrame(found)


def tables(count):
    for name, population in WHOLE.items():
        yield name, whole(population, count)
    for name, population in EXTERNAL.items():
        yield f"external, {name}", external(population, count)
    for name, table in groups(GROUPED, count).groupby(level=0, sort=False):
        yield f"a group that is {name}", table
    for name, pair in PAIRS.items():
        yield f"difference, {name}", differences(*pair, count)


def run():
    for name, table in tables(COHORTS):
        for score, held in table.items():
            yield Check.of_share(f"{name}: {score}", held.dropna(), *COVERAGE)
