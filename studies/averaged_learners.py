"""What a forest or boosting loses on new patients with gaps, beside 20 whole fits that each meet
all 64 draws. Scores are expected values under the patients' true risks.
"""

import dataclasses

import numpy as np
import pandas as pd
from msgspec.structs import replace
from scipy.special import expit, logit
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import gapfit as gf
from gapfit.models.learners.estimator import Ensemble
from gapfit.notices import Log
from studies.checks import Check
from studies.curved_designs import TERMS, Design

COHORTS, NEW_PATIENTS, FEWER = 5, 500, (10, 5, 2)
NEGLIGIBLE = {"C": 0.0005, "Brier": 0.0001, "Slope": 0.01}


class WholeForest(RandomForestClassifier):
    """The trees of a subclass are not shared out."""


def registry(rng, rows=2000):
    """Fifteen numbers with one common factor, of which eight are 20% missing."""
    x = rng.normal(size=(rows, 15)) + 0.5 * rng.normal(size=(rows, 1))
    risks = expit(-2 + x[:, :8] @ np.linspace(0.5, -0.3, 8))
    x[:, ::2][rng.random((rows, 8)) < 0.2] = np.nan
    return pd.DataFrame(x).add_prefix("x").assign(y=rng.binomial(1, risks)), risks


def skewed_product(rng, rows=500):
    """Three numbers. The skewed one, which is in the product, is 40% missing."""
    full, data = Design("product", "skewed", "binary", "predictors").cohort(rng, rows)
    linear = TERMS["product"][2](full.x, full.z) + 0.5 * full.z + 0.3 * full.w - 0.7
    return data, expit(linear.to_numpy())


BOOSTING = HistGradientBoostingClassifier(max_depth=3, learning_rate=0.05)
LEARNERS = {
    "boosting": (BOOSTING, BOOSTING),
    "forest": (RandomForestClassifier(min_samples_leaf=10), WholeForest(min_samples_leaf=10)),
}


def scores(predicted, risks):
    """Each patient stands as an event and as a non-event, weighted by the true risk."""
    y, weights = np.repeat([1, 0], risks.size), np.concatenate([risks, 1 - risks])
    twice = np.tile(predicted, 2)
    line = LogisticRegression(C=1e9, tol=1e-8).fit(logit(twice)[:, None], y, weights)
    c = roc_auc_score(y, twice, sample_weight=weights)
    return np.array([c, np.average((twice - y) ** 2, weights=weights), line.coef_.item()])


def of_all_pairs(fitted, new):
    values = np.ascontiguousarray(new.drop(columns="y").to_numpy().T)
    completed = fitted._fit.imputer.complete(values).reshape(len(values), -1)
    members = fitted._fit.equation.predict(completed, fitted.outcome, Log())
    return members.reshape(len(members), len(new), -1).mean(axis=(0, 2))


def with_fewer(fitted, m):
    """The models that each use m of its fits."""
    fit = fitted._fit
    members = fit.equation.predictor.members
    for first in range(0, len(members), m):
        equation = replace(fit.equation, predictor=Ensemble(members[first : first + m]))
        yield dataclasses.replace(fitted, _fit=replace(fit, equation=equation))


def changes(cohort, learner, whole_learner, seed):
    rng = np.random.default_rng([29, seed])
    data, (new, risks) = cohort(rng)[0], cohort(rng, NEW_PATIENTS)
    data = gf.read(data, na={name: [] for name in data})
    default = whole = gf.Model("y ~ .", learner=learner).fit(data, seed=seed)
    if whole_learner is not learner:
        whole = gf.Model("y ~ .", learner=whole_learner).fit(data, seed=seed)
    found = [
        np.mean([scores(model.predict(new).to_numpy(), risks) for model in models], axis=0)
        for models in ([default], *(with_fewer(whole, m) for m in FEWER))
    ]
    return np.array(found) - scores(of_all_pairs(whole, new), risks)


def run(cohorts=COHORTS, designs=(registry, skewed_product), learners=tuple(LEARNERS)):
    for cohort in designs:
        for kind in learners:
            found = np.array([changes(cohort, *LEARNERS[kind], seed) for seed in range(cohorts)])
            for row, name in enumerate(["default", *(f"m = {m}" for m in FEWER)]):
                for column, (score, most) in enumerate(NEGLIGIBLE.items()):
                    label = f"{cohort.__name__}, {kind}, {name}: 1,000 times the change in {score}"
                    target = (-1000 * most, 1000 * most) if name == "default" else ()
                    yield Check.of_mean(label, 1000 * found[:, row, column], *target)
