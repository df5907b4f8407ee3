"""Whether a default validation's shortcuts move its scores or its limits.

Each cohort is validated by default, and the long way: every planned resample, each with all 20
imputations, and the luck of the draw left in. Both are set beside the truth on new patients.
"""

from unittest import mock

import numpy as np
import pandas as pd

import gapfit as gf
from studies.checks import COVERAGE, Check
from studies.populations import NEW_SITES, Population
from studies.strained_intervals import CONTINUOUS, TIME, holds, without_curves

COHORTS, LONG_COHORTS = 100, 12
MANY = (0.5, -0.4, 0.3, 0.2, 0.1, 0, 0, 0)
# A population, the share of two more predictors that is deleted at random, and the method.
DESIGNS = {
    "3,000 rows": (Population(3000, -1.5, MANY), 0.2, "boot_optimism"),
    "skewed, half missing": (Population(2000, -1.5, MANY[:4], skew=0.8), 0.5, "boot_optimism"),
    "60 events": (Population(600, -2.5, (0.9, -0.6, 0.2)), 0.2, "boot_optimism"),
    "80 sites": (Population(1600, -1, MANY[:3], sites=80, unequal=0.5), 0.2, "boot_optimism"),
    "continuous, skewed": (Population(1500, 0, MANY[:4], CONTINUOUS, 0.6), 0.2, "boot_optimism"),
    "time to event": (Population(1000, -1, MANY[:3], TIME), 0.2, "boot_optimism"),
    "cross-validation, 3,000 rows": (Population(3000, -1, MANY[:4]), 0.2, "cv_average"),
    "cross-validation, 50 events": (Population(300, -1.8, MANY), 0.3, "cv_average"),
}
# A tenth of a small cohort's interval, and the known-truth study's own targets.
MOST_SHIFT, MOST_BIAS = (0.002, 0.01), (0.005, 0.03)
with_luck = mock.patch("gapfit.validation.assessment.measure_luck", return_value=None)


def with_gaps(data, share, rng):
    """X1 and X2 are missing more often where X0 is known to be high."""
    chance = share * np.where(data.X0 > 0, 1.5, 2 / 3)
    return data.assign(**{x: data[x].mask(rng.random(len(data)) < chance) for x in ("X1", "X2")})


def the_long_way(population, data, method, options):
    model = population.model(missing=gf.MultipleImputation(resample_m=20))
    planned = 100 if method == "cv_average" else 200
    with with_luck:
        return gf.validate(model, data, method=method, resamples=planned, **options).summary()


@without_curves
def figures(population, share, method, cohorts, long_cohorts):
    """A row for each cohort. Columns are a figure, and the leading score or Slope."""
    rows = []
    for number in range(cohorts):
        rng = np.random.default_rng([21, population.rows, number])
        data = population.cohort(population.site_effects(population.sites or 1, rng), rng)
        new = population.new_patients(population.site_effects(NEW_SITES, rng), rng)
        data, new = with_gaps(data, share, rng), with_gaps(new, share, rng)
        options = {"cluster": "site" if population.sites else None, "seed": number, "jobs": 1}
        result = gf.validate(population.model(missing="multiple"), data, method=method, **options)
        scores = [result.scorer.leading.name, "Slope"]
        ours, truth = result.summary(), population.true_scores(result.fitted, new)
        found = {
            "corrected less true": ours.corrected - truth,
            "coverage": holds(ours.lower, ours.upper, truth, scores),
            "resamples": ours.n,
        }
        if number < long_cohorts:
            long = the_long_way(population, data, method, options)
            found["corrected less the long way's"] = ours.corrected - long.corrected
            found["width over the long way's"] = (ours.upper - ours.lower) / (
                long.upper - long.lower
            )
            found["Monte Carlo error over the long way's"] = ours.mc_error / long.mc_error
        rows.append(pd.concat({name: values[scores] for name, values in found.items()}))
    return pd.DataFrame(rows)


def run(cohorts=COHORTS, long_cohorts=LONG_COHORTS, designs=DESIGNS):
    for name in designs:
        for (figure, score), values in figures(*DESIGNS[name], cohorts, long_cohorts).items():
            shift, bias = (most[score == "Slope"] for most in (MOST_SHIFT, MOST_BIAS))
            target = {
                "corrected less true": (-bias, bias),
                "coverage": COVERAGE,
                "corrected less the long way's": (-shift, shift),
                "width over the long way's": (0.97, 1.03),
            }.get(figure, ())
            check = Check.of_share if figure == "coverage" else Check.of_mean
            yield check(f"{name}: {score}, {figure}", values.dropna(), *target)
