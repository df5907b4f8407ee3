"""Populations that strain an interval: few events, few clusters, skew and small groups."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

import gapfit as gf
from gapfit.models.families.lookup import scorer_for
from gapfit.notices import Log
from gapfit.scoring.scorer import Predictions

HORIZON = 1.0
NEW_ROWS, NEW_SITES = 20_000, 2_000


@dataclass(frozen=True)
class Population:
    """Independent predictors X0, X1, ..., of which the first is missing in a fifth of patients."""

    rows: int
    intercept: float
    slopes: tuple[float, ...]
    outcome: str = "binary"  # or "time to event", or "continuous"
    skew: float = 0.0  # the standard deviation of each predictor's logarithm; at 0 it is normal
    sites: int = 0
    unequal: float = 0.0  # the standard deviation of the logarithm of a site's size
    site_spread: tuple[float, float, float] = (0.5, 0.2, 0.3)  # intercept, slope, predictors' means
    site_level: bool = False  # the last predictor is the same for all of a site's patients

    def model(self, predictors=None, missing="mean"):
        """Of the predictors with these numbers, or of all."""
        terms = " + ".join(f"X{number}" for number in predictors or range(len(self.slopes)))
        if self.outcome == "time to event":
            return gf.Model(f"Surv(time, event) ~ {terms}", missing=missing, horizon=HORIZON)
        return gf.Model(f"y ~ {terms}", missing=missing)

    def site_effects(self, count, rng):
        """A row for each site: its intercept, its slope less 1, and the mean of each predictor."""
        intercept, slope, means = self.site_spread if self.sites else (0, 0, 0)
        spreads = [intercept, slope, *[means] * len(self.slopes)]
        return rng.normal(0, spreads, (count, len(spreads)))

    def cohort(self, effects, rng):
        """Every site has patients, and the rest are shared out by the sites' sizes."""
        sites, sizes = len(effects), rng.lognormal(0, self.unequal, len(effects))
        others = rng.choice(sites, self.rows - sites, p=sizes / sizes.sum())
        return self.patients(effects, np.concatenate([np.arange(sites), others]), rng)

    def new_patients(self, effects, rng):
        return self.patients(effects, np.arange(NEW_ROWS) % len(effects), rng)

    def patients(self, effects, site, rng):
        x = effects[site, 2:] + rng.standard_normal((site.size, len(self.slopes)))
        if self.site_level:
            x[:, -1] = effects[site, -1]
        if self.skew:
            x = np.expm1(self.skew * x) / self.skew
        linear = self.intercept + effects[site, 0] + (1 + effects[site, 1]) * (x @ self.slopes)
        x[rng.random(site.size) < 0.2, 0] = np.nan
        data = (
            pd.DataFrame(x).add_prefix("X").assign(site=site, arm=rng.integers(2, size=site.size))
        )
        if self.outcome == "continuous":
            return data.assign(y=linear + rng.standard_normal(site.size))
        if self.outcome == "time to event":
            failure, censoring = rng.exponential(np.exp(-linear)), rng.uniform(0, 3, site.size)
            return data.assign(time=np.minimum(failure, censoring), event=failure < censoring)
        return data.assign(y=(rng.random(site.size) < expit(linear)).astype(int))

    def true_scores(self, fitted, new):
        """As `gf.score` gives them, but sooner for having no curve."""
        outcome, y, _ = fitted.outcome.read(new)
        scorer = scorer_for(outcome, None, None).without_curve()
        predictions = Predictions.of(y, fitted.predict(new).to_numpy())
        return pd.Series(scorer.score(predictions, np.ones(y.size), Log()).values, scorer.names)
