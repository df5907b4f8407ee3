"""On the PBC cohort, no risk depends on the outcome, and no score on the number of cores."""

import numpy as np
from sklearn.tree import DecisionTreeClassifier

import gapfit as gf
from gapfit.models.strategies import STRATEGIES
from studies.checks import Check

FORMULA = "dead_4y ~ age + ascites + edema + log(bili) + rcs(albumin, 3) + chol + C(stage)"


def run():
    data = gf.example("pbc").dropna(subset="dead_4y")
    altered = [data.drop(columns="dead_4y"), data.assign(dead_4y=1 - data.dead_4y)]
    for strategy in STRATEGIES:
        learner = DecisionTreeClassifier(max_depth=3) if strategy == "native" else gf.Logistic()
        model = gf.Model(FORMULA, missing=strategy, learner=learner)
        fitted = model.fit(data)
        risks = fitted.predict(data)
        change = max((fitted.predict(other) - risks).abs().max() for other in altered)
        yield Check(f"{strategy}: largest change of risk with the outcome", change, 0, 0, 0)
        for method in ("boot_optimism", "cv_average"):
            one, two, five = (
                gf.validate(model, data, method=method, jobs=jobs, progress=False).per_resample()
                for jobs in (1, 2, 5)
            )
            change = np.nanmax(np.abs([two - one, five - one]))
            yield Check(f"{strategy}, {method}: largest change with jobs", change, 0, 0, 0)
