"""How to impute for a forest or boosting: the log loss on complete new patients, less that after
plain imputation. Lower is better.
"""

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.metrics import log_loss

import gapfit as gf
from studies.checks import Check
from studies.curved_designs import Design

COHORTS, NEW_PATIENTS, M = 10, 5000, 5
DESIGNS = {
    "square": Design("square", "normal", "binary", "predictors"),
    "product": Design("product", "skewed", "binary", "outcome"),
    "spline": Design("spline", "two-humped", "binary", "predictors"),
    "nearly straight": Design("log", "normal", "binary", "predictors"),
}
LEARNERS = {
    "forest": RandomForestClassifier(50, min_samples_leaf=10),
    "boosting": HistGradientBoostingClassifier(max_depth=3, learning_rate=0.05),
}
PLAIN = gf.MultipleImputation(M, compatible=False)
STRATEGIES = {
    "default": gf.MultipleImputation(M),
    "by trees": gf.MultipleImputation(M, compatible=False, methods={"x": "tree", "z": "tree"}),
    "by forests": gf.MultipleImputation(
        M, compatible=False, methods={"x": "forest", "z": "forest"}
    ),
}


def losses(design, learner, seed):
    rng = np.random.default_rng([23, seed])
    data, new = design.cohort(rng)[1], design.cohort(rng, NEW_PATIENTS)[0]
    data = gf.read(data, na={name: [] for name in data})
    found = []
    for strategy in (PLAIN, *STRATEGIES.values()):
        fitted = gf.Model("y ~ x + z + w", missing=strategy, learner=learner).fit(data, seed=seed)
        found.append(log_loss(new.y, fitted.predict(new)))
    return np.array(found[1:]) - found[0]


def run(cohorts=COHORTS):
    for label, design in DESIGNS.items():
        for kind, learner in LEARNERS.items():
            found = np.array([losses(design, learner, seed) for seed in range(cohorts)])
            for name, changes in zip(STRATEGIES, found.T, strict=True):
                highest = 0.0 if name == "default" else np.inf
                yield Check.of_mean(f"{label}, {kind}, {name}", changes, high=highest)
